"""Pairs calls with results, so that a provider would accept the history."""

from collections import defaultdict, deque
from dataclasses import dataclass, field, replace

from ctxsweep.logs.content import text_blocks
from ctxsweep.logs.cursor import Cursor
from ctxsweep.logs.draft import LogEntry


@dataclass
class _Exchange:
    """A message, with the results of its tool calls."""

    head: LogEntry
    results: dict[int, LogEntry] = field(default_factory=dict)
    """By the position of the call, in the order of the log."""


def repair(entries: list[LogEntry], cursor: Cursor) -> list[LogEntry]:
    """Copy the entries with every call paired. Only the last may keep calls with no result."""
    exchanges = _pair(entries, cursor)
    ids = _CallIds({call.id for entry in entries for call in entry.tool_calls})
    repaired: list[LogEntry] = []
    for exchange in exchanges:
        head, results = exchange.head, exchange.results
        still_open = exchange is exchanges[-1] and not results
        kept = {}
        for position, call in enumerate(head.tool_calls):
            if position not in results and not still_open:
                if not head.carried:
                    text = "the call {} has no result, and was left out"
                    cursor.warn_of_lost_call(text, call.id or call.name, place=head.place)
                continue
            kept[position] = replace(call, id=ids.unused(call.id))
            if call.id and kept[position].id != call.id:
                _warn(cursor, head, "the call id {} is used again, and was renamed", call.id)
        repaired.append(replace(head, tool_calls=list(kept.values())))
        repaired += [replace(result, answers=kept[at].id) for at, result in results.items()]
    return _without_empty_replies(repaired, cursor)


def _pair(entries: list[LogEntry], cursor: Cursor) -> list[_Exchange]:
    exchanges: list[_Exchange] = []
    # For each id, a stack of its unanswered calls: a result belongs to the nearest one.
    waiting: dict[str, list[tuple[_Exchange, int]]] = defaultdict(list)
    strays: dict[str, deque[LogEntry]] = defaultdict(deque)
    for entry in entries:
        if entry.role != "tool":
            exchanges.append(_Exchange(entry))
            for position, call in reversed(list(enumerate(entry.tool_calls))):
                waiting[call.id].append((exchanges[-1], position))
            continue
        call_id = entry.answers
        if exchanges and not call_id:
            call_id = _implied_id(entry, exchanges[-1])
        if waiting[call_id]:
            exchange, position = waiting[call_id].pop()
            exchange.results[position] = entry
            if exchange is not exchanges[-1]:
                _warn_moved(cursor, entry)
        else:
            strays[call_id].append(entry)
    for call_id, results in strays.items():
        for exchange, position in reversed(waiting[call_id] if call_id else []):
            if results:
                exchange.results[position] = results.popleft()
                _warn_moved(cursor, exchange.results[position])
        for orphan in results:
            text = "the result for {} answers no open call, and was left out"
            _warn(cursor, orphan, text, call_id or orphan.name or "an unnamed call")
    return exchanges


def _implied_id(result: LogEntry, exchange: _Exchange) -> str:
    """The call that a result with no id answers: the first open one of its name, or the first."""
    calls = [c for at, c in enumerate(exchange.head.tool_calls) if at not in exchange.results]
    named = [call for call in calls if call.name == result.name]
    return (named or calls)[0].id if calls else ""


class _CallIds:
    """Hands out tool call ids, renaming those that are missing or used again."""

    def __init__(self, recorded: set[str]) -> None:
        self._recorded = recorded
        self._uses: dict[str, int] = defaultdict(int)

    def unused(self, call_id: str) -> str:
        self._uses[call_id] += 1
        if call_id and self._uses[call_id] == 1:
            return call_id
        while (fresh := f"{call_id or 'call'}_{self._uses[call_id]}") in self._recorded:
            self._uses[call_id] += 1
        self._recorded.add(fresh)
        return fresh


def _without_empty_replies(entries: list[LogEntry], cursor: Cursor) -> list[LogEntry]:
    """Remove aborted replies. One that was billed stays, so that the bill has its call."""
    kept: list[LogEntry] = []
    for entry in entries:
        if entry.role == "assistant" and not (entry.blocks or entry.tool_calls):
            if not (entry.call.cost_usd or entry.call.input_tokens):
                _warn(cursor, entry, "an empty reply was left out")
                continue
            _warn(cursor, entry, "an empty reply was billed, so it stays as `(no reply)`")
            entry.blocks = text_blocks("(no reply)")
        kept.append(entry)
    return kept


def _warn_moved(cursor: Cursor, result: LogEntry) -> None:
    text = "the result for {} is out of place, and was moved to its call"
    _warn(cursor, result, text, result.answers or result.name or "an unnamed call")


def _warn(cursor: Cursor, entry: LogEntry, template: str, *details: str) -> None:
    if not entry.carried:
        cursor.warn(template, *details, place=entry.place)
