import json
from dataclasses import replace
from pathlib import Path

import pytest

from ctxsweep.analysis.results import load_results
from ctxsweep.report.exports.bundle import WITHHELD, load_bundle
from ctxsweep.report.exports.export import export_text
from ctxsweep.report.exports.importing import import_bundle
from ctxsweep.report.exports.json_parsing import read_export
from ctxsweep.report.exports.publishing import publish
from ctxsweep.runs.measures.measure import QUALITY
from ctxsweep.runs.spec import LiveSpec
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.launch import replan
from ctxsweep.sweeps.manage import delete, rename, unpublish
from ctxsweep.sweeps.store.runs import transcript_of
from ctxsweep.sweeps.store.sweeps import find_by_digest, find_sweep, list_sweeps
from tests.diagnosed import late_need
from tests.report.exports.samples import ENDPOINT, OWN_CODE, as_live, trace
from tests.runs.live.provider import KEY, MODEL, providing
from tests.stored_sweeps import figures, swept


def exported(store, sweep):
    return json.loads(export_text(store, sweep, "json"))


def imported(store, document):
    return import_bundle(store, read_export("file.json", json.dumps(document).encode()))


@pytest.mark.parametrize("traces", [[], [trace("一 \ud83d"), trace("b", "b.json")]])
def test_the_whole_sweep_comes_back_with_the_same_figures(store, elsewhere, ctxsweep, traces):
    sweep = swept(store, traces, max_tokens=600).sweep
    ctxsweep("export", sweep.id, "--format", "json", "--out", "sweep.json")
    there = ctxsweep("import", "sweep.json", "--db", elsewhere.path, "--json").json
    assert there == ctxsweep("show", sweep.id, "--json").json

    before, after = (
        load_bundle(store, sweep),
        load_bundle(elsewhere, find_sweep(elsewhere, sweep.id)),
    )
    assert after.traces == before.traces
    for own, copy in zip(before.runs, after.runs, strict=True):
        assert replace(copy, key=own.key, history=own.history, views=own.views) == own
        assert transcript_of(copy) == transcript_of(own)
    assert export_text(elsewhere, after.sweep, "json") == Path("sweep.json").read_text()


def searched(store, ctxsweep, tools=()):
    """A sweep of the baseline alone, whose recommendation comes from its search."""
    traces = [replace(late_need(between=n), name=f"t{n}", tools=list(tools)) for n in (20, 21)]
    sweep = swept(store, traces, strategies=()).sweep
    ctxsweep("advise", sweep.id, "--min-quality", 1, "--workers", 1)
    return sweep, ctxsweep("show", sweep.id, "--json").json["advice"]


def test_an_import_gives_the_recommendation_that_its_search_found(store, elsewhere, ctxsweep):
    sweep, advice = searched(store, ctxsweep)
    assert len(advice["rows"]) > 1
    document = exported(store, sweep)
    copy = imported(elsewhere, document).sweep
    assert ctxsweep("show", "latest", "--db", elsewhere.path, "--json").json["advice"] == advice
    assert exported(elsewhere, copy) == document

    simulated = exported(store, swept(store, lengths=0, seeds=1).sweep)
    with pytest.raises(InputError, match="its search was run on something else"):
        imported(elsewhere, document | {"search": simulated | {"runs": [], "status": "paused"}})

    imported(elsewhere, document | {"search": None})
    assert [own.id for own in list_sweeps(elsewhere)] == [sweep.id]
    imported(elsewhere, document)
    delete(elsewhere, copy)
    assert list_sweeps(elsewhere) == []


def test_a_published_copy_gives_the_owners_recommendation(store, ctxsweep):
    tool = {"type": "mcp", "server_label": "wiki", "authorization": "a-secret"}
    sweep, advice = searched(store, ctxsweep, [tool])
    before = {own.id for own in list_sweeps(store)}
    copy = publish(store, sweep)
    assert copy.id != sweep.id and "a-secret" not in repr(load_bundle(store, copy))
    assert ctxsweep("show", copy.id, "--json").json["advice"]["answer"] == advice["answer"]
    unpublish(store, sweep)
    assert {own.id for own in list_sweeps(store)} == before


