"""An offline estimate of a text's tokens, from the scripts and kinds of character in it.

The weights are a least-squares fit to the tokenizers of Llama 3, Qwen and Mistral, on prose in 25
languages, code, logs and JSON. `benchmarks/token_estimate.py` checks them on other texts.
"""

from collections.abc import Iterable
from string import ascii_lowercase, ascii_uppercase, digits

PLAUSIBLE_SCALES = (0.5, 4.0)
"""The least and the most that a provider's tokens can be, over counted ones."""

# Each character is first replaced by one letter for its kind. In UTF-8 the first byte of a
# character tells its script, so `bytes.translate` does this for a whole text in one call.
_FIRST_BYTES: dict[str, Iterable[int]] = {
    "a": ascii_lowercase.encode(),
    "A": ascii_uppercase.encode(),
    "0": digits.encode(),
    " ": b" \t\r",
    "\n": b"\n",
    "-": b"-=*#_",
    "L": range(0xC2, 0xCE),
    "G": range(0xCE, 0xD0),
    "C": range(0xD0, 0xD5),
    "R": range(0xD5, 0xE0),
    "I": [0xE0],
    "V": [0xE1],
    "S": [0xE2],
    "J": [0xE3, 0xEF],
    "H": range(0xE4, 0xEA),
    "K": range(0xEA, 0xEF),
    "E": range(0xF0, 0x100),
}
_KIND_OF = {byte: ord(kind) for kind, first in _FIRST_BYTES.items() for byte in first}
_KINDS = bytes(_KIND_OF.get(byte, ord(".")) for byte in range(256))
_LATER_BYTES = bytes(range(0x80, 0xC0))

# Tokens for each hundred characters of a kind, or for each hundred such pairs of neighbours.
_ASCII_WEIGHTS = (
    (b"a", 21),
    (b"A", 53),
    (b"0", 92),
    (b" ", 15),
    (b"\n", 15),
    (b".", 43),  # Punctuation.
    (b"..", 30),
    (b"-", 58),  # Punctuation that draws lines, which take few tokens however long they are.
    (b"--", -113),
    (b"aA", 57),  # Ids, hashes and numbers break into short tokens.
    (b"a0", 64),
    (b" 0", 112),
)
_ALL_WEIGHTS = (
    *_ASCII_WEIGHTS,
    (b"L", 65),  # Latin letters with accents.
    (b"G", 64),  # Greek.
    (b"C", 34),  # Cyrillic.
    (b"R", 40),  # Arabic and Hebrew.
    (b"I", 64),  # The scripts of India, and Thai.
    (b"V", 90),  # Vietnamese vowels, Georgian and Ethiopic.
    (b"S", 170),  # Symbols, curly quotes and box drawing.
    (b"SS", -313),
    (b"J", 60),  # Kana and full-width punctuation.
    (b"H", 92),  # Chinese characters.
    (b"K", 78),  # Hangul.
    (b"E", 253),  # Emoji.
)
# Words that end like this are rarely English, and other languages take more tokens a word.
_FOREIGN_ENDINGS, _ENDING_WEIGHT = (b"a ", b"i ", b"o "), 40


def estimate_text_tokens(text: str) -> float:
    """Not rounded, so that a correction can be applied first."""
    encoded = text.encode(errors="replace")
    kinds = encoded.translate(_KINDS, _LATER_BYTES)
    weights = _ASCII_WEIGHTS if text.isascii() else _ALL_WEIGHTS
    hundredths = sum([weight * kinds.count(kind) for kind, weight in weights])
    return (hundredths + _ENDING_WEIGHT * sum(map(encoded.count, _FOREIGN_ENDINGS))) / 100
