from playwright.sync_api import expect

from tests.chromium import curves, settle, visit


def say(page, text):
    page.get_by_test_id("stChatInputTextArea").fill(text)
    page.keyboard.press("Enter")
    expect(page.get_by_test_id("stChatMessage").nth(-2)).to_contain_text(text)
    settle(page)
    return page.get_by_test_id("stChatMessage").last.get_by_test_id("stText").inner_text()


def test_a_fact_reaches_a_new_thread_until_it_is_deleted(page, server):
    visit(page, f"{server.url}/memory?checkpointer=SQLite&store=SQLite")
    expect(page.get_by_text("checkpoints.sqlite, so they survive a restart.")).to_be_visible()
    say(page, "My pet is <b>a</b> **ferret**.")
    page.get_by_role("button", name="Simulate a restart").click()
    page.get_by_role("textbox", name="Thread").fill("second")
    page.keyboard.press("Enter")
    expect(page.get_by_test_id("stChatMessage")).to_have_count(0)
    facts = page.locator(".st-key-facts")
    expect(facts).to_contain_text("My pet is <b>a</b> **ferret**.")

    facts.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("0 facts about this user")).to_be_visible()
    assert say(page, "What is my pet?") == "Your pet is unknown."

    page.get_by_role("tab", name="With and without a checkpointer").click()
    expect(page.get_by_test_id("stCode").filter(has_text="{'count': 2}")).to_have_count(1)
    page.get_by_role("tab", name="Checkpoint size").click()
    sizes = {name: values[-1] for name, values in curves(page, "size_total").items()}
    assert sizes["window:delete=true"] < sizes["baseline"] / 2 < sizes["trimming the prompt"]
