"""Turning a run's model calls into its record, with a thread for each agent and subagent."""

import json
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile

from langchain_core.messages import BaseMessage

from ctxsweep.runs.calibration import fit_tokens
from ctxsweep.runs.evaluation.call_log import CallLog, ModelCall
from ctxsweep.runs.measures import measure
from ctxsweep.runs.recorder import Recorder
from ctxsweep.runtime.history.counters import AUTO, auto_counter
from ctxsweep.runtime.history.messages import calls_of, full_text_of, role_of, same
from ctxsweep.runtime.history.server_blocks import compaction_in
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.history.validity import broken_pairs
from ctxsweep.runtime.strategies.base import Spending
from ctxsweep.runtime.strategies.viewer import TurnView

_POSITIONAL = "ctxsweep-"
"""How the ids start that the manager gives to messages which have none."""
_COUNTED = (
    *(measure.MANAGED_TURNS, measure.CUT_TURNS, measure.IGNORED_VIEWS, measure.PROVIDER_EDITS),
    *(measure.TOOL_CALLS, measure.REPEATED_CALLS),
)


@dataclass(eq=False)
class _CallThread:
    """The conversation of one agent or subagent."""

    name: str
    latest: "_Step"
    messages: dict[Hashable, BaseMessage] = field(default_factory=dict)
    tool_calls: set[tuple[str, str]] = field(default_factory=set)


@dataclass(eq=False)
class _Step:
    """A call by the agent, with what the strategy spent on its view."""

    call: ModelCall
    spending: Spending

    @cached_property
    def viewing(self) -> TurnView | None:
        """The strategy's view, or None if there was none or the agent sent its whole history."""
        if (made := self.call.made) is None:
            return None
        sent, view = self.call.sent, made.viewing.view
        if sent != view and view != made.history:
            said = set(map(full_text_of, sent))
            cut = set(map(full_text_of, made.history)) - set(map(full_text_of, view))
            if cut and cut <= said:
                return None
        return made.viewing

    @cached_property
    def history(self) -> dict[Hashable, BaseMessage]:
        made, sent = self.call.made, self.call.sent
        if made is None or self.viewing is None:
            return _keyed(sent)
        prompt = [] if role_of(made.history[0]) == "system" else _system_prompt(sent)
        return _keyed([*prompt, *made.history])

    def follows(self, other: "_Step") -> bool:
        reply, newest = other.call.reply, next(reversed(other.history), None)
        return self.call.node_path == other.call.node_path and (
            newest in self.history or bool(reply and reply.id in self.history)
        )


class RunRecording:
    """The turns, transcript and counts of one run, built from its model calls."""

    def __init__(self, log: CallLog, final: Sequence[BaseMessage]) -> None:
        """`final` is the messages of the state that the run ended on."""
        steps = _steps(log.calls)
        self.recorder, self._log = Recorder(_corrected(log.counter, steps)), log
        self.counts = Counter({own.key: 0 for own in _COUNTED})
        self.main: ModelCall | None = None
        """The first call that the strategy managed; with none, the first of all."""
        threads = _threads(steps)
        # The state's own copy of a reply, which later views hold, may have gained a name.
        stored = _keyed(final)
        for step in reversed(steps):
            stored |= step.history
        for step in steps:
            thread = threads[step]
            self._record(step, thread)
            self._count_tool_calls(step, thread)
            reply = step.call.reply
            if reply and (reply.id in stored or thread.latest is step):
                self._add(thread, {reply.id: stored.get(reply.id, reply)})
        self.main = self.main or (steps[0].call if steps else None)

    def _record(self, step: _Step, thread: _CallThread) -> None:
        call, viewing, recorder = step.call, step.viewing, self.recorder
        recorder.switch(thread.name)
        recorder.use_tools(call.tools)
        new = {key: m for key, m in step.history.items() if key not in thread.messages}
        # A system prompt that changes from call to call does not make the history longer.
        prompt = list(map(id, _system_prompt(step.history.values()))) if thread.messages else []
        self._add(thread, {key: m for key, m in new.items() if id(m) not in prompt})
        view = self._view(step, thread)
        is_edited = call.reply is not None and _reports_an_edit(call.reply)
        if viewing and call.made:
            is_managed, is_cut = True, viewing.kept != call.made.history
        else:
            is_managed = self._log.is_opaque and call.node_path.rpartition("/")[2] == "model"
            # The user's own middleware may cut by asking the provider to.
            is_cut = is_managed and (is_edited or _texts(view) != _texts(thread.messages.values()))
            viewing = TurnView(view, {}, step.spending, 0.0, None, 0)
        turn = recorder.viewed(replace(viewing, view=view, spending=step.spending))
        turn.model = self._log.limit.served_as.get(call.model, call.model)
        # What the strategy did not make is not held against it, such as a server's reused ids.
        if not is_managed or (turn.invalid and broken_pairs(list(step.history.values()))):
            turn.invalid = turn.empty = turn.request_lost = False
            turn.finding = turn.finding if turn.over_budget else ""
        # A subagent's calls in between do not empty the provider's cache.
        turn.shared_tokens = max(turn.shared_tokens, turn.entry_tokens or 0)
        if call.reply is None:
            recorder.abandon_turn(sent=True)
        else:
            turn.output_tokens = recorder.counter.measure(call.reply)
            turn.record_usage(call.reported)
        self.main = self.main or (call if is_managed else None)
        self.counts[measure.MANAGED_TURNS.key] += is_managed
        self.counts[measure.CUT_TURNS.key] += is_cut
        self.counts[measure.PROVIDER_EDITS.key] += is_edited
        self.counts[measure.IGNORED_VIEWS.key] += bool(call.made and not step.viewing)

    def _view(self, step: _Step, thread: _CallThread) -> list[BaseMessage]:
        """What was sent, as the history's own messages wherever it only holds copies of them."""
        sent = step.call.sent
        if step.viewing and sent != (made := step.viewing.view):
            unmarked: dict[str | None, BaseMessage] = {
                message.id: message for message in made if message.id
            }
            sent = [
                own if (own := unmarked.get(m.id)) and full_text_of(own) == full_text_of(m) else m
                for m in sent
            ]
        known = thread.messages
        return [
            own if (own := known.get(key)) is not None and same(own, message) else message
            for key, message in zip(_keys(sent), sent, strict=True)
        ]

    def _add(self, thread: _CallThread, messages: dict[Hashable, BaseMessage]) -> None:
        thread.messages |= messages
        for message in messages.values():
            self.recorder.add(message)

    def _count_tool_calls(self, step: _Step, thread: _CallThread) -> None:
        for call in calls_of(step.call.reply) if step.call.reply else ():
            signature = (call["name"], json.dumps(call["args"], sort_keys=True, default=str))
            self.counts[measure.TOOL_CALLS.key] += 1
            self.counts[measure.REPEATED_CALLS.key] += signature in thread.tool_calls
            thread.tool_calls.add(signature)


