"""The Sweep page on logs and on stored sweeps."""

import json
import threading
from dataclasses import replace
from urllib.parse import quote

import pytest

from ctxsweep.agent.scenarios.registry import available_scenarios
from ctxsweep.analysis.results import load_results
from ctxsweep.logs.trace import Trace
from ctxsweep.report.exports.publishing import publish
from ctxsweep.runs.measures.measure import COST_WITH_REREADS, PEAK, REREADS, RETENTION
from ctxsweep.sweeps import launch
from ctxsweep.sweeps.store.sweeps import Status, list_sweeps
from ctxsweep.ui.hosting import limits
from tests.diagnosed import late_need
from tests.histories import conversation, exchange
from tests.pages import act_as, link, text_of
from tests.release.surfaces import browser
from tests.stored_sweeps import swept, wait_until

FLAT = "flat:input=10,output=10"


@pytest.fixture
def visit():
    with browser() as visiting:
        yield visiting
    launch.interrupt_all()


@pytest.fixture
def logs(store):
    """One need that is far back, and thirty that any view holds."""
    ids = " ".join(f"ord_{n}" for n in range(5000, 5030))
    reads = [exchange(f"r{n}", "plain words " * 100) for n in range(6)]
    recent = conversation(*reads, exchange("ids", ids), exchange("use", args={"ids": ids}))
    traces = [late_need(), Trace("recent", recent)]
    return swept(store, traces, strategies=()).sweep


def finished(page):
    while jobs := launch.all_running():
        jobs[0].thread.join()
    return page.run()


def drawn(page, number=0):
    traces = json.loads(page.get("plotly_chart")[number].proto.spec)["data"]
    return {trace.get("name", "ring"): (trace["x"], trace["y"]) for trace in traces}


def test_the_slider_fits_the_logs_and_the_chart_has_the_commands_figures(store, logs, visit):
    page = finished(visit(f"/?data=logs&traces={logs.id}&price={FLAT}&monthly=5000"))
    assert page.select_slider("max_tokens").options == ["500", "750", "1,000", "1,500", "2,000"]
    rows = load_results(store, list_sweeps(store)[0], FLAT).rows
    for name in ("trimming", "batched", "workset"):
        costs = [row[COST_WITH_REREADS] for row in rows if row.strategy == name]
        assert drawn(page)[name] == ([500, 750, 1000, 1500, 2000], costs)
    assert max(drawn(page, 1)["trimming"][1]) > 0, "what it forgot stands beside the cost"
    by_cost = sorted(rows, key=lambda row: row[COST_WITH_REREADS])
    assert by_cost[0][RETENTION] >= 0.95, "the cheapest is passed over for its re-reads alone"
    best = next(row for row in by_cost if row[RETENTION] >= 0.95 and row[REREADS] <= 5)
    saved = 5000 * (rows[0][COST_WITH_REREADS] - best[COST_WITH_REREADS])
    assert (
        f"Best of these: {best.series}, with a retention of 1.000 and 0.0 re-reads per 100 turns. "
        f"It saves ${saved:,.2f} a month"
    ) in text_of(page)

    before = store.stamp()
    page.select_slider("strategy").set_value("batched").run()
    page.select_slider("max_tokens").set_value(750).run()
    assert store.stamp() == before, "a stop that was worked out ahead runs and stores nothing"
    assert drawn(page)["ring"][0] == [750] and "batched:max_tokens=750 keeps" in text_of(page)
    assert visit(link(page, "Costs")).selectbox("series").value == "batched:max_tokens=750"

    page.text_input("typed_budget").set_value("1.2k").run()
    assert drawn(finished(page))["ring"][0] == [1200]
    assert drawn(visit(link(page, "Sweep"))) == drawn(page)


def test_replay_and_compare_show_what_the_sliders_did(store, logs, visit):
    page = finished(visit(f"/?data=logs&traces={logs.id}&strategy=batched&max_tokens=750"))
    compare, before = visit(link(page, "Compare")), store.stamp()
    assert "replay_budgets" not in link(page, "Compare")
    for replay in (visit(link(start, "Replay")) for start in (page, compare)):
        assert replay.selectbox("series").value == "batched:max_tokens=750"
        assert drawn(replay, 3)["workset"] == drawn(page)["workset"]
    assert drawn(visit(link(replay, "Sweep"))) == drawn(page)
    assert store.stamp() == before

    assert list(drawn(compare, 1)) == ["baseline", "trimming", "batched", "workset"]
    assert drawn(compare, 1)["workset"][0] == drawn(page)["workset"][1]
    lines = {name.partition(":")[2] for name in drawn(compare, 2) if name != "re-read"}
    assert lines == {"", "max_tokens=750"}


