"""The bill in the HTML and Markdown reports."""

import pytest

from ctxsweep.logs.read import read_upload
from tests.analysis.bill.recordings import record, tool
from tests.stored_sweeps import swept


@pytest.mark.parametrize("form", ["html", "md"])
def test_a_report_has_the_bill_and_no_text_from_the_logs(store, ctxsweep, form):
    recording = record(
        5,
        system=lambda turn: f"Private note {turn}. ",
        tools=lambda turn: [tool("look"), tool("private_tool")],
    )
    swept(store, read_upload("log.jsonl", recording.content).traces, strategies="window:size=2")
    report = ctxsweep("export", "latest", "--format", form).out.replace("\\$", "$")
    assert "cache misses, because the system prompt changes on every call" in report
    assert "Leave out 1 tool that no conversation called." in report
    assert "Private note" not in report
    assert "private_tool" not in report
