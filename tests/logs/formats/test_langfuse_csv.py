"""Langfuse's CSV export, as Langfuse writes it and as spreadsheets save it again."""

import csv
import io
import json

import pytest

from ctxsweep.logs.read import read_paths
from tests.logs.logs import checked, counts, lines, only, read
from tests.logs.tracing_servers import Langfuse, calls_of_thread

ROWS = [
    Langfuse([]).observation(call) | {"name": "año", "endTime": None}
    for call in reversed(calls_of_thread("año"))
]
EXPECTED = only(lines(*ROWS)).digest


def exported(rows=ROWS, encoding="utf-8", quote_text_twice=False, above="", **dialect):
    def cell(value):
        is_plain = isinstance(value, str) and not quote_text_twice
        return value if is_plain else json.dumps(value or "", ensure_ascii=False)

    text = io.StringIO()
    writer = csv.writer(text, **dialect)
    writer.writerows([list(rows[0]), *(map(cell, row.values()) for row in rows)])
    return (above + text.getvalue()).encode(encoding)


@pytest.mark.parametrize(
    "saved",
    [
        {"quoting": csv.QUOTE_ALL, "lineterminator": "\n"},
        {"quote_text_twice": True},
        {"encoding": "utf-8-sig"},
        {"encoding": "cp1252", "delimiter": ";"},
        {"encoding": "utf-16", "delimiter": "\t"},
        {"above": "sep=;\r\n", "delimiter": ";"},
        {"above": "Observations\r\n,,\r\n"},
    ],
    ids=str,
)
def test_it_gives_the_same_trace_as_the_json_export(saved):
    reading = read(exported(**saved))
    assert [trace.digest for trace in reading.traces] == [EXPECTED]
    assert reading.strict_failure() is None


def test_it_is_found_in_a_folder_and_other_tables_are_not(tmp_path):
    (tmp_path / "export.csv").write_bytes(exported())
    (tmp_path / "prices.csv").write_text("id,type\n1,a\n")
    reading = checked(read_paths([tmp_path]))
    assert reading.files == ["export.csv"]
    assert "prices.csv" in reading.passed_over[0]


def test_a_long_cell_is_read_and_one_that_a_spreadsheet_cut_is_a_lost_call():
    long = json.dumps([{"role": "user", "content": "x" * 200_000}])
    extra = ROWS[0] | {"id": "long", "sessionId": "other", "traceId": "other"}
    assert counts(read(exported([*ROWS, extra | {"input": long}])))[:2] == (2, 7)
    reading = read(exported([*ROWS, extra | {"input": long[:32_767]}]))
    assert "a spreadsheet cut `input` off" in reading.warnings[0]
    assert "line 8" in reading.strict_failure()


@pytest.mark.parametrize("time", ["03/11/2026 09:00", "46329.375"])
def test_a_time_that_a_spreadsheet_rewrote_is_not_guessed(time):
    reading = read(exported([row | {"startTime": time} for row in ROWS]))
    assert [call.timestamp for call in reading.traces[0].calls.values()] == [None] * 6
    assert f"the time `{time}`" in reading.warnings[0]


def test_ids_that_a_spreadsheet_rounded_are_still_different_calls():
    (trace,) = read(exported([row | {"id": "1.23457E+15"} for row in ROWS])).traces
    assert [call.input_tokens for call in trace.calls.values()] == list(range(101, 112, 2))


@pytest.mark.parametrize(
    ("cell", "cost"), [("0,0125", 0.0125), ("$0.0125", 0.0125), ("#N/A", None)]
)
def test_a_cost_is_read_as_a_spreadsheet_writes_it_or_gets_a_warning(cell, cost):
    reading = read(exported([row | {"totalCost": cell} for row in ROWS]))
    assert {call.cost_usd for call in reading.traces[0].calls.values()} == {cost}
    assert bool(reading.warnings) == (cost is None)
