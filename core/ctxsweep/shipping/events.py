"""What a shipped strategy reports on each model call."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Self

from ctxsweep.history.history import History
from ctxsweep.history.messages import role_of, text_of
from ctxsweep.strategies.viewer import Viewing


@dataclass(frozen=True)
class TurnEvent:
    history_tokens: int
    view_tokens: int
    cut: bool
    """Whether this call cut anew, so that the view no longer starts with the last one."""
    truncated: bool
    """Whether a result was shortened before the model had seen it whole."""
    over_budget: bool
    seconds: float
    fallback: str | None = None
    """Why the summariser or the embeddings were done without, if they were."""

    @classmethod
    def of(cls, history: History, viewing: Viewing, scale: float, seconds: float) -> Self:
        unseen = takewhile(lambda message: role_of(message) != "assistant", reversed(history))
        results = {m.id: text_of(m) for m in unseen if role_of(m) == "tool"}
        return cls(
            history_tokens=round(history.tokens() * scale),
            view_tokens=round(viewing.tokens * scale),
            cut=viewing.cut,
            truncated=any(text_of(m) != results[m.id] for m in viewing.view if m.id in results),
            over_budget=viewing.cap is not None and viewing.tokens > viewing.cap,
            seconds=seconds,
            fallback=viewing.spending.fallback,
        )
