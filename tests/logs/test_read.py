import gzip
import json
import re

import pytest
import zstandard

from ctxsweep.cli.traces import read_named
from ctxsweep.logs import json_text
from ctxsweep.logs.files import MAX_BYTES, write_whole
from ctxsweep.logs.json_text import MAX_DEPTH
from ctxsweep.logs.read import read_paths, read_upload, read_uploads
from tests.logs.logs import CHAT, checked, lines, only, read, refusal, reply, result, texts, user

OTHER = [user("Hi"), reply()]
PRETTY = json.dumps(CHAT, indent=2, ensure_ascii=False)
SAVED = {
    "bom": PRETTY.encode("utf-8-sig"),
    "utf-16": PRETTY.encode("utf-16"),
    "utf-16 with no mark": PRETTY.encode("utf-16-be"),
    "crlf and blank lines": lines(*CHAT).replace(b"\n", b"\r\n \r\n"),
    "cr": lines(*CHAT).replace(b"\n", b"\r"),
    "joined files": b"".join(b"\xef\xbb\xbf" + lines(message) for message in CHAT),
    "gzip": gzip.compress(PRETTY.encode("utf-16")),
    "zstandard": zstandard.compress(lines(*CHAT)),
    "letter case": lines([{**message, "role": message["role"].upper()} for message in CHAT]),
    "developer": PRETTY.replace('"system"', '"developer"').encode(),
    "null content": PRETTY.replace('"content": ""', '"content": null').encode(),
    "object arguments": lines([*CHAT[:2], reply("", "c1", arguments={"path": "a.py"}), *CHAT[3:]]),
    "text blocks": lines(
        [{**m, "content": [{"type": "text", "text": m["content"]}]} for m in CHAT]
    ),
    "traj": lines({"traj": CHAT}),
    "graph state": lines({"values": {"messages": CHAT}, "next": []}),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(way):
    reading = read(SAVED[way])
    assert [trace.digest for trace in reading.traces] == [only(CHAT).digest]
    assert reading.warnings == []


@pytest.mark.parametrize(
    "tail", [b'{"role": "us', '{"content": "港'.encode()[:-1], b'{"a": 1,\n\n']
)
def test_a_cut_off_last_line_is_dropped_with_a_warning(tail):
    reading = read(lines(*CHAT) + tail)
    assert reading.traces[0].digest == only(CHAT).digest
    assert reading.warnings == ["log, line 6: the last line is cut off, and was left out"]


def test_a_last_line_may_be_cut_anywhere():
    last = lines({**reply("é]", "c2"), "n": [-1.5e-9, True, None, {}]}).rstrip()
    for stop in range(1, len(last)):
        assert "cut off" in read(lines(*CHAT) + last[:stop]).warnings[0]


def test_half_an_emoji_is_replaced():
    reading = read([user("ok \ud83d"), reply()])
    assert texts(reading.traces[0])[0] == "ok \ufffd"
    assert "message 1" in reading.warnings[0]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b" \n", "log: the file is empty"),
        (b"a,b\n1,2\n", "log: this is not a log"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "log: this is not a log"),
        (gzip.compress(b"%PDF-1.7\n\xe2\xe3"), "log: this is not a log"),
        (b"{oops}", "log, line 1, column 2: this is not valid JSON"),
        (lines(CHAT)[:-30], "it is cut off"),
        (lines(*CHAT[:2]) + b'{"role": \n' + lines(*CHAT[2:]), "log, line 3"),
        (lines(*CHAT[:2]) + b'{"role": "us\n' + lines(*CHAT[2:]), "log, line 3"),
        ('[\n{"content": "año"}]'.encode("cp1252"), "log, line 2: this is not UTF-8"),
        (gzip.compress(lines(CHAT))[:-20], "the gzip data is damaged"),
        (lines(*CHAT) + b'{"role": "user",}', "log, line 6, column"),
        (lines({"name": "x"}), "no list of messages was found in this object (its keys: name)"),
        (lines([1]), "log, item 1: this is a number"),
        (lines([]), "no model reply"),
        (lines([user("Hello")]), "no model reply"),
        (lines([*CHAT, {"content": "?"}]), "log, message 6: the message has no role"),
        (lines([*CHAT, None]), "log, message 6: a message must be an object, not null"),
        (lines([{"role": "wiz\x1b[2J"}]), "log, message 1: the role `wiz?[2J` is not"),
        (lines([{"role": "user", "body": "Hi"}]), "has `body` where `content` is expected"),
        (lines(CHAT, [{**reply(), "tool_calls": 3}]), "line 2, message 1: `tool_calls` must be"),
        (b"[" * 100_000, "nests past the limit of 100"),
        (b"[" * (MAX_DEPTH + 1) + b"]" * (MAX_DEPTH + 1), "nests past the limit of 100"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_the_file_the_place_and_the_cause(data, message):
    assert message in refusal(data)


def test_the_size_limit_holds_before_and_after_unpacking(tmp_path):
    data = lines([user("a" * 5000), reply()])
    assert checked(read_upload("log", data, max_bytes=len(data))).traces
    assert refusal(data, max_bytes=1000) == "log: it is larger than the limit of 1,000 bytes"
    for packed in (gzip.compress(data), zstandard.compress(data)):
        assert refusal(packed, max_bytes=1000).endswith("1,000 bytes once unpacked")
    with (tmp_path / "sparse.json").open("wb") as sparse:
        sparse.truncate(MAX_BYTES + 1)
    assert "limit of 512 MiB" in read_paths([tmp_path]).errors[0]


def test_many_conversations_get_distinct_names():
    def names(log):
        return [trace.name for trace in read(log).traces]

    assert names([CHAT, OTHER]) == names(lines(CHAT, {"messages": OTHER})) == ["log#1", "log#2"]
    assert names({"/srv/a": CHAT, "b": {"messages": OTHER}}) == ["log#srv-a", "log#b"]
    assert names([{"task_id": 7, "traj": log} for log in (CHAT, OTHER)]) == ["log#7.1", "log#7.2"]
    assert read_upload("C:\\logs\\run.json", lines(CHAT)).traces[0].name == "run.json"


@pytest.mark.parametrize("unanswered", [[user("Hello?")], [], {"messages": []}])
def test_a_conversation_with_no_reply_is_named_and_skipped(unanswered):
    reading = read(lines(CHAT, unanswered))
    assert len(reading.traces) == 1
    assert reading.warnings[0].startswith("log, line 2")


def test_one_bad_file_does_not_stop_a_folder(tmp_path):
    (tmp_path / "deep").mkdir()
    for name in ("b.json", "deep/b.json", "run.log", ".hidden.json"):
        (tmp_path / name).write_bytes(lines([user(name), reply()]))
    (tmp_path / "a.json").write_text("{oops")
    (tmp_path / "notes.md").write_text("# Notes")
    reading = read_paths([tmp_path, str(tmp_path / "b.json")])
    assert [trace.name for trace in reading.traces] == ["b.json", "run.log", "deep/b.json"]
    assert [error.split(",")[0] for error in reading.errors] == [str(tmp_path / "a.json")]
    assert "notes.md" in reading.warnings[0]
    twins = read_paths([tmp_path / "b.json", tmp_path / "deep"])
    assert [trace.name for trace in twins.traces] == ["b.json", "b.json (2)"]


def test_a_missing_path_and_an_empty_folder_are_errors(tmp_path):
    assert read_paths([tmp_path / "gone", tmp_path]).errors == [
        f"{tmp_path / 'gone'}: there is no such file or folder",
        f"{tmp_path}: there are no logs in this folder",
    ]


@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress])
def test_a_packed_log_is_found_in_a_folder_whatever_it_is_called(tmp_path, pack):
    (tmp_path / "run.log").write_bytes(pack(lines(CHAT)))
    assert [trace.name for trace in read_paths([tmp_path]).traces] == ["run.log"]


