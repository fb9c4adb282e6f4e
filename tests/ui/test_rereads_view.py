import json

import pytest

from ctxsweep.runs.measures.measure import COST, COST_WITH_REREADS
from ctxsweep.sweeps.store.runs import load_run
from tests.forgetful import LINE, TRACES
from tests.histories import ROOT
from tests.pages import opened, table_with
from tests.stored_sweeps import swept

WINDOW = "window:size=2"


def marked_turns(page):
    charts = [json.loads(chart.proto.spec)["data"] for chart in page.get("plotly_chart")]
    return [trace["x"] for traces in charts for trace in traces if trace.get("name") == "re-read"]


def test_each_page_has_both_costs_and_marks_the_turn(store, ctxsweep):
    results = swept(store, TRACES[:1], strategies=WINDOW)
    baseline, row = results.rows
    without, with_them = row[COST], row[COST_WITH_REREADS]

    sweep = opened("sweep", sweep=results.sweep.id)
    saving = table_with(sweep, "Saving")["Saving"][0]
    assert saving == round(100 * (1 - with_them / baseline[COST]))

    costs = opened("costs")
    assert [metric.value for metric in costs.metric[1:3]] == [
        f"${without:.4f}",
        f"${with_them:.4f}",
    ]

    compare = opened("compare")
    difference = compare.table[0].value["Dollars per run, with re-reads"][0]
    assert COST.unit.text(with_them - baseline[COST], "+") in difference.replace("\\", "")
    assert [marked_turns(page) for page in (sweep, costs)] == [[[4]], [[4], [4]]]

    report = ctxsweep("export", "latest", "--format=html").out
    assert all(text in report for text in ("Cost with re-reads", "triangle-up&#34;,&#34;color"))


def test_inspect_says_what_was_missing_which_cut_dropped_it_and_what_it_cost(store):
    run = swept(store, TRACES[:1], strategies=WINDOW).runs[-1]
    table = table_with(opened("inspect", series=WINDOW), "missing")
    facts = table[["turn", "missing", "dropped on turn", "from message"]].to_numpy().tolist()
    assert facts == [[4, "AB-1234", 4, 6], [4, LINE, 3, 4]]
    sizes = [turn.history_tokens for turn in load_run(store, run.key).turns]
    assert table["tokens cut then"][1] == sizes[1] - sizes[0]
    added = table["turn with it"].sum() - table["turn without"].sum()
    assert added == pytest.approx(run[COST_WITH_REREADS] - run[COST])
    assert 0 < table["extra call"].sum() < added


@pytest.mark.parametrize("name", ["costs", "compare", "inspect"])
def test_a_sweep_of_the_first_release_opens_and_says_what_was_not_measured(store, ctxsweep, name):
    sweep = ctxsweep("import", ROOT / "tests/report/exports/version-1.json", "--json").json["id"]
    page = opened(name, sweep=sweep)
    assert any("not measured" in note.value for note in [*page.info, *page.caption])
