import pytest

from ctxsweep.report.exports.export import export_text
from tests.report.exports.samples import trace
from tests.stored_sweeps import swept


@pytest.fixture
def sweep(store):
    traces = [trace(f"words of {name}", f"{name}@customer.invalid") for name in ("ann", "bob")]
    return swept(store, traces, max_tokens=300).sweep


def test_reports_number_the_traces_and_only_the_whole_export_names_them(store, sweep):
    html, markdown, whole = (export_text(store, sweep, form) for form in ("html", "md", "json"))
    assert "trace 1; trace 2" in html and "on trace " in html
    assert "customer.invalid" not in html + markdown
    assert "ann@customer.invalid" in whole
