"""Advice gives one number for its budget, in the snippet and in the command that evaluates it."""

import re

import pytest

from ctxsweep.logs.trace import Call, Trace
from ctxsweep.runtime.history.counters import make_counter
from tests.histories import conversation, exchange
from tests.stored_sweeps import swept


def billed_at_twice_the_estimate(reads):
    """Each call uses an id from the result before it."""
    exchanges = [
        exchange(f"c{n}", f"{'plain words ' * 400} ord_{4471 + n}", args={"id": f"ord_{4470 + n}"})
        for n in range(reads)
    ]
    messages = conversation(*exchanges)
    counter = make_counter()
    replies = range(2, len(messages), 2)
    calls = {i: Call(input_tokens=2 * counter.total(messages[:i])) for i in replies}
    return Trace(f"{reads} reads", messages, calls=calls)


@pytest.mark.parametrize("counter", ["auto", "approximate"])
def test_the_snippet_and_the_evaluate_command_agree(store, ctxsweep, counter):
    traces = [billed_at_twice_the_estimate(reads) for reads in (20, 21)]
    swept(store, traces, strategies="batched:max_tokens=8000", counter=counter)
    out = ctxsweep("advise", "latest", "--max-rereads", 5, "--workers", 1).out
    spec, keywords = re.search(r'middleware\("(.*?)"(.*?)\)', out).groups()
    [command] = re.findall(r"ctxsweep evaluate .*", out)
    assert "max_tokens=" in spec and f"--strategy {spec}" in command
    is_named = counter != "auto"
    assert (f'counter="{counter}"' in keywords) == (f"--counter {counter}" in command) == is_named
