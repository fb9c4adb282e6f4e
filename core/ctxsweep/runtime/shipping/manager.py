"""A strategy inside a hand-built graph. The middleware is a thin layer over this."""

import asyncio
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import Annotated, Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, SystemMessage
from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool
from langgraph.graph import MessagesState

from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.counters import AUTO, FOLLOW_USAGE, check_counter
from ctxsweep.runtime.history.growth import Digests
from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import role_of, same
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.shipping import saved as saving
from ctxsweep.runtime.shipping.added_tools import as_langchain_tool
from ctxsweep.runtime.shipping.cache_marks import marked_view
from ctxsweep.runtime.shipping.clients import Destination, destination_of, setting
from ctxsweep.runtime.shipping.events import Reporter, TurnEvent
from ctxsweep.runtime.shipping.prepared_call import Attempt, PreparedCall
from ctxsweep.runtime.shipping.saved import (
    SEPARATOR,
    STATE_KEY,
    SavedState,
    ThreadSnapshot,
    field_of,
)
from ctxsweep.runtime.shipping.usage import UsageScale
from ctxsweep.runtime.shipping.viewer_cache import ViewerCache
from ctxsweep.runtime.strategies.base import State, View
from ctxsweep.runtime.strategies.chain import Chain
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.users.guard import unguarded
from ctxsweep.runtime.strategies.viewer import FITTING, CallDetails, TurnView, deletions

_FOLDER = re.compile(r"[^+=,]*[/\\]")
_VIEW_IS_IGNORED = (
    "With use_previous_response_id=True the provider keeps the whole history and bills it, so "
    "the strategy has no effect. Set it to False."
)
_NO_KEY = (
    f"the state has no {STATE_KEY!r} key, so the strategy would forget between turns: "
    "derive the graph's state, and the node's annotation, from ctxsweep.ManagedState"
)
_NO_FIELD = (
    f"the state has no {STATE_KEY!r} field, so the strategy would forget between turns: "
    f"add `{STATE_KEY}: dict | None = None` to its class"
)
_TOOLS_ARE_LEFT = (
    "This strategy needs a tool to read back what it cuts, and the graph has not taken it. Use "
    "tools = [*tools, *manager.tools] for both the model and the tool node."
)
_PARENT_KEEPS_ALL = (
    "This strategy deletes messages inside a subgraph, and LangGraph passes no deletion on to a "
    "parent graph that shares them. Call the subgraph from a node that returns "
    "{'messages': [RemoveMessage(id=REMOVE_ALL_MESSAGES), *result['messages']]}, or use a "
    "strategy that does not delete."
)


class ManagedState(MessagesState):
    """`MessagesState`, and a key where the strategy keeps its cut points and summaries."""

    # With a reducer the key is there from the first turn, so a schema that lacks it can be told.
    ctxsweep: Annotated[dict[str, Any], saving.merged]


