import random

import pytest

from tests.logs.logs import only, read, reply, result, roles, texts, user


def test_an_orphan_and_an_unanswered_call_go_with_their_places():
    reading = read([user("Go"), result("x"), reply("", "a", "b"), result("a"), reply()])
    assert roles(reading.traces[0]) == "user assistant tool assistant"
    assert reading.warnings == [
        "log, message 2: the result for x answers no open call, and was left out",
        "log, message 3: the call b has no result, and was left out",
    ]


def test_the_last_reply_keeps_its_open_call():
    reading = read([user("Go"), reply("", "a")])
    assert reading.traces[0].messages[1].tool_calls[0]["id"] == "a"
    assert reading.warnings == []


@pytest.mark.parametrize("at", [1, 3])
def test_a_result_out_of_place_moves_to_its_call(at):
    log = [user("Go"), reply("Reading", "a"), user("Hurry"), reply()]
    log.insert(at, result("a", "found"))
    reading = read(log)
    assert texts(reading.traces[0]) == ["Go", "Reading", "found", "Hurry", "Done."]
    assert f"message {at + 1}: the result for a is out of place" in reading.warnings[0]


def test_repeated_ids_are_renamed_and_keep_their_own_results():
    log = [user("Go"), reply("", "a", "a"), result("a", "1"), result("a", "2")]
    trace = only([*log, reply("", "a_2"), result("a_2", "3"), reply("", "a"), result("a", "4")])
    answers = {m.tool_call_id: m.content for m in trace.messages if m.type == "tool"}
    assert answers == {"a": "1", "a_3": "2", "a_2": "3", "a_4": "4"}


def test_a_long_run_of_like_warnings_is_folded():
    assert read([user("Go"), *[reply("", "a"), result("a")] * 10]).warnings == [
        "log, message 4: the call id a is used again, and was renamed "
        "(and 8 more like it, the last at message 20)"
    ]


@pytest.mark.parametrize("arguments", ['{"path": "a.p', "[1, 2]", "ls -l"])
def test_malformed_arguments_stay_as_text(arguments):
    reading = read([user("Go"), reply("", "a", arguments=arguments), result("a")])
    assert reading.traces[0].messages[1].tool_calls[0]["args"] == {"arguments": arguments}
    assert "log, message 2: the arguments" in reading.warnings[0]


def test_an_empty_reply_stays_only_if_it_was_billed():
    def billed(text, **cost):
        return {**reply(text), "usage": {"prompt_tokens": 9, **cost}}

    trace = only([user("a"), billed("Hi", cost=1), reply(None), billed("", cost=2), billed("")])
    assert texts(trace) == ["a", "Hi", "(no reply)", "(no reply)"]
    bills = [(call.cost_usd, call.input_tokens) for call in trace.calls.values()]
    assert bills == [(1, 9), (2, 9), (None, 9)]


def test_any_jumble_is_made_valid_and_no_result_goes_in_silence():
    for seed in range(300):
        rng = random.Random(seed)
        ids = ["a", "b", "a_2", "", None]
        log = [user("Go"), reply()]
        for n in range(rng.randint(1, 12)):
            calls = rng.choices(ids, k=rng.randint(0, 3))
            log.append(
                rng.choice([user("More"), reply("", *calls), result(rng.choice(ids), f"r{n}")])
            )
        reading = read(log)
        lost = sum(m["role"] == "tool" for m in log) - roles(reading.traces[0]).count("tool")
        assert bool(lost) == any("answers no open call" in text for text in reading.warnings)
