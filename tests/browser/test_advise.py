from dataclasses import replace

from playwright.sync_api import expect

from ctxsweep.sweeps.store.database import Store
from tests.chromium import curves, settle, visit
from tests.diagnosed import late_need
from tests.stored_sweeps import swept


def test_a_search_can_be_cancelled_and_then_ends_in_a_confirmed_choice(page, server):
    traces = [replace(late_need(between=n), name=f"t{n}") for n in (20, 21, 22, 23)]
    sweep = swept(Store(server.db), traces, price="flat:input=1,output=1").sweep
    visit(page, f"{server.url}/advise?sweep={sweep.id}&min_quality=1")
    expect(page.locator(".st-key-range")).to_contain_text("Set max_tokens between")
    expect(page.locator(".st-key-range")).to_contain_text("replayed")

    advice = page.locator(".st-key-advice")
    advice.get_by_role("button", name="Find the cheapest").click()
    advice.get_by_role("button", name="Cancel").click()
    expect(advice).to_contain_text("The search was cancelled")

    advice.get_by_role("button", name="Find the cheapest").click()
    expect(advice).to_contain_text("Confirmed on 2 traces that the search did not use")
    expect(advice).to_contain_text("ctxsweep.middleware(")
    settle(page)
    assert curves(page, "frontier")["the choice"] == [1]

    page.reload()
    expect(advice).to_contain_text("ctxsweep.middleware(")
    expect(advice.get_by_text("See what it still forgets")).to_have_count(0)
