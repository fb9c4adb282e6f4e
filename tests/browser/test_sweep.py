"""The main path, as a new user takes it."""

import csv

from playwright.sync_api import expect

from tests.browser.slow_line import SlowLine
from tests.chromium import click_mark, curves, new_page, open_page, settle, slide, visit
from tests.histories import CASES
from tests.servers import dashboard


def wait_for_curve(page, name):
    expect(page.locator(".st-key-curves .legendtext", has_text=name).first).to_be_visible()
    settle(page)


def test_a_first_start_runs_the_default_sweep_and_the_sliders_move_the_curves(
    browser, page, tmp_path
):
    with dashboard(tmp_path) as server:
        page.goto(server.url)
        expect(page.get_by_test_id("stProgress")).to_be_visible()
        wait_for_curve(page, "selective:scope=section")
        first = curves(page)
        assert list(first)[:3] == ["baseline", "trimming:max_tokens=4000", "selective"]
        assert all(len(points) == 4 for points in first.values())

        slide(page, "max_tokens", -2)
        wait_for_curve(page, "trimming:max_tokens=2000")
        moved = curves(page)
        assert moved["baseline"] == first["baseline"]
        assert moved["trimming:max_tokens=2000"] != first["trimming:max_tokens=4000"]
        assert min(curves(page, "turn_deltas")["tokens"]) < 0

        page.get_by_role("button", name="Pin").first.click()
        settle(page)
        slide(page, "max_tokens", 2)
        wait_for_curve(page, "trimming:max_tokens=4000")
        slide(page, "window", -1)
        wait_for_curve(page, "window:size=9")
        shown = curves(page)
        assert shown["trimming:max_tokens=2000"] == moved["trimming:max_tokens=2000"]

        elsewhere = new_page(browser)
        visit(elsewhere, page.url)
        assert curves(elsewhere) == shown
        elsewhere.context.close()

        page.get_by_role("button", name="Clear", exact=True).first.click()
        expect(page.locator(".st-key-curves .legendtext")).to_have_count(4)
        settle(page)
        assert curves(page) == first

        open_page(page, "Costs")
        expect(page.get_by_text("Paid off from turn").first).to_be_visible()
        sizes = curves(page, "history_and_view")
        assert max(sizes["view"]) <= 4000 < max(sizes["history"])
        assert set(curves(page, "delta_dollars")) == {"with caching", "without caching"}


def test_compare_overlays_stored_budgets_and_warns_across_protocols(page, server):
    small = f"{server.url}/?lengths=3&seeds=2&max_tokens=1500"
    visit(page, f"{small}&reader=perfect")
    visit(page, f"{small}&budgets=1000")
    open_page(page, "Compare")
    shown = curves(page)
    assert {"baseline", "trimming:max_tokens=1000", "trimming:max_tokens=1500"} <= set(shown)
    expect(page.get_by_text('ctxsweep.middleware("trimming:max_tokens=1500")')).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as CSV").last.click()
    rows = list(csv.DictReader(download.value.path().read_text().splitlines()))
    assert {row["evidence"] for row in rows} == {"simulated"}
    assert {row["series"] for row in rows} == set(shown)

    visit(page, page.url)
    assert curves(page) == shown
    page.locator(".st-key-curve input").fill("baseline")
    page.get_by_role("option").filter(has_text="baseline · simulated").first.click()
    expect(page.get_by_text("did not share a protocol")).to_contain_text("reader")

    page.keyboard.press("Escape")
    settle(page)
    click_mark(page, page.locator(".st-key-curves .js-plotly-plot"), "trimming:max_tokens=1000")
    expect(page.get_by_role("heading", name="Inspect")).to_be_visible()
    assert "series=trimming" in page.url


def test_flags_show_beside_the_figures_and_a_bad_link_says_why(page, server):
    visit(page, f"{server.url}/?lengths=3&seeds=1&max_tokens=1500&strategy=trimming-recipe")
    assert "trimming-recipe:max_tokens=1500 (flagged)" in curves(page)
    expect(page.get_by_text("its cost is no saving")).to_be_visible()

    visit(page, f"{server.url}/?lengths=0&seeds=1&pin=nonsense")
    expect(page.get_by_test_id("stAlert")).to_contain_text("unknown strategy 'nonsense'")


def test_a_large_sweep_waits_and_cancel_works_while_the_browser_is_behind(page, server):
    line = SlowLine(page, stalls_after="Cancel")
    visit(page, f"{server.url}/?lengths=200&seeds=40")
    page.get_by_role("button", name="Run the sweep").click()
    cancel = page.get_by_role("button", name="Cancel")
    expect(cancel).to_be_visible()
    with line.a_page_behind():
        cancel.click()
    expect(page.get_by_text("This sweep is cancelled")).to_be_visible()
    page.get_by_role("button", name="Resume").click()
    cancel.click()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()


def test_replay_takes_the_sample_an_upload_and_a_file_that_is_no_history(page, server, tmp_path):
    visit(page, f"{server.url}/replay?strategies=trimming&replay_budgets=1000&replay_budgets=4000")
    expect(page.get_by_text("built-in sample")).to_be_visible()
    small, large = curves(page, "retention")["trimming"]
    assert small < large < 1
    assert len(curves(page, "retention_by_history")) == 2
    expect(page.get_by_text("What it lost")).to_be_visible()

    (tmp_path / "notes.json").write_text('{"shopping": ["eggs"]}')
    uploader = page.locator("input[type=file]")
    uploader.set_input_files([CASES / "orphan-in-input.json", tmp_path / "notes.json"])
    expect(page.get_by_test_id("stAlert").filter(has_text="notes.json")).to_be_visible()
    expect(page.get_by_text("Warnings from reading")).to_be_visible()
    page.wait_for_url("**traces=*")
    settle(page)
    cost = curves(page, "cost")
    visit(page, page.url)
    assert curves(page, "cost") == cost
