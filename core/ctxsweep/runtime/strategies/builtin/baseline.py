from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.strategies.base import Context, State, Strategy, View


class Baseline(Strategy):
    name = "baseline"
    summary = "Sends the whole history on every turn."

    def apply(self, history: History, state: State, context: Context) -> tuple[View, State]:
        return context.whole(history), state
