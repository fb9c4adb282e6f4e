"""Sweeps: what was asked for, how far it got, and whose it is."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any

from ctxsweep.runs.kinds import Kind, kind_of
from ctxsweep.runs.records import Evidence
from ctxsweep.runs.spec import SweepSpec, spec_as_json, spec_from_json
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.store.database import Connection, Store
from ctxsweep.sweeps.store.locks import try_lock
from ctxsweep.sweeps.store.runs import delete_runs
from ctxsweep.sweeps.store.tables import dicts, insert

OWNER = ""
"""The `owner` of what the CLI and the dashboard's owner store. A visitor's is a browser's id."""


class Status(StrEnum):
    RUNNING = "running"
    DONE = "done"
    INTERRUPTED = "interrupted"
    CANCELLED = "cancelled"
    PAUSED = "paused"


class Purpose(StrEnum):
    """Why a sweep was started. Pages list the user's own first, and often leave the others out."""

    USER = "user"
    SLIDERS = "sliders"
    """A move of the dashboard's sliders started it."""
    SEARCH = "search"
    """It holds the latest step of a search for advice on another sweep."""
    FINISHED_SEARCH = "finished_search"
    """It holds the runs of all the steps of a search that reached its end."""
    FIX = "fix"
    """It tries a fix that Inspect proposed for a run of another sweep."""


@dataclass(frozen=True)
class SearchSettings:
    """The thresholds and the price that a search was asked for. None stands for the default."""

    min_quality: float | None = None
    max_rereads: float | None = None
    price: str | None = None


DEFAULT_SEARCH = SearchSettings()


@dataclass(frozen=True)
class Sweep:
    id: str
    name: str
    status: Status
    message: str
    spec: SweepSpec
    conditions: dict[str, Any]
    protocol: str
    digest: str
    series: list[str]
    planned: int
    owner: str
    published: bool
    created_at: datetime
    """In UTC."""
    imported: bool = False
    source: str | None = None
    """The id of someone else's sweep that it was made from, and whose access it follows."""
    purpose: Purpose = Purpose.USER
    advises_on: str | None = None
    """For a search, the id of the sweep that the advice is about."""
    searched_with: SearchSettings = DEFAULT_SEARCH
    skipped_files: list[str] = field(default_factory=list)
    """For logs that were given to the dashboard, why each file that was left out was unreadable."""
    reading_warnings: list[str] = field(default_factory=list)

    @property
    def is_trial(self) -> bool:
        """Whether it only tries something out: a slider's position, a fix or a search's step."""
        return self.purpose is not Purpose.USER

    @property
    def kind(self) -> Kind:
        return kind_of(self.spec)

    @property
    def evidence(self) -> Evidence:
        return self.kind.evidence

    @property
    def local(self) -> bool:
        """Whether the owner wrote its spec here. Only then may the code that it names be loaded."""
        return self.owner == OWNER and not self.imported

    @property
    def is_imported_live(self) -> bool:
        """Such a sweep is never resumed."""
        return self.imported and self.kind.spends

    @property
    def trace_names(self) -> dict[str, str]:
        return {trace.digest: trace.name for trace in self.kind.traces + self.kind.tasks}

    @property
    def scenario_name(self) -> str:
        return str(self.conditions.get("scenario", {}).get("name", ""))

    @property
    def length_unit(self) -> str:
        from ctxsweep.agent.scenarios.registry import available_scenarios  # It imports LangChain.

        scenario = available_scenarios().get(self.scenario_name)
        return scenario.length_unit if scenario else "steps"


def put_sweep(connection: Connection, sweep: Sweep, run_keys: Sequence[str]) -> None:
    """Store a sweep and the runs that it refers to, in place of any with its id."""
    _forget(connection, sweep.id)
    row = vars(sweep) | {"evidence": sweep.evidence, "conditions": json.dumps(sweep.conditions)}
    row["spec"] = json.dumps(spec_as_json(sweep.spec))
    row["searched_with"] = json.dumps(vars(sweep.searched_with))
    insert(connection, "sweeps", {name: [value] for name, value in row.items()})
    count = len(run_keys)
    planned: dict[str, Sequence[Any]] = {
        "sweep_id": [sweep.id] * count,
        "position": list(range(count)),
        "run_key": run_keys,
    }
    insert(connection, "sweep_runs", planned)


