import re

import pytest
from playwright.sync_api import expect

from tests.chromium import curves, settle, visit
from tests.runs.live.provider import KEY, MODEL, providing


@pytest.fixture
def provider():
    with providing() as started:
        yield started


def fill(page, label, text):
    page.get_by_label(label, exact=True).last.fill(text)
    page.keyboard.press("Enter")
    settle(page)


def press(page, name):
    page.get_by_role("button", name=re.compile(f"{name}$")).click()
    settle(page)


def test_a_live_sweep_is_checked_paused_at_its_cap_and_resumed(page, server, provider, ctxsweep):
    visit(page, f"{server.url}/?lengths=0&seeds=1")
    page.get_by_text("More", exact=True).click()
    fill(page, "Real model", MODEL)
    fill(page, "Base URL", provider.url)
    fill(page, "Cap in dollars", "0.05")
    expect(page.get_by_text("The cap is $0.05.")).to_be_visible()
    expect(page.get_by_role("button", name="Start", exact=True)).to_be_disabled()
    assert provider.requests == []

    fill(page, "API key", KEY)
    press(page, "Check the model")
    press(page, "Start")
    expect(page.get_by_text("the cap of $0.05 is reached")).to_be_visible()
    assert 0 < provider.bill <= 0.05
    assert KEY not in page.url and "base_url" not in page.url

    (live,) = [s for s in ctxsweep("list", "--json", "--db", server.db).json if s["spec"]["live"]]
    visit(page, f"{server.url}/?sweep={live['id']}")
    fill(page, "Cap in dollars", "2")
    fill(page, "API key", KEY)
    press(page, "Resume")
    expect(page.get_by_text("A real model answered")).to_be_visible()
    assert curves(page)["baseline"] == [1]
    assert ctxsweep("show", live["id"], "--json", "--db", server.db).json["status"] == "done"

    visit(page, f"{server.url}/?lengths=0&seeds=1")
    page.get_by_text("More", exact=True).click()
    fill(page, "Real model", MODEL)
    page.get_by_text("Simulate a model that you measured").click()
    press(page, "Save the simulated model")
    assert (server.folder / "readers" / "live-gpt-4o.json").exists()
    kept = [path.read_bytes() for path in server.folder.rglob("*") if path.is_file()]
    assert not any(KEY.encode() in content for content in kept)
