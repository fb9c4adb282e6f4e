"""`ctxsweep evaluate`, its examples, and the commands that read what it stored."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.launch import replan
from ctxsweep.sweeps.store.sweeps import find_sweep, list_sweeps
from tests.runs.evaluation.agents import BUDGET, TURNS
from tests.runs.live.provider import KEY, providing

ROOT = Path(__file__).parents[3]
GRID = ("--strategy=trimming", f"--max-tokens={BUDGET}")


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "my_agent.py"
    path.write_text(
        "from tests.runs.evaluation.agents import check, make_agent, tasks\nprint('hi')\n"
    )
    return path


def test_the_invoices_example_loses_what_is_out_of_view(ctxsweep):
    flags = ("--strategy=batched", "--max-tokens=800", "--json")
    printed = ctxsweep("evaluate", ROOT / "examples/invoices.py", *flags).json
    baseline, batched = printed["rows"]
    assert printed["evidence"] == "evaluated"
    assert baseline["quality"] == 1 and 0 < batched["quality"] < 0.5
    assert batched["quality_difference_high"] < 0


def test_the_deploys_example_reads_again_what_is_out_of_view(ctxsweep):
    flags = ("--strategy=batched", "--max-tokens=1000", "--json")
    baseline, batched = ctxsweep("evaluate", ROOT / "examples/deploys.py", *flags).json["rows"]
    assert baseline["quality"] == batched["quality"] == baseline["score_direct"] == 1
    assert baseline["repeated_tool_calls"] == 0
    assert batched["repeated_tool_calls"] == pytest.approx(1 - batched["score_direct"]) != 0


@pytest.mark.parametrize("example", ["invoices", "deploys"])
def test_one_flag_puts_a_real_model_in(example, ctxsweep, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with providing() as provider:
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        flags = ("--model=gpt-4o", "--max-cost=0.005", "--max-output-tokens=50")
        outcome = ctxsweep("evaluate", ROOT / f"examples/{example}.py", *flags)
    assert outcome.code == 3 and 0 < provider.bill <= 0.005
    assert {(own["model"], own["max_tokens"]) for own in provider.requests} == {("gpt-4o", 50)}


def test_what_was_stored_is_gated_advised_on_shared_and_replayed(ctxsweep, file, tmp_path, store):
    gated = ctxsweep("evaluate", file, *GRID, "--max-tokens=9000", "--fail-under=0.9", "--name=e")
    assert gated.code == 1 and "hi\n" not in gated.out
    assert 0 < gated.out.index("verdict on quality") < gated.out.index("Averages per run")
    assert "quality: your check's score" in gated.out
    assert f"failed the check: trimming:max_tokens={BUDGET}" in gated.err
    assert "trimming:max_tokens=9000 never cut" in gated.err
    rows = ctxsweep("show", "e", "--json").json["rows"]

    advice = ctxsweep("advise", "e", "--min-quality=0.9", "--json").json["advice"]
    assert advice["verdict"] == "keep_everything" and len(list_sweeps(store)) == 1
    assert any("never cut" in reason for reason in advice["reasons"])
    with pytest.raises(InputError, match="only `ctxsweep evaluate` starts one"):
        replan(store, find_sweep(store, "e"))

    for form in ("csv", "html", "json"):
        path = tmp_path / f"out.{form}"
        assert ctxsweep("export", "e", "--format", form, "--out", path).code == 0
        assert "evaluated" in path.read_text() and str(tmp_path) not in path.read_text()
    other = ("--db", tmp_path / "other.duckdb")
    assert ctxsweep("import", path, *other).code == 0
    assert ctxsweep("show", "latest", "--json", *other).json["rows"] == rows

    replayed = ctxsweep("replay", "--evaluation=e", *GRID, "--json").json
    assert [trace["name"] for trace in replayed["spec"]["traces"]] == ["page 1", "page 3"]
    assert [row["turns"] for row in replayed["rows"]] == [TURNS, TURNS]
    assert [row["peak_tokens"] for row in replayed["rows"]] == [r["peak_tokens"] for r in rows[:2]]


def test_a_dry_run_and_a_wrong_file_run_nothing(ctxsweep, file, store):
    dry = ctxsweep("evaluate", file, "--dry-run", "--repeats=2")
    assert dry.code == 0 and "12 runs of your agent" in dry.out
    assert "does not use strategy.model" in ctxsweep("evaluate", file, "--model=gpt-4o").err
    for source, cause in (("tasks = (", "SyntaxError"), ("make_agent = 1", "defines no 'tasks'")):
        file.write_text(source)
        outcome = ctxsweep("evaluate", file)
        assert outcome.code == 2 and cause in outcome.err
    assert "there is no file" in ctxsweep("evaluate", file.with_name("gone.py")).err
    assert list_sweeps(store) == []


def test_a_kill_loses_no_finished_run(ctxsweep, file):
    done = file.with_name("done.txt")
    file.write_text(
        "import os\n"
        "from tests.runs.evaluation.agents import make_agent, tasks\n"
        "def check(task, state):\n"
        "    if task is tasks[1] and 'DIE' in os.environ:\n"
        "        os.kill(os.getpid(), 9)\n"
        f"    with open({str(done)!r}, 'a') as out:\n"
        "        return out.write('x') > 0\n"
    )
    command = [sys.executable, "-m", "ctxsweep", "evaluate", file, *GRID]
    killed = subprocess.run(command, cwd=ROOT, env=os.environ | {"DIE": "1"}, capture_output=True)
    assert (killed.returncode, done.read_text()) == (-9, "xx")
    source = file.read_text()
    file.write_text(source + "# Edited.\n")
    assert "has changed since" in ctxsweep("resume", "latest").err
    file.write_text(source)
    rows = ctxsweep("resume", "latest", "--json").json["rows"]
    assert done.read_text() == "xxxx" and [row["runs"] for row in rows] == [2, 2]
