"""Every page shows the one thing that is selected, or says that it cannot."""

import re
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import Status, list_sweeps
from tests.browser.slow_line import SlowLine
from tests.chromium import box, choose, curves, open_page, settle, slide, type_in, visit
from tests.diagnosed import late_need
from tests.stored_sweeps import swept


def test_a_large_sweep_waits_survives_a_pin_and_is_cancelled_while_the_browser_is_behind(
    page, server
):
    def large_sweeps():
        return [s for s in list_sweeps(Store(server.db)) if len(s.kind.seeds) == 40]

    swept(Store(server.db), lengths=0, seeds=1)
    line = SlowLine(page, stalls_after="Cancel")
    visit(page, f"{server.url}/?lengths=200&seeds=40")
    for title in ("Costs", "Compare"):
        open_page(page, title)
        expect(page.get_by_text("have not been run yet")).to_be_visible()
        expect(page.locator(".js-plotly-plot")).to_have_count(0)
    open_page(page, "Sweep")

    page.get_by_role("button", name="Run the sweep").click()
    cancel, resume = (page.get_by_role("button", name=name) for name in ("Cancel", "Resume"))
    expect(cancel).to_be_visible()
    with line.a_page_behind():
        cancel.click()
    expect(page.get_by_text(re.compile(r"was cancelled after \d+ of 120 runs"))).to_be_visible()

    resume.click()
    expect(cancel).to_be_visible()
    page.get_by_role("button", name="Pin this curve").first.click()
    expect(page.locator(".st-key-pin")).to_contain_text("trimming")
    expect(page.get_by_test_id("stProgress")).to_be_visible()
    expect(cancel).to_be_visible()
    assert [sweep.status for sweep in large_sweeps()] == [Status.RUNNING]

    slide(page, "max_tokens", 1)
    expect(page.get_by_role("button", name="Run the sweep")).to_be_visible()
    assert [sweep.status for sweep in large_sweeps()] == [Status.INTERRUPTED], "none runs unseen"


def test_the_sliders_follow_a_choice_on_costs_and_compare_keeps_its_own(page, server):
    visit(page, f"{server.url}/?scenario=chat&lengths=0&lengths=1&seeds=1")
    open_page(page, "Costs")
    choose(page, "series", "trimming, 4,000 tokens, memory: thread")
    choose(page, "length", "0 rounds of small talk")
    open_page(page, "Sweep")
    expect(box(page, "Memory of the bold curve")).to_have_value("thread")
    expect(box(page, "Length of the run")).to_have_value("0 rounds of small talk")
    expect(page.locator(".st-key-turns")).to_contain_text("trimming, 4,000 tokens, memory: thread")
    sentence = page.get_by_text("In a run with 0 rounds").inner_text()
    assert "trimming (4,000 tokens, memory: thread)" in sentence
    widest = "p => p.data.find(trace => trace.line?.width > 3).legendgroup"
    bold = page.locator(".st-key-curves .js-plotly-plot").evaluate(widest)
    assert bold == "trimming:max_tokens=4000 [memory=thread]"

    open_page(page, "Compare")
    expect(box(page, "Compared with")).to_have_value("the baseline with the same memory")
    # Nothing is cut from so short a chat, so only another memory could make a difference.
    unchanged = page.get_by_role("row").filter(has_text="trimming, 4,000 tokens, memory: store")
    expect(unchanged).to_contain_text(re.compile(r"the same\s*the same"))
    choose(page, "snippet", "trimming, 4,000 tokens, memory: store")
    expect(page.get_by_test_id("stCode").first).to_contain_text("store=store")

    page.locator(".st-key-curve").get_by_role("button", name="Remove").first.click()
    expect(page.locator(".st-key-curves .legendtext")).to_have_count(3)
    settle(page)
    chosen = curves(page)
    open_page(page, "Sweep")
    open_page(page, "Compare")
    assert curves(page) == chosen


def test_a_published_link_shows_the_owners_figures_and_a_deleted_sweep_leaves_the_bar(page, server):
    def what_is_shown():
        answer = page.locator(".st-key-advice").get_by_test_id("stMarkdown").first.inner_text()
        return (
            answer,
            curves(page, "forgotten_curves"),
            page.locator(".st-key-turns strong").inner_text(),
        )

    traces = [replace(late_need(between=n), name=f"shared {n}") for n in (20, 21)]
    settings = {"strategies": ("trimming", "ledger"), "max_tokens": (1500, 3000)}
    sweep = swept(Store(server.db), traces, price="flat:input=9,output=9", **settings).sweep
    visit(page, f"{server.url}/?sweep={sweep.id}&series=ledger:max_tokens=3000")
    page.get_by_text("Full code, thresholds and method").click()
    type_in(page, "monthly", "50000")
    expect(page.locator(".st-key-advice")).to_contain_text("at 50,000 conversations")
    page.get_by_role("radio", name="Values kept").click()
    page.wait_for_url("**forgotten=**")
    settle(page)
    seen = what_is_shown()
    assert "ledger, 3,000 tokens" in seen[2], "the bold curve stays where it was"

    open_page(page, "Share")
    card = page.locator(f".st-key-card_{sweep.id}")
    card.get_by_role("button", name="Publish").click()
    page.get_by_role("button", name="Publish it").click()
    address, share = card.get_by_test_id("stCode").inner_text(), page.url
    page.context.clear_cookies()
    visit(page, address)
    expect(page.get_by_text("You are a visitor")).to_be_visible()
    assert what_is_shown() == seen

    server.sign_in(page.context)
    visit(page, share)
    assert parse_qs(urlsplit(share).query)["sweep"] == [sweep.id]
    card.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Delete it").click()
    expect(card).to_have_count(0)
    expect(page.locator(f".st-key-top_bar a[href*='{sweep.id}']")).to_have_count(0)
