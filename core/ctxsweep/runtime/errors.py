"""The errors that are shown to a user as one message, with no traceback."""


class UserError(Exception):
    """Something the user can put right. The message names the cause."""


class InputError(UserError, ValueError):
    """A bad argument, spec or file."""


class StoreError(UserError):
    """The results file cannot be used as it is."""


def brief(value: object) -> str:
    text = printable(str(value))
    return text if len(text) <= 80 else f"{text[:77]}..."


def printable(text: str) -> str:
    """One line with no control characters: names and ids from a file end up in terminals."""
    return "".join(char if char.isprintable() else "?" for char in text)
