"""What a provider refuses, as far as a view has to heed it."""

import re
from dataclasses import dataclass

# Up to 4.6. Later models think adaptively, and only they check what came before a thinking block.
_MAY_THINK_MANUALLY = re.compile(r"claude-(3|(\w+-)?4([-.][0-6])?(?![-.]?\d\b))")


@dataclass(frozen=True)
class Provider:
    """The default is for a recording: what stands in it was accepted once."""

    is_claude: bool = False
    thinks_manually: bool = False
    """Its tool loops must open with thinking, and its thinking is never stale."""
    takes_later_system: bool = True
    """Whether Claude takes a system message in mid-thread, where its place allows."""
    needs_turns: bool = False
    """It may refuse roles that do not take turns, even where the history has them so."""

    @classmethod
    def named(cls, model: str | None) -> "Provider":
        name = (model or "").lower()
        return cls("claude" in name, bool(_MAY_THINK_MANUALLY.search(name)))
