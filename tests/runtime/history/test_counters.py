import json

import pytest
import tiktoken

from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history import counters
from ctxsweep.runtime.history.counters import (
    COUNTER_CHOICES,
    check_counter,
    make_counter,
)
from tests.runtime.shipping.agents import Scripted


@pytest.fixture
def get_encoding(monkeypatch):
    """Stands in for tiktoken's download."""
    counters._tiktoken_counter.cache_clear()
    yield lambda replacement: monkeypatch.setattr(tiktoken, "get_encoding", replacement)
    counters._tiktoken_counter.cache_clear()


def test_tiktoken_is_named_by_encoding_or_model_and_loaded_once(get_encoding):
    asked = []

    def by_bytes(name):
        asked.append(name)
        ranks = {bytes([byte]): byte for byte in range(256)}
        special = {"<|endoftext|>": 256}
        return tiktoken.Encoding(name, pat_str=r".", mergeable_ranks=ranks, special_tokens=special)

    get_encoding(by_bytes)
    for name in [*COUNTER_CHOICES[2:], "tiktoken:gpt-4", "tiktoken"]:
        assert make_counter(name).count_text("港<|endoftext|>") == 16
    assert asked == ["o200k_base", "cl100k_base", "cl100k_base"]


def test_a_vocabulary_that_cannot_be_had_says_what_to_do(get_encoding):
    def offline(name):
        raise ConnectionError

    get_encoding(offline)
    with pytest.raises(InputError, match=r"could not download .*o200k_base.*TIKTOKEN_CACHE_DIR"):
        check_counter("tiktoken", live=False)


def test_a_hugging_face_tokenizer_counts_without_its_truncation_or_padding(tmp_path):
    definition = {
        "version": "1.0",
        "truncation": {
            "max_length": 4,
            "stride": 0,
            "strategy": "LongestFirst",
            "direction": "Right",
        },
        "padding": {
            "strategy": {"Fixed": 4},
            "direction": "Right",
            "pad_to_multiple_of": None,
            "pad_id": 0,
            "pad_type_id": 0,
            "pad_token": "?",
        },
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": {"?": 0, "sea": 1}, "unk_token": "?"},
    }
    (tmp_path / "tokenizer.json").write_text(json.dumps(definition))
    count = make_counter(f"hf:{tmp_path}").count_text
    with pytest.raises(InputError, match="command line"):
        check_counter(f"hf:{tmp_path}", live=False, trusted=False)
    assert [count("sea"), count("sea " * 9), count("sea \ud800")] == [1, 9, 2]


def test_a_model_counts_for_itself_without_its_framing():
    class ByWords(Scripted):
        def get_num_tokens_from_messages(self, messages, tools=None):
            return 7 + len(messages[0].text.split())

    assert make_counter("model", ByWords()).count_text("one two three") == 3
    check_counter("model", live=True)


def test_a_model_with_no_tokenizer_is_not_counted_with_another_ones():
    with pytest.raises(InputError, match="cannot count its own tokens"):
        make_counter("model", Scripted())


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("exact", "unknown token counter"),
        ("usage", "needs a real model"),
        ("hf:", "unknown token counter"),
        ("hf:./absent/tokenizer.json", "could not be loaded"),
        ("tiktoken:claude", "knows no encoding or model"),
        ("model", "needs a live model"),
    ],
)
def test_bad_names_say_why(name, cause):
    with pytest.raises(InputError, match=cause):
        check_counter(name, live=False)
