"""The rules of a provider that a view has to follow."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

# Up to 4.6. Later models think adaptively, and only they check what came before a thinking block.
_MAY_THINK_MANUALLY = re.compile(r"claude-(3|(\w+-)?4([-.][0-6])?(?![-.]?\d\b))")


@dataclass(frozen=True)
class Provider:
    """What a provider refuses. The default suits a recording, which was accepted as it is."""

    is_claude: bool = False
    thinks_manually: bool = False
    """Its tool loops must open with thinking, and its thinking is never stale."""
    takes_later_system: bool = True
    """Whether Claude takes a system message in mid-thread, where its place allows."""
    needs_turns: bool = False
    """It may refuse roles that do not take turns, even where the history has them so."""

    @classmethod
    def strictest(cls, providers: Sequence["Provider"]) -> "Provider":
        """The rules for a view that may go to any of these, as with a model and its fallbacks."""
        return cls(
            is_claude=any(provider.is_claude for provider in providers),
            thinks_manually=any(provider.thinks_manually for provider in providers),
            takes_later_system=all(p.takes_later_system for p in providers if p.is_claude),
            needs_turns=any(provider.needs_turns for provider in providers),
        )

    @classmethod
    def named(cls, model: str | None) -> "Provider":
        name = (model or "").lower()
        return cls("claude" in name, bool(_MAY_THINK_MANUALLY.search(name)))
