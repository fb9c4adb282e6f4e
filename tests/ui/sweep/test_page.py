"""The Sweep page on logs and on stored sweeps."""

import json
import threading
from dataclasses import replace
from urllib.parse import quote

import pytest
import streamlit as st

from ctxsweep.agent.scenarios.registry import available_scenarios
from ctxsweep.analysis.results import load_results
from ctxsweep.logs.trace import Trace
from ctxsweep.report.advice_report import stored_advice
from ctxsweep.report.exports.publishing import publish
from ctxsweep.report.names import series_title
from ctxsweep.runs.measures.measure import COST_WITH_REREADS, PEAK
from ctxsweep.sweeps import launch, manage
from ctxsweep.sweeps.store.sweeps import Status, list_sweeps, sweep_with_id, update_sweep
from ctxsweep.ui.hosting import limits
from tests.diagnosed import late_need
from tests.histories import CASES, conversation, exchange
from tests.pages import act_as, link, table_with, text_of
from tests.release.surfaces import browser
from tests.stored_sweeps import swept, wait_until

FLAT = "flat:input=10,output=10"


@pytest.fixture
def visit():
    with browser() as visiting:
        yield visiting
    launch.interrupt_all()


@pytest.fixture(autouse=True)
def _no_search_unasked(monkeypatch):
    """The search has tests of its own."""
    monkeypatch.setattr("ctxsweep.ui.sweep.search.can_search", lambda results: False)


@pytest.fixture
def logs(store):
    """One need that is far back, and thirty that any view holds."""
    ids = " ".join(f"ord_{n}" for n in range(5000, 5030))
    reads = [exchange(f"r{n}", "plain words " * 18) for n in range(26)]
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


def test_the_slider_fits_the_logs_and_the_page_has_the_commands_figures(store, logs, visit):
    page = finished(visit(f"/?data=logs&traces={logs.id}&price={FLAT}&monthly=5000"))
    assert page.select_slider("max_tokens").options == ["500", "750", "1,000", "1,500", "2,000"]
    rows = load_results(store, list_sweeps(store)[0], FLAT).rows
    for name in ("trimming", "batched", "workset"):
        costs = [row[COST_WITH_REREADS] for row in rows if row.strategy == name]
        assert drawn(page)[name] == ([500, 750, 1000, 1500, 2000], costs)
    assert max(drawn(page, 1)["trimming"][1]) > 0, "what it forgot stands beside the cost"
    advice = stored_advice(store, load_results(store, list_sweeps(store)[0], FLAT))
    assert " ".join(replace(advice, monthly=5000).answer) in text_of(page).replace("**", "")
    assert page.code[0].value in advice.snippet

    before = store.stamp()
    page.select_slider("strategy").set_value("batched").run()
    page.select_slider("max_tokens").set_value(750).run()
    assert store.stamp() == before, "a stop that was worked out ahead runs and stores nothing"
    assert drawn(page)["ring"][0] == [750] and "batched (750 tokens) keeps" in text_of(page)
    assert visit(link(page, "Costs")).selectbox("series").value == "batched:max_tokens=750"

    next(b for b in page.button if b.label == "Move the sliders to it").click().run()
    choice = advice.recommendation.choice.row
    assert page.select_slider("strategy").value == choice.strategy
    assert drawn(page)["ring"][0] == [page.select_slider("max_tokens").value] == [choice.max_tokens]

    page.text_input("typed_budget").set_value("1,200").run()
    assert drawn(finished(page))["ring"][0] == [1200]
    assert drawn(visit(link(page, "Sweep"))) == drawn(page)


