"""Writes the note: the user's words, an index of what went, and excerpts of it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import tee

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import is_note, text_of
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.strategies.builtin.workset.excerpts import Candidate, ranked, topical_names
from ctxsweep.runtime.strategies.builtin.workset.survey import Origin
from ctxsweep.runtime.strategies.builtin.workset.traits import Text, parts_of
from ctxsweep.runtime.strategies.recall import handle_of
from ctxsweep.runtime.strategies.shortening import shorten_text
from ctxsweep.runtime.strategies.terms import QUOTE

OPENING = "[Earlier messages were cut. This record of them is no new request, and may be outdated.]"

_USER = "User: "
_INDEX_SHARE, _INDEX_SHARE_WITH_HANDLES = 0.06, 0.2
_SHORT_MESSAGE = 300
_CHARACTERS_PER_TOKEN = 4
_HEADING_CHARACTERS = 12


def write_note(
    history: History,
    sources: list[Origin],
    shown: set[int],
    words: dict[int, str],
    tokens: float,
    *,
    handles: bool,
) -> tuple[str, list[int]]:
    """The note, with `tokens` beside the user's `words`; and what it draws on, best first."""
    said, gone = "\n".join(words.values()), [s for s in sources if s.index not in shown]
    share = _INDEX_SHARE_WITH_HANDLES if handles else _INDEX_SHARE
    index = _cut_results(history, gone, tokens * share, handles=handles)
    # What a tool said of a name is news, even if the system prompt or the task gives the name.
    in_view = shown - {*range(history.system_count), history.task_index}
    seen = [source.text for source in sources if source.index in in_view]
    # A user's message that is gone may have been corrected by another that is gone.
    quotable = [
        s for s in gone if s.role != "user" or s.index in words or is_note(history[s.index])
    ]
    ranking = ranked(quotable, [*seen, Text(said), Text(index)], topical_names(sources))
    tokens -= history.counter.count_text(index)
    lines, drawn_on = _best_lines(ranking, tokens, history.counter)
    parts = [part for part in (said, index, lines) if part]
    return "\n".join([OPENING, *parts]) if parts else "", drawn_on


def users_words(history: History, shown: set[int], tokens: float, most: float) -> dict[int, str]:
    """Long messages lose their middle to fit in `tokens`. Past `most`, the oldest go.

    Only the oldest, so that no message stays without a later one that may correct it.
    """
    said: dict[int, str] = {}

    def at(longest: int) -> dict[int, str]:
        return {i: _spoken(shorten_text(said[i], longest)) for i in reversed(said)}

    for index in reversed(history.human_indices):
        text = text_of(history[index]).strip()
        if index in shown or is_note(history[index]) or not text:
            continue
        most -= history.counter.count_text(_spoken(shorten_text(text, _SHORT_MESSAGE)) + "\n")
        if most < 0:
            break
        said[index] = text

    def overflows(longest: int) -> bool:
        return history.counter.count_text("\n".join(at(longest).values())) > tokens

    lengths = range(_SHORT_MESSAGE, max(map(len, said.values()), default=0) + 1)
    return at(_SHORT_MESSAGE + max(bisect_left(lengths, True, key=overflows) - 1, 0))


def _cut_results(history: History, gone: list[Origin], tokens: float, *, handles: bool) -> str:
    """The latest calls whose results went."""

    def write(characters: float) -> str:
        lines: dict[str, str] = {}
        for source in reversed(gone):
            step = source.step
            if step is None or source.is_arguments or step.written or step.heading in lines:
                continue
            line = f"- {_one_line(step.heading)}"
            line += f" {handle_of(history[source.index])}" if handles else ""
            if (characters := characters - len(line) - 1) < 0:
                break
            lines[step.heading] = line
        title = "Results that were cut" + ", with handles for recall" * handles
        return "\n".join([f"{title}:", *reversed(lines.values())]) if lines else ""

    return _fitted(write, tokens, history.counter)


def _best_lines(
    ranking: Iterator[Candidate], tokens: float, counter: TokenCounter
) -> tuple[str, list[int]]:
    """As much of the ranking as fits, and the messages that it draws on, best first."""
    taken: list[Candidate] = []

    def write(characters: float) -> str:
        nonlocal ranking
        ranking, entries = tee(ranking)
        taken[:] = _first(entries, characters)
        return _by_subject(taken)

    text = _fitted(write, tokens, counter)
    return text, list(dict.fromkeys(entry.source.index for entry in taken))


def _first(entries: Iterable[Candidate], characters: float) -> list[Candidate]:
    """A bare name gives its room back once a later entry spells it."""
    taken: dict[tuple[bool, str], Candidate] = {}
    subjects = set()
    for entry in entries:
        subject = entry.source.subject
        spelled = {(True, part) for name in entry.names for part in parts_of(name)} & taken.keys()
        characters -= entry.size - sum(taken[key].size for key in spelled)
        characters -= 0 if subject in subjects else len(subject) + _HEADING_CHARACTERS
        if characters < 0:
            break
        subjects.add(subject)
        for key in spelled:
            del taken[key]
        taken[entry.is_bare, entry.text] = entry
    return list(taken.values())


def _by_subject(entries: list[Candidate]) -> str:
    """Each subject's lines are in the order in which they last stood."""
    groups: dict[str, list[Candidate]] = defaultdict(list)
    for entry in sorted(entries, key=lambda e: (e.source.index, e.source.text.text.find(e.text))):
        groups[entry.source.subject].append(entry)
    lines = []
    for subject, group in groups.items():
        names = [entry.text for entry in group if entry.is_bare and entry.text != subject]
        lines.append(" ".join(["#", _one_line(subject), *(["names:", *names] if names else [])]))
        lines += [QUOTE + entry.text for entry in group if not entry.is_bare]
    return "\n".join(lines)


def _fitted(write: Callable[[float], str], tokens: float, counter: TokenCounter) -> str:
    """Only the counter knows a text's size in tokens, so aim again from what it says."""
    characters = tokens * _CHARACTERS_PER_TOKEN
    while (text := write(characters)) and (size := counter.count_text(text)) > tokens:
        characters = min(characters, len(text)) * 0.97 * tokens / size
    return text


def _spoken(text: str) -> str:
    return _USER + "\n  ".join(filter(str.strip, text.splitlines()))


def _one_line(text: str) -> str:
    """A line break of any kind would start a line that could pass for the note's own."""
    return " ".join(text.split())
