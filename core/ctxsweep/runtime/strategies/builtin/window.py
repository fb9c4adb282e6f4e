from bisect import bisect_left
from itertools import islice
from typing import Literal

from pydantic import Field

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import calls_of
from ctxsweep.runtime.strategies.base import Context, PinTask, State, Strategy, View
from ctxsweep.runtime.strategies.fitting import Cutter, pinned


class Window(Strategy):
    name = "window"
    summary = "Keeps the last few messages, exchanges or rounds, and never splits an exchange."

    size: int = Field(
        10, ge=1, le=100_000, description="How many messages, exchanges or rounds to keep."
    )
    unit: Literal["messages", "exchanges", "rounds"] = Field(
        "messages",
        description="An exchange is a reply's tool calls with their results; "
        "a round is a human message with all that answers it.",
    )
    delete: bool = Field(False, description="Also remove the rest from the graph's state.")
    pin_task: PinTask = True

    @property
    def deletes(self) -> bool:
        return self.delete

    def apply(self, history: History, state: State, context: Context) -> tuple[View, State]:
        return Cutter(history, pinned(history, task=self.pin_task)).view(
            self._start(history)
        ), state

    def _start(self, history: History) -> int:
        starts = history.block_starts
        if self.unit == "messages" and starts:
            return starts[min(bisect_left(starts, len(history) - self.size), len(starts) - 1)]
        if self.unit == "rounds":
            newest_first = history.human_indices[: -self.size - 2 : -1]
        else:
            exchanges = (start for start in reversed(starts) if calls_of(history[start]))
            newest_first = list(islice(exchanges, self.size + 1))
        return newest_first[self.size - 1] if len(newest_first) > self.size else 0
