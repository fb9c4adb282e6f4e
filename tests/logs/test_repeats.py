"""Copies of one conversation are counted once."""

import json

from ctxsweep.logs.read import read_uploads


def log(**usage):
    counts = {"input_tokens": 5, "cache_creation_input_tokens": 2000, "output_tokens": 9}
    reply = {"role": "assistant", "content": "Nine.", "usage": counts | usage}
    return json.dumps([{"role": "user", "content": "Count the jars."}, reply]).encode()


def test_a_copy_that_records_fewer_details_is_the_same_conversation():
    full = log(speed="fast", cache_creation={"ephemeral_1h_input_tokens": 2000})
    assert len(read_uploads([("a.json", full), ("b.json", log(speed="fast"))]).traces) == 1
