"""The checks that every view goes through, whatever made it."""

from collections.abc import Sequence
from dataclasses import dataclass

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.history.growth import Growth
from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import STALE, has_thinking, is_note, role_of, text_of


@dataclass(frozen=True)
class Findings:
    """What is wrong with a view. Each field holds the reason for a finding, or None."""

    invalid: str | None = None
    empty: str | None = None
    over_budget: str | None = None
    request_lost: str | None = None

    @property
    def flagged(self) -> bool:
        """Whether the view is faulty. A lost request is only a warning."""
        return bool(self.invalid or self.empty or self.over_budget)

    def __str__(self) -> str:
        return "; ".join(filter(None, vars(self).values()))


def check_view(
    view: list[BaseMessage],
    history: History,
    cap: int | None = None,
    tokens: int | None = None,
    pairs: "PairCheck | None" = None,
    lineage: object = None,
) -> Findings:
    """Check that a provider would accept the view, and that it holds what it must.

    `tokens` is the view's size by the strategy's counter, where that is not the history's.
    """
    over_budget = None
    if cap is not None:
        tokens = history.counter.total(view) if tokens is None else tokens
        over_budget = (
            f"{tokens} tokens, which is over the budget of {cap}" if tokens > cap else None
        )
    return Findings(
        invalid=(pairs or PairCheck()).broken(view, lineage) or _lost_thinking(view, history),
        empty=_missing_ends(view, history),
        over_budget=over_budget,
        request_lost=_lost_request(view, history),
    )


def broken_pairs(view: Sequence[BaseMessage]) -> str | None:
    """Why a provider would refuse the calls and results of this view, if it would."""
    return PairCheck().broken(list(view))


class PairCheck:
    """`broken_pairs` for one view after another. It reads only what a sound view has gained."""

    def __init__(self) -> None:
        self._growth = Growth()
        self._used: set[str] = set()
        self._fault: str | None = None

    def broken(self, view: list[BaseMessage], lineage: object = None) -> str | None:
        checked = self._growth.unchanged(view, lineage)
        if self._fault or not checked:
            checked, self._used = 0, set()
        self._fault = _first_fault(view[checked:], self._used)
        return self._fault


def _first_fault(messages: list[BaseMessage], used: set[str]) -> str | None:
    waiting: set[str] = set()
    for message in messages:
        fields = message.__dict__
        answers = fields.get("tool_call_id")
        if answers is not None:
            if answers not in waiting:
                return f"the result for {answers} follows no such call"
            waiting.remove(answers)
            continue
        if waiting:
            break
        for call in fields.get("tool_calls", ()):
            if call["id"] in used:
                return f"the call id {call['id']} is used twice"
            used.add(call["id"])
            waiting.add(call["id"])
    return f"the call {min(map(str, waiting))} has no result" if waiting else None


def _lost_thinking(view: Sequence[BaseMessage], history: History) -> str | None:
    if history.thinking_index is None:
        return None
    opener = None
    for message in reversed(view):
        if is_note(message):
            continue
        if role_of(message) == "user":
            break
        if role_of(message) == "assistant":
            opener = message
    if opener is None or has_thinking(opener) or STALE in opener.additional_kwargs:
        return None
    return "the open tool loop has lost its thinking block"


def _missing_ends(view: Sequence[BaseMessage], history: History) -> str | None:
    if history.system_count and not any(role_of(message) == "system" for message in view):
        return "the system prompt is missing"
    if history and not any(
        _stands_for(message, history[-1], history) for message in reversed(view)
    ):
        return "the newest message is missing"
    return None


def _stands_for(message: BaseMessage, original: BaseMessage, history: History) -> bool:
    if message.id is not None and message.id == original.id:
        return True
    # Users' strategies may rebuild a message under another id.
    answers = original.__dict__.get("tool_call_id")
    if answers is not None:
        return bool(message.__dict__.get("tool_call_id") == answers)
    rebuilt = history.index_of(message.id) is None and message.type == original.type
    return rebuilt and message.content == original.content


def _lost_request(view: Sequence[BaseMessage], history: History) -> str | None:
    if history.request_index is None:
        return None
    request = history[history.request_index]
    if history.request_index < len(view) and view[history.request_index] is request:
        return None
    if id(request) in map(id, view):
        return None
    if any(
        _stands_for(message, request, history) and text_of(message) == text_of(request)
        for message in view
    ):
        return None
    return "the user's latest message is missing or was changed"
