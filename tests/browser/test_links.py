"""Back, a reload and a copied link all show the same, and a click is one step in the history."""

import json
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.chromium import click_mark, curves, open_page, settle, slide, visit
from tests.report.exports.samples import log

CLAUDE = "claude-sonnet-4-5"


@contextmanager
def one_step(page):
    before = page.evaluate("navigation.currentEntry.index")
    yield
    page.wait_for_function(f"navigation.currentEntry.index > {before}")
    settle(page)
    assert page.evaluate("navigation.currentEntry.index") == before + 1


def back(page, heading):
    page.go_back()
    expect(page.get_by_role("heading", name=heading).first).to_be_visible()
    settle(page)


def box(page, name):
    return page.get_by_role("combobox", name=name, exact=True)


def legend(page):
    return page.locator(".st-key-curves .legendtext")


def test_pins_the_bold_curve_and_the_price_go_along_and_come_back(page, server):
    small = "lengths=2&seeds=2&max_tokens=1000&strategy=ledger&pin=ledger:max_tokens=500"
    visit(page, f"{server.url}/?{small}&price={CLAUDE}")
    with one_step(page):
        page.get_by_role("button", name="Pin").first.click()
    with one_step(page):
        slide(page, "max_tokens", 1)
    expect(legend(page).filter(has_text="ledger")).to_have_count(3)
    drawn = curves(page)

    with one_step(page):
        open_page(page, "Costs")
    expect(box(page, "Configuration")).to_have_value("ledger:max_tokens=1500")
    expect(page.get_by_text(f"Prices: {CLAUDE}")).to_be_visible()
    back(page, "Context Sweep")
    assert curves(page) == drawn

    with one_step(page):
        click_mark(page, page.locator(".st-key-curves .js-plotly-plot"), "baseline")
    expect(page.get_by_role("heading", name="Inspect")).to_be_visible()
    back(page, "Context Sweep")
    assert curves(page) == drawn

    with one_step(page):
        open_page(page, "Compare")
    assert curves(page) == drawn
    with one_step(page):
        box(page, "Against").click()
        page.get_by_role("option", name="ledger:max_tokens=500").click()
    page.reload()
    expect(page.get_by_text("Paired differences from ledger:max_tokens=500")).to_be_visible()
    settle(page)
    back(page, "Compare")
    expect(box(page, "Against")).to_have_value("baseline")

    back(page, "Context Sweep")
    page.go_back()
    expect(legend(page).filter(has_text="ledger")).to_have_count(2)
    expect(page.locator(".st-key-max_tokens")).to_contain_text("1,000")


def test_uploaded_logs_stay_and_earlier_ones_can_be_chosen_again(page, server):
    def upload(name):
        file = {"name": name, "mimeType": "application/json", "buffer": log(json.dumps(name))}
        with one_step(page):
            page.locator("input[type=file]").set_input_files(file)

    visit(page, f"{server.url}/replay?strategies=trimming&replay_budgets=0.5k")
    upload("monday.json")
    open_page(page, "Inspect")
    back(page, "Replay")
    expect(box(page, "Trace")).to_have_value("monday.json")
    open_page(page, "Advise")
    open_page(page, "Replay")
    expect(box(page, "Trace")).to_have_value("monday.json")

    upload("tuesday.json")
    expect(box(page, "Trace")).to_have_value("tuesday.json")
    with one_step(page):
        box(page, "Or earlier logs").click()
        page.get_by_role("option", name="monday.json").click()
    expect(box(page, "Trace")).to_have_value("monday.json")
    page.go_back()
    expect(box(page, "Trace")).to_have_value("tuesday.json")
