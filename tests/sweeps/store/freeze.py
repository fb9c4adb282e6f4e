"""Writes the current schema version, with a little of everything in it, to `versions/`.

Run `python -m tests.sweeps.store.freeze` once for each new migration. Its files are never edited.
"""

import json
import tempfile
from datetime import datetime
from pathlib import Path

from ctxsweep.analysis.results import load_results
from ctxsweep.logs.trace import Trace
from ctxsweep.sweeps.store import schema
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.runs import load_run, transcript_of
from ctxsweep.sweeps.store.sweeps import list_sweeps
from tests.histories import conversation, exchange
from tests.stored_sweeps import swept

VERSIONS = Path(__file__).with_name("versions")
_FIGURES = ("series", "runs", "endings", "quality", "retention", "input_tokens", "cost_usd")


def contents(store):
    """What a user would miss if any of it were lost."""
    found = {}
    for sweep in list_sweeps(store):
        results = load_results(store, sweep, "fixed:input=2,output=8,cache_read=1")
        runs = [load_run(store, run.key) for run in results.runs]
        found[sweep.id] = {
            "status": sweep.status,
            "rows": [[row.as_json().get(name) for name in _FIGURES] for row in results.rows],
            "answers": [[item.answer for item in run.items] for run in runs],
            "last_views": [transcript_of(run).view(len(run.turns))[-1] for run in runs],
        }
    return found


def _literal(value):
    if isinstance(value, bytes):
        return f"unhex('{value.hex()}')"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, str | datetime):
        return "'" + str(value).replace("'", "''") + "'"
    return "NULL" if value is None else repr(value)


def freeze(store):
    tiny = {"subtopics": 2, "items": 4, "document_tokens": 60}
    swept(store, options=tiny, max_tokens=400, lengths=0, seeds=1)
    reads = [exchange("a", "see notes/plan_7.md"), exchange("b", "filler " * 40)]
    again = exchange("c", args={"path": "notes/plan_7.md"})
    swept(store, [Trace("log", conversation(*reads, again))], strategies="window:size=2")
    lines = []
    with store.reading() as connection:
        tables = "SELECT table_name, sql FROM duckdb_tables() WHERE database_name = 'results'"
        for table, definition in connection.execute(tables).fetchall():
            rows = connection.execute(f"FROM {table}").fetchall()
            lines.append(definition)
            lines += [f"INSERT INTO {table} VALUES ({', '.join(map(_literal, r))});" for r in rows]
    path = VERSIONS / f"{len(schema.MIGRATIONS)}.sql"
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    path.with_suffix(".json").write_text(json.dumps(contents(store)) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        freeze(Store(Path(folder) / "results.duckdb"))
