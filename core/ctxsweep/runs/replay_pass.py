"""Steps a strategy through a recorded conversation, either as recorded or with re-reads added."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from ctxsweep.logs.trace import Trace
from ctxsweep.runs.measures.needs import Need, Needs
from ctxsweep.runs.measures.needs_in_view import NeedsInView
from ctxsweep.runs.recorder import Recorder
from ctxsweep.runs.records import MissedNeed, Turn
from ctxsweep.runtime.history.messages import calls_of, role_of
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.records import RunEnded
from ctxsweep.runtime.strategies.base import Strategy, View
from ctxsweep.runtime.strategies.providers import Provider
from ctxsweep.runtime.strategies.tools import with_schemas
from ctxsweep.runtime.strategies.viewer import Viewer, ViewerSession

REREAD_TOOL = "reread"
REREAD_OUTPUT_TOKENS = 40


class ReplayPass:
    """One pass of a strategy over a recorded conversation. A failure raises `RunEnded`."""

    def __init__(
        self,
        trace: Trace,
        strategy: Strategy,
        counter: TokenCounter,
        needs: Needs | None = None,
        *,
        drops_views: bool = False,
    ) -> None:
        self.needs = needs or Needs(trace.messages)
        self.recorder = Recorder(counter, with_schemas(trace.tools, strategy.added_tools))
        self.in_view = NeedsInView(self.needs, self.recorder.messages, self.recorder.transcript)
        self.position = 0
        """How many recorded messages have been played."""
        self.missed: list[MissedNeed] = []
        self._trace = trace
        provider = Provider.named(trace.model)
        self._session = ViewerSession(
            Viewer(strategy, counter, None, provider, drops_views=drops_views)
        )
        self._positions: list[int] = []
        """Of the recorded turns so far."""
        self._fetched: dict[int, int] = {}
        """The tokens that each re-read brought in, by the number of its call."""
        self._call_ids = {call["id"] for message in trace.messages for call in calls_of(message)}

    def plain_views(self) -> Iterator[View]:
        """The view of each recorded turn that is still to come."""
        for message in self._trace.messages[self.position :]:
            is_viewed = self._positions[-1:] == [self.position]
            if self.position and role_of(message) == "assistant" and not is_viewed:
                if self.position >= self._trace.carried:
                    self._positions.append(self.position)
                    yield self._call()
                else:
                    with _failures_end_the_run():
                        self._session.view()
            self._add(message)
            self.position += 1

    def closed_loop_views(self) -> Iterator[View]:
        """The view of each call that is still to come. A turn with a re-read has two."""
        if self._positions:
            with _failures_end_the_run():
                self._session.warm_up()
            yield from self._after_a_reread()
        for view in self.plain_views():
            yield view
            yield from self._after_a_reread()

    def missing(self) -> list[Need]:
        """What this turn needs and its view lacks."""
        return [n for n in self.needs.at(self.position) if n.text not in self.in_view.holders]

    def fork(self) -> "ReplayPass":
        """Another pass from this turn's view on. All that came before is shared, not repeated."""
        fork = copy(self)
        fork.recorder, fork._positions = self.recorder.fork(), list(self._positions)
        fork.missed, fork._fetched = [], {}
        fork.in_view = NeedsInView(self.needs, fork.recorder.messages, fork.recorder.transcript)
        for turn in fork.recorder.turns:
            fork.in_view.advance(turn.turn)
        fork._session = self._session.fork()
        return fork

    def loop_turns(self) -> list[Turn]:
        """The calls from the first re-read on, each under the number of its recorded turn."""
        turns = []
        number = min(self._fetched, default=len(self.recorder.turns) + 1)
        for call in self.recorder.turns[number - 1 :]:
            turn = replace(call, turn=number, position=self._positions[number - 1])
            if call.turn in self._fetched:
                turn.fetched_tokens = self._fetched[call.turn]
                turn.output_tokens = REREAD_OUTPUT_TOKENS
            else:
                number += 1
            turns.append(turn)
        return turns

    def _after_a_reread(self) -> Iterator[View]:
        if not (missing := self.missing()):
            return
        turn, fetch = len(self._positions), self.needs.fetch(missing, self.position)
        for need in missing:
            left, _ = next(self.in_view.departures(need.text), (0, 0))
            # What no view ever held was dropped by the first turn that could have seen it.
            arrived = bisect_right(self._positions, self.needs.latest_source(need, self.position))
            dropped, source = max(left, arrived + 1), fetch.sources[need]
            self.missed.append(MissedNeed(turn, need.kind, need.text, need.tool, dropped, source))
        exchange = self._exchange(f"{REREAD_TOOL}_{turn}", fetch.text)
        self._fetched[len(self.recorder.turns)] = self.recorder.counter.total(exchange)
        for message in exchange:
            self._add(message)
        yield self._call()

    def _exchange(self, call_id: str, text: str) -> list[BaseMessage]:
        """The call names nothing: an agent cannot spell out what it has lost."""
        while call_id in self._call_ids:
            call_id += "_"
        call = {"id": call_id, "name": REREAD_TOOL, "args": {}}
        return [
            AIMessage("", tool_calls=[call], id=call_id),
            ToolMessage(text, tool_call_id=call_id, id=f"{call_id}-result"),
        ]

    def _add(self, message: BaseMessage) -> None:
        self._session.add(message)
        self.recorder.add(message)

    def _call(self) -> View:
        with _failures_end_the_run():
            viewing = self._session.view()
        recorded = self._trace.calls.get(self.position)
        self.recorder.viewed(viewing, recorded.timestamp if recorded else None, viewing.lineage)
        self.in_view.advance(len(self._positions))
        return viewing.view


@contextmanager
def _failures_end_the_run() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise RunEnded.from_strategy(error) from error
