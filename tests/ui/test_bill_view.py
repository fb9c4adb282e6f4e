"""The bill at the top of the Costs page."""

import json

import pytest

from ctxsweep.logs.read import read_paths
from tests.analysis.bill.recordings import CASES
from tests.pages import opened, text_of
from tests.stored_sweeps import swept

CLOCK = CASES / "clock-in-prompt.jsonl.gz"


@pytest.mark.parametrize("price", [{}, {"price": "gpt-5.4"}])
def test_the_page_agrees_with_the_command(store, ctxsweep, price):
    swept(store, read_paths([CLOCK]).traces, strategies="window:size=4")
    flags = [f"--price={name}" for name in price.values()]
    page = opened("costs", **price)
    assert ctxsweep("bill", CLOCK, *flags).out.splitlines()[0] in text_of(page)
    (bars,) = json.loads(page.get("plotly_chart")[0].proto.spec)["data"]
    parts = ctxsweep("bill", CLOCK, *flags, "--json").json["parts"]
    assert bars["x"] == pytest.approx([part["usd"] for part in parts])
    assert "The time is" in page.code[0].value


def test_a_simulation_has_no_bill(store):
    swept(store)
    assert "Where the bill goes" not in text_of(opened("costs"))