def put_finished_search(store: Store, search: Sweep, run_keys: Sequence[str]) -> None:
    """Store a search with the runs of all its steps, or those that no deletion has taken since."""
    with store.writing() as connection:
        check_not_running(store, search.id)
        check_source(connection, search)
        if not connection.execute("FROM sweeps WHERE id = ?", [search.advises_on]).fetchall():
            raise InputError("The sweep that this search was for has been deleted.")
        query = "SELECT key FROM runs WHERE key IN (SELECT unnest(?::VARCHAR[]))"
        stored = {key for (key,) in connection.execute(query, [list(run_keys)]).fetchall()}
        finished = replace(search, purpose=Purpose.FINISHED_SEARCH, planned=len(stored))
        put_sweep(connection, finished, [key for key in run_keys if key in stored])


def update_sweep(
    store: Store,
    sweep_id: str,
    *,
    name: str | None = None,
    published: bool | None = None,
    status: Status | None = None,
    message: str | None = None,
) -> None:
    with store.writing() as connection:
        connection.execute(
            "UPDATE sweeps SET name = coalesce(?, name), published = coalesce(?, published), "
            "status = coalesce(?, status), message = coalesce(?, message) WHERE id = ?",
            [name, published, status, message, sweep_id],
        )
        if name is not None:
            # A sweep that the user has named is theirs, and no later search may overwrite it.
            query = "UPDATE sweeps SET purpose = ?, advises_on = NULL WHERE id = ?"
            connection.execute(query, [Purpose.USER, sweep_id])


def note_reading(store: Store, sweep_id: str, skipped: list[str], warnings: list[str]) -> None:
    with store.writing() as connection:
        query = "UPDATE sweeps SET skipped_files = ?, reading_warnings = ? WHERE id = ?"
        connection.execute(query, [skipped, warnings, sweep_id])


def give_to_owner(store: Store, visitor: str) -> None:
    """Make a visitor's sweeps the owner's, because that visitor has signed in."""
    if _select(store, "owner = ?", [visitor]):
        with store.writing() as connection:
            connection.execute("UPDATE sweeps SET owner = ? WHERE owner = ?", [OWNER, visitor])


def list_sweeps(store: Store, visible_to: str | None = None) -> list[Sweep]:
    """Newest first. With `visible_to`, only the published ones and those that they own."""
    if visible_to is None:
        return _select(store, "true", [])
    return _select(store, "published OR owner = ?", [visible_to])


def find_by_digest(store: Store, digest: str, owner: str) -> list[Sweep]:
    """The sweeps of the same plan, newest first: their own, and published ones that are whole."""
    theirs_to_use = "(published AND status = 'done' OR owner = ?)"
    return _select(store, f"digest = ? AND {theirs_to_use}", [digest, owner])


def made_from(store: Store, sweep_id: str) -> list[Sweep]:
    return _select(store, "source = ?", [sweep_id])


def sweep_with_id(store: Store, sweep_id: str) -> Sweep | None:
    return next(iter(_select(store, "id = ?", [sweep_id])), None)


def find_sweep(store: Store, reference: str) -> Sweep:
    """By its id, its name (the newest of that name), the start of its id, or as `latest`."""
    latest = "? = 'latest' AND advises_on IS NULL"
    for condition in ("id = ?", "name = ?", "starts_with(id, ?)", latest):
        found = _select(store, condition, [reference]) if reference else []
        if len(found) > 1 and condition.startswith("starts_with"):
            raise InputError(f"{len(found)} sweeps have an id that starts with {reference!r}")
        if found:
            return found[0]
    raise InputError(f"no sweep {reference!r} is stored; `ctxsweep list` shows those that are")


