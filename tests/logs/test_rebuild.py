"""Conversations from lists of calls, and each call once."""

import random

import pytest

from ctxsweep.logs.read import read_uploads
from tests.logs.logs import checked, counts, lines, read, reply, result, texts, user

SYSTEM = {"role": "system", "content": "Help."}


def conversation(name, rounds=3):
    messages = []
    for n in range(rounds):
        call = reply("", f"call-{name}{n}", arguments=f'{{"path": "{name}{n}"}}')
        messages += [user(f"{name}{n}?"), call, result(f"call-{name}{n}", f"{name}{n}!"), reply()]
    return messages


def run(name, request, answer, time, thread=None, **fields):
    return {
        "id": name,
        "run_type": "llm",
        "start_time": 1_700_000_000 + time,
        "inputs": {"messages": [SYSTEM, *request]},
        "outputs": answer and {"choices": [{"message": answer}]},
        "extra": {"metadata": {"thread_id": thread}},
        "prompt_tokens": answer and 100 + time,
        **fields,
    }


def runs(name, messages, view=lambda history: history, thread=None):
    turns = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
    return [run(f"{name}{at}", view(messages[:at]), messages[at], at, thread) for at in turns]


def wording(messages):
    return [message["content"] for message in [SYSTEM, *messages]]


def masked(history):
    return [{**m, "content": "-"} if m["role"] == "tool" else m for m in history[:-1]] + history[
        -1:
    ]


VIEWS = {
    "whole": lambda history: history,
    "window": lambda history: history[-4:] if history[-4:][0]["role"] != "tool" else history[-3:],
    "pinned task": lambda history: history[:1] + history[1:][-2:],
    "masked": masked,
}


@pytest.mark.parametrize("threaded", [True, False])
@pytest.mark.parametrize("view", VIEWS)
def test_interleaved_calls_in_any_order_give_the_whole_histories(view, threaded):
    chats = {name: conversation(name) for name in "abc"}
    calls = [c for n in chats for c in runs(n, chats[n], VIEWS[view], n if threaded else None)]
    if not threaded and view != "whole":
        # With no thread and no history, only its words tell whose a reply is.
        for call in calls:
            for message in [*call["inputs"]["messages"], call["outputs"]["choices"][0]["message"]]:
                if message["content"] == "Done.":
                    message["content"] = (
                        f"All that {call['id']} asked for is done, and I have checked it."
                    )
    random.Random(0).shuffle(calls)
    reading = read(lines(*calls))
    assert sorted(map(texts, reading.traces)) == list(map(wording, chats.values()))
    for trace in reading.traces:
        assert [call.input_tokens for call in trace.calls.values()] == list(range(101, 112, 2))
    assert any("cut its own" in w for w in reading.warnings) == (view in ("window", "pinned task"))


@pytest.mark.parametrize("with_response", [True, False])
def test_a_log_of_39_requests_in_three_conversations_has_39_calls(with_response):
    chats = [conversation(name, 7) for name in "abc"]
    records = [
        {"messages": chat[:at], "response": {"choices": [{"message": chat[at]}]}}
        if with_response
        else {"messages": chat[: at + 1]}
        for at in range(1, 26, 2)
        for chat in chats
    ]
    for order in (records, records[::-1]):
        assert counts(read(lines(*order)))[:2] == (3, 39)


def test_conversations_that_start_alike_each_keep_their_calls():
    opening = [user("Hi"), reply("Hello.")]
    chats = [opening + conversation(name, 1) for name in "ab"]
    assert counts(read(chats)) == (2, 6, 2)
    assert counts(read(lines(*runs("a", chats[0]), *runs("b", chats[1])))) == (2, 6, 2)


def test_a_failed_try_is_no_call_and_a_discarded_reply_is_a_branch():
    chat = conversation("a", 2)
    failed = run("x", chat[:3], None, 2.5, error="RateLimitError")
    reading = read(lines(failed, *runs("a", chat)))
    assert counts(reading) == (1, 4, 2)
    assert "failed" in reading.warnings[0]
    main, branch = read(lines(run("y", chat[:3], reply("Hm."), 2), *runs("a", chat))).traces
    assert (texts(main), texts(branch)) == (wording(chat), wording([*chat[:3], reply("Hm.")]))
    assert (len(main.calls), len(branch.calls)) == (4, 1)


