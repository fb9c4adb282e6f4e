"""Text as tidy lines, passages and sentences."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence

Span = tuple[int, int]

LONGEST_SENTENCE = 600
# A full stop after an initial or a short title, as in "J. Cano" or "Dr. Ruiz", ends nothing.
_SENTENCE_END = re.compile(
    r"(?:(?<!\b[A-Z])(?<!\b[A-Z][a-z])(?<!\bMrs)(?<!\bSra)\.|[!?])[\"'”’)*_]* (?![a-z])|[。！？\n]"
)
_UNSEEN = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\xad\u200b\ufeff\ud800-\udfff]")


def tidy(text: str) -> str:
    """The text as one line, with composed accents and no extra spaces or invisible characters."""
    return unicodedata.normalize("NFC", " ".join(_UNSEEN.sub("", text).split()))


def sentences(text: str, longest: int = LONGEST_SENTENCE) -> Iterator[Span]:
    """The spans of the text's sentences. One longer than `longest` is split, at a space if any."""
    start = 0
    for end in [*(stop.end() for stop in _SENTENCE_END.finditer(text)), len(text)]:
        while end - start > longest:
            cut = text.rfind(" ", start, start + longest) + 1 or start + longest
            yield start, cut
            start = cut
        if end > start:
            yield start, end
        start = end


def cut_into_passages(paragraphs: Sequence[str], characters: int) -> list[str]:
    """Passages of similar size, made of whole sentences and at most `characters` long."""
    text = "\n".join(paragraphs)
    even = len(text) / math.ceil(len(text) / characters)
    passages, first = [], 0
    for start, end in sentences(text, min(characters, LONGEST_SENTENCE)):
        if end - first > characters or start - first >= even:
            passages.append(text[first:start].strip())
            first = start
    return [passage for passage in [*passages, text[first:].strip()] if passage]
