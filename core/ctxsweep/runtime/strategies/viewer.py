"""Making each turn's view: applying the strategy, then fitting the result to its provider.

This is the one caller of `Strategy.apply`. The graph, replay and the middleware all use it.
"""

import operator
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from langchain_core.messages import BaseMessage, RemoveMessage

from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.history.growth import Growth
from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import role_of
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.strategies.base import Context, Spending, State, Strategy, View
from ctxsweep.runtime.strategies.builtin.batched import Batched
from ctxsweep.runtime.strategies.chain import lasting_cache
from ctxsweep.runtime.strategies.providers import Provider
from ctxsweep.runtime.strategies.server_tools import with_server_tools_paired
from ctxsweep.runtime.strategies.thinking import LastView, ThinkingStripper, with_opening_thought
from ctxsweep.runtime.strategies.view_repair import ViewRepair, system_placed

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

FITTING = "ctxsweep fitting"
"""The key, beside the strategy's own, under which the last step keeps its part of the state."""
_LONGEST_ANSWER, _SHORTEST_ANSWER = 400, 80
"""Characters of the answer to a finished request."""
_MOST_ATTEMPTS = 4
_REMOVE_ALL = "__remove_all__"  # LangGraph's marker, spelled out to keep its import off this path.


class StrategyError(Exception):
    """A strategy raised or hung. It fails its own run and no other."""


@dataclass(frozen=True)
class TurnView:
    """One turn's view, and what it took to make."""

    view: View
    """Fitted to its provider: what is sent, and measured."""
    state: State
    spending: Spending
    seconds: float
    cap: int | None
    tokens: int
    """The view's size by the strategy's own counter."""
    kept: View = field(default_factory=list)
    """The view before that fitting. It replaces the thread's messages, if the strategy deletes."""
    cut: bool = False
    """Whether this turn moved the cut. It is only worked out for a call with `CallDetails`."""
    keeps_all: bool = False
    """Whether `kept` is the whole history."""
    lineage: object = field(default=None, compare=False, repr=False)
    """The same object for as long as a viewer's views only grow."""


@dataclass(frozen=True)
class CallDetails:
    """What is known of a real call, beyond its messages."""

    preamble: str = ""
    """A digest of what comes before the messages: the tools."""
    scale: float = 1.0
    """The provider's tokens for each of the counter's."""
    after_others: bool = False
    """Whether earlier calls of the thread had views that the state does not record."""
    limit: int | None = None
    """The size to stay under, in the provider's tokens, since a view overflowed its context."""