def test_importing_twice_or_where_it_was_run_changes_nothing(store, elsewhere, replayed):
    document = exported(store, replayed)
    rename(elsewhere, imported(elsewhere, document).sweep, "renamed since")
    for place in (store, elsewhere):
        before = place.path.read_bytes()
        assert imported(place, document).outcome == "already stored"
        assert place.path.read_bytes() == before


def test_imported_and_local_runs_with_one_key_never_stand_in_for_each_other(store, elsewhere):
    own = swept(store, lengths=0, seeds=1)
    document = exported(store, own.sweep) | {"id": "edited"}
    for run in document["runs"]:
        run["quality"] = 0.125
    for place in (store, elsewhere):
        edited = imported(place, document).sweep
        assert {row[QUALITY] for row in load_results(place, edited).rows} == {0.125}
        assert edited not in find_by_digest(place, own.sweep.digest, "")
        assert figures(swept(place, lengths=0, seeds=1).rows) == figures(own.rows)


def test_a_file_cannot_put_other_text_under_a_traces_digest(store, elsewhere, replayed):
    document = exported(store, replayed)
    document["messages"][1]["content"] = "other words"
    edited = imported(elsewhere, document).sweep
    assert edited.trace_names.keys() != replayed.trace_names.keys()
    assert load_results(elsewhere, edited).runs[0].trace_name == "chat.json"
    own = swept(elsewhere, [trace()]).sweep
    assert load_bundle(elsewhere, own).traces == load_bundle(store, replayed).traces


def test_an_unfinished_export_gives_way_to_a_later_one_and_not_the_reverse(
    store, elsewhere, replayed
):
    whole = exported(store, replayed)
    early = whole | {"status": "running", "runs": whole["runs"][:1]}
    first = imported(elsewhere, early).sweep
    assert (first.status, len(load_results(elsewhere, first).runs)) == ("interrupted", 1)
    assert [imported(elsewhere, d).outcome for d in (whole, early)] == ["updated", "already stored"]
    (stored,) = list_sweeps(elsewhere)
    assert load_results(elsewhere, stored).rows == load_results(store, replayed).rows


def test_another_sweep_with_the_same_id_is_refused(store, replayed):
    with pytest.raises(InputError, match="another sweep has the id"):
        imported(store, exported(store, replayed) | {"created_at": "2001-01-01T00:00:00Z"})


def test_an_import_never_loads_the_code_that_it_names(store, elsewhere, ctxsweep, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_CODE)
    document = exported(store, swept(store, [trace()], strategies="mine.py:keep").sweep)
    (tmp_path / "mine.py").write_text(f"open('loaded', 'w').close()\n{OWN_CODE}")
    sweep = imported(elsewhere, document | {"status": "cancelled"}).sweep
    assert sweep.imported and not sweep.local
    assert ctxsweep("resume", sweep.id, "--db", elsewhere.path).code == 2
    assert not (tmp_path / "loaded").exists()


def test_a_paid_sweep_travels_without_its_key_or_server(store, elsewhere, ctxsweep, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with providing() as provider:
        live = LiveSpec(model=MODEL, base_url=provider.url)
        paid = swept(store, live=live, strategies=(), lengths=0, seeds=1, options={"items": 6})
    text = export_text(store, paid.sweep, "json")
    assert KEY not in text and "127.0.0.1" not in text
    assert paid.rows[0].sound
    assert load_results(elsewhere, imported(elsewhere, json.loads(text)).sweep).rows == paid.rows
    assert len(list(store.folder("replies").iterdir())) == 1
    delete(store, paid.sweep)
    assert list(store.folder("replies").iterdir()) == []


def test_a_file_cannot_choose_an_endpoint(store, elsewhere, replayed):
    document = exported(store, as_live(store, replayed))
    document["spec"]["live"]["base_url"] = ENDPOINT
    assert imported(elsewhere, document).sweep.spec.live.base_url == WITHHELD


def test_an_imported_trace_can_be_replayed_and_goes_with_its_sweep(store, elsewhere, replayed):
    sweep = imported(elsewhere, exported(store, replayed)).sweep
    assert [t.messages for t in replan(elsewhere, sweep).traces.values()] == [trace().messages]
    delete(elsewhere, sweep)
    with elsewhere.reading() as connection:
        for table in ("sweeps", "runs", "turns", "items", "blobs"):
            assert connection.execute(f"SELECT count(*) FROM {table}").fetchall() == [(0,)]
