import json
import subprocess
import sys

import pytest

from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.history.messages import from_openai
from ctxsweep.runtime.history.validity import broken_pairs
from ctxsweep.sweeps.store.sweeps import list_sweeps
from tests.histories import CASES, TRACES, needs_traces

SMALL = ("--lengths", "0,3", "--seeds", 2)
ROW = {"strategy", "spec", "max_tokens", "window", "runs", "endings", "turns", "input_tokens"}
ROW |= {"peak_tokens", "cost_usd", "flagged_turns"}


def test_sweep_list_and_show_follow_the_contract(ctxsweep):
    swept = ctxsweep("sweep", *SMALL, "--json").json
    assert (swept["status"], swept["evidence"]) == ("done", "simulated")
    assert [row["spec"] for row in swept["rows"][::2]] == [
        *("baseline", "trimming:max_tokens=4000", "selective", "selective:scope=section")
    ]
    for row in swept["rows"]:
        assert row.keys() >= ROW | {"length", "quality", "quality_low", "quality_high"}
        assert (row["runs"], row["endings"]) == (2, {"done": 2})
    assert ctxsweep("show", swept["id"], "--json").json == swept
    assert ctxsweep("resume", swept["id"], "--json").json == swept
    (listed,) = ctxsweep("list", "--json").json
    assert listed == {key: value for key, value in swept.items() if key in listed}
    assert "rows" not in listed
    assert "simulated" in ctxsweep("show", "latest").out.splitlines()[0]


def test_replay_pools_its_traces_and_warns_of_repairs_on_standard_error(ctxsweep):
    files = (CASES / "orphan-in-input.json", CASES / "parallel-calls.json")
    outcome = ctxsweep(
        "replay", *files, "--sample", "--strategy", "window", "--window", "2,6", "--json"
    )
    assert "orphan-in-input.json, message" in outcome.err
    assert outcome.json["evidence"] == "replayed"
    assert [row["window"] for row in outcome.json["rows"]] == [None, 2, 6]
    for row in outcome.json["rows"]:
        assert row.keys() >= ROW | {"retention", "retention_in_context"}
        assert not row.keys() & {"length", "quality"}
        assert row["runs"] == 8


def test_views_are_the_ones_that_replay_measures_and_nothing_is_stored(ctxsweep, store):
    flags = (CASES / "parallel-calls.json", "--strategy", "trimming", "--max-tokens", 300)
    lines = ctxsweep("views", *flags).out.splitlines()
    views = [list(map(from_openai, json.loads(line))) for line in lines]
    assert not store.path.exists()
    row = ctxsweep("replay", *flags, "--json").json["rows"][1]
    sizes = [make_counter().total(view) for view in views]
    assert (len(views), sum(sizes), max(sizes)) == (
        row["turns"],
        row["input_tokens"],
        row["peak_tokens"],
    )
    assert not any(map(broken_pairs, views))


@needs_traces
def test_all_twelve_real_chat_logs_replay(ctxsweep):
    flags = ("--strategy", "trimming", "--max-tokens", "3000,16000", "--json")
    baseline, small, large = ctxsweep("replay", TRACES / "openai-chat", *flags).json["rows"]
    assert [row["endings"] for row in (baseline, small, large)] == [{"done": 12}] * 3
    assert small["retention"] < large["retention"] < baseline["retention"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("sweep --max-tokens 0", "--max-tokens: '0' is no budget"),
        ("sweep --max-tokens 4,500", "can be one budget or 2"),
        ("sweep --strategy trimming:max_tokens=0", "max_tokens should be greater"),
        ("sweep --strategy trim", "unknown strategy 'trim'"),
        ("sweep --strategy window:length=3", "unknown parameter 'length'"),
        ("sweep --lengths 501", "past the limit of 500"),
        ("sweep --reader nobody", "unknown reader"),
        ("sweep --price no-such-model", "no price is known"),
        ("sweep --mix 50,20,20", "add up to 100"),
        ("sweep --memory store", "cannot use the memory"),
        ("sweep --seeds 9000", "144,000 runs"),
        ("replay missing.json", "missing.json"),
        (f"replay {__file__}", "test_commands.py"),
        ("replay", "name a log"),
        ("show nothing", "no sweep 'nothing'"),
    ],
)
def test_bad_input_gets_one_message_and_stores_nothing(ctxsweep, store, arguments, cause):
    outcome = ctxsweep(*arguments.split(" ", 1 if __file__ in arguments else -1))
    assert (outcome.code, outcome.out, len(outcome.err.splitlines())) == (2, "", 1)
    assert cause in outcome.err
    assert not store.path.exists()


def test_a_spec_file_with_a_floor_is_a_check_and_flags_overrule_it(ctxsweep, tmp_path):
    spec = tmp_path / "sweep.toml"
    lines = ['strategies = ["trimming"]', "max_tokens = 1000", "lengths = [4]", "seeds = 1"]
    spec.write_text("\n".join([*lines, 'reader = "perfect"', "fail_under = 0.99"]))
    failed = ctxsweep("sweep", "--spec", spec)
    assert failed.code == 1
    assert "trimming:max_tokens=1000 at length 4: quality 0.850 is under 0.99" in failed.err
    assert ctxsweep("sweep", "--spec", spec, "--max-tokens", 16000).code == 0
    assert ctxsweep("sweep", "--spec", spec, "--fail-under", 0.85).code == 0
    assert (
        ctxsweep("sweep", "--spec", spec, "--fail-under", 0, "--strategy", "trimming-recipe").code
        == 1
    )


def test_help_and_the_pages_load_nothing_heavy():
    def loaded_by(code):
        script = f"import sys; {code}; print(*sys.modules)"
        return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())

    on_help = loaded_by("from ctxsweep.cli.main import build_parser; build_parser()")
    assert not on_help & {"langchain_core", "pydantic", "duckdb", "pandas", "streamlit"}
    on_pages = loaded_by(
        "import ctxsweep.ui.sweep.scenario, ctxsweep.ui.sweep.logs, "
        "ctxsweep.ui.compare.view, ctxsweep.ui.sweep.results; "
        "from ctxsweep.runs.spec import SimulationSpec; "
        "from ctxsweep.sweeps.plan import make_plan; make_plan(SimulationSpec())"
    )
    assert not on_pages & {"langgraph", "langchain", "langchain_openai"}


@pytest.mark.usefixtures("short_sample")
def test_replay_says_when_it_guesses_the_logs_tools(ctxsweep):
    assert (
        "selective guesses read_tool" in ctxsweep("replay", "--sample", "--strategy=selective").err
    )


def test_replay_with_nothing_named_goes_on_to_search(ctxsweep, store):
    assert ctxsweep("replay", CASES / "parallel-calls.json").code == 0
    search, replay = list_sweeps(store)
    assert (search.advises_on, search.purpose) == (replay.id, "finished_search")


@pytest.mark.usefixtures("short_sample")
def test_replay_does_not_warn_when_it_is_told_the_logs_tools(ctxsweep):
    told = "selective:read_tool=read_file,write_tool=write_file"
    assert "warning" not in ctxsweep("replay", "--sample", "--strategy", told).err


def test_a_table_keeps_users_text_whole_and_plain(ctxsweep):
    name = "[red]航海[/red] :smile: " + "long " * 30 + "name"
    ctxsweep("sweep", "--lengths=0", "--seeds=1", "--strategy=baseline", f"--name={name}")
    header, row = ctxsweep("list").out.splitlines()
    assert name in row
    assert len(header) == len(row) + 2  # Each of the two Chinese characters is two columns wide.
