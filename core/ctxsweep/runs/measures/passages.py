"""Passages: runs of lines that a tool call copies whole, such as the old text of an edit.

All text here has had its spacing evened already.
"""

_FEWEST_LINES = 3
_SLACK_PER_LINE = 20
"""Characters, which leave room for line numbers."""


def as_passage(argument: str) -> str | None:
    """The argument's non-blank lines, stripped; None if there are too few for a passage."""
    lines = [line for line in map(str.strip, argument.split("\n")) if line]
    return "\n".join(lines) if len(lines) >= _FEWEST_LINES else None


def longest_line(passage: str) -> str:
    """The line to look for first, since few texts will have it."""
    return max(passage.split("\n"), key=len)


def stands_in(passage: str, text: str) -> bool:
    """Whether the text has all of the passage's lines, in order and close together."""
    first, *rest = lines = passage.split("\n")
    span = 2 * len(passage) + _SLACK_PER_LINE * len(lines)
    start = text.find(first)
    while start >= 0:
        end = start + len(first)
        for line in rest:
            if (found := text.find(line, end, start + span)) < 0:
                break
            end = found + len(line)
        else:
            return True
        start = text.find(first, start + 1)
    return False
