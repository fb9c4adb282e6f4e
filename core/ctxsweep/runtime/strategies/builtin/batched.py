from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.strategies.base import Capped, Context, KeepShare, State, View
from ctxsweep.runtime.strategies.fitting import find, mark


class Batched(Capped):
    name = "batched"
    summary = "Waits for the budget and then cuts deep, so that the prefix stays cached."

    keep_share: KeepShare = 0.4

    def apply(self, history: History, state: State, context: Context) -> tuple[View, State]:
        cutter, start = self.cutter(history), find(history, state.get("start"))
        if cutter.size(start) > cutter.budget:
            start = cutter.cut(cutter.room * self.keep_share, start)
            state = {"start": mark(history, start)}
        return cutter.fit(cutter.view(start)), state
