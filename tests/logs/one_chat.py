"""The conversation that every format's test writes, and what reading it must give."""

import gzip
import json

import zstandard

from tests.logs.logs import chat, only, roles, texts

ARGUMENTS = {"path": "a.py"}
CHAT = chat("Help.", "Año?")


def assert_is_the_chat(trace):
    assert roles(trace) == "system user assistant tool assistant"
    assert texts(trace)[:2] + texts(trace)[4:] == ["Help.", "Año?", "Done."]
    assert "ok" in texts(trace)[3]
    assert [(c["name"], c["args"]) for c in trace.messages[2].tool_calls] == [("read", ARGUMENTS)]


def assert_reads_alike(records):
    text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    pretty = "\n\n".join(json.dumps(record, indent=2) for record in records)
    saved = [
        text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        pretty.replace("\n", "\r").encode("utf-16"),
        gzip.compress(text.encode()),
        zstandard.compress(json.dumps(records).encode()),
    ]
    assert {only(data).digest for data in saved} == {only(text.encode()).digest}
