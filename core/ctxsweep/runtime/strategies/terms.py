"""Text as search terms and as short pieces, in any language."""

import re
import textwrap
from collections.abc import Iterator

from ctxsweep.runtime.history.counters import CJK

QUOTE = "> "
"""Opens each line that a note quotes, so that no such line can pass for the note's own."""

_MOST_QUERY_TERMS = 64
# Chinese, Japanese and Korean are taken in overlapping pairs, since no spaces mark their words.
_TERM = re.compile(rf"[^\W{CJK}]+|(?=([{CJK}]{{2}}))")
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")


def terms_of(text: str) -> list[str]:
    return [match[1] or match[0] for match in _TERM.finditer(text.lower())]


def query_terms(query: str) -> list[str]:
    return list(dict.fromkeys(terms_of(query)))[:_MOST_QUERY_TERMS]


def pieces_of(text: str, longest: int) -> Iterator[str]:
    """The lines; for a line of more than `longest` characters, its sentences, wrapped."""
    for line in filter(None, map(str.strip, text.splitlines())):
        for sentence in SENTENCE_END.split(line) if len(line) > longest else [line]:
            if len(sentence) <= longest:
                yield from filter(None, [sentence])
                continue
            # textwrap is quadratic in the length of a word, and a base64 blob is one word.
            for at in range(0, len(sentence), 20 * longest):
                yield from textwrap.wrap(sentence[at : at + 20 * longest], longest)
