"""What users stored with each release still opens, whole."""

import json
import re
from itertools import product
from pathlib import Path

import pytest

from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import list_sweeps
from tests.release.surfaces import (
    AGENTS,
    FIRST,
    LATEST,
    RELEASES,
    command,
    converse,
    differences,
    frozen,
    keys_of,
    printed,
    say,
    unpack,
)
from tests.runs.evaluation.agents import agent_with, evaluated, tasks
from tests.runs.live.provider import KEY, providing

# These keys must stay, but their values are worked out on reading, by rules that may be corrected.
DERIVED = ("cost_usd", "retention_low", "retention_high")
OF_THE_MOMENT = ("id", "name", "created_at", "published", "strategy_seconds")
# A view that is cut now also holds the first task's answer, and lines that keep its roles in turn.
SIZES = ("input_tokens", "output_tokens", "peak_tokens", "cost_uncached_usd")
CALL_THAT_CUTS_SOONER = {"trimming:max_tokens=400": 0, "batched:max_tokens=400": 1}
# Its last call makes a cut. The new note may hold more than the release's did, and never less.
WRITES_A_NEW_NOTE = "workset:max_tokens=600"


def stored(name, folder="expected"):
    text = Path(folder, f"{name}.json").read_text(encoding="utf-8")
    return json.loads(with_notes_reworded(text), object_hook=with_shares_in_range)


def with_notes_reworded(text):
    """A note is written on reading. Its words have changed, and its figures must not."""
    return re.sub(
        r'"([^"]+): too few tasks \((\d+)\) to tell whether it loses quality\. '
        r"About (\d+) would show",
        r'"There are too few tasks (\2) to rule out a loss of quality with \1. '
        r"It would take about \3 tasks to detect",
        text,
    )


def with_shares_in_range(row):
    """The release let a share's interval pass 0 and 1. It now ends there."""
    bounds = [
        key for key in row if re.fullmatch(r"quality(?!_difference).*_(low|high)", key) and row[key]
    ]
    return row | {key: min(max(row[key], 0.0), 1.0) for key in bounds}


def assert_same_figures(name, shown, aside=()):
    assert differences(stored(name), shown, aside=(*DERIVED, *aside)) == []
    assert all(row["cost_usd"] > 0 for row in shown["rows"])


def assert_same_export(name, aside=()):
    """Every turn, item, message and view."""
    exported = json.loads(command("export", name))
    aside = ("version", "written_by", *DERIVED, *aside)
    assert differences(stored(name, "exports"), exported, aside=aside) == []


def test_the_results_file_holds_every_sweep_as_it_was(home, release):
    assert differences(stored("list"), printed("list")) == []
    for name, columns in frozen(release, "interface.json")["columns"].items():
        assert_same_figures(name, printed("show", name))
        assert_same_export(name)
        header = command("export", name, "--format=csv").splitlines()[0]
        assert set(header.split(",")) >= set(columns.split(",")), name


def test_exports_are_imported_whole(home, release, monkeypatch):
    monkeypatch.setenv("CTXSWEEP_DB", "empty.duckdb")
    for name in frozen(release, "interface.json")["columns"]:
        command("import", f"exports/{name}.json")
        assert_same_figures(name, printed("show", name), ("id", "published"))
        assert_same_export(name, ("id", "key"))


@pytest.mark.parametrize(
    ("release", "name"),
    [*product(RELEASES, ["report", "support", "replay"]), (FIRST, "spanish"), (FIRST, "chat")],
)
def test_a_spec_file_means_the_same_runs(home, name):
    run = "replay" if name == "replay" else "sweep"
    shown = printed(run, f"--spec={name}.toml", "--db=empty.duckdb")
    # A spec file that names no price gets this release's default.
    assert_same_figures(name, shown, (*OF_THE_MOMENT, *SIZES, "prices", "turns"))
    for old, new in zip(stored(name)["rows"], shown["rows"], strict=True):
        if old["strategy"] == "ledger" and new["turns"] != old["turns"]:
            # It writes another note than it did, with which the agent may finish sooner.
            assert all(new[key] < old[key] for key in ("turns", "input_tokens"))
            continue
        slack = 1e-9 if old["spec"] == "baseline" else 0.04
        assert new["turns"] == old["turns"]
        assert [new[key] for key in SIZES] == pytest.approx([old[key] for key in SIZES], rel=slack)


