import pytest

from ctxsweep.report.exports.bundle import WITHHELD, Redaction


@pytest.mark.parametrize(
    ("given", "left"),
    [
        ("/home/ana/agent/mine.py:keep:size=3", "mine.py:keep:size=3"),
        ("/home/Ana O'Neil/c++/mine.py:keep", "mine.py:keep"),
        (r"C:\Users\Ana María\mine.py:keep", "mine.py:keep"),
        (r"\\files\team\mine.py:keep", "mine.py:keep"),
        ("masking+~/a/x.py:f+../b/y.py:g", "masking+x.py:f+y.py:g"),
        ("retrieval:embeddings=/a/e.py:make,top_k=2", "retrieval:embeddings=e.py:make,top_k=2"),
        ("hf:/models/tiny/tokenizer.json", "hf:tokenizer.json"),
        ("No such file: '/etc/app/key.txt'", "No such file: 'key.txt'"),
        ("failed at https://me:pw@llm.invalid/v1, twice", f"failed at {WITHHELD}, twice"),
    ],
)
def test_folders_and_addresses_go(given, left):
    assert Redaction().text(given) == left
    assert Redaction().text(left) == left


@pytest.mark.parametrize(
    "text", ["hf:Qwen/Qwen2.5-7B", "openai/gpt-4o", "masking+summary:max_tokens=9", "3/4 and / or"]
)
def test_names_that_only_look_like_paths_stay(text):
    assert Redaction().text(text) == text


def test_two_files_of_one_name_stay_two_curves():
    series = ["/a/mine.py:keep", "/b/mine.py:keep", "/a/mine.py:other"]
    assert Redaction().value(series) == ["mine.py:keep", "mine-2.py:keep", "mine.py:other"]


def test_a_scenarios_files_lose_even_a_relative_folder():
    spec = {"scenario": "report:corpus=acme/docs,items=3", "options": {"corpus": "acme/docs/"}}
    left = {"scenario": "report:corpus=docs,items=3", "options": {"corpus": "docs"}}
    assert Redaction().value(spec) == left
