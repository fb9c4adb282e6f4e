from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.strategies.base import Capped, Context, KeepShare, State, View
from ctxsweep.runtime.strategies.fitting import find, mark


class Batched(Capped):
    name = "batched"
    summary = "Waits for the budget and then cuts deep, so that the prefix stays cached."

    keep_share: KeepShare = 0.4

    def apply(self, history: History, state: State, context: Context) -> tuple[View, State]:
        cutter, start = self.cutter(history, state, context), find(history, state.get("start"))
        if cutter.size(start) > cutter.budget:
            cutter, held = self.cutter_for_a_cut(history, context)
            start = cutter.cut(cutter.room * self.keep_share, start)
            state = held | {"start": mark(history, start)}
        return cutter.fit(cutter.view(start)), state
