from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.long_corpus import TRACES, long_corpus
from benchmarks.speed.ratio import Ratio
from ctxsweep.runs.spec import ReplaySpec
from ctxsweep.runtime.budgets import STOPS
from ctxsweep.sweeps.launch import begin
from ctxsweep.sweeps.plan import make_plan
from ctxsweep.sweeps.store.database import Store
from tests.chromium import chromium, new_page, settle, visit
from tests.servers import dashboard

# From the release of the mouse, or the press of Enter, to the first frame in which every chart
# has changed and the bold configuration is named.
_WATCH = """([name, event]) => {
    const plots = () => [...document.querySelectorAll('.js-plotly-plot')];
    const drawing = plot => JSON.stringify(plot._fullData?.map(t => [t.x, t.y]));
    const before = plots().map(drawing);
    const isNew = () => plots().length === before.length
        && plots().every((plot, at) => plot._fullData && drawing(plot) !== before[at])
        && document.body.textContent.includes(name);
    window.drawn = new Promise(resolve => {
        const start = () => {
            const released = performance.now();
            const look = () => isNew()
                ? resolve(performance.now() - released) : requestAnimationFrame(look);
            look();
        };
        window.addEventListener(event, start, {once: true, capture: true});
    });
}"""


def drag_to(page, stops, budget, name):
    slider = page.locator(".st-key-max_tokens")
    handle = slider.get_by_test_id("stSliderThumbValue").locator("..")
    start, track = handle.bounding_box(), handle.locator("..").bounding_box()
    level, share = start["y"] + start["height"] / 2, stops.index(budget) / (len(stops) - 1)
    page.mouse.move(start["x"] + start["width"] / 2, level)
    page.mouse.down()
    page.mouse.move(track["x"] + track["width"] * share, level, steps=3)
    assert slider.get_by_test_id("stSliderThumbValue").inner_text() == f"{budget:,}"
    page.evaluate(_WATCH, [f"{name}, {budget:,} tokens", "pointerup"])
    page.mouse.up()
    return _drawn(page)


def type_in(page, budget, name):
    box = page.locator(".st-key-typed_budget input")
    box.fill(str(budget))
    page.evaluate(_WATCH, [f"{name}, {budget:,} tokens", "keydown"])
    box.press("Enter")
    return _drawn(page)


def _drawn(page):
    milliseconds = page.evaluate("window.drawn")
    settle(page)
    return milliseconds


def stops_on(page):
    ends = page.locator(".st-key-max_tokens").get_by_test_id("stSliderTickBar").text_content()
    least = next(stop for stop in STOPS[::-1] if ends.startswith(f"{stop:,}"))
    return [
        stop
        for stop in STOPS
        if least <= stop <= int(ends.removeprefix(f"{least:,}").replace(",", ""))
    ]


def stored(folder, traces):
    plan = make_plan(ReplaySpec(strategies=()), traces)
    return begin(Store(folder / "results.duckdb"), plan).run(workers=1).id


def measure(folder):
    (folder / "plain").mkdir()
    with ExitStack() as stack:
        ours = stack.enter_context(dashboard(folder))
        script = Path(__file__).with_name("one_chart.py")
        plain = stack.enter_context(dashboard(folder / "plain", script=script))
        browser = stack.enter_context(chromium())
        page, plain_page = new_page(browser), new_page(browser)
        page.set_default_timeout(900_000)
        ours.sign_in(page.context)
        visit(plain_page, plain.url)

        def ratio(what, move, budgets, most):
            steps = STOPS[: 2 * len(budgets) : 2][::-1]
            rounds = [
                (move(budget), drag_to(plain_page, STOPS, step, "trimming"))
                for budget, step in zip(budgets, steps, strict=True)
            ]
            what = f"slider to the last chart, {what} / a one-chart page"
            return Ratio(what, *map(median, zip(*rounds, strict=True)), "ms", at_most=most)

        def dragging(name):
            stops = stops_on(page)
            return lambda budget: drag_to(page, stops, budget, name)

        visit(page, ours.url)
        budgets = (2000, 6000, 3000, 8000, 1500, 12_000, 16_000)
        yield ratio("a new budget on the scenario", dragging("trimming"), budgets, 6)
        yield ratio("a stored budget on the scenario", dragging("trimming"), budgets, 2)
        if not TRACES.exists():
            return
        corpus = list(long_corpus())
        coding = stored(folder, [trace for source, trace in corpus if source == "pi"])
        visit(page, f"{ours.url}/?data=logs&traces={coding}")
        budgets = (14_000, 28_000, 20_000, 40_000, 10_000)
        yield ratio(
            "a new budget on the long coding log",
            lambda n: type_in(page, n, "workset"),
            budgets,
            15,
        )
        whole = stored(folder, [trace for _, trace in corpus])
        visit(page, f"{ours.url}/?data=logs&traces={whole}")
        budgets = (16_000, 64_000, 24_000, 96_000, 32_000, 12_000, 48_000)
        yield ratio("a stored budget on the long corpus", dragging("workset"), budgets, 2)
