"""Stores a sweep that came from a file."""

import hashlib
from dataclasses import dataclass, replace
from typing import Literal

from ctxsweep.report.exports.bundle import Bundle, redacted
from ctxsweep.report.exports.json_format import imported_key
from ctxsweep.report.exports.json_writing import json_text
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.manage import imported_search_id
from ctxsweep.sweeps.store.blobs import put_traces
from ctxsweep.sweeps.store.database import Connection, Store
from ctxsweep.sweeps.store.runs import count_runs, drop_imported_runs, insert_runs
from ctxsweep.sweeps.store.sweeps import (
    OWNER,
    Purpose,
    Status,
    Sweep,
    check_not_running,
    put_sweep,
    remove_sweeps,
    sweep_with_id,
)


@dataclass(frozen=True)
class ImportResult:
    """The outcome of importing one sweep."""

    sweep: Sweep
    outcome: Literal["imported", "updated", "already stored"]
    was_published: bool = False

    @property
    def words(self) -> str:
        outcome = f"{self.sweep.id}: {self.outcome}"
        if self.was_published:
            return f"{outcome}, and no longer published: look it over, and publish it again"
        return outcome


def import_bundle(store: Store, bundle: Bundle) -> ImportResult:
    """Store an exported sweep. It replaces an earlier import of it, but never a sweep run here."""
    # A file must not choose the endpoint that this machine's key would be sent to.
    bundle = redacted(bundle)
    sweep = _as_imported(bundle)
    held = sweep_with_id(store, sweep.id)
    if held and held.created_at.replace(microsecond=0) != sweep.created_at:
        raise InputError(f"another sweep has the id {sweep.id}; delete it to import this one")
    if held and (held.local or held.digest == sweep.digest):
        return ImportResult(held, "already stored")
    search_id = imported_search_id(sweep.id)
    held_search = sweep_with_id(store, search_id)
    if held_search and held_search.advises_on != sweep.id:
        raise InputError(f"another sweep has the id {search_id}; delete it to import this one")
    with store.writing() as connection:
        check_not_running(store, sweep.id)
        if held and held.owner == OWNER and count_runs(connection, sweep.id) > len(bundle.runs):
            return ImportResult(held, "already stored")
        if held_search:
            remove_sweeps(store, connection, [search_id])
        _put(connection, sweep, bundle)
        if bundle.search:
            search = replace(_as_imported(bundle.search), id=search_id, advises_on=sweep.id)
            _put(connection, replace(search, purpose=Purpose.FINISHED_SEARCH), bundle.search)
    return ImportResult(sweep, "updated" if held else "imported", bool(held and held.published))


def _put(connection: Connection, sweep: Sweep, bundle: Bundle) -> None:
    runs = [replace(run, key=imported_key(run.key, sweep.id)) for run in bundle.runs]
    drop_imported_runs(connection, imported_key("", sweep.id))
    put_traces(connection, bundle.traces)
    insert_runs(connection, runs)
    put_sweep(connection, sweep, [run.key for run in runs])


def _as_imported(bundle: Bundle) -> Sweep:
    """The sweep as it is stored: always private, since the owner has yet to see what it holds.

    Its digest and protocol are its own, so that the sliders never take it for a sweep that was
    run here, and no curve pools its runs with the same ones from here.
    """
    sweep = bundle.sweep
    digest = hashlib.sha256(json_text(bundle, {}).encode()).hexdigest()[:32]
    return replace(
        sweep,
        status=Status.INTERRUPTED if sweep.status == Status.RUNNING else sweep.status,
        digest=digest,
        protocol=digest,
        created_at=sweep.created_at.replace(microsecond=0),
        published=False,
        imported=True,
    )
