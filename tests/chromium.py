"""Starting Chromium, and the few moves that browser tests share."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.stored_sweeps import wait_until

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# Without these, most of a test's time goes to an emulated GPU and to drawing spinners.
_PLAIN = ["--disable-gpu", "--disable-software-rasterizer"]
_NO_ANIMATION = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(`*, ::before, ::after {
        animation-duration: 0s !important; transition-duration: 0s !important }`);
    document.adoptedStyleSheets.push(sheet);
}"""


def find_chromium():
    usual = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
    names = [os.environ.get("CHROMIUM"), *usual]
    return next(filter(None, map(shutil.which, filter(None, names))), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        arguments = [*_QUIET, *_PLAIN, "--disable-quic", "--no-first-run", "--process-per-site"]
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=arguments)
        yield browser
        browser.close()


def new_page(browser, **options):
    """In a context of its own, which shares nothing with any other."""
    usual = {"viewport": {"width": 1400, "height": 1000}, "reduced_motion": "reduce"}
    context = browser.new_context(**usual | options)
    context.add_init_script(_NO_ANIMATION)
    context.set_default_timeout(PATIENCE_MS)
    return context.new_page()


def settle(page):
    """Wait until the script has run and no sweep is in progress, and fail on a traceback."""
    page.wait_for_function(
        """() => {
            const app = document.querySelector('[data-testid=stApp]');
            const calm = app?.dataset.testScriptState === 'notRunning'
                && document.querySelector('[data-testid=stElementContainer]')
                && !document.querySelector('[data-testid=stProgress], [data-testid=stSkeleton]');
            window.calmSince = calm ? (window.calmSince ?? Date.now()) : undefined;
            return calm && Date.now() - window.calmSince > 400;
        }""",
        polling=50,
    )
    page.evaluate("window.calmSince = undefined")
    assert page.get_by_test_id("stException").all_inner_texts() == []


def visit(page, url):
    page.goto(url)
    settle(page)


def open_page(page, title):
    page.locator(".st-key-top_bar a").filter(has_text=title).click()
    expect(page.get_by_role("heading", name=title).first).to_be_visible()
    settle(page)


def curves(page, key="curves"):
    """The named traces of the chart with that Streamlit key, as {series or name: y values}."""
    plot = page.locator(f".st-key-{key} .js-plotly-plot")
    plot.wait_for()
    return plot.evaluate(
        """p => Object.fromEntries(
            p.data.filter(t => t.name).map(t => [t.legendgroup ?? t.name, t.y]))"""
    )


def box(page, label):
    return page.get_by_role("combobox", name=label, exact=True)


def type_in(page, key, text):
    """Type into the field with that Streamlit key, and press Enter."""
    page.locator(f".st-key-{key} input").fill(text)
    page.keyboard.press("Enter")


def choose(page, key, option):
    """Pick an option of the select box with that Streamlit key, and wait for the page."""
    with one_step(page):
        page.locator(f".st-key-{key} input").click()
        page.locator(f".st-key-{key} input").fill(option)
        page.get_by_role("option", name=option).first.click()


@contextmanager
def one_step(page):
    """What is done inside must add exactly one entry to the browser's history."""
    before = page.evaluate("navigation.currentEntry.index")
    yield
    page.wait_for_function(f"navigation.currentEntry.index > {before}")
    settle(page)
    assert page.evaluate("navigation.currentEntry.index") == before + 1


def slide(page, key, steps):
    """Move the slider with that Streamlit key by so many steps; below zero is left."""
    page.locator(f".st-key-{key}").get_by_role("slider").focus()
    for _ in range(abs(steps)):
        page.keyboard.press("ArrowRight" if steps > 0 else "ArrowLeft")


def click_mark(page, chart, name):
    """The last point of the trace with that name."""
    find = """(plot, name) => [...plot.querySelectorAll('.scatterlayer .trace')]
        .find(({__data__: [{trace}]}) => trace.name?.startsWith(name)
            || trace.customdata && trace.legendgroup == name)
        ?.querySelector('.point:last-child')"""
    # Plotly may still be drawing when the script has ended.
    point = wait_until(lambda: chart.evaluate_handle(find, name).as_element(), PATIENCE_MS / 1000)
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
    expect(chart.locator(".hovertext")).to_be_visible()
    page.mouse.down()
    page.mouse.up()