def test_a_paused_live_sweep_resumes_without_paying_twice(home, monkeypatch):
    with providing() as provider:
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        resumed = printed("resume", "live-paused", "--max-total-tokens=1000000")
    rows = stored("live-agent")["rows"]
    assert resumed["status"] == "done"
    assert [row["quality"] for row in resumed["rows"]] == [row["quality"] for row in rows]
    assert 0 < len(provider.requests) < sum(row["calls"] for row in rows)


@pytest.mark.parametrize("release", [LATEST])
def test_a_paused_evaluation_resumes_without_repeating_a_run(home):
    built = []

    def make_agent(strategy):
        built.append(strategy)
        return agent_with(strategy)

    paused = stored("evaluated-paused")
    report = evaluated(
        make_agent, tasks, db="results.duckdb", resume="evaluated-paused", max_cost=1
    )
    assert (report.status, paused["finished"], len(built)) == ("done", 2, paused["planned"] - 2)
    assert [r["quality"] for r in report.rows] == [
        r["quality"] for r in stored("evaluated")["rows"]
    ]


@pytest.mark.parametrize("release", [LATEST])
def test_a_stored_search_is_still_known_as_one(home):
    store = Store("results.duckdb")
    searches = [sweep.advises_on for sweep in list_sweeps(store) if sweep.is_trial]
    assert searches == [stored("replay")["id"]]


def test_a_reader_file_reads_as_it_did(home, release):
    shown = printed("sweep", "--spec=support.toml", "--lengths=3,12", "--reader=reader.json")
    assert [row["quality"] for row in shown["rows"]] == frozen(release, "with-reader.json")


def test_commands_on_stored_sweeps_print_the_same_keys(home, release):
    for line, keys in frozen(release, "interface.json")["keys"].items():
        assert set(keys) - keys_of(printed(*line.split())) == set(), line


def held_in(views):
    """The requests, crates, stubs and summaries in each view, however they are framed."""
    return [set(re.findall(r"manifest[\d-]+|cleared|\w+ ink", " ".join(view))) for view in views]


def test_each_thread_goes_on_from_its_strategys_state(tmp_path, release):
    unpack(release, "threads.tar.xz", tmp_path)
    for thread, views in stored("views", tmp_path).items():
        sent = converse(tmp_path / "threads.sqlite", thread, [99], "new ink")
        now, then = held_in(sent), held_in(views)
        call = CALL_THAT_CUTS_SOONER.get(re.split("[ +]", thread)[-1])
        if release == FIRST and call is not None:
            assert {"manifest0", "manifest99"} < now.pop(call) < then.pop(call), thread
        if thread.endswith(WRITES_A_NEW_NOTE) and release == LATEST:
            assert now.pop() >= then.pop(), thread
        assert now == then, thread


@pytest.mark.parametrize(("release", "name"), [*product(RELEASES, ["ledger"]), (LATEST, "workset")])
@pytest.mark.parametrize("agent", AGENTS)
def test_a_resumed_thread_is_sent_its_stored_note_word_for_word(tmp_path, release, name, agent):
    unpack(release, "threads.tar.xz", tmp_path)
    views = stored("views", tmp_path)
    (thread,) = (thread for thread in views if thread.startswith(f"{agent} {name}"))
    (note,) = (text for text in views[thread][0] if "[Earlier messages were cut." in text)
    assert note in converse(tmp_path / "threads.sqlite", thread, [99], "new ink")[0]


@pytest.mark.parametrize(
    ("release", "name"),
    [*product(RELEASES, ["batched", "ledger", "masking", "summary"]), (LATEST, "workset")],
)
def test_a_thread_that_had_lost_its_state_would_be_noticed(tmp_path, release, name):
    unpack(release, "threads.tar.xz", tmp_path)
    for thread, views in stored("views", tmp_path).items():
        if thread.startswith(f"manager {name}"):
            sent = converse(tmp_path / "threads.sqlite", thread, [99], "new ink", ctxsweep={})
            assert held_in(sent) != held_in(views), thread


def test_the_memory_page_has_its_threads_and_facts(visit):
    thread = visit("/memory?checkpointer=SQLite&store=None&chat_strategy=batched&budget=200")
    assert thread.chat_message[0].text[0].value == "My pet is a ferret."
    assert say(thread, "Where do I live?") == "Your city is Oslo."
    facts = visit("/memory?checkpointer=None&store=SQLite")
    assert say(facts, "What is my pet?") == "Your pet is a ferret."
