import shutil
from pathlib import Path

import pytest

from ctxsweep.analysis.results import load_results
from ctxsweep.report.exports.bundle import load_bundle
from ctxsweep.report.exports.publishing import load_folder, publish
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.launch import begin
from ctxsweep.sweeps.store.sweeps import list_sweeps
from tests.report.exports.samples import ENDPOINT, as_live, trace
from tests.stored_sweeps import small_plan


def public(store):
    return list_sweeps(store, visible_to="any visitor")


def test_a_sweep_is_named_published_withdrawn_and_deleted(store, replayed, ctxsweep):
    assert public(store) == []
    assert ctxsweep("name", replayed.id, " Q3\nlogs ").code == 0
    assert "full text of its conversation" in ctxsweep("publish", "Q3 logs").err
    assert [(sweep.id, sweep.name) for sweep in public(store)] == [(replayed.id, "Q3 logs")]
    ctxsweep("unpublish", replayed.id)
    assert (public(store), len(list_sweeps(store))) == ([], 1)
    assert ctxsweep("name", replayed.id, "x" * 201).code == 2
    ctxsweep("delete", replayed.id)
    assert list_sweeps(store) == []


@pytest.mark.parametrize("withdraw", ["unpublish", "delete"])
def test_one_that_names_an_endpoint_is_published_as_a_copy_that_follows_it(
    store, replayed, ctxsweep, withdraw
):
    live = as_live(store, replayed)
    ctxsweep("publish", live.id)
    ctxsweep("name", live.id, "paid")
    (copy,) = public(store)
    assert (copy.name, copy.evidence) == ("paid", "live")
    seen = repr(load_bundle(store, copy))
    assert "gateway" not in seen and "/srv/private" not in seen
    assert ctxsweep("show", live.id, "--json").json["spec"]["live"]["base_url"] == ENDPOINT
    ctxsweep(withdraw, live.id)
    assert copy.id not in [sweep.id for sweep in list_sweeps(store)]


def test_a_visitors_upload_cannot_be_published(store):
    sweep = begin(store, small_plan([trace()]), owner="token").run(workers=1)
    with pytest.raises(InputError, match="is a visitor's"):
        publish(store, sweep)


def test_the_folder_is_loaded_past_bad_files(store, elsewhere, replayed, ctxsweep):
    live = as_live(store, replayed)
    ctxsweep("export", replayed.id, "--out", "published/good.json")
    ctxsweep("export", live.id, "--out", "published/paid.json.gz")
    Path("published/bad.json").write_text("{")
    Path("published/folder.json").mkdir()
    Path("published/README.md").write_text("no export")
    for _ in range(2):
        faults = load_folder(elsewhere)
        assert [fault.split(".")[0] for fault in faults] == ["published/bad", "published/folder"]
    loaded = {sweep.id: sweep for sweep in public(elsewhere)}
    assert loaded.keys() == {replayed.id, live.id}
    assert load_results(elsewhere, loaded[replayed.id]).rows == load_results(store, replayed).rows


def test_an_export_in_the_folder_publishes_the_sweep_where_it_was_run(store, replayed, ctxsweep):
    ctxsweep("export", replayed.id, "--out", "published/a.json")
    load_folder(store)
    assert [(sweep.id, sweep.local) for sweep in public(store)] == [(replayed.id, True)]


@pytest.mark.parametrize("withdraw", ["unpublish", "delete"])
def test_a_withdrawn_sweep_stays_so_until_the_results_are_lost(store, replayed, ctxsweep, withdraw):
    ctxsweep("export", replayed.id, "--out", "published/a.json")
    load_folder(store)
    assert "still in published/a.json" in ctxsweep(withdraw, replayed.id).err
    assert (load_folder(store), public(store)) == ([], [])
    store.path.unlink()
    load_folder(store)
    assert len(public(store)) == 1


def test_an_unusable_results_file_is_a_fault_and_no_crash(store):
    Path("published").mkdir()
    shutil.copy(Path(__file__).with_name("version-1.json"), "published")
    store.path.write_text("not a database")
    assert "cannot use" in load_folder(store)[0]