def test_a_subagent_in_the_same_thread_is_a_conversation_of_its_own():
    main, sub = conversation("a", 2), conversation("s", 1)
    reading = read(lines(*runs("a", main, thread="t"), *runs("s", sub, thread="t")))
    assert sorted(map(texts, reading.traces)) == [wording(main), wording(sub)]


def test_spans_inside_one_another_are_one_call_with_all_that_they_say():
    chat = conversation("a", 1)
    outer = run("outer", chat[:1], chat[1], 1, total_cost="0.25")
    inner = run("inner", chat[:1], chat[1], 1, parent_run_id="between", prompt_tokens=None)
    between = {"id": "between", "run_type": "chain", "parent_run_id": "outer"}
    (trace,) = read(lines(inner, between, outer)).traces
    assert [(call.input_tokens, call.cost_usd) for call in trace.calls.values()] == [(101, 0.25)]


def test_a_thread_may_run_over_files_that_overlap():
    calls = runs("a", conversation("a"), thread="t")
    reading = checked(read_uploads([("new", lines(*calls[2:])), ("old", lines(*calls[:4]))]))
    assert (counts(reading), reading.files) == ((1, 6, 3), ["new", "old"])
    assert len(reading.traces[0].calls) == 6


def test_a_request_that_names_the_response_before_goes_on_from_it():
    def record(text, name, before):
        said = {"role": "assistant", "content": [{"type": "output_text", "text": f"{text}!"}]}
        response = {"id": name, "previous_response_id": before, "output": [said]}
        return {"input": text, "response": response}

    (trace,) = read(lines(record("a", "r1", None), record("b", "r2", "r1"))).traces
    assert texts(trace) == ["a", "a!", "b", "b!"]


def with_ids(messages):
    return [{**message, "id": f"{message['content']}{at}"} for at, message in enumerate(messages)]


def test_forks_and_overlapping_windows_count_shared_calls_once():
    shared = conversation("a", 2)
    forks = [with_ids(shared + conversation(name, 1)) for name in "bc"]
    assert counts(read(lines(*forks))) == (2, 8, 4)
    whole = with_ids(conversation("a", 5))
    for windows in ([whole[:12], whole[4:]], [whole[:16], whole[8:]]):
        assert counts(read(lines(*windows))) == (2, 10, 5)


def test_the_same_words_under_other_ids_are_another_run():
    trials = [[user("Hi"), {**reply(), "id": name}] for name in "ab"]
    assert counts(read(trials)) == (2, 2, 0)
    reading = read([trials[0], trials[0]])
    assert counts(reading) == (1, 1, 0)
    assert "the same conversation as item 1; counted once" in reading.warnings[0]


def test_bare_requests_of_an_agent_that_trims_are_one_conversation():
    said = [
        (user(f"{n}?"), reply(f"The answer to your question {n} is as follows.")) for n in range(8)
    ]
    chat = [message for pair in said for message in pair]
    windows = [{"messages": chat[max(stop - 6, 0) : stop]} for stop in range(2, 17, 2)]
    assert [texts(trace) for trace in read(lines(*windows)).traces] == [wording(chat)[1:]]


@pytest.mark.parametrize(
    ("inputs", "outputs"),
    [
        (lambda q: {"input": q}, lambda q, a: {"output": a}),
        (lambda q: {"messages": [["user", q]]}, lambda q, a: {"agent": {"messages": [reply(a)]}}),
        (lambda q: {}, lambda q, a: {"messages": [user(q), reply(a)]}),
    ],
)
def test_root_runs_with_only_their_own_exchange_are_joined_by_their_thread(inputs, outputs):
    roots = [
        run(q, [], None, n, "t", run_type="chain", inputs=inputs(q), outputs=outputs(q, f"{q}!"))
        for n, q in enumerate("ab")
    ]
    assert [texts(trace) for trace in read(roots[::-1]).traces] == [["a", "a!", "b", "b!"]]
