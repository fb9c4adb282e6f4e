"""Runs with their turns, items and transcripts. A measured run is never changed once stored."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields
from itertools import chain
from typing import Any

import pandas as pd

from ctxsweep.agent.items import Item
from ctxsweep.runs.records import Evidence, MissedNeed, RunResult, Turn, series_name
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.transcript import Transcript
from ctxsweep.runtime.records import Ending
from ctxsweep.sweeps.store.blobs import digest_of_blob, get_blobs, put_blobs
from ctxsweep.sweeps.store.database import Connection, Store
from ctxsweep.sweeps.store.tables import columns_of, dicts, insert

_PARTS: dict[str, tuple[Any, str]] = {
    "turns": (Turn, "turn"),
    "loop_turns": (Turn, "turn, fetched_tokens DESC"),
    "items": (Item, "item"),
    "missed": (MissedNeed, "item"),
}
"""A run's lists, each in the table of its name: the record, and the order of the rows."""
_STORED_APART = ("params", "figures", "history", "views", *_PARTS)
_RUN_FIELDS = [field.name for field in fields(RunResult) if field.name not in _STORED_APART]
_AMONG = "IN (SELECT unnest(?::VARCHAR[]))"
_PLANNED = "runs JOIN sweep_runs ON key = run_key WHERE sweep_id = ?"
_UNMEASURED = [ending.value for ending in Ending if not ending.is_measured]


def save_runs(store: Store, sweep_id: str, results: Sequence[RunResult]) -> None:
    """Store a sweep's finished runs, unless the sweep was deleted while they ran."""
    with store.writing() as connection:
        if connection.execute("SELECT id FROM sweeps WHERE id = ?", [sweep_id]).fetchall():
            insert_runs(connection, results)


def insert_runs(connection: Connection, results: Sequence[RunResult]) -> None:
    """Store runs. One that is already stored stays, unless it had failed."""
    by_key = {result.key: result for result in results}
    query = f"SELECT id, key, ending NOT {_AMONG} FROM runs WHERE key {_AMONG}"
    stored = connection.execute(query, [_UNMEASURED, list(by_key)]).fetchall()
    delete_runs(connection, [run_id for run_id, _, is_measured in stored if not is_measured])
    kept = {key for _, key, is_measured in stored if is_measured}
    new = [result for key, result in by_key.items() if key not in kept]
    # Counted apart from the runs, so that a deleted run's id never names another.
    (last,) = connection.execute("SELECT id FROM last_run").fetchall()[0]
    connection.execute("UPDATE last_run SET id = id + ?", [len(new)])
    ids = list(range(last + 1, last + 1 + len(new)))
    packed = {name: [getattr(result, name) for result in new] for name in ("history", "views")}
    digests = {name: list(map(digest_of_blob, blobs)) for name, blobs in packed.items()}
    put_blobs(
        connection,
        {
            key: data
            for name in packed
            for key, data in zip(digests[name], packed[name], strict=True)
        },
    )
    described: dict[str, list[Any]] = {
        "id": ids,
        "series": [series_name(result.spec, result.memory) for result in new],
        "params": [json.dumps(result.params) for result in new],
        "figures": [json.dumps(result.figures) for result in new],
    }
    insert(connection, "runs", columns_of(new, _RUN_FIELDS) | described | digests)
    for table, (record, order) in _PARTS.items():
        parts = [getattr(result, table) for result in new]
        columns = columns_of(list(chain(*parts)), [field.name for field in fields(record)])
        columns["run_id"] = [run_id for run_id, own in zip(ids, parts, strict=True) for _ in own]
        if order == "item":
            columns["item"] = [number for own in parts for number in range(len(own))]
        insert(connection, table, columns)


def delete_runs(connection: Connection, ids: list[int]) -> None:
    if ids:
        for table, column in (dict.fromkeys(_PARTS, "run_id") | {"runs": "id"}).items():
            connection.execute(f"DELETE FROM {table} WHERE {column} IN (SELECT unnest(?))", [ids])


def measured_among(store: Store, keys: Sequence[str]) -> set[str]:
    """The runs that need not be done again."""
    with store.reading() as connection:
        query = f"SELECT key FROM runs WHERE key {_AMONG} AND ending NOT {_AMONG}"
        return {key for (key,) in connection.execute(query, [keys, _UNMEASURED]).fetchall()}


