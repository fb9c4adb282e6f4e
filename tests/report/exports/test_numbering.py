import pytest

from ctxsweep.report.exports.export import export_text
from ctxsweep.sweeps.store.sweeps import find_sweep
from tests.report.exports.samples import trace
from tests.runs.evaluation.agents import evaluated
from tests.stored_sweeps import swept


@pytest.fixture
def sweep(store):
    traces = [trace(f"words of {name}", f"{name}@customer.invalid") for name in ("ann", "bob")]
    return swept(store, traces, max_tokens=300).sweep


def test_reports_number_the_traces_and_only_the_whole_export_names_them(store, sweep):
    html, markdown, whole = (export_text(store, sweep, form) for form in ("html", "md", "json"))
    assert "conversation 1; conversation 2" in html and "on conversation " in html
    assert "customer.invalid" not in html + markdown
    assert "ann@customer.invalid" in whole


@pytest.mark.parametrize("ending", ["failed", "done"])
def test_reports_do_not_quote_an_error_message(store, sweep, ending):
    """A run that is done has one if its strategy failed only after a re-read."""
    with store.writing() as connection:
        connection.execute(
            "UPDATE runs SET ending = ?, reason = 'KeyError: card 4111', "
            "rereads = NULL WHERE spec <> 'baseline'",
            [ending],
        )
    html, markdown, whole = (export_text(store, sweep, form) for form in ("html", "md", "json"))
    assert "card 4111" not in html + markdown
    assert "ctxsweep show" in markdown and "card 4111" in whole


def test_reports_do_not_quote_what_an_evaluated_agent_raised(store):
    def check(task, state):
        raise ValueError("card 4111")

    sweep = find_sweep(store, evaluated(own_check=check).id)
    html, markdown = (export_text(store, sweep, form) for form in ("html", "md"))
    assert "raised an error in the check" in markdown and "card 4111" not in html + markdown
