"""Finds what a note is for: ids, paths, dates and symbols."""

import re
import string
from collections.abc import Iterator

_IN_WORDS = (string.ascii_letters + string.digits + "_./@-").encode()
_BLANKS = bytes(byte if byte in _IN_WORDS else ord(" ") for byte in range(256))
# A pattern that opens with a literal is tried once a word, and not once a character.
_VALUE = re.compile(
    r"""
    [ ] (?=[^ ][^ ][^ ][^ ]) (?![a-z]++[ ])     # Short and plain words leave at once.
    [./@-]*+
    (?= [A-Za-z-]*+ [_./@-]*+ [A-Za-z0-9]       # It has a digit or an inner mark,
      | [A-Za-z-]*? [a-z][A-Z] )                # or is in camel case.
    ( [^ ]{3,} [A-Za-z0-9] )
    """,
    re.VERBOSE,
)


def distinct_values(text: str) -> tuple[str, ...]:
    """In order."""
    return tuple(dict.fromkeys(_VALUE.findall(_spaced(text))))


def placed_values(text: str) -> Iterator[tuple[str, int]]:
    """Each value, and where it starts."""
    for match in _VALUE.finditer(_spaced(text)):
        yield match[1], match.start(1) - 1


def _spaced(text: str) -> str:
    """The text between two spaces, with a space for each character that no value can hold."""
    return f" {text} ".encode("ascii", "replace").translate(_BLANKS).decode()
