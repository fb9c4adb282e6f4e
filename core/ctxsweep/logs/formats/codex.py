"""Codex's rollout files: Responses items, with the usage in events between them."""

from dataclasses import replace
from typing import Any

from ctxsweep.logs.content import plain_text, string, text_blocks, word
from ctxsweep.logs.cursor import Cursor, Placed, Record
from ctxsweep.logs.draft import Branches, Draft, LogEntry, extend
from ctxsweep.logs.formats import responses
from ctxsweep.logs.tool_schemas import schemas_of
from ctxsweep.logs.trace import Call
from ctxsweep.logs.usage import call_of
from ctxsweep.pricing.fields import count, dig, first

_CONTEXT = ("<environment_context>", "<user_instructions>", "# AGENTS.md instructions")


def is_record(record: Record) -> bool:
    wrapped = word(record.get("type")) in ("response_item", "session_meta") and "payload" in record
    return wrapped or record.get("record_type") == "state"


def read(lines: Placed, cursor: Cursor) -> list[Draft]:
    rollout = _Rollout(cursor)
    for line in cursor.visit(lines):
        rollout.add(cursor.record(line, "a record"))
    return rollout.branches.drafts


class _Rollout:
    """A rollout file being read, record by record."""

    def __init__(self, cursor: Cursor) -> None:
        self.cursor = cursor
        self.branches = Branches(cursor)
        self.draft = self.branches.add(Draft("codex"))
        self.model: str | None = None
        self.total: Any = None
        self.open_reply: LogEntry | None = None
        """The latest reply, until its usage arrives."""
        self.early_usage: Call | None = None
        """Some versions log a call's usage before its items."""

    def add(self, record: Record) -> None:
        kind = word(record.get("type"))
        # The first versions wrote a bare header and bare items.
        payload = self.cursor.record(record.get("payload", record), "`payload`")
        if kind == "session_meta" or (not kind and "instructions" in record):
            self._start(payload)
        elif kind == "turn_context":
            self.model = string(payload.get("model")) or self.model
        elif kind == "compacted":
            self._compact(payload)
        elif kind == "event_msg":
            self._event(payload)
        elif kind == "response_item" or (kind and "payload" not in record):
            self._item(payload, record.get("timestamp"))
        elif kind:
            self.cursor.warn("a record of the unknown type `{}` was left out", kind)

    def _start(self, meta: Record) -> None:
        if any(entry.is_turn for entry in self.draft.entries):
            self.draft = self.branches.follow(self.draft, [])
        self.draft.tools = schemas_of(meta.get("dynamic_tools"))
        base = dig(meta, "base_instructions", "text") or first(meta, "base_instructions")
        if base and not self.draft.entries:
            self.draft.entries.append(LogEntry("system", self.cursor.place, text_blocks(base)))

    def _item(self, item: Record, time: Any) -> None:
        if item.get("type") == "ghost_snapshot":
            return
        entries = self.draft.entries
        before = len(entries)
        joins = bool(entries) and (entries[-1] is self.open_reply or "role" not in item)
        extend(entries, responses.entries_of(item, self.cursor), join=joins and entries[-1].is_turn)
        for entry in entries[before:]:
            if entry.role == "assistant":
                entry.call = call_of(model=self.model, time=time)
                self.open_reply = entry
                if self.early_usage:
                    self._bill(self.early_usage)
            elif entry.role == "user":
                self._drop_early_usage()
                # Else the working folder would be pinned as the task.
                if _is_context(entry) and len(self.draft.system_prompt()) == before:
                    entry.role = "system"

    def _event(self, event: Record) -> None:
        if event.get("type") == "thread_rolled_back":
            prompts = [at for at, entry in enumerate(self.draft.entries) if _is_prompt(entry)]
            if prompts and (turns := count(event.get("num_turns"))):
                self.draft = self.branches.resume(self.draft, prompts[-turns:][0])
                self.open_reply = None
        elif event.get("type") == "token_count":
            usage = dig(event, "info", "last_token_usage") or event
            total = dig(event, "info", "total_token_usage") or usage
            call = call_of(usage)
            # The same count is sent again with every update of the rate limits.
            if call.input_tokens and total != self.total:
                self.total = total
                self._bill(call)

    def _bill(self, usage: Call) -> None:
        if reply := self.open_reply:
            reply.call = replace(usage, model=reply.call.model, timestamp=reply.call.timestamp)
            self.open_reply = self.early_usage = None
        else:
            self._drop_early_usage()
            self.early_usage = usage

    def _drop_early_usage(self) -> None:
        if self.early_usage:
            self.cursor.warn_of_lost_call("the usage of a call with no logged reply was left out")
        self.early_usage = None

    def _compact(self, payload: Record) -> None:
        self._drop_early_usage()
        before = self.draft
        self.draft = self.branches.follow(before, before.system_prompt())
        history = self.cursor.items(payload.get("replacement_history"), "`replacement_history`")
        if history:
            # It brings the context again, so only what it cannot hold stays: the instructions.
            self.draft.entries = [e for e in self.draft.entries[:1] if not _is_context(e)]
            for item in history:
                self._item(self.cursor.record(item, "an item"), None)
        else:
            self.draft.entries += filter(_is_prompt, before.entries)
            summary = text_blocks(payload.get("message"))
            self.draft.entries.append(LogEntry("user", self.cursor.place, summary))
        self.draft.entries = [entry.carry() for entry in self.draft.entries]
        self.open_reply = None


def _is_context(entry: LogEntry) -> bool:
    return plain_text(entry.blocks).lstrip().startswith(_CONTEXT)


def _is_prompt(entry: LogEntry) -> bool:
    return entry.role == "user" and not _is_context(entry)
