"""How a spec refers to code: `file.py:name` or `module:name`, with any settings after it."""

import re

REFERENCE = re.compile(r"(?P<reference>(?:.+?\.py|[\w.]+):[^\W\d][\w.]*)(?::(?P<rest>.*))?", re.S)


def is_reference(text: str) -> bool:
    """Whether the text is `file.py:name` or `module:name`, and no more."""
    match = REFERENCE.fullmatch(text)
    return match is not None and match["rest"] is None
