from langchain_core.messages import HumanMessage
from pydantic import Field

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.strategies.base import Capped, Context, KeepShare, State, View
from ctxsweep.runtime.strategies.fitting import Cutter, find, indices_of, mark, pinned_for_good
from ctxsweep.runtime.strategies.summariser import SummaryWriter, fold

_OPENING = "Summary of the earlier messages:\n"
_OWN_KEYS = ("start", "text", "id")
_MOST_SUMMARY_TOKENS = 4000
_LEAST_READ_AT_ONCE = 16_000


class Summary(Capped):
    name = "summary"
    summary = "Folds older messages into a running summary, and keeps the recent ones."

    keep_share: KeepShare = 0.4
    summary_share: float = Field(
        0.25,
        ge=0.05,
        le=0.8,
        description="How much of the room the summary may take, up to 4,000 tokens.",
    )
    writer: SummaryWriter = "model"

    @property
    def keeps_text(self) -> bool:
        return True

    def apply(self, history: History, state: State, context: Context) -> tuple[View, State]:
        cutter, start = self.cutter(history, state, context), find(history, state.get("start"))
        notes = _notes(state, context) if start else []
        if cutter.size(start, notes) > cutter.budget:
            cutter, held = self.cutter_for_a_cut(history, context)
            before: State = {key: state[key] for key in _OWN_KEYS if start and key in state}
            state = held | self._fold(cutter, start, before, held, context)
            start, notes = find(history, state.get("start")), _notes(state, context)
        view = cutter.fit(cutter.view(start, notes))
        if notes and history.counter.total(view) > cutter.budget:
            view = cutter.fit(cutter.view(start))
        return view, state

    def _fold(
        self, cutter: Cutter, start: int, state: State, held: State, context: Context
    ) -> State:
        history = cutter.history
        # A long request is pinned for one round only, and must not shrink the summary for good.
        lasting = pinned_for_good(history, task=self.pin_task)
        essential = indices_of(history, held.get("held", []))
        room = Cutter(history, lasting, self.max_tokens).holding(essential).room
        share = int(room * self.summary_share)
        share = min(share, _MOST_SUMMARY_TOKENS)
        stop = cutter.cut(max(cutter.room - share, 0) * self.keep_share, start)
        older = [history[i] for i in range(start, stop) if i not in lasting]
        if not older:
            return state
        limit = share - history.counter.measure(HumanMessage(_OPENING))
        text = ""
        if limit > 0:
            text = fold(
                state.get("text", ""),
                older,
                task=None if history.task_index is None else history[history.task_index],
                limit=limit,
                reads_at_once=max(self.max_tokens, _LEAST_READ_AT_ONCE),
                writer=self.writer,
                counter=history.counter,
                context=context,
            )
        return {"start": mark(history, stop), "text": text, "id": f"summary-{older[-1].id}"}


def _notes(state: State, context: Context) -> View:
    return context.notes(_OPENING + state["text"], state["id"]) if state.get("text") else []
