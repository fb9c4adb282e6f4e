from bisect import bisect_left
from collections.abc import Callable
from typing import Literal

from langchain_core.messages import BaseMessage, trim_messages
from pydantic import Field

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.parameters import TRUSTED_ONLY
from ctxsweep.runtime.strategies.base import Capped, Context, MaxTokens, State, Strategy, View
from ctxsweep.runtime.strategies.fitting import Cutter, pinned

_START_TYPES = {"any": ["human", "ai", "system"], "human": ["human"], "ai": ["ai"], "none": None}
_Count = Callable[[list[BaseMessage]], int]


class Trimming(Capped):
    """`trim_messages`, given only the stretch of the history that can end up in the view."""

    name = "trimming"
    summary = "Keeps the system prompt, the task, and the newest messages that fit."

    keep: Literal["last", "first"] = Field("last", description="Which end of the history stays.")
    include_system: bool = Field(True, description="Always keep the system prompt.")
    start_on: Literal["any", "human", "ai", "none"] = Field(
        "any",
        description="The kind of message to start on. `any` is anything but a tool result. "
        "`none` can leave a result without its call.",
    )
    allow_partial: bool = Field(False, description="Keep part of the message at the cut.")
    token_counter: str = Field(
        "",
        description="A token counter to trim with, instead of the run's own.",
        json_schema_extra=TRUSTED_ONLY,
    )

    @property
    def counter_name(self) -> str | None:
        return self.token_counter or None

    def pins(self, history: History) -> list[int]:
        return pinned(history, task=self.pin_task, system=self.include_system)

    def apply(self, history: History, state: State, context: Context) -> tuple[View, State]:
        if history.tokens() <= self.max_tokens:
            return history[:], state
        cutter, _ = self.cutter_for_a_cut(history, context)
        set_aside = {m.id: history.counter(m) for m in map(cutter.pinned, cutter.pins)}
        # With allow_partial the library edits one copy in place, which a remembered count misses.
        measure = history.counter.measure if self.allow_partial else history.counter

        def count(messages: list[BaseMessage]) -> int:
            return sum([max(measure(m) - set_aside.get(m.id, 0), 0) for m in messages])

        keep = self._keep_last if self.keep == "last" else self._keep_first
        return cutter.fit(keep(cutter.history, cutter, count)), state

    def _keep_last(self, history: History, cutter: Cutter, count: _Count) -> View:
        kept = trim_messages(
            history[_overflowing(cutter) :],
            max_tokens=cutter.room,
            token_counter=count,
            strategy="last",
            start_on=_START_TYPES[self.start_on],
            allow_partial=self.allow_partial,
        )
        start, newest = len(history) - len(kept), history.block_starts[-1]
        if start > newest:
            return cutter.view(newest)
        return [*(cutter.pinned(index) for index in cutter.pins if index < start), *kept]

    def _keep_first(self, history: History, cutter: Cutter, count: _Count) -> View:
        too_long = bisect_left(
            range(len(history)), True, key=lambda stop: history.tokens(0, stop) > self.max_tokens
        )
        kept = trim_messages(
            history[:too_long],
            max_tokens=cutter.room,
            token_counter=count,
            strategy="first",
            allow_partial=self.allow_partial,
        )
        if kept and history.block_at(len(kept) - 1).stop > len(kept):
            kept = kept[: history.block_at(len(kept) - 1).start]
        return [*kept, *(cutter.pinned(index) for index in cutter.pins if index >= len(kept))]


class TrimmingRecipe(Strategy):
    name = "trimming-recipe"
    summary = "`trim_messages` as it is commonly taught, with no repair: it can leave nothing."

    max_tokens: MaxTokens = 4000

    @property
    def cap(self) -> int:
        return self.max_tokens

    def apply(self, history: History, state: State, context: Context) -> tuple[View, State]:
        start = _overflowing(Cutter(history, [], self.max_tokens))
        view = trim_messages(
            [history[0], *history[start:]] if start else history[:],
            max_tokens=self.max_tokens,
            token_counter=history.counter.total,
            strategy="last",
            include_system=True,
            start_on="human",
            allow_partial=False,
        )
        return view, state


def _overflowing(cutter: Cutter) -> int:
    """The newest block that does not fit. Nothing before it can change the library's answer."""
    fits_from = cutter.cut(cutter.room)
    return cutter.history.block_at(fits_from - 1).start if fits_from else 0
