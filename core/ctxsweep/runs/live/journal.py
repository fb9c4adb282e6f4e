"""Every call of a sweep, on disk before it is sent and again as its reply arrives.

It keeps the hard cap too: a call is sent only if the most that it can cost still fits.
"""

import json
import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from ctxsweep.pricing.usage import Usage
from ctxsweep.runs.spec import AgentSpec, LiveSpec
from ctxsweep.runtime.records import SweepPaused


@dataclass(frozen=True)
class Entry:
    """One attempt. A later entry with the same `id` takes its place."""

    id: str
    request: str
    payer: str
    """The run that made it."""
    state: Literal["sent", "answered", "refused"]
    """One that stays `sent` was lost, and may have been billed."""
    tokens: int
    """This and `usd` count against the caps: the most possible, until usage is reported."""
    usd: float
    estimated_input: int
    usage: Usage | None = None
    reply: dict[str, Any] | None = None
    """None where it cannot be used again."""


def journal_file(folder: Path, sweep_id: str) -> Path:
    # An imported id is anyone's text, and must not become a path.
    name = sweep_id if sweep_id.isascii() and sweep_id.isalnum() else sweep_id.encode().hex()
    return folder / f"{name[:64]}.jsonl"


class Journal:
    """Without a `path` it is kept in memory."""

    def __init__(self, path: Path | None = None) -> None:
        self.tokens, self.usd = 0, 0.0
        self._path = path
        self._lock = threading.Lock()
        self._by_payer: dict[str, dict[str, Entry]] = defaultdict(dict)
        self._replies: dict[str, dict[str, Any]] = {}
        if path and path.exists():
            with path.open("rb") as lines:
                for line in lines:
                    # A crash can leave half a line. The `sent` entry before it still counts.
                    with suppress(ValueError, TypeError, KeyError):
                        self._note(_entry(json.loads(line)))
        self.tried_before = {e.request for own in self._by_payer.values() for e in own.values()}
        """The requests of earlier sittings."""

    def write(self, entry: Entry) -> None:
        with self._lock:
            if self._path:
                _append(self._path, entry)
            self._note(entry)

    def reply_to(self, request: str) -> dict[str, Any] | None:
        return self._replies.get(request)

    def paid_by(self, payer: str) -> list[Entry]:
        with self._lock:
            return [entry for entry in self._by_payer[payer].values() if entry.state != "refused"]

    def _note(self, entry: Entry) -> None:
        before = self._by_payer[entry.payer].get(entry.id)
        self.tokens += entry.tokens - (before.tokens if before else 0)
        self.usd = max(self.usd + entry.usd - (before.usd if before else 0), 0.0)
        self._by_payer[entry.payer][entry.id] = entry
        if entry.reply is not None:
            self._replies[entry.request] = entry.reply


def _entry(values: dict[str, Any]) -> Entry:
    usage = values.pop("usage")
    return Entry(**values, usage=Usage.from_json(usage) if usage else None)


def _append(path: Path, entry: Entry) -> None:
    try:
        with path.open("ab") as file:
            # The line break comes first, which also ends any half line.
            file.write(b"\n" + json.dumps(asdict(entry)).encode())
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise SweepPaused(f"replies cannot be saved in {path.parent}: {error.strerror}") from None


class CapReached(SweepPaused):
    pass


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.995 or round(amount, 2) == amount else f"${amount:.4f}"


class Budget:
    def __init__(self, caps: LiveSpec | AgentSpec, journal: Journal) -> None:
        self.caps, self._journal = caps, journal
        self._changed = threading.Condition()
        self._flying = 0

    @contextmanager
    def holding(self, entry: Entry, *, waits: bool = True) -> Iterator[None]:
        """Book the entry at its most. The block writes what the call really took, if it learns."""
        with self._changed:
            while shortfall := self._shortfall(entry):
                # Calls in flight mostly come in far below their bound, and then there is room.
                if not (waits and self._flying):
                    raise CapReached(shortfall)
                self._changed.wait()
            self._journal.write(entry)
            self._flying += 1
        try:
            yield
        finally:
            with self._changed:
                self._flying -= 1
                self._changed.notify_all()

    def _shortfall(self, entry: Entry) -> str | None:
        live, used = self.caps, self._journal
        if used.usd + entry.usd > live.max_cost:
            return (
                f"the cap of {dollars(live.max_cost)} is reached: {dollars(used.usd)} is used, and "
                f"the next call could cost {dollars(entry.usd)}. Raise it with --max-cost"
            )
        if live.max_total_tokens and used.tokens + entry.tokens > live.max_total_tokens:
            return (
                f"the cap of {live.max_total_tokens:,} tokens is reached: {used.tokens:,} are "
                f"used, and the next call could take {entry.tokens:,}. Raise it with "
                "--max-total-tokens"
            )
        return None
