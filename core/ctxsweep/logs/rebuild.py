"""Rebuilds conversations from model calls, each of which repeats the history before it.

Every reply becomes a node, whose parent is the last reply that its request holds. The longest path
through a tree is a conversation, and each other branch is one that takes over its start.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ctxsweep.logs.content import plain_text
from ctxsweep.logs.draft import Draft, LogEntry, SpanKind, fingerprints
from ctxsweep.logs.matching import (
    NodeIndex,
    are_related,
    ids_differ,
    is_one_call,
    is_same_reply,
    likeliest,
)
from ctxsweep.logs.side_calls import is_same_agent, is_summary, summary_quote, take_side_calls
from ctxsweep.logs.spans import (
    ReplyNode,
    SpanRecord,
    link_windows,
    without_wrappers,
)
from ctxsweep.logs.trace import Call

_QUOTE_LENGTH = 120


def rebuild(drafts: list[Draft]) -> list[Draft]:
    """Join drafts of single calls and states into conversations. Whole ones pass through."""
    link_windows(drafts)
    records = without_wrappers([SpanRecord(d, d.span) for d in drafts if d.span])
    threads = {p.span.trace: p.draft.thread for p in records if p.span.trace and p.draft.thread}
    traced = {record.span.trace for record in records if record.is_call} - {""}
    for record in records:
        record.draft.thread = record.draft.thread or threads.get(record.span.trace, "")

    def is_covered(record: SpanRecord) -> bool:
        return record.span.kind is SpanKind.FINAL_STATE and record.span.trace in traced

    trees = _ReplyTrees()
    records = [record for record in records if record.draft.body]
    if any(record.is_call for record in records):
        records = [record for record in records if record.span.kind is not SpanKind.ANSWER]
    records.sort(key=lambda record: (is_covered(record), record.order))
    for record in records:
        if record.span.kind is SpanKind.ANSWER:
            text = "only this run's question and answer are logged, which count as one model call"
            record.draft.origin.warn(text, place=record.draft.place)
        if not is_covered(record) or trees.lacks_a_call_of(record.draft):
            trees.add(record)
        if record.span.kind is SpanKind.FINAL_STATE:
            trees.take_usage_from(record)
    return [draft for draft in drafts if not draft.span] + list(trees.conversations())


class _ReplyTrees:
    """The replies of all conversations, as trees that grow with each call or state added."""

    def __init__(self) -> None:
        self.nodes: list[ReplyNode] = []
        # Each by a thread, or by None for all threads, and a fingerprint or an id.
        self.by_history = NodeIndex()
        self.by_request = NodeIndex()
        self.by_reply = NodeIndex()
        self.by_id = NodeIndex()
        self.latest: dict[str, ReplyNode] = {}
        """By thread, of the replies that only a state has shown."""
        self.by_thread: dict[str, list[ReplyNode]] = defaultdict(list)
        """The logged calls of each thread, or of each trace where no thread is named."""
        self.seen: set[int] = set()
        self.starts: dict[str, list[str]] = defaultdict(list)
        """By trace, how each of its long replies starts."""

    def lacks_a_call_of(self, draft: Draft) -> bool:
        written = (e for e in draft.entries if e.call.model or e.call.input_tokens)
        return any(entry.wording not in self.seen for entry in written)

    def take_usage_from(self, record: SpanRecord) -> None:
        body = record.draft.body
        for entry, mark in zip(body, fingerprints(body), strict=True):
            alike = self.by_history.find(record, mark) if entry.is_turn else []
            alike = [node for node in alike if are_related(node.record, record)]
            if node := likeliest(alike, record, entry):
                node.reply = replace(node.reply, call=node.reply.call.filled_from(entry.call))
                node.in_state = True

    def _is_quoted(self, entry: LogEntry, record: SpanRecord) -> bool:
        """Whether a reply quotes another call of the same run, such as a plan."""
        text = plain_text(entry.blocks)
        return any(start in text for start in self.starts.get(record.span.trace, [])[-20:])

    def add(self, record: SpanRecord) -> None:
        body = record.draft.body
        marks = fingerprints(body)
        if record.is_call and self._is_known(record, marks[-1]):
            return
        node, start = self._anchor(record, body, marks)
        if not node and record.is_call and is_summary(body[0]):
            node = self._summarised_whole(record)
            start = 1 if node else 0
        cut = node is not None and 0 < start < node.size
        before: list[LogEntry] = []
        if node and cut and self._starts_again(node, record, body[:start]):
            node, before, cut = None, [entry.carry() for entry in body[:start]], False
        elif cut:
            self.seen.update(entry.wording for entry in body[:start] if entry.role == "user")
        added = []
        for at, entry in enumerate(body[start:], start):
            logged = record.is_call and at == len(body) - 1
            is_greeting = not logged and not node and not before and entry.call == Call()
            is_quote = entry.is_turn and not (logged or node) and self._is_quoted(entry, record)
            if not entry.is_turn or is_greeting or is_quote:
                before.append(entry.carry() if entry.role == "assistant" else entry)
                continue
            if node and node.logged and not (before or logged or entry.id or entry.call.model):
                # The agent wrote one reply into its history as two messages.
                node.reply = replace(node.reply)
                node.reply.absorb(entry)
                node.size += 1
            else:
                size = (node.size if node else 0) + len(before) + 1
                node = self._grow(
                    ReplyNode(record, node, before, entry, len(self.nodes), size, cut=cut)
                )
                added.append(node)
                if cut and record.span.kind is SpanKind.STATE:
                    node.request = Draft(record.draft.format, body[: at + 1])
            self.by_history.add(record, marks[at], node)
            before = []
            if logged:
                self._log(node, record, marks[-2] if at else 0)
        if node and not record.is_call:
            node.in_state = True
        if node and len(before) > len(node.after):
            node.after = before
        if len(added) == 1 and record.span.kind is SpanKind.STATE:
            reply = added[0].reply
            added[0].reply = replace(reply, call=reply.call.filled_from(record.span.call))

    def _summarised_whole(self, record: SpanRecord) -> ReplyNode | None:
        """The thread's last turn, for a request whose summary left no earlier reply in it."""
        summary = plain_text(record.draft.body[0].blocks)
        for node in reversed(self.by_thread.get(record.draft.thread or record.span.trace, [])):
            quote = summary_quote(node.reply)
            wrote_it = bool(quote) and quote in summary
            if not wrote_it and is_same_agent(node.record.draft, record.draft):
                return node
        return None

    def _starts_again(self, node: ReplyNode, record: SpanRecord, opening: list[LogEntry]) -> bool:
        """Whether new text before the known replies is another agent's task, and not a summary."""
        new = [e for e in opening if e.role == "user" and e.wording not in self.seen]
        if not new or any(map(is_summary, new)):
            return False
        return record.is_call and not is_same_agent(node.record.draft, record.draft)

    def _grow(self, node: ReplyNode) -> ReplyNode:
        self.nodes.append(node)
        if not node.record.is_call:
            self.latest[node.record.draft.thread] = node
        if node.parent:
            node.parent.children.append(node)
            _match_call_ids(node.parent, node.before, node.record.draft.entries)
        self.by_reply.add(node.record, node.reply.wording, node)
        if node.reply.id:
            self.by_id.add(node.record, node.reply.id, node)
        self.seen.update(entry.wording for entry in [*node.before, node.reply])
        return node

    def _log(self, node: ReplyNode, record: SpanRecord, request: int) -> None:
        reply, own = record.draft.entries[-1], record.span.call
        call = replace(reply.call, timestamp=None).filled_from(own).filled_from(reply.call)
        node.reply = replace(
            reply, call=call.filled_from(node.reply.call), id=reply.id or node.reply.id
        )
        node.logged, node.record, node.request = True, record, record.draft
        if thread := record.draft.thread or record.span.trace:
            self.by_thread[thread].append(node)
        self.by_request.add(record, request, node)
        if record.span.trace and len(text := plain_text(reply.blocks).strip()) >= _QUOTE_LENGTH:
            self.starts[record.span.trace].append(text[:_QUOTE_LENGTH])
        if record.span.response:
            self.by_id.add(record, record.span.response, node)

    def _is_known(self, record: SpanRecord, mark: int) -> bool:
        """Merge a call that is logged again, or that a later request has shown. False if new."""
        for node in self.by_history.find(record, mark):
            if not node.logged and not ids_differ(node.reply, record.draft.entries[-1]):
                self._log(node, record, ([0, *fingerprints(record.draft.body)])[-2])
                return True
            if node.logged and is_one_call(node.record, record):
                call = node.reply.call.filled_from(record.draft.entries[-1].call)
                node.reply = replace(node.reply, call=call.filled_from(record.span.call))
                return True
        return False

    def _anchor(
        self, record: SpanRecord, body: list[LogEntry], marks: list[int]
    ) -> tuple[ReplyNode | None, int]:
        """The last known reply in the history, and where what is new starts."""
        history = body[:-1] if record.is_call else body
        places = [at for at, entry in enumerate(history) if entry.role == "assistant"][::-1]
        exact, start = None, 0
        for at in places:
            alike = self.by_history.find(record, marks[at])
            if exact := likeliest(
                [n for n in alike if n.logged or not ids_differ(n.reply, body[at])],
                record,
                body[at],
            ):
                start = at + 1
                # A history that was cut can read the same on two turns.
                if exact.children and exact.size != start:
                    exact = self._loose_match(record, body, marks, at, exact.number) or exact
                break
        for at in (at for at in places if at >= start):
            if node := self._loose_match(record, body, marks, at, exact.number if exact else -1):
                self.by_history.add(record, marks[at], node)
                return node, at + 1
        if not exact and record.span.follows:
            exact = next(iter(self.by_id.find(record, record.span.follows)), None)
        if (
            not exact
            and record.draft.thread
            and record.span.kind in (SpanKind.FINAL_STATE, SpanKind.ANSWER)
        ):
            # A run that returned just its own exchange goes on from the thread's last.
            is_own = sum(entry.role == "user" for entry in body) == 1
            exact = self.latest.get(record.draft.thread) if is_own else None
        return exact, start

    def _loose_match(
        self, record: SpanRecord, body: list[LogEntry], marks: list[int], at: int, later_than: int
    ) -> ReplyNode | None:
        """Find a reply's node although the agent edited the history before it, or the reply."""
        entry = body[at]
        alike = self.by_reply.find(record, entry.wording)
        alike = [n for n in alike if n.number > later_than and is_same_reply(n, record, body, at)]
        if node := likeliest(alike, record, entry):
            return node
        edited = [n for n in self.by_id.find(record, entry.id) if are_related(n.record, record)]
        if record.is_call and at and not edited:
            edited = [n for n in self.by_request.find(record, marks[at - 1]) if not n.children]
        if node := likeliest([n for n in edited if n.number > later_than], record, entry):
            # The history goes on from this wording, whatever the model wrote.
            node.reply = replace(entry, call=node.reply.call, id=node.reply.id)
            self.by_reply.add(record, entry.wording, node)
            self.seen.add(entry.wording)
        return node

    def conversations(self) -> Iterator[Draft]:
        taken = take_side_calls(self.nodes)
        heights = [1] * len(self.nodes)
        for node in reversed(self.nodes):
            if node.parent and node not in taken:
                above = node.parent.number
                heights[above] = max(heights[above], heights[node.number] + 1)
        for node in self.nodes:
            if node not in taken:
                path = [node]
                while children := path[-1].children:
                    path.append(max(reversed(children), key=lambda child: heights[child.number]))
                taken.update(path)
                yield _conversation(path)


