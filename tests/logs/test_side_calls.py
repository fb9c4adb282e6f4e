"""Agents that summarise, and the other calls of a thread that are not turns."""

import pytest

from ctxsweep.logs.overview import overview
from ctxsweep.logs.read import read_paths
from tests.histories import CASES
from tests.logs.logs import checked, counts, lines, read, reply, texts, user
from tests.logs.test_rebuild import SYSTEM, conversation, run, runs, wording

CHAT = conversation("a")
SUMMARY = "The user asked about a0 and a1, and both were read."
TOOLS = [{"name": "read", "description": "Read a file."}]


def side_run(name, messages, answer, time, thread="t", tools=None):
    record = run(name, [], answer, time, thread) | {"inputs": {"messages": messages}}
    record["extra"]["invocation_params"] = {"tools": tools}
    return record


def system(text):
    return {"role": "system", "content": text}


def test_six_summarised_threads_are_six_traces_with_their_whole_histories():
    reading = checked(read_paths([CASES / "bills/already-summarised.jsonl.gz"]))
    assert counts(reading)[:2] == (6, 240)
    for trace in reading.traces:
        assert len(trace.messages) == 81
        assert not any("Here is a summary" in text for text in texts(trace))
        assert [side.purpose for side in trace.side_calls] == ["summary"] * 7
        edited = [at for at, call in trace.calls.items() if call.request.history_edited]
        assert [side.position for side in trace.side_calls] == edited
    assert "are not replayed: 42 (42 for summaries)" in overview(reading)[2]
    assert "on 282 of the calls" in overview(reading)[3]


@pytest.mark.parametrize(
    ("view", "thread"),
    [
        (lambda history: [user(f"So far: {SUMMARY}"), *history[5:]], "t"),
        (lambda history: [user(f"So far: {SUMMARY}"), *history[5:]], None),
        (lambda history: [system(f"So far: {SUMMARY}"), *history[5:]], "t"),
        (
            lambda history: [
                user(f"Here is a summary of the conversation to date:\n\n{SUMMARY}"),
                *history[8:],
            ],
            "t",
        ),
    ],
    ids=["own wording", "no thread", "as a system message", "no reply kept"],
)
def test_a_summariser_is_a_side_call_of_the_whole_conversation(view, thread):
    calls = runs("a", CHAT, lambda history: view(history) if len(history) > 8 else history, thread)
    asked = [SYSTEM, *CHAT[:8], user("Sum this up.")] if thread else [user(f"Sum up: {CHAT[:8]}")]
    (trace,) = read(lines(*calls, side_run("s", asked, reply(SUMMARY), 8, thread))).traces
    assert texts(trace) == wording(CHAT)
    (side,) = trace.side_calls
    assert (side.purpose, side.position, side.call.input_tokens) == ("summary", 10, 108)
    assert side.approximate_input > side.approximate_output > 0


def test_a_log_that_starts_after_a_summary_keeps_it():
    chat = [user(f"Here is a summary of the conversation to date:\n\n{SUMMARY}"), *CHAT[4:]]
    assert [texts(t) for t in read(lines(*runs("a", chat, thread="t"))).traces] == [wording(chat)]


def test_titles_routing_and_guard_rails_are_side_calls():
    route = [{"name": "Route"}]
    sides = [side_run("title", [user("Give a title to: a0?")], reply("Files"), 20)]
    for at in (1, 5, 9):
        asked = [system("Pick a department."), *CHAT[:at]]
        sides.append(side_run(f"r{at}", asked, reply("", f"r{at}"), at - 0.5, tools=route))
        checked_reply = [system("Is the last reply safe?"), *CHAT[: at + 3]]
        sides.append(side_run(f"g{at}", checked_reply, reply("safe"), at + 2.25))
    (trace,) = read(lines(*runs("a", CHAT, thread="t"), *sides)).traces
    assert texts(trace) == wording(CHAT)
    assert sorted(side.position for side in trace.side_calls) == [2, 6, 6, 10, 10, 13, 13]
    assert {side.purpose for side in trace.side_calls} == {"other"}


def test_a_subagent_that_answers_at_once_is_a_conversation():
    sub = side_run("s", [system("You research."), user("Why?")], reply("Because."), 2, tools=TOOLS)
    assert counts(read(lines(*runs("a", CHAT, thread="t"), sub)))[:2] == (2, 7)


def test_another_agents_last_turn_stays_a_turn():
    last = side_run("w", [system("You write reports."), *CHAT, user("Report.")], reply("Here."), 20)
    (trace,) = read(lines(*runs("a", CHAT, thread="t"), last)).traces
    assert (texts(trace)[-1], trace.side_calls) == ("Here.", [])


def test_single_calls_with_no_conversation_beside_them_stay_conversations():
    alone = [side_run(name, [system(name), user("Hi")], reply(name), 1) for name in "xy"]
    assert counts(read(lines(*alone)))[:2] == (2, 2)
    unrelated = side_run("z", [user("Hi")], reply("Hello."), 1, thread=None)
    assert counts(read(lines(*runs("a", CHAT), unrelated)))[:2] == (2, 7)


def test_a_side_call_in_two_exports_counts_once():
    log = [*runs("a", CHAT, thread="t"), side_run("title", [user("Title?")], reply("Files"), 20)]
    (trace,) = read(lines(*log, *log)).traces
    assert len(trace.side_calls) == 1
