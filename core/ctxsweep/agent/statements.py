"""The statements about oneself that are understood offline, by the store and the simulated model.

This is a handful of patterns, and no understanding of language. `EXAMPLES` shows them to users.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

EVERYTHING = "*"
"""The topic of "Forget everything" and of "What do you know about me?"."""

EXAMPLES = {
    "State": ("My pet is a ferret.", "I live in Lisbon.", "I work as a nurse.", "Call me Ana."),
    "Change": ("My pet is now a gecko.", "I moved to Oslo."),
    "Withdraw": ("Forget my pet.", "Forget where I live.", "Forget everything."),
    "Ask": ("What is my pet?", "Where do I live?", "What do you know about me?"),
}


@dataclass(frozen=True)
class UserStatement:
    """Something that the user states about themselves, or withdraws."""

    topic: str
    value: str | None
    """None withdraws the topic."""
    text: str
    """The user's own words, as one sentence."""


_TOPIC = r"(?P<topic>[\w'-]{1,30}(?: [\w'-]{1,30}){0,3}?)"
_VALUE = r"(?P<value>\S.{0,119}?)(?: now)?"
_ASKED = r"(?: ?[?.!,]| and\b|$)"
_FILLER = r"(?:(?:actually|also|and|but|hello|hi|now|oh|please|well|can you|could you) ){0,3}"


def _patterns(*forms: tuple[str, str]) -> list[tuple[re.Pattern[str], str]]:
    """Each form with its topic, where it does not name one itself."""
    return [(re.compile(f"{_FILLER}(?P<said>{form})", re.I), topic) for form, topic in forms]


_STATING = _patterns(
    (rf"(?:call me|i am called|i'm called|me llamo) {_VALUE}", "name"),
    (rf"(?:i (?:now )?live in|i(?: have|'ve)? moved to|vivo en) {_VALUE}", "city"),
    (rf"i (?:now )?work as {_VALUE}", "job"),
    (rf"(?:my|mi) (?:new )?{_TOPIC} (?:is|are|es) (?:now )?{_VALUE}", ""),
)
_WITHDRAWING = _patterns(
    (r"forget (?:everything|all)(?: you know)?(?: about me)?", EVERYTHING),
    (r"forget where i live", "city"),
    (rf"(?:forget (?:about )?my|olvida mi) {_TOPIC}(?: please)?", ""),
)
_ASKING = [
    (re.compile(form, re.I), topic)
    for form, topic in (
        (r"\bwhat do you (?:know|remember) about me\b", EVERYTHING),
        (r"\bwhere do i live\b|\bd[oó]nde vivo\b", "city"),
        (r"\bwho am i\b|\bc[oó]mo me llamo\b", "name"),
        (rf"\b(?:wh(?:at|o|en)(?: is| are|'?s) my|cu[aá]l es mi) {_TOPIC}{_ASKED}", ""),
        (rf"\bdo you (?:know|remember) (?:what )?my {_TOPIC}(?: is)?{_ASKED}", ""),
    )
]
_SENTENCE_END = re.compile(r"(?<!\bDr\.)(?<!\bSt\.)(?<!\bM[rs]\.)(?<=[.!?])\s+|\n")
_CLAUSE_END = re.compile(
    r"(?:[,;:] (?:and |but )?| (?:and|but|y) )"
    r"(?=(?:my|mi|i|i'm|i've|call|me|vivo|forget|please|what|what's|where|who)\b)",
    re.I,
)
_SAME_TOPIC = {"nombre": "name", "ciudad": "city", "occupation": "job", "profession": "job"}
_SAME_WORD = {"favorite": "favourite", "color": "colour"}


def statements_in(text: str) -> Iterator[UserStatement]:
    """What the text states, changes or withdraws, in order."""
    for sentence in _SENTENCE_END.split(text.replace("’", "'")):
        for clause in _CLAUSE_END.split(" ".join(sentence.split())):
            bare = clause.removeprefix("- ").rstrip(".!?, ")
            found = _first(_WITHDRAWING, bare)
            if found is None and not clause.endswith("?"):
                found = _first(_STATING, bare)
            if found:
                yield found


def topics_asked(text: str) -> list[str]:
    text = text.replace("’", "'")
    asked = [(m.start(), _topic(m, topic)) for form, topic in _ASKING for m in form.finditer(text)]
    return list(dict.fromkeys(topic for _, topic in sorted(asked)))


def topic_key(name: str) -> str:
    """One spelling for a topic, so that a newer fact lands on the one it contradicts."""
    key = " ".join(_SAME_WORD.get(word, word) for word in name.casefold().replace("_", " ").split())
    return _SAME_TOPIC.get(key, key)


def _first(patterns: list[tuple[re.Pattern[str], str]], clause: str) -> UserStatement | None:
    for form, topic in patterns:
        if match := form.fullmatch(clause):
            said = match["said"]
            text = f"{said[0].upper()}{said[1:]}."
            return UserStatement(_topic(match, topic), match.groupdict().get("value"), text)
    return None


def _topic(match: re.Match[str], fixed: str) -> str:
    return fixed or topic_key(match["topic"])
