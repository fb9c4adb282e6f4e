import json
import re

import duckdb
import pytest

from ctxsweep.sweeps.launch import begin, replan
from ctxsweep.sweeps.store import schema
from ctxsweep.sweeps.store.sweeps import Purpose, list_sweeps, update_sweep
from tests.histories import ROOT
from tests.stored_sweeps import small_plan, swept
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
    (simulated,) = [sweep for sweep in list_sweeps(store) if sweep.scenario_name]
    assert replan(store, simulated).inputs.scenario.shapes == (
        "original" if version < 3 else "mixed"
    )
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


@pytest.mark.parametrize(
    ("name", "purpose", "advises_on"),
    [
        ("", "user", None),
        ("fix: window:size=2", "fix", None),
        ("fix: retries", "user", None),
        ("advice on 0123456789ab", "search", "0123456789ab"),
        ("advice on budgets", "user", None),
    ],
)
def test_an_older_sweeps_purpose_is_read_from_its_name(store, name, purpose, advises_on):
    build(store, 2)
    with duckdb.connect(store.path) as connection:
        connection.execute("UPDATE sweeps SET name = ? WHERE evidence = 'replayed'", [name])
    (sweep,) = [sweep for sweep in list_sweeps(store) if sweep.evidence == "replayed"]
    assert (sweep.purpose, sweep.advises_on) == (purpose, advises_on)


def test_a_new_sweeps_name_says_nothing_of_its_purpose(store):
    begin(store, small_plan(lengths=0, seeds=1), name="fix: baseline").run(workers=1)
    assert [sweep.is_trial for sweep in list_sweeps(store)] == [False]


def test_naming_a_searchs_sweep_makes_it_the_users(store):
    plan = small_plan(lengths=0, seeds=1)
    sweep = begin(store, plan, purpose=Purpose.SEARCH, advises_on="other").run(workers=1)
    assert [(s.is_trial, s.advises_on) for s in list_sweeps(store)] == [(True, "other")]
    update_sweep(store, sweep.id, name="worth keeping")
    assert [(s.is_trial, s.advises_on) for s in list_sweeps(store)] == [(False, None)]
