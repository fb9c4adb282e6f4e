"""Values: the ids, paths, dates and symbols that an agent copies from its history."""

import re
from collections.abc import Iterator

CONTEXT_CHARACTERS = 20

# A value is a run without its closing punctuation. One pattern for both would backtrack.
# Most runs are plain words in lower case, which the pattern passes over.
_RUN = re.compile(r"\b(?![a-z]++(?![\w./@-]))\w[\w./@-]{3,}", re.ASCII)
_CLOSING = "_./@-"
_NOT_PROSE = re.compile(r"[0-9_/.@]|[a-z][A-Z]")


def values_in(text: str) -> list[str]:
    """The distinct values, in order."""
    runs = {run.rstrip(_CLOSING): None for run in _RUN.findall(text)}
    return [run for run in runs if len(run) >= 4 and _NOT_PROSE.search(run)]


def occurrences(text: str) -> Iterator[tuple[str, str]]:
    """Each value, with its context: it and what its line holds on either side."""
    for line in text.split("\n"):
        for run in _RUN.finditer(line):
            if _NOT_PROSE.search(run[0]) and (value := _value_of(run[0])):
                start, end = run.start(), run.start() + len(value)
                yield value, line[max(start - CONTEXT_CHARACTERS, 0) : end + CONTEXT_CHARACTERS]


def _value_of(run: str) -> str | None:
    value = run.rstrip(_CLOSING)
    return value if len(value) >= 4 and _NOT_PROSE.search(value) else None
