import json
import re

import duckdb
import pytest

from ctxsweep.sweeps.launch import replan
from ctxsweep.sweeps.store import schema
from ctxsweep.sweeps.store.sweeps import list_sweeps
from tests.histories import ROOT
from tests.stored_sweeps import swept
from tests.sweeps.store.freeze import VERSIONS, contents


def build(store, version):
    """The file as that version wrote it, and what it held."""
    with duckdb.connect(store.path) as connection:
        connection.execute((VERSIONS / f"{version}.sql").read_text(encoding="utf-8"))
    return json.loads((VERSIONS / f"{version}.json").read_text())


@pytest.mark.parametrize("version", range(1, len(schema.MIGRATIONS) + 1))
def test_a_file_of_every_version_opens_whole_and_takes_new_runs(store, version):
    held = build(store, version)
    assert contents(store) == held
    assert [replan(store, sweep).size for sweep in list_sweeps(store)] == [2, 2]
    assert swept(store, lengths=0).sweep.status == "done"


def test_a_later_migration_is_applied_once_and_a_failed_one_changes_nothing(store, monkeypatch):
    held, released = build(store, 1), list(schema.MIGRATIONS)
    added = "ALTER TABLE runs ADD COLUMN note VARCHAR;"
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, f"{added} SELECT error('cut off')"])
    with pytest.raises(duckdb.Error, match="cut off"):
        list_sweeps(store)
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, added])
    assert contents(store) == held
    with store.reading() as connection:
        assert schema.version_of(connection) == len(released) + 1


def test_the_docs_name_every_column_and_their_queries_find_rows(store):
    page = (ROOT / "docs" / "storage.md").read_text(encoding="utf-8")
    swept(store, strategies=("trimming", "trimming-recipe"))
    with store.reading() as connection:
        query = "SELECT column_name FROM duckdb_columns() WHERE database_name = 'results'"
        assert [c for (c,) in connection.execute(query).fetchall() if f"`{c}`" not in page] == []
        queries = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)
        assert len(queries) >= 3
        assert all(connection.execute(query).fetchall() for query in queries)
