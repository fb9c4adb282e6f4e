"""Writes the parts of a note, each within its number of tokens."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import is_note, text_of
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.strategies.essentials import is_skill_message
from ctxsweep.runtime.strategies.notes.ranking import Entry, ranked_statements
from ctxsweep.runtime.strategies.notes.sources import Source
from ctxsweep.runtime.strategies.recall import handle_of
from ctxsweep.runtime.strategies.shortening import shorten_text
from ctxsweep.runtime.strategies.terms import QUOTE

OPENING = "[Earlier messages were cut. This record of them is no new request, and may be outdated.]"
AGENT = "You: "
CHARACTERS_PER_TOKEN = 4

_SHORT_MESSAGE, _LEAST_OF_A_MESSAGE = 300, 100
"""Characters. A short message of the user's is whole or gone; a longer one may be shortened."""
_T = TypeVar("_T")


def is_users_own(message: BaseMessage) -> bool:
    """Whether a human message is the user's, and not a strategy's note or a skill."""
    return not (is_note(message) or is_skill_message(message))


def users_words(history: History, shown: set[int], tokens: float, most: float) -> dict[int, str]:
    """The user's messages by index. Long ones lose their middle to fit in `tokens`.

    Past `most`, the oldest go, so that no message stays without a later one that may correct it.
    """
    said: dict[int, str] = {}
    for index in reversed(history.human_indices):
        message = history[index]
        text = text_of(message).strip()
        if index in shown or not is_users_own(message) or not text:
            continue
        most -= history.counter.count_text(spoken([_shortened(text, _LEAST_OF_A_MESSAGE)]) + "\n")
        if most < 0:
            break
        said[index] = text

    def at(longest: int) -> dict[int, str]:
        return {index: _shortened(said[index], longest) for index in reversed(said)}

    def overflows(longest: int) -> bool:
        return history.counter.count_text(spoken(at(longest).values())) > tokens

    longest = max(map(len, said.values()), default=0)
    if overflows(longest):
        lengths = range(_LEAST_OF_A_MESSAGE, longest + 1)
        longest = _LEAST_OF_A_MESSAGE + max(bisect_left(lengths, True, key=overflows) - 1, 0)
    return at(longest)


def spoken(messages: Iterable[str]) -> str:
    """The user's messages as a note holds them. Later lines are indented under the first."""
    return "\n".join("User: " + "\n  ".join(filter(str.strip, m.splitlines())) for m in messages)


def agents_words(
    replies: list[Source], tokens: float, counter: TokenCounter
) -> tuple[str, list[Source]]:
    """The agent's most telling statements, such as its decisions, and the replies with them."""

    def write(statements: Sequence[tuple[str, Source]]) -> str:
        in_order = sorted(statements, key=lambda s: (s[1].index, s[1].text.text.find(s[0])))
        return "\n".join(AGENT + sentence for sentence, _ in in_order)

    best = _first(ranked_statements(replies), lambda statement: len(statement[0]), tokens)
    text, statements = _fitted(best, write, tokens, counter)
    return text, [source for _, source in statements]


def cut_results(history: History, gone: list[Source], tokens: float, *, handles: bool) -> str:
    """A list of the latest calls whose results were cut."""
    results = {
        source.call.heading: source.index
        for source in gone
        if source.call and source.role == "tool" and not source.call.written
    }

    def write(headings: Sequence[str]) -> str:
        title, lines = "Results that were cut:", [f"- {_one_line(own)}" for own in headings]
        if handles:
            title = "Results that were cut, with handles for recall:"
            pairs = zip(lines, headings, strict=True)
            lines = [f"{line} {handle_of(history[results[own]])}" for line, own in pairs]
        return "\n".join([title, *reversed(lines)])

    newest = _first(sorted(results, key=results.__getitem__, reverse=True), len, tokens)
    return _fitted(newest, write, tokens, history.counter)[0]


def excerpts(
    ranking: Iterable[Entry], tokens: float, counter: TokenCounter
) -> tuple[str, list[Source]]:
    """As many of the ranked entries as fit, and their sources."""
    alone: dict[str, int] = {}

    def added_size(entry: Entry) -> int:
        if entry.value:
            alone[entry.value] = entry.size
            return entry.size
        return entry.size - sum(alone.pop(value, 0) for value in entry.line.values)

    text, entries = _fitted(_first(ranking, added_size, tokens), _by_subject, tokens, counter)
    return text, [entry.source for entry in entries]


def _by_subject(entries: Sequence[Entry]) -> str:
    """A heading for each subject, with the values that no quoted line holds, and then its lines."""
    quoted = {value for entry in entries if not entry.value for value in entry.line.values}
    groups: dict[str, list[Entry]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: (entry.source.index, entry.line.number)):
        if entry.value not in quoted:
            groups[entry.source.subject].append(entry)
    lines = []
    for subject, group in groups.items():
        entries = [entry for entry in group if entry.text != subject]
        values = [entry.text for entry in entries if entry.value]
        lines.append(" ".join(["#", _one_line(subject), *(["names:", *values] if values else [])]))
        lines += [QUOTE + entry.text for entry in entries if not entry.value]
    return "\n".join(lines)


def _first(items: Iterable[_T], characters_of: Callable[[_T], int], tokens: float) -> list[_T]:
    """The first items, up to a guess at what so many tokens hold."""
    taken, left = [], tokens * CHARACTERS_PER_TOKEN
    for item in items:
        if (left := left - characters_of(item)) < 0:
            break
        taken.append(item)
    return taken


def _fitted(
    items: list[_T], write: Callable[[Sequence[_T]], str], tokens: float, counter: TokenCounter
) -> tuple[str, list[_T]]:
    """The text of the first items that fit, and those items. Only the counter knows what fits."""
    while items:
        text = write(items)
        if (size := counter.count_text(text)) <= tokens:
            return text, items
        items = items[: int(len(items) * tokens / size)]
    return "", []


def _shortened(message: str, characters: int) -> str:
    return shorten_text(message, characters) if len(message) > _SHORT_MESSAGE else message


def _one_line(text: str) -> str:
    """The text without line breaks, which could start a line that passes for the note's own."""
    return " ".join(text.split())