def _corrected(counter: TokenCounter, steps: Sequence[_Step]) -> TokenCounter:
    """`auto` is fitted to the run's usage, so that its sizes are in the same unit as its cap."""
    calls = [(step.call, step.call.reported) for step in steps if counter.name == AUTO]
    pairs = [
        (counter.total(call.sent) + counter.schemas(call.tools), usage.input)
        for call, usage in calls
        if usage and usage.input
    ]
    if not pairs:
        return counter
    first = steps[0].call
    system = counter.total(_system_prompt(first.sent))
    return auto_counter(fit_tokens(sorted(pairs), counter.schemas(first.tools), system).scale)


def _steps(calls: Sequence[ModelCall]) -> list[_Step]:
    """The agent's calls, each charged for the model calls that its strategy made before it."""
    steps, spending, charged = [], Spending(), set()
    for call in calls:
        if not call.by_strategy:
            if call.made and id(call.made) not in charged:
                charged.add(id(call.made))
                spending.embedding_tokens = call.made.viewing.spending.embedding_tokens
            steps.append(_Step(call, spending))
            spending = Spending()
        elif call.usage:
            spending.input_tokens += call.usage.input
            spending.output_tokens += call.usage.output or 0
    if steps:
        steps[-1].spending.input_tokens += spending.input_tokens
        steps[-1].spending.output_tokens += spending.output_tokens
    return steps


def _threads(steps: Sequence[_Step]) -> dict[_Step, _CallThread]:
    threads: list[_CallThread] = []
    found = {}
    for step in steps:
        thread = next((own for own in reversed(threads) if step.follows(own.latest)), None)
        if thread is None:
            name = f"{step.call.node_path or 'call'} {len(threads) + 1}" if threads else ""
            threads.append(thread := _CallThread(name, step))
        thread.latest, found[step] = step, thread
    return found


def _reports_an_edit(reply: BaseMessage) -> bool:
    """Whether the provider says that it cleared or compacted a part of the history itself."""
    management = reply.response_metadata.get("context_management")
    is_cleared = isinstance(management, dict) and management.get("applied_edits")
    return bool(is_cleared or compaction_in(reply))


def _keys(messages: Sequence[BaseMessage]) -> list[Hashable]:
    return [
        own if (own := m.id) and not own.startswith(_POSITIONAL) else (index, full_text_of(m))
        for index, m in enumerate(messages)
    ]


def _keyed(messages: Sequence[BaseMessage]) -> dict[Hashable, BaseMessage]:
    return dict(zip(_keys(messages), messages, strict=True))


def _system_prompt(messages: Iterable[BaseMessage]) -> list[BaseMessage]:
    return list(takewhile(lambda message: role_of(message) == "system", messages))


def _texts(messages: Iterable[BaseMessage]) -> list[str]:
    return [full_text_of(message) for message in messages if role_of(message) != "system"]
