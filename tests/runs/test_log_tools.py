import json

import pytest

from ctxsweep.runtime.history.messages import to_openai
from ctxsweep.sweeps import launch
from tests.histories import conversation, exchange
from tests.pages import opened, table_with


def test_the_command_and_the_page_give_selective_the_same_tools(ctxsweep, monkeypatch):
    monkeypatch.setattr(launch, "nobody_waits", lambda: False)
    outcome = ctxsweep("replay", "--sample", "--strategy=selective", "--json")
    baseline, selective = outcome.json["rows"]
    assert (
        "guesses read_tool=" in outcome.err and selective["input_tokens"] < baseline["input_tokens"]
    )
    shown = table_with(opened("sweep", data="logs", strategy="selective"), "uncached")
    launch.interrupt_all()
    assert shown["strategy"].iloc[-1] == selective["series"]
    assert shown["cost"].iloc[-1] == pytest.approx(selective["cost_usd"])


@pytest.mark.parametrize("command", ["replay", "views"])
@pytest.mark.parametrize("spec", ["selective", "selective+trimming", "selective:write_tool=nope"])
def test_tools_that_no_log_calls_get_a_warning(ctxsweep, tmp_path, command, spec):
    log = tmp_path / "log.json"
    log.write_text(json.dumps([*map(to_openai, conversation(exchange("c1", "text")))]))
    outcome = ctxsweep(command, log, "--strategy", spec)
    assert outcome.code == 0 and "will delete nothing" in outcome.err


@pytest.mark.usefixtures("short_sample")
def test_a_guess_leaves_the_budgets_of_a_chain_to_the_sweep(ctxsweep):
    flags = ("--strategy=selective+trimming", "--max-tokens=3k,6k", "--json")
    rows = ctxsweep("replay", "--sample", *flags).json["rows"]
    assert [row["max_tokens"] for row in rows] == [None, 3000, 6000]
