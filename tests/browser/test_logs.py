"""From one's own logs to a recommendation."""

import json
from dataclasses import replace

from playwright.sync_api import expect

from ctxsweep.sweeps.store.database import Store
from tests.browser.contrast import faint_text
from tests.chromium import box, choose, curves, one_step, open_page, settle, slide, type_in, visit
from tests.diagnosed import late_need
from tests.histories import CASES
from tests.report.exports.samples import log
from tests.stored_sweeps import swept


def upload(page, **files):
    given = [
        {"name": f"{name}.json", "mimeType": "application/json", "buffer": data}
        for name, data in files.items()
    ]
    page.locator("[class*=st-key-uploads] input[type=file]").set_input_files(given)


def account(page):
    return page.get_by_test_id("stCaptionContainer").filter(has_text="Models:")


def test_a_newcomers_uploads_add_up_and_survive_a_reload_back_and_signing_in(page, server):
    page.context.clear_cookies()
    page.goto(f"{server.url}/?data=logs")
    expect(page.get_by_text("open the owner link")).to_be_visible()
    expect(page.get_by_text("made-up sample logs")).to_be_visible()
    with one_step(page):
        upload(page, monday=log("ord_4471 is late"), notes=b'{"shopping": ["eggs"]}')
    expect(account(page)).to_contain_text("Read 1 conversation")
    drawn = curves(page)
    assert [len(drawn[name]) for name in ("trimming", "batched", "workset")] == [3, 3, 3]

    turns = page.locator(".st-key-turns")
    slide(page, "max_tokens", -1)
    expect(turns).to_contain_text("workset, 750 tokens")
    page.reload()
    expect(turns).to_contain_text("workset, 750 tokens")
    expect(page.get_by_text("1 skipped file")).to_be_visible()
    assert curves(page) == drawn
    page.go_back()
    expect(turns).to_contain_text("workset, 1,000 tokens")

    page.get_by_text("Add more logs").click()
    upload(page, notes=log("ord_9 is lost"), orphan=(CASES / "orphan-in-input.json").read_bytes())
    expect(account(page)).to_contain_text("Read 3 conversations")
    expect(page.get_by_text("skipped file")).to_have_count(0)
    expect(page.get_by_text("warning").last).to_be_visible()
    settle(page)

    open_page(page, "Costs")
    choose(page, "series", "batched, 1,000 tokens")
    open_page(page, "Sweep")
    expect(page.locator(".st-key-max_tokens").get_by_test_id("stSliderThumbValue")).to_have_text(
        "1,000"
    )
    expect(page.locator(".st-key-strategy").get_by_test_id("stSliderThumbValue")).to_have_text(
        "batched"
    )
    ring = "p => p.data.find(trace => trace.marker?.symbol == 'circle-open').x"
    assert page.locator(".st-key-curves .js-plotly-plot").evaluate(ring) == [1000]

    visit(page, server.url)
    expect(account(page)).to_contain_text("Read 3 conversations")
    table = page.locator(".st-key-conversations")
    table.scroll_into_view_if_needed()
    worst = box(page, "Conversation").input_value()
    table.click(position={"x": 80, "y": 50})
    expect(page.get_by_role("heading", name="Inspect")).to_be_visible()
    expect(box(page, "Conversation")).to_have_value(worst)
    page.go_back()
    page.get_by_text("Add more logs").click()
    choose(page, "traces", "monday.json ·")
    expect(account(page)).to_contain_text("Read 1 conversation")

    linked = page.context.new_page()
    visit(linked, server.owner_link.replace("/?", "/share?"))
    assert linked.url == f"{server.url}/share"
    expect(linked.get_by_role("button", name="Sign out")).to_be_visible()
    expect(linked.get_by_text("monday.json and 2 more").first).to_be_visible()
    assert server.owner_link.partition("=")[2] not in linked.content()
    linked.close()
    # The first tab connected with the visitor's cookie, and follows at its next action.
    page.locator(".st-key-top_bar a").filter(has_text="Costs").click()
    expect(page.get_by_text("You are a visitor")).to_have_count(0)
    expect(page.locator(".js-plotly-plot").first).to_be_visible()
    settle(page)
    assert "/costs" in page.url and page.get_by_text("it is private").count() == 0


def test_the_owner_adds_a_folder_with_reading_options(page, server, tmp_path):
    (tmp_path / "logs").mkdir()
    for name in ("langsmith-root-runs.json", "bedrock.json"):
        (tmp_path / "logs" / name).write_bytes((CASES / "logs" / name).read_bytes())
    earlier = swept(Store(server.db), [late_need(between=1)], strategies=()).sweep
    visit(page, f"{server.url}/replay?traces={earlier.id}")
    page.get_by_text("Add more logs").click()
    type_in(page, "path", str(tmp_path / "nowhere"))
    expect(page.get_by_text("Nothing was added")).to_contain_text("no such file or folder")
    type_in(page, "path", str(tmp_path / "logs"))
    expect(account(page)).to_contain_text("Read 3 conversations")

    page.get_by_text("Reading options").click()
    expect(page.locator(".st-key-database input")).to_have_attribute("type", "password")
    type_in(page, "log_limit", "1")
    expect(account(page)).to_contain_text("Read 2 conversations")
    expect(page.get_by_text("1 warning")).to_be_visible()
    (tmp_path / "tools.json").write_text(json.dumps([1]))
    page.locator(".st-key-tool_schemas input[type=file]").set_input_files(tmp_path / "tools.json")
    expect(page.get_by_text("it should hold a list of tool schemas")).to_be_visible()
    expect(account(page)).to_contain_text("Read 2 conversations")


def test_a_search_can_be_cancelled_and_then_ends_in_a_confirmed_choice(page, server):
    traces = [replace(late_need(between=n), name=f"t{n}") for n in range(20, 26)]
    sweep = swept(Store(server.db), traces, price="flat:input=1,output=1").sweep
    page.emulate_media(color_scheme="dark")
    visit(page, f"{server.url}/advise?sweep={sweep.id}&min_quality=1")
    advice = page.locator(".st-key-advice")
    search = advice.get_by_role("button", name="Search more strategies").first
    search.click()
    advice.get_by_role("button", name="Cancel").click()
    expect(advice).to_contain_text("The search was cancelled")

    search.click()
    expect(advice.get_by_role("button", name="Cancel")).to_be_visible()
    settle(page)
    code = advice.get_by_test_id("stCode").first.inner_text()
    assert code.startswith("ctxsweep.middleware(")
    page.reload()
    expect(advice).to_contain_text(code)
    advice.get_by_text("Full code, thresholds and method").click()
    expect(advice).to_contain_text("Confirmed: on the 3 conversations held out")
    assert curves(page, "frontier")["the choice"] == [1]
    expect(advice.get_by_text("See what it still forgets")).to_have_count(0)
    settle(page)
    assert faint_text(page) == []
