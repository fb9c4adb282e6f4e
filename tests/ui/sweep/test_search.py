"""On logs, the Sweep page gives the answer of `advise`, whatever its sliders draw."""

import csv
from dataclasses import replace
from html import unescape

import pytest

from ctxsweep.report.advice_text import NOT_SEARCHED
from ctxsweep.report.exports.publishing import publish
from ctxsweep.sweeps import launch, manage
from ctxsweep.sweeps.store.sweeps import OWNER, list_sweeps
from ctxsweep.ui import guard
from ctxsweep.ui.hosting.rates import Rate
from tests.diagnosed import late_need
from tests.pages import act_as, downloaded, link, text_of
from tests.release.surfaces import browser
from tests.stored_sweeps import swept

FLAT = "flat:input=1,output=1"
LOOSE = "min_quality=0&max_rereads=50"


@pytest.fixture
def visit():
    with browser() as visiting:
        yield visiting
    launch.interrupt_all()


@pytest.fixture
def logs(store):
    """So many ids that a small budget loses the one that is needed."""
    crowded = " ".join(f"ord_{number}" for number in range(4300, 4700))
    traces = [replace(late_need(crowded, between=n), name=f"t{n}") for n in (10, 11, 12, 13)]
    return swept(store, traces, strategies=(), price=FLAT).sweep


def settled(page):
    while page.get("progress"):
        for job in launch.all_running():
            job.thread.join()
        page.run()
    return page


def answer_on(page):
    return next(text.value for text in page.markdown if "badge[replayed]" in text.value)


def advised(ctxsweep, sweep):
    return ctxsweep("advise", sweep.id, "--min-quality=0", "--max-rereads=50", "--json").json


@pytest.mark.parametrize("role", ["owner", "visitor"])
def test_the_page_has_the_commands_answer_and_candidates(
    store, logs, visit, ctxsweep, monkeypatch, role
):
    publish(store, logs)
    act_as(role, monkeypatch)
    # One launch for the curves, and one for all the steps of the search.
    monkeypatch.setattr(guard, "_launches", Rate(2, 2, 600))
    page = settled(visit(f"/?traces={logs.id}&{LOOSE}&price={FLAT}"))
    assert any(sweep.purpose == "finished_search" for sweep in list_sweeps(store))
    advice = advised(ctxsweep, logs)["advice"]
    assert " ".join(advice["answer"]) in text_of(page).replace("**", "")
    assert "Provisional" not in text_of(page) and NOT_SEARCHED not in text_of(page)

    page.session_state["method"] = True
    page.run()
    assert [code.value for code in page.code[1:]] == [advice["snippet"].strip(), advice["evaluate"]]
    candidates = csv.DictReader(downloaded(page, "Download as CSV").splitlines())
    assert [row["series"] for row in candidates] == [row["series"] for row in advice["rows"]]
    act_as("owner", monkeypatch)  # Each visit is by another visitor.
    forgetting = text_of(visit(link(page, "See what it still forgets")))
    assert "The values that were lost" in forgetting
    assert advice["choice"]["strategy"] in forgetting

    manage.unpublish(store, logs)
    assert {sweep.owner for sweep in list_sweeps(store)} == {OWNER}


def test_other_curves_keep_the_answer_and_their_report_has_it(store, logs, visit, ctxsweep):
    advice = advised(ctxsweep, logs)["advice"]
    for strategy in ("workset", "ledger"):
        page = visit(f"/?traces={logs.id}&{LOOSE}&price={FLAT}&strategy={strategy}")
        assert not any(job.runner.sweep.advises_on for job in launch.all_running())
        assert " ".join(advice["answer"]) in answer_on(page).replace("**", "").replace("\\", "")
        assert "Provisional" not in answer_on(page)

    loose = link(settled(page), "Share")
    default = settled(visit(f"/?traces={logs.id}&price={FLAT}&strategy=ledger"))
    assert answer_on(default) != answer_on(page)
    assert advice["headline"] in unescape(downloaded(visit(loose), "HTML"))
    assert advice["headline"] not in unescape(downloaded(visit(link(default, "Share")), "HTML"))
