"""From the first screen to the slider on one's own logs, and back again."""

from playwright.sync_api import expect

from tests.chromium import curves, settle, slide, visit
from tests.report.exports.samples import log


def test_the_slider_on_an_upload_survives_a_reload_and_back(page, server):
    visit(page, f"{server.url}/?lengths=0&seeds=1")
    page.get_by_text("Use your own logs").click()
    upload = {
        "name": "mine.json",
        "mimeType": "application/json",
        "buffer": log("ord_4471 is late"),
    }
    page.locator(".st-key-uploads input[type=file]").set_input_files(upload)
    expect(page.get_by_text("Read 1 conversation")).to_be_visible()
    page.wait_for_url("**traces=**")
    settle(page)
    drawn, trace = curves(page), "on mine.json, against the baseline"
    assert [len(drawn[name]) for name in ("trimming", "batched", "workset")] == [3, 3, 3]

    slide(page, "max_tokens", -1)
    expect(page.get_by_text(f"workset:max_tokens=500 {trace}")).to_be_visible()
    page.reload()
    expect(page.get_by_text(f"workset:max_tokens=500 {trace}")).to_be_visible()
    assert curves(page) == drawn
    page.go_back()
    expect(page.get_by_text(f"workset:max_tokens=750 {trace}")).to_be_visible()
