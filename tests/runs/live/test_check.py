import io
import sys

import pytest

from tests.runs.live.provider import refusal

NO_TOOLS = refusal(400, '"auto" tool choice requires --enable-auto-tool-choice')


def test_a_sound_server_passes_every_check(sweep):
    said = sweep(check=True, lengths=(4,)).err
    for subject in ("key and model", "usage", "tool calling", "long prompts"):
        assert f"ok: {subject}:" in said
    assert "as timed" in said


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        ("key", "OPENAI_API_KEY"),
        ("model", "Check the model's name"),
        ("path", "usually in /v1"),
        ("tools", "--live reader"),
        ("truncation", "OLLAMA_CONTEXT_LENGTH"),
    ],
)
def test_a_failed_check_gives_advice_and_stores_nothing(
    sweep, provider, store, monkeypatch, fault, advice
):
    flags = {
        "model": ["--model=missing", "--price=gpt-4o"],
        "path": [f"--base-url={provider.url.removesuffix('/v1')}"],
    }
    if fault == "key":
        monkeypatch.setenv("OPENAI_API_KEY", "wrong-0123456789")
    if fault == "tools":
        provider.behave = lambda body: NO_TOOLS if "tools" in body else None
    provider.cuts_at = 1024 if fault == "truncation" else None
    outcome = sweep(*flags.get(fault, []), check=True, lengths=(10,))
    assert (outcome.code, store.path.exists()) == (2, False)
    assert advice in outcome.err and outcome.err.count("\n") == 1
    assert "wrong-0123456789" not in outcome.err


def test_lesser_faults_are_warnings(sweep, provider):
    provider.reports_usage = False
    provider.behave = lambda body: {"content": 'locate(ship="Victoria")'}
    outcome = sweep(check=True, lengths=(10,))
    assert outcome.status == "done"
    assert "warning: usage: not reported" in outcome.err
    assert "warning: tool calling: the call to locate came as text" in outcome.err
    assert "truncation cannot be checked without usage" in outcome.err


@pytest.mark.parametrize("mode", ["agent", "reader"])
def test_the_estimate_makes_no_call_and_foretells_the_sweep(sweep, provider, store, mode):
    grid = {"strategies": ("trimming",), "max_tokens": 800, "lengths": (0, 3)}
    expected = sweep(f"--live={mode}", "--dry-run", **grid).json
    assert (provider.requests, store.path.exists()) == ([], False)
    rows = sweep(f"--live={mode}", **grid).rows
    assert expected["calls"] == len(provider.requests)
    assert expected["input_tokens"] == sum(row["estimated_input_tokens"] for row in rows)
    assert expected["cost_usd"] == pytest.approx(provider.bill, rel=0.3)


def test_the_estimate_says_when_the_cap_will_stop_the_sweep(ctxsweep):
    flags = ["sweep", "--model=gpt-4o", "--dry-run", "--lengths=0", "--strategy=baseline"]
    assert "The cap is $1.00.\n" in ctxsweep(*flags).out
    assert "pause there" in ctxsweep(*flags, "--seeds=100").out
    assert "pause there" in ctxsweep(*flags, "--max-output-tokens=100000").out


@pytest.mark.parametrize(("typed", "starts"), [("y\n", True), ("\n", False)])
def test_a_terminal_is_asked_first(sweep, provider, monkeypatch, typed, starts):
    monkeypatch.setattr(
        sys, "stdin", type("Tty", (io.StringIO,), {"isatty": lambda _: True})(typed)
    )
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "Start? [y/N]" in sweep().err
    assert bool(provider.requests) is starts


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--live=reader"], "--live only applies to a real model"),
        (["--dry-run"], "--dry-run only applies to a real model"),
        (["--model=gpt-4o", "--max-cost=0"], "above 0"),
        (["--model=gpt-4o", "--max-cost=nan"], "above 0"),
        (["--model= "], "should be a name"),
    ],
)
def test_bad_flags_get_one_message(ctxsweep, store, flags, message):
    outcome = ctxsweep("sweep", *flags)
    assert (outcome.code, store.path.exists()) == (2, False)
    assert message in outcome.err
