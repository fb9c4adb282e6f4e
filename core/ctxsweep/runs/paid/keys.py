"""Keeping API keys out of stored replies, error messages and specs."""

import os
import re

from ctxsweep.runs.spec import KEY_SHAPE, LiveSpec
from ctxsweep.runtime.errors import InputError

_HIDDEN = "[key]"
_SECRET_NAME = re.compile(r"API_?KEY|ACCESS_KEY|_TOKEN$|_SECRET$", re.IGNORECASE)
_SHORTEST = 8
"""A shorter key is a placeholder, such as `ollama`, and replacing it would damage replies."""
_CREDENTIAL = re.compile(
    rf"{KEY_SHAPE.pattern}|\S*\*{{4,}}\S*|(?<=Bearer )\S+|(?<=://)[^/\s@]+(?=@)|(?<=key=)[^&\s]+"
)


class Keys:
    """The key that was typed, if any, and those that a provider's package may have picked up."""

    def __init__(self, typed: str | None = None) -> None:
        self.typed = (typed or "").strip() or None
        found = [value for name, value in os.environ.items() if _SECRET_NAME.search(name)]
        known = {key.strip() for key in [*found, self.typed or ""]}
        self._known = sorted((k for k in known if len(k) >= _SHORTEST), key=len, reverse=True)

    def without_known(self, text: str) -> str:
        """The text without the known keys, and otherwise unchanged. Use it for replies."""
        for key in self._known:
            text = text.replace(key, _HIDDEN)
        return text

    def without_any(self, text: str) -> str:
        """The text without anything that looks like a key. Use it for errors."""
        return _CREDENTIAL.sub(_HIDDEN, self.without_known(text))

    def check_absent(self, live: LiveSpec) -> None:
        """Raise if a key is part of the model's name, URL or price, which are stored."""
        # A local server's placeholder key is often a word of its own address.
        for key in self._known:
            if not key.isalpha() and key in f"{live.model} {live.base_url} {live.price}":
                raise InputError(
                    "the model's name or URL holds one of your keys, and would be stored with "
                    "the sweep. Keep the key in the environment alone"
                )