class HistoryManager:
    """Makes each turn's view. One manager serves any number of threads at once.

    `model` writes the summaries, counts the tokens where `counter` is `model`, and stands for the
    provider until a reply names it. `on_turn` is given a `TurnEvent` for each model call.
    """

    def __init__(
        self,
        spec: str,
        *,
        counter: str = AUTO,
        model: BaseChatModel | None = None,
        on_turn: Callable[[TurnEvent], object] | None = None,
        shadow: bool = False,
        cache: bool = True,
        name: str = "",
    ) -> None:
        strategy = parse_strategy(spec, trusted=True)
        check_counter(counter, live=True)
        # A chain keeps in its own state what its parts delete, and leaves the thread alone.
        self._strategy = Chain(parts=(strategy,)) if shadow and strategy.deletes else strategy
        # Without folders, so that the state outlives a move of the user's own file.
        self._key = SEPARATOR.join([name or "", _FOLDER.sub("", strategy.spec)])
        if shadow:
            self._key += f"{SEPARATOR}shadow"
        self._model, self._reporter = model, Reporter(on_turn)
        self._shadow, self._cache = shadow, cache and not shadow
        self._tools = [] if shadow else list(map(as_langchain_tool, strategy.added_tools))
        self._tools_are_taken = not self._tools
        self._watchers: list[Callable[[History, TurnView], object]] = []
        """For measuring. Each sees every call's history, view and spending, and may raise."""
        self._viewers = ViewerCache(self._strategy, counter)

    @property
    def tools(self) -> list[BaseTool]:
        """What the strategy adds: bind them to the model, and give them to the tool node."""
        self._tools_are_taken = True
        return self._tools

    def prepare(self, state: Any, system_prompt: str | SystemMessage | None = None) -> PreparedCall:
        """Make this turn's view. `state` is the node's: a dict, a dataclass or a Pydantic model."""
        call = self._for_node(state, system_prompt)
        self._reporter.report(call._attempt.event)
        return call

    async def aprepare(
        self, state: Any, system_prompt: str | SystemMessage | None = None
    ) -> PreparedCall:
        """`prepare`, off the event loop: a summary or an embedding can take seconds."""
        call = await asyncio.to_thread(self._for_node, state, system_prompt)
        await self._reporter.areport(call._attempt.event)
        return call

    def _for_node(self, state: Any, system_prompt: str | SystemMessage | None) -> PreparedCall:
        if field_of(state, STATE_KEY, ...) is ...:
            raise InputError(_NO_KEY if isinstance(state, Mapping) else _NO_FIELD)
        if not self._tools_are_taken:
            self._reporter.warn_once(_TOOLS_ARE_LEFT)
        system = SystemMessage(system_prompt) if isinstance(system_prompt, str) else system_prompt
        messages = field_of(state, "messages")
        asked = [system, *messages] if system else list(messages)

        def attempt(limit: int | None) -> Attempt:
            made = self._attempt(state, asked, None, "", limit)
            return replace(made, view=marked_view(made.view, made.marks)) if made.marks else made

        return PreparedCall(attempt, self._reporter)

    def _attempt(
        self, state: Any, asked: View, agents_model: Any, tools: str, limit: int | None
    ) -> Attempt:
        """A view for one model call, without cache marks.

        `asked` is the system prompt and the messages, with any that were added for this call alone.
        `tools` is a digest of the tools, and `limit` the size to stay under on a retry.
        """
        if setting(agents_model or self._model, "use_previous_response_id"):
            self._reporter.warn_once(_VIEW_IS_IGNORED)
        if not self._shadow:
            return self._managed(state, asked, agents_model, tools, limit)
        try:
            made = self._managed(state, asked, agents_model, tools, None)
        except Exception as error:
            self._reporter.warn_once(f"The shadow view failed with a {type(error).__name__}", error)
            return Attempt(asked, field_of(state, STATE_KEY) or {})
        return replace(made, view=asked, size=None)

    def _managed(
        self, state: Any, asked: View, agents_model: Any, tools: str, limit: int | None
    ) -> Attempt:
        started, strategy = time.perf_counter(), self._strategy
        stored, entries = list(field_of(state, "messages")), field_of(state, STATE_KEY) or {}
        config = ensure_config()["configurable"]
        is_nested = "|" in config.get("checkpoint_ns", "")
        label = "" if self._shadow else strategy.label
        saved = saving.load(self._key, label, entries, stored if is_nested else [])
        reply = saved.reply_in(stored)
        destination = self._destination(agents_model, reply, stored)
        marks = destination.marks if self._cache else None
        given = _with_ids(asked, stored)
        model = self._model or agents_model
        with self._viewers.borrow(stored, model, destination.provider) as cached:
            edits: list[BaseMessage] = []
            if saved.is_outdated(cached.digests):
                saved = saved.forgotten()
                edits = list(saving.outdated_carriers(stored, cached.digests))
            usage = self._usage_scale(saved, reply, given, cached.viewer.counter, tools)
            scale = usage.scale if usage else 1.0
            details = CallDetails(
                preamble=f"{tools}marked " if marks else f"{tools} ",
                scale=usage.with_margin if usage else 1.0,
                after_others=bool(entries) or strategy.deletes or _has_carriers(stored, saved),
                limit=limit or saved.limit,
            )
            with unguarded():
                turn = cached.viewer.view(given, saved.state | {FITTING: saved.fitting}, details)
            history, seconds = cached.viewer.history, time.perf_counter() - started
            event = TurnEvent.of(history, turn, scale, seconds, config.get("thread_id"))
            saved = replace(
                self._advanced(saved, turn.state, stored, cached.digests),
                after=stored[-1].id if stored else None,
                sent=history.tokens() if self._shadow else turn.tokens,
                gauge=usage,
                # Pinned messages can hold a view above the limit, which then says too little.
                limit=max(limit, event.view_tokens) if limit else saved.limit,
            )
            entries = saving.without_outdated_text(entries, stored, cached.digests) | {
                self._key: asdict(saved)
            }
            for watcher in self._watchers:
                watcher(history, turn)
        # A deep agent's subagent runs as a subgraph, but has messages of its own.
        shares_messages = is_nested and config.get("ls_agent_type") != "subagent"
        if strategy.deletes and (edits := _edits(stored, given, turn.kept)) and shares_messages:
            self._reporter.warn_once(_PARENT_KEEPS_ALL)
        carried = (self._key, saved) if is_nested else None
        size = min(filter(None, [event.view_tokens, strategy.cap, details.limit]), default=None)
        return Attempt(turn.view, entries, edits, carried, event, marks, size)

    def _destination(
        self, agents_model: Any, reply: BaseMessage | None, stored: View
    ) -> Destination:
        if agents_model is not None:
            return destination_of(agents_model)
        if reply is None and self._model is None:
            reply = next((m for m in reversed(stored) if role_of(m) == "assistant"), None)
        return destination_of(self._model, reply)

    def _usage_scale(
        self,
        saved: SavedState,
        reply: BaseMessage | None,
        given: View,
        counter: TokenCounter,
        tools: str,
    ) -> UsageScale | None:
        if counter.name not in FOLLOW_USAGE:
            return None
        if saved.gauge is None or saved.gauge.counter != counter.name:
            return UsageScale.of_opening(given, counter, tools)
        return saved.gauge.after(saved.sent, reply).with_tools(tools)

    def _advanced(
        self, saved: SavedState, state: State, stored: View, digests: Digests
    ) -> SavedState:
        own = {key: value for key, value in state.items() if key != FITTING}
        saved = replace(saved, turn=saved.turn + 1, fitting=state[FITTING])
        if own == saved.state and (saved.since or not own):
            return saved
        source = ThreadSnapshot.of(stored, digests) if self._strategy.keeps_text else None
        return replace(saved, state=own, since=saved.turn, source=source)


def _with_ids(asked: View, stored: View) -> View:
    """The messages, with a steady id on those that are made anew for each call."""
    ids = {message.id for message in stored} - {None}
    return [
        message if message.id in ids else message.model_copy(update={"id": f"ctxsweep-{i}"})
        for i, message in enumerate(asked)
    ]


def _has_carriers(stored: View, saved: SavedState) -> bool:
    return not saved.turn and any(STATE_KEY in message.response_metadata for message in stored)


def _edits(stored: list[BaseMessage], given: View, view: View) -> list[BaseMessage]:
    """The update that does to the stored messages what the strategy did, and no more."""
    by_id = {message.id: message for message in stored}
    unchanged = {message.id: message for message in given}
    kept = []
    for message in view:
        if message.id not in unchanged:
            kept.append(message)
        elif message.id in by_id:
            kept.append(by_id[message.id] if same(message, unchanged[message.id]) else message)
    return deletions([message for message in stored if message.id in unchanged], kept)