def check_source(connection: Connection, sweep: Sweep) -> None:
    """Call it within the write, so that a visitor's copy never arrives after its source left."""
    if sweep.owner == OWNER or not sweep.source:
        return
    if not connection.execute("FROM sweeps WHERE id = ? AND published", [sweep.source]).fetchall():
        raise InputError("The sweep that this one is made from is no longer published.")


def planned_keys(store: Store, sweep_id: str) -> list[str]:
    with store.reading() as connection:
        query = "SELECT run_key FROM sweep_runs WHERE sweep_id = ? ORDER BY position"
        return [key for (key,) in connection.execute(query, [sweep_id]).fetchall()]


def delete_sweep(store: Store, sweep_id: str) -> None:
    """Delete a sweep that is not running. Unlike `manage.delete`, it does not rewrite the file."""
    with store.writing() as connection:
        check_not_running(store, sweep_id)
        remove_sweeps(store, connection, [sweep_id])


def remove_sweeps(store: Store, connection: Connection, sweep_ids: Sequence[str]) -> None:
    """Delete sweeps, with the runs, transcripts and traces that no other sweep refers to.

    One that is running is cancelled, and its remaining runs are never stored.
    """
    for sweep_id in sweep_ids:
        if is_being_run(store, sweep_id):
            job_file(store, sweep_id, "cancel").touch()
        _forget(connection, sweep_id)
    query = "SELECT id FROM runs WHERE key NOT IN (SELECT run_key FROM sweep_runs)"
    delete_runs(connection, [run_id for (run_id,) in connection.execute(query).fetchall()])
    specs = connection.execute("SELECT spec FROM sweeps WHERE evidence != 'simulated'").fetchall()
    traces = [trace["digest"] for (spec,) in specs for trace in json.loads(spec)["traces"]]
    connection.execute(
        "DELETE FROM blobs WHERE digest NOT IN (SELECT history FROM runs "
        "UNION ALL SELECT views FROM runs UNION ALL SELECT unnest(?::VARCHAR[]))",
        [traces],
    )


def job_file(store: Store, sweep_id: str, suffix: str) -> Path:
    # An imported id is anyone's text, and must not become a path.
    return store.folder("jobs") / f"{sweep_id.encode().hex()[:64]}.{suffix}"


def check_not_running(store: Store, sweep_id: str) -> None:
    if is_being_run(store, sweep_id):
        raise InputError(f"sweep {sweep_id} is running: cancel it first")


def is_being_run(store: Store, sweep_id: str) -> bool:
    """Whether some process is running the sweep.

    Call it within a connection: that is where runners take their lock, so none is missed.
    """
    path = job_file(store, sweep_id, "lock")
    if not path.exists():
        return False
    lock = try_lock(path)
    if lock:
        lock.release()
    return lock is None


def _forget(connection: Connection, sweep_id: str) -> None:
    connection.execute("DELETE FROM sweeps WHERE id = ?", [sweep_id])
    connection.execute("DELETE FROM sweep_runs WHERE sweep_id = ?", [sweep_id])


def _select(store: Store, condition: str, parameters: list[Any]) -> list[Sweep]:
    with store.reading() as connection:
        query = f"SELECT * EXCLUDE evidence FROM sweeps WHERE {condition} ORDER BY created_at DESC"
        rows = dicts(connection, query, parameters)
        for row in rows:
            has_died = row["status"] == Status.RUNNING and not is_being_run(store, row["id"])
            row["status"] = Status.INTERRUPTED if has_died else Status(row["status"])
            row["spec"] = spec_from_json(json.loads(row["spec"]), f"sweep {row['id']}")
            row["purpose"] = Purpose(row["purpose"])
            row["conditions"] = json.loads(row["conditions"])
            row["searched_with"] = SearchSettings(**json.loads(row["searched_with"]))
    return [Sweep(**row) for row in rows]
