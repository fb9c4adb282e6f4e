"""Watches a run: keeps the whole history, checks each view and counts each turn."""

import json
from collections import Counter
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from langchain_core.messages import BaseMessage

from ctxsweep.runs.cache_entries import CacheEntries
from ctxsweep.runs.records import Turn
from ctxsweep.runtime.history.growth import Growth
from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import role_of, to_openai
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.history.transcript import Edit, Transcript, edit_between
from ctxsweep.runtime.history.validity import PairCheck, check_view
from ctxsweep.runtime.strategies.base import View
from ctxsweep.runtime.strategies.viewer import TurnView


@dataclass
class _Thread:
    history: History
    tokens_by_role: Counter[str] = field(default_factory=Counter)


class Recorder:
    """Records a run. Call `add` with every message in order, and `viewed` before each call."""

    def __init__(self, counter: TokenCounter, tools: Sequence[dict[str, Any]] = ()) -> None:
        self.counter = counter
        self.messages: list[BaseMessage] = []
        self.turns: list[Turn] = []
        self.transcript = Transcript()
        self._tools, self._schema_tokens = tools, counter.schemas(tools)
        self._threads: dict[str, _Thread] = {}
        self._by_object: dict[int, int] = {}
        self._by_id: dict[str | None, int] = {}
        self._derived: dict[tuple[int | None, str], int] = {}
        self._growth, self._pairs = Growth(), PairCheck()
        self._previous: list[int] = []
        self._tokens_before = [0]
        """Running totals over the latest view."""
        self._entries, self._system_count = CacheEntries(), 0
        self.switch("")

    def fork(self) -> "Recorder":
        """A recorder that has seen the same, and goes on apart from this one."""
        fork = copy(self)
        for name, value in vars(self).items():
            if isinstance(value, list | dict | CacheEntries):
                setattr(fork, name, copy(value))
        fork.turns = list(map(copy, self.turns))
        fork.transcript = Transcript(*map(list, vars(self.transcript).values()))
        fork._growth, fork._pairs = Growth(), PairCheck()
        for name, thread in self._threads.items():
            history = History(thread.history, self.counter)
            fork._threads[name] = _Thread(history, copy(thread.tokens_by_role))
        fork.switch(self._name)
        return fork

    def switch(self, thread: str) -> None:
        """Go on in another thread, which has a history of its own."""
        self._name = thread
        self._thread = self._threads.setdefault(thread, _Thread(History(counter=self.counter)))

    def use_tools(self, tools: Sequence[dict[str, Any]]) -> None:
        """Set the tools that later calls are sent."""
        if tools != self._tools:
            self._tools, self._schema_tokens = tools, self.counter.schemas(tools)

    def next_id(self) -> str:
        return f"m{len(self.messages)}"

    def add(self, message: BaseMessage) -> None:
        index, tokens = len(self.messages), self.counter(message)
        if self.turns and self.turns[-1].position == index and role_of(message) == "assistant":
            self.turns[-1].output_tokens = tokens
        self._by_object[id(message)] = self._by_id[message.id] = index
        self.messages.append(message)
        self.transcript.messages.append(to_openai(message))
        self.transcript.threads.append(self._name)
        self._thread.history.extend([message])
        self._thread.tokens_by_role[role_of(message)] += tokens

    def viewed(self, viewing: TurnView, time: float | None = None, lineage: object = None) -> Turn:
        """Record a view as a new turn. `time` is when the call was made, if a log says so.

        Give the viewing's `lineage` only if its view is as the viewer made it.
        """
        view, history, by_role = viewing.view, self._thread.history, self._thread.tokens_by_role
        shared = self._note(view, lineage)
        tokens = self._tokens_before[-1]
        entry = self._entries.send(view, self._previous, shared, time)
        system = next((i for i, m in enumerate(view) if role_of(m) != "system"), len(view))
        opening = system if shared >= system == self._system_count else 0
        self._system_count = system
        findings = check_view(
            view, history, viewing.cap, viewing.tokens, self._pairs, self._growth.lineage
        )
        turn = Turn(
            turn=len(self.turns) + 1,
            position=len(self.messages),
            history_tokens=history.tokens(),
            view_tokens=tokens,
            schema_tokens=self._schema_tokens,
            system_tokens=by_role["system"],
            human_tokens=by_role["user"],
            ai_tokens=by_role["assistant"],
            tool_tokens=by_role["tool"],
            input_tokens=tokens + self._schema_tokens,
            shared_tokens=self._sent_before(shared),
            entry_tokens=self._sent_before(entry.messages) if entry.messages else 0,
            entry_blocks_back=entry.blocks_back,
            entry_messages_back=entry.messages_back,
            entry_idle_seconds=entry.idle_seconds,
            opening_tokens=self._sent_before(opening),
            strategy_input_tokens=viewing.spending.input_tokens,
            strategy_output_tokens=viewing.spending.output_tokens,
            embedding_tokens=viewing.spending.embedding_tokens,
            strategy_seconds=viewing.seconds,
            invalid=bool(findings.invalid),
            empty=bool(findings.empty),
            over_budget=bool(findings.over_budget),
            request_lost=bool(findings.request_lost),
            finding=str(findings),
        )
        self.turns.append(turn)
        return turn

    def abandon_turn(self, *, sent: bool) -> None:
        """Mark the last turn as unanswered and unbilled, or remove it if it was never sent."""
        if not self.turns or self.turns[-1].position < len(self.messages):
            return
        if sent:
            self.turns[-1].input_tokens = self.turns[-1].shared_tokens = 0
        else:
            del self.turns[-1], self.transcript.edits[-1]

    def _sent_before(self, messages: int) -> int:
        """The tokens of the schemas and of that many messages; 0 on the first call."""
        return self._tokens_before[messages] + self._schema_tokens if self.turns else 0

    def _note(self, view: View, lineage: object) -> int:
        """Add the view to the transcript. Returns how many messages it opens with as before."""
        shared, known = self._growth.unchanged(view, lineage), self._by_object
        references = [known[id(m)] if id(m) in known else self._refer(m) for m in view[shared:]]
        edit: Edit
        if shared:
            edit = [[0, shared], *references]
            self._previous += references
        else:
            edit, self._previous = edit_between(self._previous, references), references
            if edit and isinstance(edit[0], list) and edit[0][0] == 0:
                shared = edit[0][1]
        self.transcript.edits.append(edit)
        before = self._tokens_before
        before[shared:] = accumulate(map(self.counter, view[shared:]), initial=before[shared])
        return shared

    def _refer(self, message: BaseMessage) -> int:
        """The reference of a message that is not itself in the history: a copy, edit or note."""
        source = self._by_id.get(message.id) if message.id else None
        if source is not None and message == self.messages[source]:
            return source
        record = to_openai(message)
        if source is not None and record == self.transcript.messages[source]:
            return source
        signature = (source, json.dumps(record, default=str))
        if signature not in self._derived:
            self._derived[signature] = ~len(self.transcript.derived)
            self.transcript.derived.append(record)
            self.transcript.sources.append(source)
        return self._derived[signature]
