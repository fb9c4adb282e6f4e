"""Whether a piece of text gives an answer, and what shape an answer has."""

import re
import unicodedata
from functools import cache

from ctxsweep.agent.items import Item

UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
"""A letter of a script that is written without spaces."""
_THOUSANDS = re.compile(r"(?<=\d)[,. _](?=\d{3}(?![^\W_]))")


def holds_answer(text: str, answer: str) -> bool:
    """Whether the text has the answer as whole words, ignoring case, punctuation and markup."""
    if UNSPACED.search(answer):
        return letters_of(answer) in letters_of(text)
    wanted = _words(answer)
    return bool(wanted) and f" {wanted} " in f" {_words(text)} "


def shape_of(item: Item) -> str | None:
    """The shape of an answer.

    None for a withdrawn fact, where the right answer is to give nothing.
    """
    if item.kind == "forgotten":
        return None
    return "figures" if any(map(str.isdigit, item.answer)) else "words"


def letters_of(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", _THOUSANDS.sub("", text.casefold())))


def fold(text: str) -> str:
    """The text in lower case and without accents. Every letter keeps its position."""
    return text.lower() if text.isascii() else "".join(map(_bare, text))


@cache
def _bare(letter: str) -> str:
    return unicodedata.normalize("NFD", letter)[0].lower()[0]
