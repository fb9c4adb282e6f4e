"""The logs of Claude Code, Codex and pi."""

from ctxsweep.logs.trace import Call
from tests.logs.logs import lines, only, read, reply, roles, texts, user


def claude(uuid, parent, message, **more):
    return {"type": message["role"], "uuid": uuid, "parentUuid": parent, "message": message, **more}


def piece(block, output_tokens):
    usage = {"input_tokens": 2, "cache_read_input_tokens": 8, "output_tokens": output_tokens}
    return {"role": "assistant", "id": "msg", "model": "claude", "content": [block], "usage": usage}


def use(call_id):
    return {"type": "tool_use", "id": call_id, "name": "read", "input": {}}


def answer(call_id):
    return user([{"type": "tool_result", "tool_use_id": call_id, "content": call_id}])


OPENING = [claude("1", None, user("Go")), claude("2", "1", reply("One"))]


def test_claude_code_merges_the_lines_of_a_reply_and_counts_its_usage_once():
    reading = read(
        lines(
            {"type": "summary", "summary": "A title"},
            claude("1", None, user("Go")),
            claude("2", "1", piece(use("a"), 1), timestamp="1970-01-01T00:01:00Z"),
            claude("3", "2", answer("a")),
            claude("4", "2", piece(use("b"), 40), timestamp="1970-01-01T00:02:00Z"),
            claude("5", "4", answer("b")),
            claude("6", "3", user("And?")),
        )
    )
    (trace,) = reading.traces
    assert (roles(trace), reading.warnings) == ("user assistant tool tool user", [])
    assert trace.calls == {1: Call(60, "claude", 10, 8, None, 40)}


def test_claude_code_subagents_are_traces_of_their_own():
    side = [
        ("a", None, user("A")),
        ("b", None, user("B")),
        ("c", "a", reply("A!")),
        ("d", "b", reply("B!")),
    ]
    log = [
        *OPENING,
        *(claude(*line, isSidechain=True) for line in side),
        claude("3", "2", user("On")),
    ]
    assert {trace.name: texts(trace) for trace in read(lines(*log)).traces} == {
        "log#1": ["Go", "One", "On"],
        "log#agent-1": ["A", "A!"],
        "log#agent-2": ["B", "B!"],
    }


def test_claude_code_rewinds():
    retyped = [
        claude("3", "2", user("Tpyo")),
        claude("4", "2", user("Left")),
        claude("5", "4", reply("L")),
    ]
    rewound = [claude("6", "2", user("Right")), claude("7", "6", reply("R"))]
    reading = read(lines(*OPENING, *retyped, *rewound))
    assert [(texts(trace), trace.carried) for trace in reading.traces] == [
        (["Go", "One", "Left", "L"], 0),
        (["Go", "One", "Right", "R"], 2),
    ]
    assert "line 3: a message that was taken back" in reading.warnings[0]


def test_claude_code_compaction_keeps_the_preserved_messages_and_skips_copies():
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "3", "parentUuid": None}
    reading = read(
        lines(
            *OPENING,
            {**boundary, "compactMetadata": {"preservedSegment": {"headUuid": "2"}}},
            claude("4", "3", user("Summary"), isCompactSummary=True),
            *OPENING,
            claude("5", "2", user("On")),
            claude("6", "5", reply("Two")),
            claude("7", "6", {**reply("API Error"), "model": "<synthetic>"}),
        )
    )
    assert [texts(trace) for trace in reading.traces] == [
        ["Go", "One"],
        ["Summary", "One", "On", "Two"],
    ]
    assert (reading.traces[1].carried, len(reading.warnings)) == (2, 3)


def pi(entry_id, parent, message):
    return {"type": "message", "id": entry_id, "parentId": parent, "message": message}