def test_compare_shows_what_the_sliders_did_and_old_links_land_on_sweep(store, logs, visit):
    page = finished(visit(f"/?data=logs&traces={logs.id}&strategy=batched&max_tokens=750"))
    compare, before = visit(link(page, "Compare")), store.stamp()
    at_the_budget = [f"{name}, 750 tokens" for name in ("trimming", "batched", "workset")]
    assert list(drawn(compare)) == ["baseline", *at_the_budget]
    assert drawn(compare)["workset, 750 tokens"][0] == [drawn(page)["workset"][1][1]]
    assert drawn(visit(link(compare, "Sweep"))) == drawn(page)
    assert drawn(visit(f"/replay?traces={logs.id}"))["workset"] == drawn(page)["workset"]
    advise = visit(f"/advise?sweep={list_sweeps(store)[0].id}")
    assert advise.code[0].value == page.code[0].value
    assert store.stamp() == before


def test_conversations_are_listed_worst_first_and_the_worst_is_drawn(store, logs, visit):
    short = replace(late_need(between=9), name="short and forgetful")
    long = Trace("long", conversation(*(exchange(f"r{n}", "words " * 400) for n in range(12))))
    results = swept(store, [long, short], strategies="window:size=4")
    page = visit(f"/?sweep={results.sweep.id}")
    table = table_with(page, "Conversation")
    assert table[["Conversation", "Re-reads", "Values lost"]].to_numpy().tolist() == [
        [short.name, 1, 1],
        ["long", 0, 0],
    ]
    assert page.selectbox("trace").value == short.name


def test_the_home_page_opens_on_ones_own_logs_only(store, logs, visit, monkeypatch):
    monkeypatch.setattr("ctxsweep.ui.sweep.starting.AUTOMATIC_TURNS", 0)
    home = visit("/")
    assert home.segmented_control("source").value == "logs"
    assert home.selectbox("traces").value == logs.id
    simulation = home.segmented_control("source").set_value("scenario").run()
    assert visit(link(simulation, "Sweep")).segmented_control("source").value == "scenario"
    publish(store, logs)
    act_as("visitor", monkeypatch)
    assert visit("/").segmented_control("source").value == "scenario"


def test_a_timers_request_with_the_old_url_does_not_undo_added_logs(logs, visit, monkeypatch):
    page, rerun = finished(visit(f"/?traces={logs.id}")), st.rerun

    def rerun_with_the_old_url():
        st.query_params.from_dict({"traces": logs.id})
        rerun()

    monkeypatch.setattr(st, "rerun", rerun_with_the_old_url)
    page.text_input("path").set_value(str(CASES / "orphan-in-input.json")).run()
    assert "Read 3 conversations" in text_of(page)


def test_slider_moves_are_not_listed_and_go_with_their_logs(store, logs, visit):
    page = finished(visit(f"/?traces={logs.id}"))
    for strategy in ("masking", "ledger"):
        page = finished(page.select_slider("strategy").set_value(strategy).run())
    assert len(list_sweeps(store)) == 4
    titles = visit(link(page, "Costs")).selectbox("sweep").options
    assert ["ledger" in title for title in titles] == [True, False]
    share = visit("/share")
    assert len([b for b in share.button if b.label == "Delete"]) == 2
    share.toggle("share_unlisted").set_value(True).run()
    assert len([b for b in share.button if b.label == "Delete"]) == 4
    manage.delete(store, logs)
    assert list_sweeps(store) == []


@pytest.mark.parametrize(
    ("series", "strategy", "budget"),
    [
        ("baseline", "baseline", 400),
        ("trimming:max_tokens=900", "trimming", 900),
        ("ledger:max_tokens=600", "ledger", 600),
        ("selective:scope=section", "selective", 400),
        ("window:size=3", "window", 400),
        ("selective+batched:max_tokens=400", "selective+batched", 400),
    ],
)
def test_the_sliders_name_the_curve_that_another_page_chose(visit, series, strategy, budget):
    tiny = "lengths=0&seeds=1&report.subtopics=2&report.items=4&report.document_tokens=60"
    page = finished(visit(f"/?{tiny}&max_tokens=400&budgets=900&series={quote(series)}"))
    sliders = [page.select_slider(name).value for name in ("strategy", "max_tokens")]
    assert sliders == [strategy, budget]
    assert visit(link(page, "Costs")).selectbox("series").value == series
    assert f"Turn by turn: {series_title(series)}," in text_of(page)