def test_logs_of_one_name_in_two_folders_are_told_apart(tmp_path):
    for folder in "ab":
        write_whole(tmp_path / folder / "log.json", lines([user(folder), reply()]))
    traces = read_named([tmp_path / "a/log.json", tmp_path / "b/log.json"])
    assert [trace.name for trace in traces] == ["log.json", "log.json (2)"]


def test_a_refusal_names_the_formats():
    for data in (b"a,b\n1,2\n", lines({"name": "x"}), lines([1])):
        assert all(name in refusal(data) for name in ("langsmith", "langfuse", "openai-chat"))


@pytest.mark.parametrize("pack", [gzip.compress, bytes])
@pytest.mark.parametrize("unit", [b"{},", b"[]\n", b'{"a":1},'])
def test_a_flood_of_tiny_values_is_refused_before_it_is_parsed(monkeypatch, pack, unit):
    monkeypatch.setattr(json_text, "_DECODER", None)
    assert re.search("far more JSON values|tiny objects", refusal(pack(b"[" + unit * 600_000)))


def test_values_and_characters_may_lie_across_the_pieces_of_a_long_file():
    chats = [[user(f"{n} " + "港" * 150_000), reply()] for n in range(6)]
    compact = [json.dumps(chat, ensure_ascii=False) for chat in chats]
    pretty = [json.dumps(chat, ensure_ascii=False, indent=1) for chat in chats]
    for saved in (compact, pretty, compact[:3] + pretty[3:]):
        traces = read("\r\n".join(saved).encode()).traces
        assert [texts(trace)[0] for trace in traces] == [chat[0]["content"] for chat in chats]
    assert "log, line 7, column 2" in refusal("\n".join([*compact, "{oops}"]).encode())


def test_one_kind_of_warning_is_folded_over_all_files():
    logs = [(f"log{n}", lines([user(f"{n}?"), result("lost"), reply()])) for n in range(5)]
    (warning,) = read_uploads(logs).warnings
    assert warning.endswith("(and 4 more like it, the last at log4, message 2)")
