"""What the commands say of logs, what they can be told of them, and what the calls cost."""

import json
from pathlib import Path

import pytest

from ctxsweep.logs.read import read_paths
from ctxsweep.logs.trace import LogSettings, ReadOptions
from ctxsweep.runs.spec import ReplaySpec
from ctxsweep.runs.spec_file import read_spec_file, spec_as_toml
from tests.histories import CASES
from tests.logs.logs import CHAT, lines, reply, user
from tests.logs.tracing_servers import KEY, Langfuse, LangSmith, Refusal, calls_of_thread, connected

TOOL = {"name": "read", "description": "Read a file.", "input_schema": {"type": "object"}}


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def baseline(ctxsweep):
    def row(*arguments):
        outcome = ctxsweep("replay", *arguments, "--strategy", "baseline", "--json")
        return outcome.json["rows"][0] | {"prices": outcome.json["prices"], "said": outcome.err}

    return row


@pytest.mark.parametrize(
    ("name", "dollars", "within"),
    [
        ("langgraph-history.json", 5, 0.001),
        ("forked-session", 0.0495, 0.001),
        ("claude-1h-cache.jsonl", 1, 0.001),
        ("claude-stub-output.jsonl", 0.05, 0.1),
        ("zero-cost.json", 0.25, 0.001),
        ("tau2-cost.json", 0.04, 0.001),
    ],
)
def test_a_log_has_its_true_price(baseline, name, dollars, within):
    row = baseline(CASES / "logs" / name)
    assert row["recorded_cost_usd"] == pytest.approx(dollars, rel=within)
    assert ("estimate" in str(row.get("notes"))) == ("stub" in name)
    if name.startswith(("claude", "zero", "tau2")):
        assert row["cost_usd"] == pytest.approx(dollars, rel=within)


def test_each_call_has_its_own_models_price(baseline):
    usage = {"prompt_tokens": 100, "completion_tokens": 100_000}
    models = ("gpt-4o", "gpt-4o", "gpt-4o-mini", "our-own")
    said = [[user(f"{n}?"), {**reply(), "model": m, "usage": usage}] for n, m in enumerate(models)]
    Path("log.json").write_bytes(lines(*(message for pair in said for message in pair)))
    row = baseline("log.json")
    assert row["cost_usd"] == pytest.approx(1 + 1 + 0.06 + 1, rel=0.001)
    assert (row["recorded_turns"], row["prices"]) == (3, ["gpt-4o", "gpt-4o-mini"])
    assert "our-own has no known price" in row["notes"][0]
    assert "gpt-4o (2 calls), gpt-4o-mini (1 call), our-own (1 call)" in row["said"]
    assert "on 4 of the calls: 400 in, 400,000 out" in row["said"]


def test_what_was_read_comes_first_and_strict_allows_no_skip(ctxsweep, baseline):
    Path("logs").mkdir()
    Path("logs/a.json").write_bytes(lines(CHAT))
    for name, text in (("b.json", "{oops"), ("notes.txt", "Hello")):
        Path("logs", name).write_text(text)
        said = baseline("logs")["said"]
        assert said.startswith("Read 1 conversation as openai-chat: 2 model calls, 1 tool call.")
        assert name in said
        strict = ctxsweep("replay", "logs", "--strict")
        assert (strict.code, name in strict.err) == (2, True)
        Path("logs", name).unlink()
    assert baseline("logs", "--strict")["runs"] == 1


def test_flags_and_spec_files_supply_what_a_log_lacks(ctxsweep, baseline):
    Path("ci").mkdir()
    Path("ci/log.json").write_bytes(lines(*([user(f"{n}?"), reply()] for n in range(5))))
    Path("ci/prompt.md").write_text("Sé breve.\r\n", "utf-16")
    Path("ci/tools.json").write_text(json.dumps({"tools": [TOOL]}))
    flags = ("--system-prompt", "ci/prompt.md", "--tools", "ci/tools.json", "--limit", 2)
    views = ctxsweep("views", "ci/log.json", "--strategy", "baseline", *flags)
    assert [json.loads(view)[0]["content"] for view in views.out.splitlines()] == ["Sé breve."] * 2
    assert "2 conversations (a seeded sample of 5)" in views.err
    settings = LogSettings(system_prompt="prompt.md", tools="tools.json", limit=2)
    Path("ci/replay.toml").write_text(spec_as_toml(ReplaySpec(), ["log.json"], settings))
    from_file, with_flags = baseline("--spec", "ci/replay.toml"), baseline("ci/log.json", *flags)
    assert (from_file["runs"], from_file["input_tokens"]) == (2, with_flags["input_tokens"])
    assert with_flags["input_tokens"] > baseline("ci/log.json", *flags[:2])["input_tokens"]
    bad = ctxsweep("replay", "ci/log.json", "--tools", "ci/log.json")
    assert (bad.code, "list of tool schemas" in bad.err) == (2, True)


def test_a_logs_own_prompt_stays_and_a_larger_sample_holds_a_smaller_one():
    Path("log").write_bytes(lines(*([CHAT[0], user(f"{n}?"), reply()] for n in range(20))))
    small, large = (read_paths(["log"], ReadOptions("Other.", limit=n)).traces for n in (3, 8))
    assert {trace.messages[0].content for trace in large} == {"Be exact."}
    assert {trace.name for trace in small} < {trace.name for trace in large}
    assert [trace.name for trace in small] != ["log#1", "log#2", "log#3"]


def test_a_spec_file_keeps_a_databases_url():
    Path("replay.toml").write_text('paths = ["postgresql://me@db/app"]')
    assert read_spec_file(Path("replay.toml")).paths == ["postgresql://me@db/app"]


@pytest.mark.parametrize("kind", [LangSmith, Langfuse])
def test_commands_fetch_from_a_service_and_store_no_key(ctxsweep, baseline, monkeypatch, kind):
    calls = [*calls_of_thread("a"), *calls_of_thread("b", days_ago=(9, 9, 9))]
    with connected(kind(calls), monkeypatch) as service:
        assert ctxsweep("bill", service.address, "--json").json["calls"] == 6
        said = baseline(service.address, "--since", "10d", "--strict")["said"]
        assert "Listing model calls" in said
        assert "Read 2 conversations" in said
        Path("spec.toml").write_text(f'paths = ["{service.address}"]\nsince = "2w"\nlimit = 1')
        assert "a seeded sample of its 2 conversations" in baseline("--spec", "spec.toml")["said"]

        def refuse_later_pages(_, query):
            if query.get("cursor") and ("ids" in query or ",io," in query.get("fields", "")):
                raise Refusal(500)

        service.interfere = refuse_later_pages
        assert "warning: lang" in ctxsweep("bill", service.address).err
        refused = ctxsweep("bill", service.address, "--strict")
        assert (refused.code, "the fetch is incomplete" in refused.err) == (2, True)
    stored = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    assert stored
    assert not any(KEY.encode() in data for data in stored)


def test_a_period_is_checked_and_said_not_to_apply_to_files(ctxsweep):
    Path("log.json").write_bytes(lines(CHAT))
    assert "the period was ignored" in ctxsweep("bill", "log.json", "--since", "7d").err
    assert "should be a length such as" in ctxsweep("bill", "log.json", "--since", "7").err
