from contextlib import ExitStack
from functools import partial
from urllib.parse import urlencode

from benchmarks.speed.ratio import Ratio, seconds, side_by_side
from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.sweeps.catalogue import catalogue
from ctxsweep.sweeps.launch import begin
from ctxsweep.sweeps.plan import make_plan
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import list_sweeps
from ctxsweep.sweeps.workers import stop_workers
from tests.chromium import chromium, new_page
from tests.servers import dashboard

# Copies of the default sweep, each under a protocol of its own, stand in for hours of runs.
_COPIES = """
CREATE TEMP TABLE copies AS SELECT range AS n FROM range(1, {count});
INSERT INTO sweeps SELECT sweeps.* REPLACE (
    id || n AS id, md5(protocol || n) AS protocol, digest || n AS digest,
    created_at - INTERVAL (n) MINUTE AS created_at) FROM sweeps, copies;
INSERT INTO sweep_runs SELECT sweep_runs.* REPLACE (
    sweep_id || n AS sweep_id, md5(run_key || n) AS run_key) FROM sweep_runs, copies ORDER BY n;
INSERT INTO runs SELECT runs.* REPLACE (id + 80 * n AS id, md5(key || n) AS key)
    FROM runs, copies ORDER BY 1;
INSERT INTO turns SELECT turns.* REPLACE (run_id + 80 * n AS run_id)
    FROM turns, copies ORDER BY 1, 2;
INSERT INTO items SELECT items.* REPLACE (run_id + 80 * n AS run_id)
    FROM items, copies ORDER BY 1, 2;
DROP TABLE copies;
"""


def filled(folder, runs):
    """The links to each stored sweep's curves."""
    folder.mkdir()
    store = Store(folder / "results.duckdb")
    begin(store, make_plan(SimulationSpec())).run()
    with store.writing() as connection:
        connection.execute(_COPIES.format(count=-(-runs // 80)))
    sweeps = list_sweeps(store)[:12]
    return (urlencode({"curve": list(catalogue([sweep]))}, doseq=True) for sweep in sweeps)


def open_compare(page, server, links):
    """Other curves each time, so that no cache of results can answer."""

    def open_it():
        page.goto(f"{server.url}/compare?{next(links)}")
        page.locator(".st-key-curves .legendtext").first.wait_for()
        page.get_by_role("tab", name="StateGraph").wait_for()

    return seconds(open_it)


def measure(folder):
    links = {runs: filled(folder / str(runs), runs) for runs in (100_000, 1000)}
    stop_workers()
    with ExitStack() as stack:
        page = new_page(stack.enter_context(chromium()))
        sides = []
        for runs, own in links.items():
            server = stack.enter_context(dashboard(folder / str(runs)))
            server.sign_in(page.context)
            sides.append(partial(open_compare, page, server, own))
        side_by_side(*sides, rounds=2)
        times = side_by_side(*sides, rounds=7)
    yield Ratio("opening Compare with 100,000 stored runs / with 1,000", *times, "s", at_most=2)
