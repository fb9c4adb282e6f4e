"""The `bill` command."""

import pytest

from tests.analysis.bill.recordings import CASES, record

CLOCK, PLAIN = CASES / "clock-in-prompt.jsonl.gz", CASES / "plain.jsonl.gz"


def test_it_opens_with_the_answer_and_fits_one_screen(ctxsweep, store):
    lines = ctxsweep("bill", CLOCK).out.splitlines()
    assert lines[0] == (
        "82% of this bill is cache misses, because the system prompt changes on every call. "
        "Keeping it the same would save $0.66 of $0.81."
    )
    assert "The time is" in lines[2]
    assert len(lines) <= 24
    assert not store.path.exists()


def test_the_json_has_the_documented_keys(ctxsweep):
    bill = ctxsweep("bill", CLOCK, "--json").json
    assert (bill["calls"], bill["traces"], bill["basis"]) == (40, 2, "recorded")
    names = ["opening", "history", "cache_misses", "new_input", "output"]
    assert [part["part"] for part in bill["parts"]] == names
    assert sum(part["share"] for part in bill["parts"]) == pytest.approx(1)
    assert bill["misses"][0].keys() == {"cause", "calls", "usd", "difference"}
    assert bill["tools"][0].keys() == {"tool", "calls", "tokens", "usd"}
    assert bill["levers"][0].keys() == {"lever", "saving_usd", "share", "how", "at_most"}
    assert [lever["at_most"] for lever in bill["levers"]] == [False, True]


def test_against_gives_the_old_figures_and_the_change(ctxsweep):
    against = ctxsweep("bill", PLAIN, "--against", CLOCK, "--json").json["against"]
    assert (against["total_usd"], against["comparable"]) == (pytest.approx(0.8148, abs=1e-4), False)
    whole = against["per_conversation"][0]
    assert (whole["part"], whole["change_usd"]) == ("total", pytest.approx(-0.3324, abs=1e-4))
    text = ctxsweep("bill", PLAIN, "--against", CLOCK).out
    assert "82% less" in text
    assert "too few conversations" in text


def test_a_guessed_price_is_marked_beside_the_figure(ctxsweep, tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_bytes(record(4, model=lambda turn: "ours\x1b[2J").content)
    text = ctxsweep("bill", path).out
    assert "(at a guessed price)" in text.splitlines()[0]
    assert "\x1b" not in text
    assert "guess" not in ctxsweep("bill", path, "--price", "gpt-5.4").out


def test_a_free_model_has_a_bill_of_nothing(ctxsweep):
    arguments = ("bill", PLAIN, "--price", "own:input=0,output=0")
    assert ctxsweep(*arguments).out.startswith("These calls cost nothing")
    assert ctxsweep(*arguments, "--against", CLOCK, "--json").json["total_usd"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((), "name a log"), ((PLAIN, "--price", "nobody"), "no price is known")],
)
def test_bad_input_is_refused(ctxsweep, arguments, message):
    outcome = ctxsweep("bill", *arguments)
    assert (outcome.code, message in outcome.err) == (2, True)
