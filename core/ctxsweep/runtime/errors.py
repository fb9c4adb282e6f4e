"""The errors that are shown to a user as one message, with no traceback."""

import re

# A path keeps only one slash of a URL. A password may hold any character, but a port is not one.
_IN_LOGIN = re.compile(r"(\w\w:/+[^\s:/]*:)(?:\S*|(?!\d+\b)[^@\n]{0,200})(?=@)")
_IN_OPTION = re.compile(
    r"""((?:password|secret)\s*=\s*)(?:'[^'\n]*'|[^\s&]*[^\s&'":,])""", re.IGNORECASE
)


def mask_passwords(text: str) -> str:
    """The text with `***` for each password in a URL or a database's connection string."""
    return _IN_OPTION.sub(r"\1***", _IN_LOGIN.sub(r"\1***", text))


class UserError(Exception):
    """Something the user can put right. The message names the cause, and never a password."""

    def __str__(self) -> str:
        return mask_passwords(super().__str__())


class InputError(UserError, ValueError):
    """A bad argument, spec or file."""


class StoreError(UserError):
    """The results file cannot be used as it is."""


def brief(value: object) -> str:
    """The value as one short line, to be quoted in a message."""
    # Masked first, because a URL that is cut short is no longer recognised.
    text = printable(mask_passwords(str(value)))
    return text if len(text) <= 80 else f"{text[:77]}..."


def printable(text: str) -> str:
    """One line with no control characters: names and ids from a file end up in terminals."""
    return "".join(char if char.isprintable() else "?" for char in text)
