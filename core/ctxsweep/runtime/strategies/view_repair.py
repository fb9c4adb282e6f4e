"""Repairing a view: putting back what a cut must not take, and making the role order valid."""

from bisect import bisect_right

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from ctxsweep.runtime.history.fillers import GO_ON, HEARD, LEFT_OUT, NO_RESULT
from ctxsweep.runtime.history.growth import Growth
from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import (
    NOTE,
    calls_of,
    is_note,
    is_pinned,
    note,
    role_of,
    same,
    text_of,
)
from ctxsweep.runtime.history.server_blocks import compaction_in
from ctxsweep.runtime.strategies.base import View
from ctxsweep.runtime.strategies.providers import Provider
from ctxsweep.runtime.strategies.shortening import shorten_text

_ANSWERED = "[Answered.]"
_REFUSED_AFTER = {"user": ("user", "tool"), "assistant": ("assistant", None)}


class ViewRepair:
    """Repairs the views of one history.

    A message that it writes is the same object from turn to turn, so it is counted only once.
    """

    def __init__(self, history: History, provider: Provider, *, deletes: bool) -> None:
        self._history, self._provider = history, provider
        self._deletes = deletes
        """Whether the history holds what earlier cuts have left, and not all that was said."""
        self._written: dict[tuple[str | None, str], BaseMessage] = {}
        self._growth = Growth()
        self._restart()

    def repaired(self, view: View, characters: int, *, is_whole: bool = False) -> View:
        """The view with its pins restored and its roles in a valid order.

        `characters` is how much of the answer to a finished request is put back. `is_whole` says
        that the view is all of the history, which then need not be read.
        """
        if is_whole:
            return self._in_order(view, self._history)
        return self._in_order(self._notes_after_compaction(self.restored(view, characters)))

    def restored(self, view: View, characters: int | None) -> View:
        """The view with what is pinned, and with the answer to each finished request in it."""
        history = self._history
        pins = history.pinned_blocks
        if not pins and len(history.human_indices) < 2:
            return view
        shown = {history.index_of(message.id): message for message in view}
        missing = {i: history[i] for block in pins if not self._holds(shown, block) for i in block}
        for index in [*shown, *missing]:
            if index is not None and (answer := self._answer_to(index)) and answer not in shown:
                missing.setdefault(answer, self._brief(history[answer], characters))
        if not missing:
            return view
        places = [history.index_of(message.id) for message in view]
        placed = [pair for pair in zip(places, view, strict=True) if pair[0] not in missing]
        for index, message in sorted(missing.items()):
            earlier = [at for at, (i, _) in enumerate(placed, 1) if i is not None and i < index]
            placed.insert(max(earlier, default=0), (index, message))
        return [message for _, message in placed]

    def _notes_after_compaction(self, view: View) -> View:
        """The view with its notes moved behind a compaction, where they cover later messages.

        The provider ignores whatever comes before a compaction.
        """
        history = self._history
        if history.compaction_index is None:
            return view
        block = history.block_at(history.compaction_index)
        places = [history.index_of(message.id) for message in view]
        if sum(i is not None and i >= block.stop for i in places) == len(history) - block.stop:
            return view
        end = places.index(block[-1]) + 1
        notes = [message for message in view[:end] if is_note(message)]
        return [*(message for message in view[:end] if not is_note(message)), *notes, *view[end:]]

    def _in_order(self, view: View, lineage: object = None) -> View:
        """The view with a line between roles that may not meet, and with broken pairs repaired."""
        done = self._growth.unchanged(view, lineage)
        if not done:
            self._restart()
        for message in view[done:]:
            self._add(message)
        results = self._missing_results()
        is_as_given = len(self._ordered) == len(view) and not (results or self._dropped_any)
        return view if is_as_given else self._ordered + results

    def _restart(self) -> None:
        self._ordered: View = []
        self._dropped_any = False
        self._last: BaseMessage | None = None
        """The latest that is no system message, since many clients move those to the top."""
        self._last_role: str | None = None
        self._waiting: list[str | None] = []

    def _add(self, message: BaseMessage) -> None:
        role = role_of(message)
        if role == "tool":
            if (call_id := message.__dict__.get("tool_call_id")) in self._waiting:
                self._waiting.remove(call_id)
            elif self._is_orphan(message):
                self._dropped_any = True
                return
        elif self._waiting:
            if results := self._missing_results():
                self._ordered += results
                self._last, self._last_role = results[-1], "tool"
            self._waiting = []
        if self._last_role in _REFUSED_AFTER.get(role, ()):
            self._ordered += self._bridge(message, role)
        self._ordered.append(message)
        if role != "system":
            self._last, self._last_role = message, role
        if role == "assistant":
            self._caller, self._waiting = message, _call_ids(message)

    def _bridge(self, message: BaseMessage, role: str) -> View:
        """The line to put before a message whose role may not follow the last one, if any."""
        if self._last is None and (compaction_in(message) or {}).get("signature"):
            return []  # Claude takes a signed compaction only as the first block.
        last_id = self._last.id if self._last else None
        was_so = not self._deletes and self._follows_in_history(message, last_id)
        if was_so and not self._provider.needs_turns:
            return []
        if self._provider.thinks_manually and self._last_role == role == "assistant":
            return []  # Claude joins the two. A line between would open a loop with no thinking.
        text = HEARD if role == "user" else GO_ON if was_so else LEFT_OUT
        if (last_id, text) not in self._written:
            bridge = note(text, f"after-{last_id}")
            if role == "user":
                bridge = AIMessage(text, id=bridge.id, additional_kwargs={NOTE: True})
            self._written[last_id, text] = bridge
        return [self._written[last_id, text]]

    def _follows_in_history(self, message: BaseMessage, last_id: str | None) -> bool:
        history = self._history
        if (index := history.index_of(message.id)) is None:
            return False
        before = (history[i] for i in reversed(range(index)) if role_of(history[i]) != "system")
        return next((earlier.id for earlier in before), None) == last_id

    def _missing_results(self) -> View:
        """Stub results for the calls that the history itself leaves unanswered.

        A call that a strategy parted from its result gets none, so that the fault is reported.
        """
        if not self._waiting:
            return []
        answered = [m.__dict__.get("tool_call_id") for m in self._block_of(self._caller)]
        return [
            self._written.setdefault(
                (call_id, NO_RESULT),
                ToolMessage(NO_RESULT, tool_call_id=call_id, id=f"no-result-{call_id}"),
            )
            for call_id in self._waiting
            if call_id and call_id not in answered
        ]

    def _is_orphan(self, result: BaseMessage) -> bool:
        """Whether it answers nothing in the history either."""
        block, call_id = self._block_of(result), result.__dict__.get("tool_call_id")
        if not block:
            return False
        first = next(m for m in block if m.__dict__.get("tool_call_id") == call_id)
        return call_id not in _call_ids(block[0]) or first.id != result.id

    def _block_of(self, message: BaseMessage) -> View:
        index = self._history.index_of(message.id)
        return [] if index is None else [self._history[i] for i in self._history.block_at(index)]

    def _holds(self, shown: dict[int | None, BaseMessage], block: range) -> bool:
        """Whether the view has all of a pinned block, with what may not be edited unchanged."""
        history = self._history
        return all(
            i in shown
            and (not is_pinned(history[i]) or same(history[i], shown[i]))
            and compaction_in(history[i]) == compaction_in(shown[i])
            for i in block
        )

    def _answer_to(self, request: int) -> int | None:
        history, requests = self._history, self._history.human_indices
        after = bisect_right(requests, request)
        if not 0 < after < len(requests) or requests[after - 1] != request:
            return None
        indices = range(request + 1, requests[after])
        # After a deletion, what is left of later rounds can follow the answer.
        for i in indices if self._deletes else reversed(indices):
            role = role_of(history[i])
            if role == "assistant" and not calls_of(history[i]):
                return i
            if role != "system" and not self._deletes:
                break
        return None

    def _brief(self, answer: BaseMessage, characters: int | None) -> BaseMessage:
        """Enough of an answer to show that its request is done."""
        if characters is None:
            return answer
        text = (characters and shorten_text(text_of(answer), characters)) or _ANSWERED
        if text == answer.content and not answer.additional_kwargs:
            return answer
        return self._written.setdefault((answer.id, text), AIMessage(text, id=answer.id))


def system_placed(view: View, provider: Provider) -> View:
    """The view with later system messages where Claude accepts them.

    That is just before one of its turns, on models that allow it, and otherwise at the top.
    """
    roles = [*map(role_of, view), "assistant"]
    top, rest, last = [], [], None
    for i, message in enumerate(view):
        if roles[i] != "system":
            last = roles[i]
        elif not (
            provider.takes_later_system
            and last in ("user", "tool")
            and next(role for role in roles[i:] if role != "system") == "assistant"
        ):
            top.append(message)
            continue
        rest.append(message)
    return top + rest


def _call_ids(message: BaseMessage) -> list[str | None]:
    """The ids of a reply's calls, with the malformed ones, which clients send too."""
    calls = [*calls_of(message), *message.__dict__.get("invalid_tool_calls", ())]
    return [call["id"] for call in calls]
