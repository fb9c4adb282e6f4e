"""From a curve to a run, to its diagnosis, to the fix."""

from dataclasses import replace

from playwright.sync_api import expect

from ctxsweep.sweeps.store.database import Store
from tests.chromium import click_mark, settle, visit
from tests.diagnosed import late_need
from tests.stored_sweeps import swept


def test_from_a_curve_to_the_lost_task_and_its_fix(page, server):
    unpinned = "trimming:max_tokens=1500,pin_task=false"
    controls = "seeds=1&lengths=10&reader=perfect&max_tokens=1500&trimming.pin_task=false"
    visit(page, f"{server.url}/?{controls}")
    click_mark(page, page.locator(".st-key-curves .js-plotly-plot"), unpinned)

    cause = page.locator(".st-key-cause_task_lost")
    expect(cause).to_contain_text("include_system does not keep it. Use pin_task")
    expect(page.locator(".st-key-history")).to_contain_text("2 user dropped")
    expect(page.locator(".st-key-view")).not_to_contain_text("Write a report")
    settle(page)

    cause.get_by_role("button", name="Try it").click()
    expect(cause).to_contain_text("It helped")
    cause.get_by_text("Inspect the run with this change").click()
    expect(page.get_by_text("This run finished its task")).to_be_visible()
    expect(page.locator(".st-key-report")).to_contain_text("section 3/3")
    expect(cause).to_have_count(0)
    settle(page)


def test_a_mark_on_a_replay_opens_its_turn_and_the_text_stays_text(page, server):
    markup = "<img src=x onerror=alert(1)> **bold** ord_4471"
    traces = [late_need(between=9), replace(late_need(markup), name="<b>log</b>")]
    sweep = swept(Store(server.db), traces, strategies="window:size=4").sweep
    visit(page, f"{server.url}/inspect?sweep={sweep.id}&trace=%3Cb%3Elog%3C/b%3E")
    history, view = page.locator(".st-key-history"), page.locator(".st-key-view")
    expect(history).to_contain_text(f"4 tool dropped needed {markup}")
    expect(view).not_to_contain_text("ord_4471")
    expect(history.locator("img")).to_have_count(0)

    click_mark(page, page.locator(".js-plotly-plot"), "first seen")
    # While the page is redrawn, the old view stands beside the new one.
    expect(view.filter(has_text="ord_4471")).to_be_visible()
    settle(page)
    expect(view).to_contain_text(markup)
    expect(history).to_contain_text("4 messages")
