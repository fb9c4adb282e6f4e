import json
import os

import pytest

from ctxsweep.runs.paid import retries
from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.runs.spec_file import spec_as_toml
from ctxsweep.sweeps import live_check
from tests.runs.live.provider import KEY, MODEL, providing

SMALL = {"items": 6, "subtopics": 2, "document_tokens": 60}


@pytest.fixture(autouse=True)
def provider(monkeypatch, tmp_path):
    """Even a call that names no server goes to this one."""
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "AZURE_OPENAI_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(live_check, "_journals", {})
    with providing() as started:
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("OPENAI_BASE_URL", started.url)
        monkeypatch.setenv("CTXSWEEP_READERS", str(tmp_path / "readers"))
        yield started


@pytest.fixture
def sweep(ctxsweep, provider, tmp_path):
    """A live sweep of one short baseline run of nine turns, unless flags or fields say more."""

    def run(*flags, check=False, **fields):
        usual = {"strategies": (), "lengths": (0,), "seeds": 1, "options": SMALL}
        (tmp_path / "spec.toml").write_text(spec_as_toml(SimulationSpec(**usual | fields)))
        own = [f"--spec={tmp_path / 'spec.toml'}", f"--model={MODEL}", f"--base-url={provider.url}"]
        return with_rows(ctxsweep("sweep", *own, "--json", *["--no-check"] * (not check), *flags))

    return run


@pytest.fixture
def resume(ctxsweep):
    return lambda *flags: with_rows(ctxsweep("resume", "latest", "--json", *flags))


def with_rows(outcome):
    """A paused sweep prints its rows too."""
    printed = json.loads(outcome.out or "{}")
    outcome.status, outcome.rows = printed.get("status"), printed.get("rows", [])
    outcome.row = outcome.rows[0] if outcome.rows else None
    return outcome