def test_a_visitor_gets_as_many_stops_as_their_limits_allow(store, logs, visit, monkeypatch):
    publish(store, logs)
    act_as("visitor", monkeypatch)
    monkeypatch.setattr(limits, "MAX_RUNS", 2 * (1 + 3 * 2))
    page = finished(visit(f"/?data=logs&traces={logs.id}"))
    assert drawn(page)["batched"][0] == [750, 1000]
    page.select_slider("max_tokens").set_value(500).run()
    assert drawn(finished(page))["batched"][0] == [500, 1000]
    assert {sweep.source for sweep in list_sweeps(store) if sweep.id != logs.id} == {logs.id}


def test_a_sweep_that_was_left_goes_on_when_they_come_back(store, logs, visit, monkeypatch):
    is_free = threading.Event()
    monkeypatch.setattr(launch, "nobody_waits", is_free.is_set)
    page = visit(f"/?data=logs&traces={logs.id}")
    (first,) = launch.all_running()
    wait_until(lambda: first.runner.progress.finished == 4)
    assert drawn(page.run())["workset"][0] == [1000] and "Best so far" in text_of(page)
    page.select_slider("strategy").set_value("masking").run()
    first.thread.join()
    assert first.runner.sweep.status == Status.INTERRUPTED
    is_free.set()
    page.select_slider("strategy").set_value("workset").run()
    assert len(drawn(finished(page))["trimming"][0]) == 5


def test_advice_does_not_wait_for_the_other_stops(store, logs, visit, monkeypatch):
    monkeypatch.setattr(launch, "nobody_waits", lambda: False)
    page = visit(f"/?data=logs&traces={logs.id}")
    (ahead,) = launch.all_running()
    wait_until(lambda: ahead.runner.progress.finished == 4)
    advice = visit(link(page.run(), "Advise") + "&find=cheapest")
    wait_until(lambda: not ahead.thread.is_alive(), 20)
    assert ahead.runner.progress.finished == 4
    assert "Measuring" in advice.run().get("progress")[0].proto.text


def test_a_stored_sweeps_sliders_stop_at_its_budgets_and_lead_on_to_its_logs(store, visit):
    settings = {"strategies": ("trimming", "masking"), "max_tokens": (600, 900)}
    sweep = swept(store, [late_need()], **settings).sweep
    page = visit(f"/?sweep={sweep.id}&series={quote('trimming:max_tokens=600')}")
    assert page.select_slider("max_tokens").options == ["600", "900"]
    page.select_slider("max_tokens").set_value(900).run()
    page.select_slider("stored_strategy").set_value("masking").run()
    assert page.selectbox("series").value == "masking:max_tokens=900"
    assert len(list_sweeps(store)) == 1
    sliders = finished(visit(link(page, "Back to the sliders")))
    assert drawn(sliders)["ring"] == drawn(page)["ring"]


def test_no_control_lists_all_of_many_logs(store, visit):
    traces = [replace(late_need(f"ord_4471 {n}", between=0), name=f"log-{n}") for n in range(45)]
    page = visit(f"/?sweep={swept(store, traces, strategies=()).sweep.id}")
    assert len(page.selectbox("trace").options) == 40
    assert len(visit(link(page, "Compare")).selectbox("turns_of").options) == 40
    page.text_input("trace_search").set_value("LOG-3").run()
    assert {"log-3", "log-39"} < set(page.selectbox("trace").options) and len(
        page.selectbox("trace").options
    ) <= 12


@pytest.mark.parametrize("name", available_scenarios())
def test_a_scenarios_rough_size_is_near_its_real_one(store, name):
    opening, each = available_scenarios()[name].rough_tokens
    rows = swept(store, scenario=name, strategies=(), lengths=10, seeds=1).rows
    assert rows[-1][PEAK] == pytest.approx(opening + 10 * each, rel=0.2)


@pytest.mark.parametrize("is_visitor", [False, True])
def test_only_the_owner_can_name_a_path_or_a_database(visit, monkeypatch, is_visitor):
    act_as("visitor" if is_visitor else "owner", monkeypatch)
    monkeypatch.setattr("ctxsweep.ui.progress.AUTOMATIC_TURNS", 0)
    page = visit("/?data=logs")
    page.toggle("reading_options").set_value(True).run()
    offered = {"path", "database"} & {box.key for box in page.text_input}
    assert offered == (set() if is_visitor else {"path", "database"})
