import json
from dataclasses import replace

import pytest

from ctxsweep.analysis.results import load_results, load_turns
from ctxsweep.logs.trace import Trace
from ctxsweep.pricing.prices import find_price
from ctxsweep.runs.measures.measure import COST, COST_WITH_REREADS
from ctxsweep.sweeps.store.runs import load_run
from tests.forgetful import FILE, FORGETS, TRACES, step
from tests.histories import ROOT, conversation
from tests.replays import priced, replayed
from tests.stored_sweeps import figures, swept

WINDOW = "window:size=2"
NEW_KEYS = [
    *("quotes", "quote_retention", "passages", "passage_retention", "rereads_per_100_turns"),
    *("clean_share", "user_text_kept", "truncated_turns", "cost_with_rereads_usd"),
]


def test_rows_pool_rereads_and_price_the_closed_loop_on_reading(store):
    sweep = swept(store, TRACES, strategies=WINDOW).sweep
    for price in ("gpt-4o", "claude-opus-4-5"):
        results = load_results(store, sweep, price)
        baseline, window = (row.as_json() for row in results.rows)
        assert [baseline[key] for key in NEW_KEYS] == [
            2,
            1,
            0,
            None,
            0,
            1,
            1,
            0,
            baseline["cost_usd"],
        ]
        assert [window[key] for key in NEW_KEYS[:-1]] == [2, 0.5, 0, None, 100 / 8, 0.5, 1, 0]
        assert not window.keys() & {"notes", "not_measured"}
        forgets, remembers = (replayed(WINDOW, trace) for trace in TRACES)
        calls = forgets.turns[:3] + forgets.loop_turns + remembers.turns
        whole = priced(calls, find_price(price)).cost_usd.sum()
        assert window["cost_with_rereads_usd"] == pytest.approx(whole / 2)
        assert window["cost_with_rereads_usd"] > window["cost_usd"]


def test_turns_mark_the_reread_and_add_up_to_the_run(store):
    run = swept(store, TRACES[:1], strategies=WINDOW).runs[-1]
    turns, stored = load_turns(store, [run]), load_run(store, run.key)
    assert turns["rereads"].tolist() == [0, 0, 0, 1, 0]
    assert turns["fetched_tokens"].tolist() == [0, 0, 0, stored.loop_turns[0].fetched_tokens, 0]
    assert turns["reread_usd"].sum() == pytest.approx(
        priced(stored.loop_turns[:1], run.price).cost_usd[0]
    )
    assert turns["cost_with_rereads_usd"].sum() == pytest.approx(run[COST_WITH_REREADS])
    assert stored.missed == replayed(WINDOW, FORGETS).missed


def test_a_call_has_its_own_model_s_price_unless_one_is_asked_for(store):
    results = swept(store, [replace(TRACES[1], model="gpt-4o")], strategies="baseline")
    each = load_turns(store, results.runs)["cost_usd"]
    with store.writing() as connection:
        connection.execute("UPDATE turns SET model = [NULL, 'gpt-4o-mini', 'our-own'][turn]")
    mixed = load_results(store, results.sweep).runs
    assert load_turns(store, mixed)["cost_usd"].tolist() == pytest.approx(each * [1, 0.06, 1])
    assert load_results(store, results.sweep, "gpt-4o").runs[0][COST] == pytest.approx(each.sum())


def test_an_export_brings_its_rereads_along(store, ctxsweep, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = swept(store, TRACES, strategies=WINDOW).rows
    document = ctxsweep("export", "latest", "--format=json").json
    (tmp_path / "whole.json").write_text(json.dumps(document))
    imported = ctxsweep("import", "whole.json", "--db=other.duckdb", "--json").json
    assert figures(imported["rows"]) == figures(rows)
    next(run for run in document["runs"] if run["rereads"])["loop_turns"]["turn"][-1] = 99
    (tmp_path / "broken.json").write_text(json.dumps(document))
    assert "re-reads do not match" in ctxsweep("import", "broken.json", "--db=third.duckdb").err


def test_passages_are_stored_pooled_and_exported(ctxsweep, tmp_path):
    old = "if due:\n    pay(it)\nreturn it"
    steps = [step("read", old), step("edit", old=old), step("wait"), step("again", old=old)]
    messages = json.loads(Trace("log", conversation(*steps)).content)["messages"]
    (tmp_path / "log.json").write_text(json.dumps(messages))
    rows = ctxsweep("replay", tmp_path / "log.json", f"--strategy={WINDOW}", "--json").json["rows"]
    (tmp_path / "out.json").write_text(ctxsweep("export", "latest").out)
    imported = ctxsweep("import", tmp_path / "out.json", "--db=other.duckdb", "--json").json["rows"]
    for own in (rows, imported):
        assert [(row["passages"], row["passage_retention"]) for row in own] == [(2, 1), (2, 0.5)]


def test_a_sweep_of_the_first_release_says_what_it_did_not_measure(ctxsweep):
    row = ctxsweep("import", ROOT / "tests/report/exports/version-1.json", "--json").json["rows"][
        -1
    ]
    assert row["not_measured"] == [*NEW_KEYS, "cost_shipped_usd"]
    assert {row[key] for key in NEW_KEYS} == {None}
    assert "not measured" in ctxsweep("show", "latest").out
    assert f",{' '.join(row['not_measured'])}," in ctxsweep("export", "latest", "--format=csv").out
    assert "estimate" not in ctxsweep("show", "latest", "--price=gpt-4o").err
    assert "Cost is an estimate" in ctxsweep("show", "latest", "--price=claude-opus-4-5").err


def test_views_prints_one_view_for_each_call_of_the_closed_loop(ctxsweep, tmp_path):
    (tmp_path / "log.json").write_text(
        json.dumps(json.loads(Trace("log", FORGETS).content)["messages"])
    )
    plain, looped = (
        list(map(json.loads, ctxsweep("views", tmp_path / "log.json", *flags).out.splitlines()))
        for flags in (["--strategy", WINDOW], ["--strategy", WINDOW, "--rereads"])
    )
    assert looped[:4] + looped[5:] == plain
    assert looped[4][-1]["content"].startswith(FILE)
