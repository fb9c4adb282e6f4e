"""The journal of a sweep's paid calls, each written before it is sent and again when it ends."""

import json
import os
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from ctxsweep.pricing.usage import Usage
from ctxsweep.runtime.records import SweepPaused


@dataclass(frozen=True)
class Entry:
    """One attempt at a call. A later entry with the same `id` replaces it."""

    id: str
    request: str
    payer: str
    """The run that made it."""
    state: Literal["sent", "answered", "refused"]
    """One that stays `sent` was lost, and may have been billed."""
    tokens: int
    """This and `usd` count against the caps: the booked amounts, until usage is reported."""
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
    """A sweep's calls, saved replies and total spending. Without a `path` it stays in memory."""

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
        """The requests that were made before the sweep was resumed."""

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
