import gzip
import json
import random
from pathlib import Path

import pytest

from ctxsweep.report.exports import json_parsing
from ctxsweep.report.exports.export import export_text
from ctxsweep.report.exports.importing import import_bundle
from ctxsweep.report.exports.json_parsing import read_export
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.store.sweeps import delete_sweep

# Written by the first release. It is never regenerated: every later release must read it.
VERSION_1 = Path(__file__).with_name("version-1.json")
TEXT = VERSION_1.read_text()


def edited(place, value):
    document = json.loads(TEXT)
    *path, last = (int(part) if part.isdigit() else part for part in place.split("."))
    inner = document
    for part in path:
        inner = inner[part]
    inner[last] = value
    return json.dumps(document).encode()


def test_a_file_of_the_first_version_gives_the_figures_that_it_was_written_with(ctxsweep):
    rows = ctxsweep("import", VERSION_1, "--json").json["rows"]
    for row, written in zip(rows, json.loads(TEXT)["rows"], strict=True):
        for name in ("series", "retention", "needs", "input_tokens", "peak_tokens", "turns"):
            assert row[name] == written[name]


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        gzip.compress(TEXT.encode()),
        edited("a_later_field", 1),
        edited("spec.a_later_field", 1),
        edited("runs.0.turns.a_later_field", [1] * 5),
    ],
    ids=range(6),
)
def test_it_reads_the_same_however_it_was_saved_or_added_to(saved):
    assert read_export("f", saved) == read_export("f", TEXT.encode())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "the file is empty"),
        (TEXT[:900].encode(), "cut off"),
        (b'[{"role": "user", "content": "hi"}]', "not a sweep from"),
        (b"<!doctype html>\n<html>", "not a sweep from"),
        ((TEXT * 2).encode(), "more in it than one sweep"),
        (edited("version", 4), "a newer release wrote it"),
        (edited("id", "../x"), "id: String should match"),
        (edited("evidence", "live"), "unlike its label"),
        (edited("planned", 3), "2 runs, and 3 were planned"),
        (edited("traces", []), "not those of its spec"),
        (edited("spec.window", [0]), "window should be greater"),
        (edited("runs.1.quality", float("nan")), "runs.1.quality: should be a finite number"),
        (edited("runs.1.figures", {"endings": 1}), "reserved name"),
        (edited("runs.0.turns.turn", [1]), "equally long"),
        (edited("runs.0.turns.turn.4", 10**9), "count from 1"),
        (edited("runs.0.turns.view_tokens.0", 2**40), "out of range"),
        (edited("runs.0.turns.idle_seconds.0", float("inf")), "finite number"),
        (edited("runs.0.transcript.messages.0", 999), "a message that it lacks"),
        (edited("runs.0.transcript.edits.0", [999]), "refers to what it lacks"),
        (edited("runs.0.transcript.edits", [[0]] + [[[0, 2**n]] * 2 for n in range(30)]), "lacks"),
        (edited("messages.2.tool_calls", [1]), "messages.2 is no OpenAI chat message"),
        (edited("messages.2.role", "Assistant"), "unknown role 'Assistant'"),
        (edited("traces.0.content.calls", 7), "is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_message_and_stores_nothing(ctxsweep, store, data, cause):
    Path("bad.json").write_bytes(data)
    outcome = ctxsweep("import", "bad.json")
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert "bad.json" in outcome.err and cause in outcome.err
    assert not store.path.exists()


def test_the_limits_hold_for_what_a_small_file_expands_to(monkeypatch):
    monkeypatch.setattr(json_parsing, "MAX_BYTES", 2 * len(TEXT))
    with pytest.raises(InputError, match="once unpacked"):
        read_export("f", gzip.compress(TEXT.encode() + b" " * 10**6))
    with pytest.raises(InputError, match="written out"):
        read_export("f", edited("traces.0.content.messages", [3] * 200))


def places_in(value, place=""):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value[:2]):
        yield f"{place}{key}"
        if isinstance(inner, dict | list):
            yield from places_in(inner, f"{place}{key}.")


def test_any_one_wrong_value_is_refused_or_leaves_a_sweep_that_can_be_shown(store):
    chance = random.Random(0)
    places = list(places_in(json.loads(TEXT) | {"rows": 0}))
    for place in chance.sample(places, 25):
        value = chance.choice([None, -1, 2**70, "x", [], {}, [[]], 0.5])
        try:
            sweep = import_bundle(store, read_export("f", edited(place, value))).sweep
        except InputError:
            continue
        assert sweep.id in export_text(store, sweep, "csv"), (place, value)
        delete_sweep(store, sweep.id)
