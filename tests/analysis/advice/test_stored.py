"""Every command that reads or runs a search on the same logs gives one answer."""

import pytest

from ctxsweep.analysis.advice.search import Search
from ctxsweep.analysis.advice.stored import run_search, stored_candidates, stored_range
from ctxsweep.report.advice_text import NOT_SEARCHED
from ctxsweep.sweeps.store.sweeps import delete_sweep, list_sweeps
from tests.diagnosed import as_files, late_need
from tests.stored_sweeps import swept

FLAT = "--price=flat:input=1,output=1"
STRICT = ("--min-quality=1", "--max-rereads=0")


@pytest.fixture
def logs(tmp_path):
    return as_files(tmp_path, *(late_need(between=n) for n in (20, 21, 22, 23)))


def without_timings(value):
    if isinstance(value, dict):
        return {k: without_timings(v) for k, v in value.items() if k != "strategy_seconds"}
    return list(map(without_timings, value)) if isinstance(value, list) else value


def test_the_whole_advice_is_the_same_whichever_curves_the_sweep_holds(ctxsweep, logs, tmp_path):
    elsewhere = f"--db={tmp_path / 'other.duckdb'}"
    advice = ctxsweep("advise", "--logs", *logs, FLAT, elsewhere, "--json").json["advice"]
    assert advice["verdict"] == "use"
    replayed = ctxsweep("replay", *logs, FLAT, "--json").json
    tried = {row["series"] for row in advice["rows"]}
    assert {row["series"] for row in replayed["rows"]} - tried
    for again in (replayed, ctxsweep("show", "latest", "--json").json):
        assert without_timings(again["advice"]) == without_timings(advice)


def test_a_named_replay_says_that_it_did_not_search_until_it_has(ctxsweep, logs):
    def says_so(*command):
        return NOT_SEARCHED in " ".join(ctxsweep(*command).out.split())

    assert says_so("replay", *logs, FLAT, "--strategy=batched", "--max-tokens=1000")
    assert says_so("advise", "latest")
    assert not says_so("advise", "latest", *STRICT)
    assert not says_so("show", "latest")


def test_a_configuration_that_the_search_would_never_try_competes(ctxsweep, logs):
    ctxsweep("replay", *logs, FLAT, "--strategy=window:size=2")
    advice = ctxsweep("advise", "latest", "--min-quality=0", "--json").json["advice"]
    assert advice["choice"]["series"] == "window:size=2" and len(advice["rows"]) > 2


def test_readers_repeat_the_latest_search_with_its_thresholds(ctxsweep, logs, store):
    def advice(*command):
        return ctxsweep(*command, "--json").json["advice"]

    loose = advice("advise", "--logs", *logs, FLAT, "--min-quality=0")
    strict = advice("advise", "latest", *STRICT)
    assert loose["choice"]["series"] != strict["choice"]["series"]
    assert advice("show", "latest") == advice("advise", "latest") == strict
    assert strict["snippet"].rstrip() in ctxsweep("export", "latest", "--format=md").out
    count = len(list_sweeps(store))
    assert advice("advise", "latest", "--min-quality=0") == advice("show", "latest") == loose
    assert len(list_sweeps(store)) == count


def test_a_search_that_stopped_early_gives_no_candidates(store):
    results = swept(store, [late_need(between=n) for n in (20, 21, 22, 23)], strategies=())
    search = Search(results, stored_range(store, results))

    def stop(share):
        if search.taken:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_search(store, search, 1, stop)
    stored = stored_candidates(store, results)
    assert list_sweeps(store)[0].status == "done"
    assert (stored.runs, stored.searched) == (results.runs, False)


def test_a_search_is_stored_whole_though_a_deletion_took_its_early_runs(store):
    other = swept(store, lengths=0, seeds=1).sweep
    results = swept(store, [late_need(between=n) for n in (20, 21, 22, 23)], strategies=())
    search = Search(results, stored_range(store, results))
    run_search(store, search, 1, lambda share: search.step or delete_sweep(store, other.id))
    held = len(stored_candidates(store, results).runs)
    assert list_sweeps(store)[0].planned == held < len(search.runs)
