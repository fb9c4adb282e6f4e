"""Earlier releases stored tool definitions whole. Their credentials must not leave the store."""

import json
from dataclasses import replace

from ctxsweep.report.exports.bundle import load_bundle, redacted
from ctxsweep.report.exports.export import export_text
from ctxsweep.report.exports.importing import import_bundle
from ctxsweep.report.exports.json_parsing import read_export
from ctxsweep.report.exports.publishing import publish
from ctxsweep.sweeps.store.sweeps import find_sweep
from tests.report.exports.samples import trace
from tests.stored_sweeps import swept

KEY = "made-up-key"
SHOWN = {"type": "mcp", "server_label": "shelves"}
TOOL = SHOWN | {"server_url": f"https://example.com/{KEY}", "headers": {"Authorization": KEY}}


def stored_with_credentials(store):
    sweep = swept(store, [replace(trace(), tools=[TOOL])], max_tokens=400).sweep
    assert KEY in str(load_bundle(store, sweep).traces)
    return sweep


def test_no_export_holds_them_and_the_export_still_imports(store, elsewhere):
    sweep = stored_with_credentials(store)
    texts = {form: export_text(store, sweep, form) for form in ("json", "csv", "md", "html")}
    assert not any(KEY in text for text in texts.values())
    assert json.loads(texts["json"])["traces"][0]["content"]["tools"] == [SHOWN]
    copy = import_bundle(elsewhere, read_export("sweep.json", texts["json"].encode())).sweep
    assert len(load_bundle(elsewhere, copy).runs) == len(load_bundle(store, sweep).runs)


def test_visitors_get_a_copy_without_them(store):
    sweep = stored_with_credentials(store)
    public = load_bundle(store, publish(store, sweep))
    assert KEY not in str(public)
    assert {run.trace for run in public.runs} == public.traces.keys()
    assert not find_sweep(store, sweep.id).published


def test_the_tools_of_an_evaluations_runs_lose_them_too(store, replayed):
    bundle = load_bundle(store, replayed)
    runs = [replace(run, params=run.params | {"tools": [TOOL]}) for run in bundle.runs]
    cleaned = redacted(replace(bundle, runs=runs))
    assert [run.params["tools"] for run in cleaned.runs] == [[SHOWN]] * len(runs)