def test_settings_that_cannot_run_keep_their_panel_and_show_no_other_sweep(store, visit):
    swept(store, lengths=0, seeds=1)
    page = visit("/?lengths=0&seeds=1")
    page.slider("report.middle").set_value(95).run()
    assert "past 100" in page.error[0].value and page.select_slider("max_tokens").value == 4000
    for name in ("Costs", "Compare", "Inspect"):
        other = visit(link(page, name))
        assert "not been run yet" in text_of(other) and not other.get("plotly_chart")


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
    assert drawn(page.run())["workset"][0] == [1000] and "Provisional answer" in text_of(page)
    page.select_slider("strategy").set_value("masking").run()
    first.thread.join()
    assert first.runner.sweep.status == Status.INTERRUPTED
    is_free.set()
    page.select_slider("strategy").set_value("workset").run()
    assert len(drawn(finished(page))["trimming"][0]) == 5


def test_background_work_neither_blocks_publishing_nor_is_called_interrupted(
    store, logs, visit, monkeypatch
):
    monkeypatch.setattr(launch, "nobody_waits", lambda: False)
    page = visit(f"/?data=logs&traces={logs.id}")
    (ahead,) = launch.all_running()
    wait_until(lambda: ahead.runner.is_ahead and ahead.runner.progress.finished == 4)
    sweep, share = ahead.runner.sweep, visit(link(page.run(), "Share"))
    assert "running" not in text_of(share)
    share.button(f"publish_{sweep.id}").click().run()
    share.button(f"publish_{sweep.id}").click()  # A test runs the whole page, and not the dialog.
    next(button for button in share.button if button.label == "Publish it").click().run()
    assert sweep_with_id(store, sweep.id).published and launch.running(sweep.id)

    launch.interrupt_all()
    for name in ("costs", "compare", "share"):
        shown = visit(f"/{name}?sweep={sweep.id}")
        assert "4 of 32 runs" in text_of(shown) and "interrupted" not in text_of(shown)
    update_sweep(store, sweep.id, status=Status.CANCELLED)
    assert "cancelled after 4 of 32 runs" in text_of(visit(f"/compare?sweep={sweep.id}"))


def test_a_stored_sweeps_sliders_stop_at_its_budgets_and_lead_on_to_its_logs(store, visit):
    settings = {"strategies": ("trimming", "masking"), "max_tokens": (600, 900)}
    sweep = swept(store, [late_need()], **settings).sweep
    page = visit(f"/?sweep={sweep.id}&series={quote('trimming:max_tokens=600')}")
    assert page.select_slider("max_tokens").options == ["600", "900"]
    page.select_slider("max_tokens").set_value(900).run()
    page.select_slider("stored_strategy").set_value("masking").run()
    assert "masking (900 tokens)" in text_of(page)
    assert len(list_sweeps(store)) == 1
    sliders = finished(visit(link(page, "Try other settings")))
    assert drawn(sliders)["ring"] == drawn(page)["ring"]


def test_no_control_lists_all_of_many_logs(store, visit):
    traces = [replace(late_need(f"ord_4471 {n}", between=0), name=f"log-{n}") for n in range(45)]
    page = visit(f"/?sweep={swept(store, traces, strategies=()).sweep.id}")
    assert len(page.selectbox("trace").options) == 40
    assert len(table_with(page, "Conversation")) == 45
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
    monkeypatch.setattr("ctxsweep.ui.sweep.starting.AUTOMATIC_TURNS", 0)
    page = visit("/?data=logs")
    page.toggle("reading_options").set_value(True).run()
    offered = {"path", "database"} & {box.key for box in page.text_input}
    assert offered == (set() if is_visitor else {"path", "database"})
