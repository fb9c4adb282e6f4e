"""The first screen and its sliders, as a new user meets them."""

import csv

from playwright.sync_api import expect

from tests.browser.contrast import faint_text
from tests.chromium import box, choose, click_mark, curves, open_page, settle, slide, type_in, visit

TRIMMING = "trimming:max_tokens={}".format


def wait_for_curve(page, name):
    expect(page.locator(".st-key-curves .legendtext", has_text=name).first).to_be_visible()
    settle(page)


def top_of(page, key):
    return page.locator(f".st-key-{key}").bounding_box()["y"]


def test_the_first_screen_explains_itself_in_the_dark_and_on_a_phone(page, server):
    page.context.clear_cookies()
    page.set_viewport_size({"width": 1366, "height": 768})
    page.emulate_media(color_scheme="dark")
    page.goto(server.url)
    expect(page.get_by_test_id("stProgress")).to_be_visible()
    wait_for_curve(page, "selective")
    legend = page.locator(".st-key-curves .legendtext").all_text_contents()
    assert legend == ["baseline", "trimming, 4,000 tokens", "selective"]
    assert all(len(points) == 4 for points in curves(page).values())
    for said in ("Quality is the share of facts", "can lose on real logs", "Shaded bands are"):
        expect(page.get_by_text(said)).to_be_in_viewport()
    for key in ("advice", "max_tokens", "window", "curves"):
        expect(page.locator(f".st-key-{key}")).to_be_in_viewport(ratio=1)
    assert top_of(page, "turn_deltas") < 768 - 50
    assert min(curves(page, "turn_deltas")["tokens"]) < 0
    assert faint_text(page) == []

    open_page(page, "Costs")
    expect(page.get_by_text("It pays off from turn").first).to_be_visible()
    sizes = curves(page, "history_and_view")
    assert max(sizes["sent to the model"]) <= 4000 < max(sizes["whole history"])
    assert set(curves(page, "delta_dollars")) == {"with caching", "without caching"}
    assert faint_text(page) == []
    open_page(page, "Compare")
    assert faint_text(page) == []

    page.set_viewport_size({"width": 390, "height": 844})
    last_verdict = page.locator(".st-key-scenario_differences td").last
    last_verdict.scroll_into_view_if_needed()
    expect(last_verdict).to_be_in_viewport(ratio=0.99)
    expect(page.locator(".st-key-scenario_differences td").first).to_be_in_viewport()
    open_page(page, "Sweep")
    tops = [top_of(page, key) for key in ("advice", "curves", "max_tokens", "turn_deltas")]
    assert tops == sorted(tops)


def test_the_sliders_move_the_curves_and_a_typing_mistake_changes_nothing(page, server):
    visit(page, f"{server.url}/?lengths=10&seeds=1&price=gpt-5.4&figure=Tokens")
    first = curves(page)
    slide(page, "max_tokens", -2)
    wait_for_curve(page, "trimming, 2,000 tokens")
    moved = curves(page)
    assert moved["baseline"] == first["baseline"] and moved[TRIMMING(2000)] != first[TRIMMING(4000)]

    page.get_by_role("button", name="Pin this curve").first.click()
    page.wait_for_url("**pin=**")
    type_in(page, "typed_budget", "64 000")
    wait_for_curve(page, "trimming, 64,000 tokens")
    slide(page, "window", -1)
    wait_for_curve(page, "window, 9 messages")
    shown, address = curves(page), page.url
    assert shown[TRIMMING(2000)] == moved[TRIMMING(2000)]

    page.get_by_text("More", exact=True).click()
    for key, typed, said in (
        ("typed_budget", "lots", "'lots' is no budget"),
        ("price", "mine:input=x", "input"),
        ("pin", "nonsense", "unknown strategy 'nonsense'"),
        ("lengths", "ten", "'ten' is not a length"),
    ):
        page.locator(f".st-key-{key} input").click()
        page.locator(f".st-key-{key} input").fill(typed)
        if key != "typed_budget":
            page.get_by_role("option", name=typed).wait_for()
        page.keyboard.press("Enter")
        expect(page.locator(f".st-key-{key} + div").get_by_test_id("stAlert")).to_contain_text(said)
        page.mouse.click(900, 20)  # It closes the list of options.
    settle(page)
    assert (curves(page), page.url) == (shown, address)
    expect(box(page, "Model prices")).to_have_value("gpt-5.4")
    expect(page.locator(".st-key-max_tokens")).to_contain_text("64,000")

    page.get_by_role("button", name="Clear", exact=True).first.click()
    expect(page.locator(".st-key-curves .legendtext")).to_have_count(3)
    expect(page.get_by_test_id("stAlert")).to_have_count(0)


def test_compare_overlays_budgets_and_warns_of_other_conditions_and_of_problems(page, server):
    small = f"{server.url}/?lengths=3&seeds=2&max_tokens=1500"
    visit(page, f"{small}&reader=perfect&strategy=trimming-recipe")
    assert curves(page)["had problems"] == curves(page)["trimming-recipe:max_tokens=1500"]
    expect(page.get_by_text("Its lower cost is not a real saving")).to_be_visible()

    visit(page, f"{small}&budgets=1000")
    open_page(page, "Compare")
    shown = curves(page)
    assert {"baseline", TRIMMING(1000), TRIMMING(1500)} <= set(shown)
    expect(page.get_by_text(f'ctxsweep.middleware("{TRIMMING(1500)}")')).to_be_visible()
    page.get_by_text("All figures").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as CSV").last.click()
    rows = list(csv.DictReader(download.value.path().read_text().splitlines()))
    assert {row["evidence"] for row in rows} == {"simulated"}
    assert {row["series"] for row in rows} == set(shown)

    choose(page, "curve", "baseline · report scenario (simulated model: perfect)")
    expect(page.get_by_text("not run under the same conditions")).to_contain_text("simulated model")
    page.keyboard.press("Escape")
    settle(page)
    click_mark(page, page.locator(".st-key-curves .js-plotly-plot"), "trimming, 1,000 tokens")
    expect(page.get_by_role("heading", name="Inspect")).to_be_visible()
    assert "series=trimming" in page.url
