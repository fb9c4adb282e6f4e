import pytest

from ctxsweep.runtime.budgets import parse_budgets, stops_between
from ctxsweep.runtime.errors import InputError


@pytest.mark.parametrize(
    ("text", "budgets"),
    [
        ("2000,4000", [2000, 4000]),
        ("4,000", [4000]),
        ("128,000", [128_000]),
        ("1,048,576", [1_048_576]),
        ("64 000", [64_000]),
        ("1\u202f000\u00a0000, 8 000", [1_000_000, 8000]),
        ("2, 500", [2, 500]),
        ("32k, 1.5K,8_000", [32_000, 1500, 8000]),
    ],
)
def test_budgets_are_read_as_they_were_meant(text, budgets):
    assert parse_budgets(text) == budgets


@pytest.mark.parametrize(
    "text", ["2,500", "300,600", "16,384", "4,000,8,000", "0", "-5", "", "4.5", "0k", "4 8"]
)
def test_what_is_ambiguous_or_no_budget_is_refused(text):
    with pytest.raises(InputError):
        parse_budgets(text)


def test_the_command_names_both_readings(ctxsweep):
    outcome = ctxsweep("sweep", "--max-tokens", "2,500")
    assert outcome.code == 2 and "2500, or '2, 500'" in outcome.err


def test_stops_are_logarithmic_and_fit_the_data():
    assert stops_between(1700, 8655) == [2000, 3000, 4000, 6000, 8000]
    assert stops_between(1700, 1800) == [2000, 3000, 4000]
    assert stops_between(300_000, 10**9) == [384_000, 512_000, 768_000, 1_000_000]
    assert stops_between(10**8, 10**9) == [512_000, 768_000, 1_000_000]
