"""What each recorded turn took from its history, and what must be fetched where a view lacks it.

Needs come from the recording alone, so they are the same for every strategy.
"""

import re
import string
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import ahocorasick
from langchain_core.messages import BaseMessage

from ctxsweep.runs.measures.passages import as_passage, longest_line, stands_in
from ctxsweep.runs.measures.values import values_in
from ctxsweep.runs.records import NeedKind
from ctxsweep.runtime.history.messages import calls_of, full_text_of, leaves, role_of, text_of

SHORTEST_QUOTE = 24
FETCHED_CHARACTERS = 100
"""Of a value's line, on either side of it."""

_SPACES = re.compile(r"\t[ \t]*| [ \t]+")
_SENTENCE_END = re.compile(r"[.!?](?=\s|$)|[\n。！？]")
# As in a value itself. Chinese puts no space between a word and an id.
_LETTERS_AND_DIGITS = frozenset(string.ascii_letters + string.digits)
_LONGEST_KEY = 200


@dataclass(frozen=True)
class Need:
    kind: NeedKind
    text: str
    tool: str
    """The first of the turn's tools that was given it."""


@dataclass(frozen=True)
class Fetch:
    text: str
    sources: dict[Need, int]
    """The recorded message that each need was fetched from."""


class Needs:
    """The needs of one recording. A *position* is the index of a turn's reply."""

    def __init__(self, messages: Sequence[BaseMessage]) -> None:
        self.texts = list(map(full_text_of, messages))
        roles = list(map(role_of, messages))
        self.sentences = {
            i: _sentences_in(text_of(messages[i])) for i, role in enumerate(roles) if role == "user"
        }
        """Of each human message."""
        opening = next((i for i, role in enumerate(roles) if role != "system"), len(roles))
        standing = {*range(opening), *list(self.sentences)[:1]}
        used = {i: _used(message) for i, message in enumerate(messages) if calls_of(message)}
        values, quotes, passages = (
            {need.text for needs in used.values() for need in needs if need.kind == kind}
            for kind in (NeedKind.VALUE, NeedKind.QUOTE, NeedKind.PASSAGE)
        )
        said = {sentence for sentences in self.sentences.values() for sentence in sentences}
        self._finder = _Finder(whole=values | said, anywhere=quotes)
        self._passages = _PassageFinder(passages)
        self._held: dict[str, frozenset[str]] = {}
        copied = (quotes | passages).difference(*(self.held_in(self.texts[i]) for i in standing))

        self._sources: dict[str, list[int]] = defaultdict(list)
        self._at: dict[int, list[Need]] = {}
        for index, text in enumerate(self.texts):
            if index in used:
                self._at[index] = [need for need in used[index] if need.text in self._sources]
            if index not in standing:
                held = self.held_in(text)
                own_values = values.intersection(values_in(text)) if held & values else ()
                for found in (*own_values, *(held & copied)):
                    self._sources[found].append(index)

    def __copy__(self) -> "Needs":
        """The same needs, with a memory of its own for the texts that it is asked about."""
        other = object.__new__(Needs)
        vars(other).update(vars(self), _held=dict(self._held))
        return other

    def at(self, position: int) -> list[Need]:
        return self._at.get(position, [])

    def held_in(self, text: str) -> frozenset[str]:
        """Which of the recording's values, quotes, passages and human sentences a text holds."""
        if text not in self._held:
            spaced = _single_spaced(text)
            self._held[text] = self._finder.find(spaced).union(self._passages.find(spaced))
        return self._held[text]

    def sources(self, need: Need, position: int, skip: int = 0) -> list[int]:
        """The earlier messages that hold a need, in order, without the first `skip`."""
        indices = self._sources[need.text]
        return indices[skip : bisect_left(indices, position)]

    def latest_source(self, need: Need, position: int) -> int:
        indices = self._sources[need.text]
        return indices[bisect_left(indices, position) - 1]

    def fetch(self, missing: Iterable[Need], position: int) -> Fetch:
        """Whole messages for the passages and the quotes, then a line for each other value."""
        left = {need.text: need for need in missing}
        parts, sources = [], {}
        while left:
            if passage := next((n for n in left.values() if n.kind == NeedKind.PASSAGE), None):
                index = self.latest_source(passage, position)
                parts.append(self.texts[index])
            elif quotes := [need for need in left.values() if need.kind == NeedKind.QUOTE]:
                index = self._richest(quotes, position)
                parts.append(self.texts[index])
            else:
                value = next(iter(left.values()))
                index = self.latest_source(value, position)
                parts.append(_line_around(value.text, self.texts[index]))
                sources[left.pop(value.text)] = index
            for text in self.held_in(parts[-1]) & left.keys():
                sources[left.pop(text)] = index
        return Fetch("\n\n".join(parts), sources)

    def _richest(self, quotes: list[Need], position: int) -> int:
        """The message with the most of the quotes; the latest on a tie."""
        latest = {self.latest_source(quote, position) for quote in quotes}
        if len(latest) == 1:
            return latest.pop()
        counts: Counter[int] = Counter()
        for quote in quotes:
            counts.update(self.sources(quote, position))
        return max(zip(counts.values(), counts, strict=True))[1]


