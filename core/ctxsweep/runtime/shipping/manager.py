"""A strategy inside a hand-built graph. The middleware is a thin layer over this."""

import asyncio
import re
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Annotated, Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, SystemMessage
from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool
from langgraph.graph import MessagesState

from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.counters import AUTO, FOLLOW_USAGE, check_counter, make_counter
from ctxsweep.runtime.history.growth import Digests
from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import role_of, same
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.shipping import saved as saving
from ctxsweep.runtime.shipping.added_tools import as_langchain_tool
from ctxsweep.runtime.shipping.cache_marks import marked_view
from ctxsweep.runtime.shipping.clients import provider_of, setting
from ctxsweep.runtime.shipping.events import Reporter, TurnEvent
from ctxsweep.runtime.shipping.saved import SEPARATOR, STATE_KEY, Basis, Saved
from ctxsweep.runtime.shipping.usage import UsageScale
from ctxsweep.runtime.strategies.base import State, View
from ctxsweep.runtime.strategies.chain import Chain
from ctxsweep.runtime.strategies.providers import Provider
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.users.guard import unguarded
from ctxsweep.runtime.strategies.viewer import FITTING, Sending, Viewer, Viewing, deletions

_WARM_CONVERSATIONS = 64
_FOLDER = re.compile(r"[^+=,]*[/\\]")
_VIEW_IS_IGNORED = (
    "With use_previous_response_id=True the provider keeps the whole history and bills it, so "
    "the strategy has no effect. Set it to False."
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


@dataclass(frozen=True)
class PreparedCall:
    view: View
    """What to send to the model, system prompt included."""
    _entries: State
    _edits: list[BaseMessage] = field(default_factory=list)
    _carried: tuple[str, Saved] | None = None
    _event: TurnEvent | None = None
    _wants_marks: bool = False

    def update(self, *replies: BaseMessage) -> dict[str, Any]:
        """What the node returns: the model's reply, any deletions, and the strategy's state."""
        return {"messages": [*self._edits, *self._stamped(replies)], STATE_KEY: self._entries}

    def _stamped(self, replies: Sequence[BaseMessage]) -> list[BaseMessage]:
        if self._carried and replies and isinstance(replies[0], BaseMessage):
            return [saving.carrying(replies[0], *self._carried), *replies[1:]]
        return list(replies)


@dataclass
class _Warm:
    """What spares one conversation the work of earlier turns."""

    viewer: Viewer
    digests: Digests = field(default_factory=Digests)
    contents: list[Any] = field(default_factory=list)
    """To tell a message that was edited in place, which still equals itself."""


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
        self._counter = counter
        check_counter(self._counter, live=True)
        # A chain keeps in its own state what its parts delete, and leaves the thread alone.
        self._strategy = Chain(parts=(strategy,)) if shadow and strategy.deletes else strategy
        # Without folders, so that the state outlives a move of the user's own file.
        self._key = SEPARATOR.join([name or "", _FOLDER.sub("", strategy.spec)])
        self._key += f"{SEPARATOR}shadow" * shadow
        self._model, self._reporter = model, Reporter(on_turn)
        self._shadow, self._cache = shadow, cache and not shadow
        self._tools = [] if shadow else list(map(as_langchain_tool, strategy.added_tools))
        self._tools_are_taken = not self._tools
        self._watchers: list[Callable[[History, Viewing], object]] = []
        """For measuring. Each sees every call's history, view and spending, and may raise."""
        self._warm: OrderedDict[tuple[str | None, int, Provider], _Warm] = OrderedDict()
        self._lock = threading.Lock()

    @property
    def tools(self) -> list[BaseTool]:
        """What the strategy adds: bind them to the model, and give them to the tool node."""
        self._tools_are_taken = True
        return self._tools

    def prepare(
        self, state: Mapping[str, Any], system_prompt: str | SystemMessage | None = None
    ) -> PreparedCall:
        call = self._for_node(state, system_prompt)
        self._reporter.report(call._event)
        return call

    async def aprepare(
        self, state: Mapping[str, Any], system_prompt: str | SystemMessage | None = None
    ) -> PreparedCall:
        """`prepare`, off the event loop: a summary or an embedding can take seconds."""
        call = await asyncio.to_thread(self._for_node, state, system_prompt)
        await self._reporter.areport(call._event)
        return call

    def _for_node(
        self, state: Mapping[str, Any], system_prompt: str | SystemMessage | None
    ) -> PreparedCall:
        if STATE_KEY not in state:
            raise InputError(
                f"the state has no {STATE_KEY!r} key, so the strategy would forget between turns: "
                "derive the graph's state, and the node's annotation, from ctxsweep.ManagedState"
            )
        if not self._tools_are_taken:
            self._reporter.warn_once(_TOOLS_ARE_LEFT)
        system = SystemMessage(system_prompt) if isinstance(system_prompt, str) else system_prompt
        call = self._call(state, system, state["messages"])
        return replace(call, view=marked_view(call.view)) if call._wants_marks else call

    def _call(
        self,
        state: Mapping[str, Any],
        system: SystemMessage | None,
        messages: Sequence[BaseMessage],
        agents_model: Any = None,
        tools: str = "",
    ) -> PreparedCall:
        """`messages` may hold some that the state does not, added for this call alone."""
        asked = [system, *messages] if system else list(messages)
        if setting(agents_model or self._model, "use_previous_response_id"):
            self._reporter.warn_once(_VIEW_IS_IGNORED)
        if not self._shadow:
            return self._managed(state, asked, agents_model, tools)
        try:
            return replace(self._managed(state, asked, agents_model, tools), view=asked)
        except Exception as error:
            self._reporter.warn_once(f"The shadow view failed with a {type(error).__name__}", error)
            return PreparedCall(asked, state.get(STATE_KEY) or {})

    def _managed(
        self, state: Mapping[str, Any], asked: View, agents_model: Any, tools: str
    ) -> PreparedCall:
        started, strategy = time.perf_counter(), self._strategy
        stored, entries = list(state["messages"]), state.get(STATE_KEY) or {}
        is_nested = "|" in ensure_config()["configurable"].get("checkpoint_ns", "")
        label = "" if self._shadow else strategy.label
        saved = saving.load(self._key, label, entries, stored if is_nested else [])
        reply = saved.reply_in(stored)
        provider = self._provider(agents_model, reply, stored)
        wants_marks = self._cache and provider.is_claude
        given = _with_ids(asked, stored)
        with self._warmed(stored, self._model or agents_model, provider) as warm:
            edits: list[BaseMessage] = []
            if saved.is_outdated(warm.digests):
                saved, edits = saved.forgotten(), list(saving.unloaded(stored, warm.digests))
            gauge = self._gauge(saved, reply, given, warm.viewer.counter, tools)
            scale = gauge.scale if gauge else 1.0
            sending = Sending(
                preamble=f"{tools}{'marked' * wants_marks} ",
                scale=gauge.with_margin if gauge else 1.0,
                after_others=bool(entries) or strategy.deletes or _has_carriers(stored, saved),
            )
            with unguarded():
                viewing = warm.viewer.view(given, saved.state | {FITTING: saved.fitting}, sending)
            history = warm.viewer.history
            saved = replace(
                self._advanced(saved, viewing.state, stored, warm.digests),
                after=stored[-1].id if stored else None,
                sent=history.tokens() if self._shadow else viewing.tokens,
                gauge=gauge,
            )
            entries = saving.tidied(entries, stored, warm.digests) | {self._key: asdict(saved)}
            for watcher in self._watchers:
                watcher(history, viewing)
            event = TurnEvent.of(history, viewing, scale, time.perf_counter() - started)
        if strategy.deletes and (edits := _edits(stored, given, viewing.kept)) and is_nested:
            self._reporter.warn_once(_PARENT_KEEPS_ALL)
        carried = (self._key, saved) if is_nested else None
        return PreparedCall(viewing.view, entries, edits, carried, event, wants_marks)

    def _provider(self, agents_model: Any, reply: BaseMessage | None, stored: View) -> Provider:
        if agents_model is not None:
            return provider_of(agents_model)
        if reply is None and self._model is None:
            reply = next((m for m in reversed(stored) if role_of(m) == "assistant"), None)
        return provider_of(self._model, reply)

    def _gauge(
        self,
        saved: Saved,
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

    def _advanced(self, saved: Saved, state: State, stored: View, digests: Digests) -> Saved:
        own = {key: value for key, value in state.items() if key != FITTING}
        saved = replace(saved, turn=saved.turn + 1, fitting=state[FITTING])
        if own == saved.state and (saved.since or not own):
            return saved
        source = Basis.of(stored, digests) if self._strategy.keeps_text else None
        return replace(saved, state=own, since=saved.turn, source=source)

    @contextmanager
    def _warmed(self, stored: View, model: Any, provider: Provider) -> Iterator[_Warm]:
        # The key only finds a warm viewer, which checks for itself that the messages have grown.
        key = (stored[0].id if stored else None, id(model), provider)
        with self._lock:
            warm = self._warm.pop(key, None)
        contents = [message.content for message in stored]
        if warm is None or contents[: len(warm.contents)] != warm.contents:
            counter = make_counter(self._counter, model)
            warm = _Warm(Viewer(self._strategy, counter, model, provider))
        warm.contents = contents
        warm.digests.follow(stored)
        yield warm
        with self._lock:
            self._warm[key] = warm
            if len(self._warm) > _WARM_CONVERSATIONS:
                self._warm.popitem(last=False)


def _with_ids(asked: View, stored: View) -> View:
    """What is not stored is made anew on each call, and would have another id every time."""
    ids = {message.id for message in stored} - {None}
    return [
        message if message.id in ids else message.model_copy(update={"id": f"ctxsweep-{i}"})
        for i, message in enumerate(asked)
    ]


def _has_carriers(stored: View, saved: Saved) -> bool:
    return not saved.turn and any(STATE_KEY in message.response_metadata for message in stored)


def _edits(stored: list[BaseMessage], given: View, view: View) -> list[BaseMessage]:
    """Do to the stored messages what the strategy did, and no more."""
    by_id = {message.id: message for message in stored}
    unchanged = {message.id: message for message in given}
    kept = []
    for message in view:
        if message.id not in unchanged:
            kept.append(message)
        elif message.id in by_id:
            kept.append(by_id[message.id] if same(message, unchanged[message.id]) else message)
    return deletions([message for message in stored if message.id in unchanged], kept)
