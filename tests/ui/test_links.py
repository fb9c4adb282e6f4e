"""What one page shows is what its links show on the next."""

import csv
import json
import re
from dataclasses import replace
from urllib.parse import quote, urlsplit

import pytest
from streamlit.proto.WidgetStates_pb2 import WidgetStates
from streamlit.runtime.scriptrunner import RerunData, get_script_run_ctx

from ctxsweep.analysis.results import load_results
from ctxsweep.pricing.prices import DEFAULT_PRICE
from ctxsweep.report.exports import publishing
from ctxsweep.runs.measures.measure import COST
from ctxsweep.sweeps import launch
from ctxsweep.sweeps.catalogue import catalogue
from ctxsweep.ui import data
from ctxsweep.ui.inspect.message_list import ListedMessage, _rows
from ctxsweep.ui.navigation import redraw
from tests.diagnosed import late_need
from tests.pages import act_as, downloaded, link, text_of
from tests.release.surfaces import browser
from tests.report.exports.samples import OWN_CODE
from tests.stored_sweeps import swept

TINY = {"options": {"subtopics": 2, "items": 4, "document_tokens": 60}, "lengths": (0, 1)}
FLAT = "flat:input=1,output=1"
TYPED = "mine:input=7,output=9"


@pytest.fixture
def visit():
    with browser() as visiting:
        yield visiting


def logs(first="the order is ord_4471"):
    return [replace(late_need(first, between=n), name=f"t{n}") for n in (10, 11, 12, 13)]


def finished(page):
    while jobs := launch.all_running():
        jobs[0].thread.join()
        page.run()
    return page.run()


def drawn(page):
    """The first chart's curves, and the name of the bold one."""
    traces = [t for t in json.loads(page.get("plotly_chart")[0].proto.spec)["data"] if "name" in t]
    bold = max(traces, key=lambda trace: trace["line"]["width"])
    return {trace["legendgroup"]: trace["y"] for trace in traces}, bold["legendgroup"]


def table(page, label="Download as CSV"):
    return list(csv.DictReader(downloaded(page, label).splitlines()))


def test_the_top_bar_carries_the_sweep_the_bold_curve_and_a_typed_price(store, visit):
    sweep = swept(store, strategies=("trimming", "ledger"), max_tokens=400, **TINY).sweep
    swept(store, max_tokens=400, **TINY | {"lengths": (0, 2)}, seeds=3)
    page = visit(f"/?sweep={sweep.id}&series=ledger:max_tokens=400&price={quote(TYPED)}")
    costs, compare = visit(link(page, "Costs")), visit(link(page, "Compare"))
    assert {(r["series"], r["prices"]) for r in table(costs)} == {("ledger:max_tokens=400", TYPED)}
    assert drawn(compare) == drawn(page)
    assert compare.selectbox("length").options == [f"{n} irrelevant documents" for n in (1, 0)]
    own = [row[COST] for row in load_results(store, sweep, TYPED).rows]
    assert [float(row["cost_usd"]) for row in table(compare)] == pytest.approx(own)
    for name in ("Inspect", "Sweep"):
        assert "Prices: mine" in text_of(visit(link(costs, name)))


def test_compare_takes_like_with_like_drops_nothing_silently_and_exports_differences(store, visit):
    budgets, tiny = range(400, 409), TINY | {"lengths": 0}
    many = swept(store, max_tokens=budgets, **tiny).sweep
    few = swept(store, strategies="ledger", seeds=1, **tiny).sweep
    page = visit(f"/compare?sweep={many.id}")
    rows = table(page)
    assert len(drawn(page)[0]) == len(rows) == 10
    assert {(row["reference"], row["pairs"]) for row in rows} == {("baseline", "2")}
    gap = float(rows[1]["cost_usd"]) - float(rows[0]["cost_usd"])
    assert float(rows[1]["cost_usd_difference"]) == pytest.approx(gap)

    labels = {stored.series: label for label, stored in catalogue([many, few]).items()}
    named = [labels["trimming:max_tokens=400"], labels[few.series[1]], labels["baseline"], "gone"]
    page = visit("/compare?" + "&".join(f"curve={quote(label)}" for label in named))
    assert "it was ignored: gone" in text_of(page)
    assert "only the 1 of 2 cases that they share" in text_of(page)
    assert {row["runs"] for row in table(page)} == {"1"}
    assert ["on 1 run]" in name for name in page.table[0].value["Configuration"]] == [True, True]


def test_back_to_the_sliders_gives_the_sweeps_own_settings(store, visit):
    settings = {"seeds": 1, "first_seed": 3, "reader": "perfect", "window": (3, 70), "price": TYPED}
    strategies = ("batched:keep_share=0.4", "window")
    sweep = swept(store, strategies=strategies, max_tokens=(430, 32000), **TINY, **settings).sweep
    bold = next(name for name in sweep.series if "32000" in name)
    stored = visit(f"/?sweep={sweep.id}&figure=Dollars&series={quote(bold)}")
    sliders = finished(visit(link(stored, "Try other settings")))
    assert sliders.select_slider("max_tokens").value == 32000
    assert drawn(sliders)[0].items() >= drawn(stored)[0].items() and drawn(sliders)[1] == bold

    sliders.select_slider("max_tokens").set_value(500).run()
    assert drawn(finished(sliders))[1] == bold.replace("32000", "500")
    assert drawn(visit(link(visit(link(sliders, "Costs")), "Sweep"))) == drawn(sliders)


