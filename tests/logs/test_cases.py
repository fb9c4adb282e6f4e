"""The hard cases, the built-in sample and the recorded runs, as they are read."""

import json

import pytest

from ctxsweep.logs.read import read_paths
from ctxsweep.logs.sample import sample_trace
from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import calls_of, text_of
from ctxsweep.runtime.history.validity import check_view
from ctxsweep.runtime.strategies.fitting import pinned
from tests.histories import CASES, TRACES, needs_traces, turns_of
from tests.logs.logs import assert_canonical, checked, counts, lines, read, roles

LOGS = CASES / "logs"
# Conversations, model calls and tool calls.
MISREAD = {
    "langgraph-history.json": (1, 2, 0),
    "langsmith-root-runs.json": (1, 2, 0),
    "growing-requests.jsonl": (1, 2, 0),
    "forked-session": (1, 11, 0),
    "langsmith-llm-run.json": (1, 2, 0),
    "run-list-with-tool-run.json": (1, 2, 0),
    "bedrock.json": (1, 2, 2),
    "vercel.json": (1, 2, 2),
    "cline.json": (1, 2, 1),
    "call-twice.json": (1, 2, 1),
}
RECORDED = {
    "langchain/made-thread-history.json": ("langgraph", 1, 4, 2),
    "langsmith/made-all-runs.json": ("langsmith", 1, 4, 2),
    "langsmith/made-llm-runs.json": ("langsmith", 1, 4, 2),
    "langsmith/made-root-runs.json": ("langsmith", 1, 4, 2),
    "langsmith/anthropic-runs.json": ("langsmith", 1, 2, 1),
    "langsmith/tool-call-runs.jsonl": ("langsmith", 1, 2, 1),
    "langfuse/api-trace.json": ("langfuse", 1, 1, 0),
    "langfuse/langgraph-python.json": ("langfuse", 1, 2, 1),
    "langfuse/openai-agents.json": ("langfuse", 1, 2, 1),
    "spans/genai-live.json": ("opentelemetry", 3, 8, 5),
    "spans/genai-otlp.json": ("opentelemetry", 2, 4, 1),  # And two plans, as side calls.
    "spans/openinference-live.json": ("opentelemetry", 2, 5, 4),
    "spans/openinference-adot.json": ("opentelemetry", 3, 3, 1),
    "spans/made-mlflow.json": ("mlflow", 1, 4, 2),
    "others/gemini-contents.json": ("gemini", 1, 1, 1),
    "others/vercel.json": ("vercel-ai", 1, 1, 1),
    "others/made-pydantic-ai.json": ("pydantic-ai", 1, 2, 1),
    "others/bedrock.json": ("bedrock", 6, 15, 9),
    "tau2/telecom.json.gz": ("tau2-bench", 40, 1013, 656),
}
READ = (
    "anthropic/*",
    "atif/*",
    "inspect/*",
    "langchain/dumpd*",
    "openai-*/*",
    "pi/*",
    "swe-agent/*",
)


@pytest.mark.parametrize("case", sorted(CASES.glob("*.json")), ids=lambda path: path.stem)
def test_trimming_and_window_give_valid_views(case):
    (trace,) = checked(read_paths([case])).traces
    whole = History(trace.messages)
    least = whole.counter.total(whole[index] for index in pinned(whole))
    specs = [f"trimming:max_tokens={budget}" for budget in range(least, whole.tokens() + 40, 23)]
    for spec in specs + [f"window:size={size}" for size in range(1, 13)]:
        for history, viewing in turns_of(spec, trace.messages):
            findings = check_view(viewing.view, history)
            assert (findings.invalid, findings.empty, findings.request_lost) == (None, None, None)


def test_the_sample_is_a_long_valid_conversation_that_says_it_is_made_up():
    trace = sample_trace()
    assert_canonical(trace)
    assert trace.digest == sample_trace().digest
    assert "made-up" in trace.name
    assert roles(trace).count("assistant") >= 60
    assert History(trace.messages).tokens() >= 25_000


@pytest.fixture(scope="module")
def recorded():
    paths = [path for pattern in READ for path in TRACES.glob(pattern)]
    return {
        path.relative_to(TRACES).as_posix(): checked(read_paths([path])).traces[0] for path in paths
    }


@needs_traces
def test_every_recorded_run_is_read_in_its_format(recorded):
    harnesses = {"anthropic": "claude-code", "openai-responses": "codex"}
    for name, trace in recorded.items():
        folder = name.partition("/")[0]
        assert trace.format == harnesses.get(folder, folder)


@needs_traces
def test_the_pi_log_sums_to_its_bill_and_agrees_with_its_openai_form(recorded):
    def wording(trace):
        return [(m.type, text_of(m), calls_of(m)) for m in trace.messages]

    pi = recorded["pi/long-coding.jsonl"]
    assert (len(pi.messages), len(pi.calls), pi.model) == (900, 439, "claude-sonnet-4-5")
    assert round(sum(call.cost_usd for call in pi.calls.values()), 2) == 30.33
    # One reply was aborted before it said anything. It was billed, and only pi's log shows that.
    spoken = wording(pi)
    spoken.remove(("ai", "(no reply)", []))
    assert spoken == wording(recorded["openai-chat/long-coding.json"])


@needs_traces
@pytest.mark.parametrize(
    ("name", "total"),
    [
        ("openai-responses/codex.jsonl", 27_148),
        ("inspect/browser.json", 15_516),
        ("atif/multi-tool.json", 9_785),
    ],
)
def test_usage_sums_to_the_logs_own_total(recorded, name, total):
    calls = recorded[name].calls.values()
    assert sum(call.input_tokens + call.output_tokens for call in calls) == total


@pytest.mark.parametrize("name", MISREAD)
def test_each_call_of_a_hard_log_is_read_once(name):
    reading = checked(read_paths([LOGS / name]))
    assert counts(reading) == MISREAD[name]
    assert [warning for warning in reading.warnings if "counted once" not in warning] == []


def test_header_and_event_lines_are_passed_over():
    reading = checked(read_paths([LOGS / "header-line.jsonl"]))
    assert (counts(reading), reading.strict_failure()) == ((1, 2, 1), None)
    assert "line 1: a record with no messages was passed over" in reading.warnings[0]


@pytest.mark.parametrize("numbers", [{}, {"parse_int": str, "parse_float": str}])
def test_a_gateways_status_lines_are_no_model_calls(numbers):
    log = (LOGS / "status-lines.jsonl").read_text().splitlines()
    reading = read(lines(*(json.loads(line, **numbers) for line in log)))
    assert (counts(reading), reading.strict_failure()) == ((1, 2, 0), None)
    assert [call.cost_usd for call in reading.traces[0].calls.values()] == [0.01, 0.01]


@needs_traces
@pytest.mark.parametrize("name", RECORDED)
def test_each_call_of_a_tools_export_is_read_once(name):
    reading = checked(read_paths([TRACES / name]))
    assert (reading.traces[0].format, *counts(reading)) == RECORDED[name]
    assert reading.warnings == []


@needs_traces
def test_four_exports_of_one_thread_are_one_conversation():
    paths = [*TRACES.glob("langsmith/made-*"), TRACES / "langchain/made-thread-history.json"]
    assert counts(checked(read_paths(paths))) == (1, 4, 2)
