from playwright.sync_api import expect

from tests.chromium import settle, visit
from tests.histories import CASES


def test_the_page_says_what_it_read_and_takes_what_a_log_lacks(page, server, tmp_path):
    visit(page, f"{server.url}/replay?strategies=window")
    logs = [CASES / "logs" / name for name in ("langsmith-root-runs.json", "bedrock.json")]
    page.locator("input[type=file]").set_input_files(logs)
    account = page.get_by_test_id("stCaptionContainer").filter(has_text="Models:")
    expect(account).to_contain_text("2 conversations as bedrock, langsmith: 4 model calls, 2 tool")

    page.get_by_text("Reading options").click()
    expect(page.get_by_label("A PostgresSaver's URL", exact=True)).to_have_attribute(
        "type", "password"
    )
    limit = page.get_by_role("spinbutton", name="At most so many conversations")
    limit.fill("1")
    limit.press("Enter")
    expect(account).to_contain_text("1 conversation (a seeded sample of 2)")
    settle(page)
    (tmp_path / "tools.json").write_text("[1]")
    page.locator("input[type=file]").last.set_input_files(tmp_path / "tools.json")
    expect(page.get_by_text("it should hold a list of tool schemas")).to_be_visible()