def run_records(
    store: Store, sweep_ids: Sequence[str], series: Sequence[str] | None = None
) -> list[dict[str, Any]]:
    """The stored runs of the sweeps, each once, in the order planned, without their turns."""
    chosen = "" if series is None else f"WHERE series {_AMONG}"
    with store.reading() as connection:
        return dicts(
            connection,
            "SELECT runs.* EXCLUDE (params, history, views), "
            "md5(params ->> 'strategy') AS identity FROM runs JOIN ("
            f"  SELECT run_key, min(position) AS position FROM sweep_runs WHERE sweep_id {_AMONG}"
            f"  GROUP BY run_key) ON key = run_key {chosen} ORDER BY position, id",
            [list(sweep_ids)] + ([] if series is None else [list(series)]),
        )


def turn_frame(store: Store, run_ids: Sequence[int]) -> pd.DataFrame:
    return _frame(store, "turns", run_ids)


def loop_turn_frame(store: Store, run_ids: Sequence[int]) -> pd.DataFrame:
    return _frame(store, "loop_turns", run_ids)


def _frame(store: Store, table: str, run_ids: Sequence[int]) -> pd.DataFrame:
    with store.reading() as connection:
        return connection.execute(f"SELECT * FROM {_rows_of(table, run_ids)}").df()


def load_run(store: Store, key: str) -> RunResult:
    """The run as its worker returned it."""
    for run in _whole(store, "runs WHERE key = ?", key):
        return run
    raise InputError(f"no run {key!r} is stored")


def whole_runs(store: Store, sweep_id: str) -> list[RunResult]:
    return _whole(store, f"{_PLANNED} ORDER BY position", sweep_id)


def run_ids(store: Store, sweep_id: str) -> dict[str, int]:
    """The ids of the sweep's stored runs, by key."""
    with store.reading() as connection:
        return dict(connection.execute(f"SELECT key, id FROM {_PLANNED}", [sweep_id]).fetchall())


def count_runs(connection: Connection, sweep_id: str) -> int:
    return int(connection.execute(f"SELECT count(*) FROM {_PLANNED}", [sweep_id]).fetchall()[0][0])


def drop_imported_runs(connection: Connection, key_suffix: str) -> None:
    found = connection.execute("SELECT id FROM runs WHERE ends_with(key, ?)", [key_suffix])
    delete_runs(connection, [run_id for (run_id,) in found.fetchall()])


def _whole(store: Store, source: str, parameter: str) -> list[RunResult]:
    with store.reading() as connection:
        runs = dicts(connection, f"SELECT runs.* FROM {source}", [parameter])
        ids = [run["id"] for run in runs]
        parts = {table: _by_run(connection, table, ids) for table in _PARTS}
        blobs = get_blobs(connection, [run[name] for run in runs for name in ("history", "views")])
    for run in runs:
        run |= {name: json.loads(run[name]) for name in ("params", "figures")}
        run |= {name: blobs[run[name]] for name in ("history", "views")}
        run |= {table: by_run[run["id"]] for table, by_run in parts.items()}
        run |= {"evidence": Evidence(run["evidence"]), "ending": Ending(run["ending"])}
    return [RunResult(**{f.name: run[f.name] for f in fields(RunResult)}) for run in runs]


def _by_run(connection: Connection, table: str, run_ids: Sequence[int]) -> dict[int, list[Any]]:
    record, source = _PARTS[table][0], _rows_of(table, run_ids)
    columns = ", ".join(f'"{field.name}"' for field in fields(record))
    found = defaultdict(list)
    for run_id, *values in connection.execute(f"SELECT run_id, {columns} FROM {source}").fetchall():
        found[run_id].append(record(*values))
    return found


def transcript_of(run: RunResult) -> Transcript:
    return Transcript.unpack(run.history, run.views)


def _rows_of(table: str, run_ids: Sequence[int]) -> str:
    return f"{table} WHERE {_of_runs(run_ids)} ORDER BY run_id, {_PARTS[table][1]}"


def _of_runs(run_ids: Sequence[int]) -> str:
    """A condition that selects these runs' rows.

    The range lets DuckDB skip the row groups of every other sweep.
    """
    ids = sorted(map(int, run_ids)) or [0]
    return f"run_id BETWEEN {ids[0]} AND {ids[-1]} AND run_id IN ({','.join(map(str, ids))})"