def test_pi_compactions_in_both_versions():
    usage = {"input": 1, "cacheRead": 5, "cacheWrite": 4, "output": 2, "cost": {"total": 0.5}}
    said = [user("Go"), reply("One"), user("More"), {**reply("Two"), "usage": usage}]
    tree = [pi(str(n), str(n - 1) if n else None, message) for n, message in enumerate(said)]
    compaction = {"type": "compaction", "summary": "Summary"}
    tree += [
        {**compaction, "id": "c", "parentId": "3", "firstKeptEntryId": "2"},
        pi("5", "c", reply()),
    ]
    listed = [{"type": "message", "message": message} for message in [*said, reply()]]
    listed.insert(4, {**compaction, "firstKeptEntryIndex": 3})
    for log in (tree, listed):
        first, second = read(lines({"type": "session", "id": "s"}, *log)).traces
        assert first.calls == {3: Call(None, None, 10, 5, 4, 2, 0.5)}
        assert texts(second) == ["Summary", "More", "Two", "Done."]
        assert (second.carried, second.calls) == (3, {})


def test_pi_branches_and_its_own_kinds_of_message():
    shell = {"role": "bashExecution", "command": "ls", "output": "a.py"}
    log = [
        pi("1", None, user("Go")),
        pi("2", "1", reply("Left")),
        {"type": "branch_summary", "id": "3", "parentId": "1", "summary": "Left failed"},
        pi("4", "3", shell),
        pi("5", "4", {**shell, "excludeFromContext": True}),
        pi("6", "5", reply("Right")),
        pi("7", "2", user("Back")),
    ]
    assert [texts(trace) for trace in read(lines(*log)).traces] == [
        ["Go", "Left", "Back"],
        ["Go", "Left failed", "$ ls\na.py", "Right"],
    ]


def item(payload):
    return {"type": "response_item", "payload": payload}


def event(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


def tokens(last, total):
    usage = {"input_tokens": last, "cached_input_tokens": 4}
    return event("token_count", info={"last_token_usage": usage, "total_token_usage": {"n": total}})


CALL = {"type": "local_shell_call", "call_id": "a", "action": {"command": ["ls"]}}
OUTPUT = {"type": "function_call_output", "call_id": "a", "output": "a.py"}
ROLLOUT = [
    {"type": "session_meta", "payload": {"base_instructions": {"text": "Be exact."}}},
    item(user("<environment_context>/srv</environment_context>")),
    item(user("Go")),
    {"type": "turn_context", "payload": {"model": "gpt"}},
]


def test_codex_usage_lands_on_its_reply_wherever_it_is_logged():
    call, output, done = item(CALL), item(OUTPUT), item(reply())
    for log in (
        [call, tokens(10, 10), output, tokens(10, 10), done, tokens(20, 30)],
        [call, output, tokens(10, 10), done, tokens(20, 30)],
        [tokens(10, 10), call, output, tokens(20, 30), done],
    ):
        trace = only(lines(*ROLLOUT, *log))
        assert roles(trace) == "system system user assistant tool assistant"
        assert trace.calls == {3: Call(None, "gpt", 10, 4), 5: Call(None, "gpt", 20, 4)}


def test_codex_compactions_and_rollbacks():
    log = [
        item(reply("One")),
        {"type": "compacted", "payload": {"message": "Summary"}},
        item(reply("Two")),
        {"type": "compacted", "payload": {"replacement_history": [user("Kept")]}},
        *map(item, [reply("Three"), user("Left"), reply("L")]),
        event("thread_rolled_back", num_turns=1),
        *map(item, [user("Right"), reply("R")]),
    ]
    traces = read(lines(*ROLLOUT, *log)).traces
    assert texts(traces[1])[2:] == ["Go", "Summary", "Two"]
    assert texts(traces[2]) == ["Be exact.", "Kept", "Three", "Left", "L"]
    assert (texts(traces[3])[2:], traces[3].carried) == (["Three", "Right", "R"], 3)


def test_codex_before_its_items_were_wrapped():
    header = [{"id": "s", "instructions": None}, {"record_type": "state"}]
    trace = only(lines(*header, {"type": "message", **user("Go")}, CALL, OUTPUT))
    assert (trace.format, roles(trace)) == ("codex", "user assistant tool")