def _match_call_ids(node: ReplyNode, results: list[LogEntry], history: list[LogEntry]) -> None:
    """Adopt the ids that a framework gave to a reply's tool calls, which the results then name."""
    answered = {entry.answers for entry in results} - {""}
    if answered and answered.isdisjoint(call.id for call in node.reply.tool_calls):
        for entry in history:
            if entry.wording == node.reply.wording and any(
                c.id in answered for c in entry.tool_calls
            ):
                node.reply = replace(node.reply, tool_calls=entry.tool_calls)


def _conversation(path: list[ReplyNode]) -> Draft:
    records = sorted((node.record for node in path), key=lambda record: not record.is_call)
    home = records[0].draft
    system = next(filter(None, (record.draft.system_prompt() for record in records)), [])
    opening, node = [], path[0]
    while node.parent:
        node = node.parent
        opening += [entry.carry() for entry in [_reply(node), *reversed(node.before)]]
    entries = [*system, *reversed(opening)]
    for node in path:
        source = node.record.draft.origin
        for entry in [*node.before, _reply(node), *(node.after if node is path[-1] else [])]:
            elsewhere = source is not home.origin
            entries.append(
                replace(entry, place=f"continued in {source.name}, {entry.place}")
                if elsewhere
                else entry
            )
    if cut := next((node for node in path if node.cut), None):
        text = "the agent cut its own history from here on. The whole history is replayed"
        cut.record.draft.origin.warn(text, place=cut.record.draft.place)
    tools = next(filter(None, (record.draft.tools for record in records)), [])
    return replace(
        home,
        entries=entries,
        tools=tools,
        span=None,
        label=home.thread or home.label,
        side_calls=tuple(side for node in path for side in node.side_calls),
    )


def _reply(node: ReplyNode) -> LogEntry:
    return replace(node.reply, request=node.request) if node.request else node.reply