def test_a_control_that_the_browser_mounts_late_still_shows_the_link(visit):
    """Such a browser has only the last run's element: its default, or a value that it sets."""
    url = "/memory?user=bo&store=None"
    page = visit(url).run()
    assert page.text_input("user").proto.default == "bo"
    chosen = page.selectbox("store").proto
    assert chosen.options[chosen.default] == "None"
    page = finished(visit("/?lengths=0&seeds=2&strategy=ledger&price=gpt-5")).run()
    lengths, price = page.multiselect("lengths").proto, page.selectbox("price").proto
    assert [lengths.options[place] for place in lengths.default] == ["0"]
    assert list(page.slider("seeds").proto.default) == [2]
    assert list(page.select_slider("strategy").proto.default) != [0]
    assert price.set_value and price.raw_value == "gpt-5"


def test_the_old_value_that_a_timer_sends_back_is_no_choice(store, visit, monkeypatch):
    sweep = swept(store, logs(), strategies=("trimming", "ledger")).sweep
    page = visit(f"/costs?sweep={sweep.id}")
    with monkeypatch.context() as patch:
        patch.setattr("ctxsweep.ui.controls._is_a_fragments_run", lambda: True)
        page.selectbox("series").set_value("ledger:max_tokens=1500").run()
    assert page.selectbox("series").value == "trimming:max_tokens=1500"
    assert "series" not in page.query_params
    assert "series" in page.selectbox("series").set_value("baseline").run().query_params


def test_nor_is_it_a_choice_when_the_timers_request_is_merged_into_a_redraw(
    store, visit, monkeypatch
):
    sweep = swept(store, logs(), strategies=("trimming", "ledger")).sweep
    page, results_of = visit(f"/costs?sweep={sweep.id}"), data.results_of
    old_value = WidgetStates()
    old_value.widgets.append(page.selectbox("series").set_value("baseline")._widget_state)
    page.selectbox("series").set_value("trimming:max_tokens=1500")

    def redraw_while_a_timer_waits(*_):
        monkeypatch.setattr(data, "results_of", results_of)
        timer = RerunData(widget_states=old_value, fragment_id="timer", is_auto_rerun=True)
        get_script_run_ctx().script_requests.request_rerun(timer)
        redraw()

    monkeypatch.setattr(data, "results_of", redraw_while_a_timer_waits)
    assert not page.run().exception and data.results_of is results_of
    assert page.selectbox("series").value == "trimming:max_tokens=1500"
    assert "series" not in page.query_params
    assert "series" in page.selectbox("series").set_value("baseline").run().query_params


def test_32k_is_a_budget_in_every_url(visit):
    tiny = "lengths=0&seeds=1&report.subtopics=2&report.items=4&report.document_tokens=60"
    page = finished(visit(f"/?{tiny}&max_tokens=32k&budgets=1.5k&pin=ledger:max_tokens=2k"))
    wanted = {"trimming:max_tokens=32000", "trimming:max_tokens=1500", "ledger:max_tokens=2000"}
    assert wanted <= set(drawn(page)[0])
    assert "is no budget" in text_of(visit(f"/?{tiny}&max_tokens=lots"))


def test_a_fix_is_tried_at_the_chosen_price_and_leads_back_to_my_logs(store, visit):
    sweep = swept(store, logs(), max_tokens=500).sweep
    page = visit(f"/inspect?sweep={sweep.id}&price=claude-sonnet-4-5")
    page = finished(
        next(button for button in page.button if button.label == "Try it").click().run()
    )
    assert DEFAULT_PRICE not in text_of(page)
    assert text_of(page).count("Prices: claude-sonnet-4-5") > 1
    trial = visit(link(page, "Inspect the run with this change"))
    assert "Nothing was missed" in text_of(trial)
    for url in (link(trial, "Sweep"), "/costs"):
        assert visit(url).selectbox("sweep").value == sweep.id


def test_a_folded_stretch_of_messages_never_spans_a_gap():
    numbers = [*range(1, 9), *range(30, 42)]
    html = _rows(
        [ListedMessage(n, {"role": "user", "content": "Hello"}) for n in numbers], [], False
    )
    assert re.findall(r"(\d+) to (\d+)</b> <i>(\d+)", html) == [("3", "8", "6"), ("30", "37", "8")]


def test_a_published_link_and_the_exports_show_what_the_owner_saw(
    store, visit, tmp_path, monkeypatch
):
    (tmp_path / "mine.py").write_text(OWN_CODE)
    sweep = swept(store, strategies=("trimming", f"{tmp_path}/mine.py:keep"), **TINY).sweep
    copy = publishing.publish(store, sweep)
    seen = visit(f"/?sweep={sweep.id}&series={quote(sweep.series[2])}&figure=Dollars&price={TYPED}")
    share = visit(link(seen, "Share"))
    assert f"published as {copy.id}" in text_of(share)
    assert {row["prices"] for row in table(share, "CSV")} == {TYPED}
    assert "<summary>mine.py:keep" in downloaded(share, "HTML").partition("<details open>")[2][:40]
    assert link(share, "Open").startswith(f"/sweep?sweep={copy.id}")

    act_as("visitor", monkeypatch)
    address = share.code[0].value
    curves, bold = drawn(visit(f"/?{urlsplit(address).query}"))
    assert tmp_path.name not in address and bold == "mine.py:keep"
    assert list(curves.values()) == list(drawn(seen)[0].values())