class _Finder:
    """Looks for any number of strings in one pass over a text."""

    def __init__(self, whole: set[str], anywhere: set[str]) -> None:
        """A string of `whole` counts only where no letter or digit touches it."""
        self._anywhere = anywhere
        # The automaton takes many bytes for a character, so it holds only a long string's start.
        self._long: dict[str, set[str]] = defaultdict(set)
        self._automaton = ahocorasick.Automaton()
        for text in whole | anywhere:
            key = text[:_LONGEST_KEY]
            self._automaton.add_word(key, key)
            if len(key) == _LONGEST_KEY:
                self._long[key].add(text)
        self._automaton.make_automaton()
        self._lengths = {key: set(map(len, texts)) for key, texts in self._long.items()}

    def find(self, text: str) -> frozenset[str]:
        found: set[str] = set()
        starts: dict[str, list[int]] = defaultdict(list)
        for last, key in self._automaton.iter(text) if len(self._automaton) else ():
            if key in found:
                continue
            start = last + 1 - len(key)
            if len(key) == _LONGEST_KEY:
                starts[key].append(start)
            elif key in self._anywhere or _stands_alone(text, start, len(key)):
                found.add(key)
        for key, places in starts.items():
            found.update(self._long_ones(text, key, places))
        return frozenset(found)

    def _long_ones(self, text: str, key: str, starts: list[int]) -> Iterator[str]:
        candidates = self._long[key]
        # Text that repeats itself matches a key everywhere, and is then searched once instead.
        if len(starts) < len(candidates):
            slices = (text[start : start + n] for start in starts for n in self._lengths[key])
            candidates = candidates.intersection(slices)
        for long in candidates:
            if long in text and (long in self._anywhere or _last_whole(long, text) >= 0):
                yield long


class _PassageFinder:
    """Finds passages in a text. Only those whose longest line it has are checked in full."""

    def __init__(self, passages: set[str]) -> None:
        self._by_line: dict[str, list[str]] = defaultdict(list)
        for passage in passages:
            self._by_line[longest_line(passage)].append(passage)
        self._finder = _Finder(whole=set(), anywhere=set(self._by_line))

    def find(self, text: str) -> Iterator[str]:
        for line in self._finder.find(text):
            yield from (passage for passage in self._by_line[line] if stands_in(passage, text))


def holds(text: str, wanted: str) -> bool:
    """Word for word; and for a value, only where no letter or digit touches it."""
    return wanted in text and (values_in(wanted) != [wanted] or _last_whole(wanted, text) >= 0)


def _last_whole(value: str, text: str) -> int:
    start = text.rfind(value)
    while start >= 0 and not _stands_alone(text, start, len(value)):
        start = text.rfind(value, 0, start + len(value) - 1)
    return start


def _stands_alone(text: str, start: int, length: int) -> bool:
    before, after = text[start - 1 : start], text[start + length : start + length + 1]
    return before not in _LETTERS_AND_DIGITS and after not in _LETTERS_AND_DIGITS


def _used(reply: BaseMessage) -> list[Need]:
    """What in a reply's arguments would be a need, had it stood in an earlier message."""
    used: dict[str, Need] = {}
    readers: dict[NeedKind, Callable[[str], list[str]]]
    readers = {NeedKind.VALUE: values_in, NeedKind.QUOTE: _quotable_lines}
    for call in calls_of(reply):
        arguments = "\n".join(leaves(call["args"]))
        for kind, read in readers.items():
            for text in read(arguments):
                used.setdefault(text, Need(kind, text, call["name"]))
        for argument in leaves(call["args"]):
            if passage := as_passage(_single_spaced(argument)):
                used.setdefault(passage, Need(NeedKind.PASSAGE, passage, call["name"]))
    return list(used.values())


def _quotable_lines(text: str) -> list[str]:
    lines = (line.strip().lstrip("+-").strip() for line in _single_spaced(text).split("\n"))
    return [line for line in lines if len(line) >= SHORTEST_QUOTE and " " in line]


def _sentences_in(text: str) -> list[str]:
    pieces = map(str.strip, _SENTENCE_END.split(_single_spaced(text)))
    return [piece for piece in pieces if any(map(str.isalnum, piece))]


def _single_spaced(text: str) -> str:
    return _SPACES.sub(" ", text)


def _line_around(value: str, text: str) -> str:
    """The last line of the text that holds the value, cut to what stands near it."""
    start = _last_whole(value, text)
    end = start + len(value)
    before = text[max(start - FETCHED_CHARACTERS, 0) : start].rpartition("\n")[2]
    return before + value + text[end : end + FETCHED_CHARACTERS].partition("\n")[0]