class Viewer:
    """Makes the views of one conversation. All that it remembers can be rebuilt."""

    def __init__(
        self,
        strategy: Strategy,
        counter: TokenCounter | None = None,
        model: "BaseChatModel | None" = None,
        provider: Provider | None = None,
        *,
        drops_views: bool = False,
    ) -> None:
        self.strategy, self.provider = strategy, provider or Provider()
        own = strategy.counter_name
        self.counter = make_counter(own, model) if own else counter or TokenCounter()
        self._context = Context(model, drops_views=drops_views)
        self._given, self._made, self._tokens = Growth(), Growth(), 0
        self._restart()

    def view(
        self,
        messages: Sequence[BaseMessage],
        state: State,
        details: CallDetails | None = None,
        lineage: object = None,
    ) -> TurnView:
        """This turn's view of `messages`, the graph's state. Each needs an id of its own."""
        given = messages if isinstance(messages, list) else list(messages)
        known = self._given.unchanged(given, lineage)
        if known < len(self.history):
            self._restart()
            # Otherwise a system prompt that changes on every call keeps each history in memory.
            self.counter.keep_only(given)
        self.history.extend(messages[known:])
        spending = self._context.spending = Spending()
        started, is_real_call = time.perf_counter(), details is not None
        details = details or CallDetails()
        sizes = [size for size in (self.strategy.cap, details.limit) if size]
        cap = _budget(details, 0, min(sizes)) if sizes else None
        own = {key: value for key, value in state.items() if key != FITTING}
        fitting, cut = dict(state.get(FITTING, {})), False
        kept, view, own, is_whole = self._fitted_view(cap, details, own, fitting)
        if is_real_call or self.history.thinks:
            view, cut = self._without_stale_thinking(view, is_whole, fitting, details)
        seconds = time.perf_counter() - started
        counted = self._made.unchanged(view, self.history if is_whole and view is kept else None)
        self._tokens = (self._tokens if counted else 0) + self.counter.total(view[counted:])
        state = own | {FITTING: fitting} if fitting else own
        return TurnView(
            view,
            state,
            spending,
            seconds,
            cap,
            self._tokens,
            kept,
            cut,
            is_whole,
            self._made.lineage,
        )

    def _restart(self) -> None:
        self.history = History(counter=self.counter)
        self._overflowing = History(counter=self.counter)
        self._context.cache = lasting_cache(self._context.cache)
        self._repair = ViewRepair(self.history, self.provider, deletes=self.strategy.deletes)
        self._stripper = ThinkingStripper()

    def _fitted_view(
        self, cap: int | None, details: CallDetails, state: State, fitting: State
    ) -> tuple[View, View, State, bool]:
        """Apply the strategy and repair its view, with less room if repairs would pass the cap.

        It returns what the strategy kept, the view, the state, and whether all was kept.
        """
        spare, repairs = fitting.get("reserve", 0), self.strategy.repairs_views
        needs_cut = details.limit and not (self.strategy.cap and repairs)
        answer = self.strategy.cap // 5 if self.strategy.cap else _LONGEST_ANSWER
        answer = max(min(answer, _LONGEST_ANSWER), _SHORTEST_ANSWER)
        for _ in range(_MOST_ATTEMPTS):
            strategy = self.strategy
            if spare or details.scale != 1 or details.limit:
                strategy = strategy.narrowed(partial(_budget, details, spare))
            kept, state = strategy.apply(self.history, state, self._context)
            made = self._cut_to(max(cap - spare, 1), kept, fitting) if cap and needs_cut else kept
            is_whole = self.history.is_all_of(made)
            repaired = self._repair.repaired(made, answer, is_whole=is_whole) if repairs else made
            view = self._for_claude(repaired)
            if cap is None or not repairs or view is made or view == made:
                break
            size, made_size = self.counter.total(view), self.counter.total(made)
            if size <= cap:
                break
            if size - made_size <= spare:  # The strategy can give up no more.
                view = self._for_claude(self._repair.repaired(made, 0, is_whole=is_whole))
                break
            spare = size - made_size
            # Without this reserve, each later view would be made twice and cut back and forth.
            lasting = self.counter.total(repaired) - made_size
            fitting["reserve"] = max(fitting.get("reserve", 0), min(lasting, cap // 4))
        # What a deleting strategy keeps is the thread itself, where an answer stays whole.
        if repairs and strategy.deletes and not is_whole:
            kept = with_server_tools_paired(self._repair.restored(kept, None), self.history)
            return kept, view, state, self.history.is_all_of(kept)
        return kept, view, state, is_whole

    def _cut_to(self, cap: int, view: View, fitting: State) -> View:
        """Cut the view of a strategy that keeps to no cap, after it overflowed the context."""
        self._overflowing = self._overflowing.followed_by(view)
        batched = Batched().model_copy(update={"max_tokens": cap})
        before = fitting.get("overflow", {})
        view, fitting["overflow"] = batched.apply(self._overflowing, before, Context())
        return view

    def _for_claude(self, view: View) -> View:
        """The repairs that every view gets, even one from a user's own strategy."""
        view = with_server_tools_paired(view, self.history)
        if self.provider.is_claude and self.history.pinned_blocks:
            view = system_placed(view, self.provider)
        if self.provider.thinks_manually and self.history.thinking_index is not None:
            view = with_opening_thought(view, self.history)
        return view

    def _without_stale_thinking(
        self, view: View, is_whole: bool, fitting: State, details: CallDetails
    ) -> tuple[View, bool]:
        sent, grew = self._stripper.follow(
            view, LastView(**fitting.get("sent", {})), details.preamble
        )
        is_cut = not is_whole
        if "sent" not in fitting and not (is_cut or details.after_others):
            sent = replace(sent, stale=0)
        fitting["sent"] = vars(sent)
        if self.history.thinks and not self.provider.thinks_manually:
            view = self._stripper.stripped(view, sent.stale)
        return view, is_cut and not grew


class ViewerSession:
    """Steps a viewer through a recording, as a graph's state would, and can branch off."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self._held: list[BaseMessage] = []
        self._lineage = object()
        self._state: State = {}

    def add(self, message: BaseMessage) -> None:
        self._held.append(message)

    def view(self) -> TurnView:
        turn = self._viewer.view(self._held, self._state, lineage=self._lineage)
        self._state = turn.state
        if self._viewer.strategy.deletes and not turn.keeps_all:
            self._held, self._lineage = list(turn.kept), object()
        return turn

    def fork(self) -> "ViewerSession":
        viewer = self._viewer
        fork = ViewerSession(Viewer(viewer.strategy, viewer.counter, provider=viewer.provider))
        fork._held, fork._state = list(self._held), self._state
        return fork

    def warm_up(self) -> None:
        """Make a view and throw it away, so that a fork is not billed for rebuilding its caches."""
        self._viewer.view(self._held, self._state)


def recorded_views(
    messages: Sequence[BaseMessage], viewer: Viewer
) -> Iterator[tuple[int, TurnView]]:
    """For each recorded turn, the index of its reply and the view that the strategy makes."""
    session = ViewerSession(viewer)
    for index, message in enumerate(messages):
        if index and role_of(message) == "assistant":
            yield index, session.view()
        session.add(message)


def deletions(messages: Sequence[BaseMessage], view: View) -> list[BaseMessage]:
    """The update that makes `add_messages` turn the state's messages into the view."""
    if len(view) == len(messages) and all(map(operator.is_, view, messages)):
        return []
    kept = {message.id: message for message in view}
    survivors = [message for message in messages if message.id in kept]
    if [message.id for message in survivors] != [message.id for message in view]:
        return [RemoveMessage(id=_REMOVE_ALL), *view]
    removed = [RemoveMessage(id=str(m.id)) for m in messages if m.id not in kept]
    return [*removed, *(kept[m.id] for m in survivors if kept[m.id] is not m)]


def _budget(details: CallDetails, spare: int, asked: int) -> int:
    """A budget in the provider's tokens as the counter's, less the room that repairs need."""
    return max(int(min(asked, details.limit or asked) / details.scale) - spare, 1)
