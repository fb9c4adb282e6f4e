"""Back, a reload and a copied link all show the same, and a click is one step in the history."""

from playwright.sync_api import expect

from tests.chromium import (
    box,
    choose,
    click_mark,
    curves,
    one_step,
    open_page,
    settle,
    slide,
    visit,
)

CLAUDE = "claude-sonnet-4-5"


def back(page, heading):
    page.go_back()
    expect(page.get_by_role("heading", name=heading).first).to_be_visible()
    settle(page)


def legend(page):
    return page.locator(".st-key-curves .legendtext")


def test_pins_the_bold_curve_and_the_price_go_along_and_come_back(page, server):
    small = "lengths=2&seeds=2&max_tokens=1000&strategy=ledger&pin=ledger:max_tokens=500"
    visit(page, f"{server.url}/?{small}&price={CLAUDE}")
    with one_step(page):
        page.get_by_role("button", name="Pin this curve").first.click()
    with one_step(page):
        slide(page, "max_tokens", 1)
    expect(legend(page).filter(has_text="ledger")).to_have_count(3)
    drawn = curves(page)

    with one_step(page):
        open_page(page, "Costs")
    expect(box(page, "Configuration")).to_have_value("ledger, 1,500 tokens")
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
    choose(page, "scenario_reference", "ledger, 500 tokens")
    page.reload()
    expect(box(page, "Compared with")).to_have_value("ledger, 500 tokens")
    settle(page)
    back(page, "Compare")
    expect(box(page, "Compared with")).to_have_value("baseline")

    back(page, "Context Sweep")
    page.go_back()
    expect(legend(page).filter(has_text="ledger")).to_have_count(2)
    expect(page.locator(".st-key-max_tokens")).to_contain_text("1,000")
