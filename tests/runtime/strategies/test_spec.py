import pickle

import pytest

from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.spec import BASELINE, Spec


@pytest.mark.parametrize(
    "text", ["", "+", " window + a", "gone:a=1,a=2", "batched:what", "+".join(["window"] * 9)]
)
def test_any_stored_text_is_a_value_that_prints_as_it_was(text):
    spec = Spec(text)
    assert not spec.is_baseline and spec.value("a") is None
    assert str(spec) == text and {spec} == {pickle.loads(pickle.dumps(spec))}


def test_it_is_asked_about_its_parts():
    spec = Spec("selective:read_tool=cat + trimming:max_tokens=900")
    assert spec.names == ("selective", "trimming") and spec.is_builtin
    assert [spec.value(name) for name in ("read_tool", "max_tokens", "keep")] == [
        "cat",
        "900",
        None,
    ]
    assert parse_strategy(spec).cap == 900 and BASELINE.is_baseline


def test_it_is_varied_on_the_parts_that_take_the_values():
    spec = Spec("window:size=3+trimming:max_tokens=900,keep=first")
    assert spec.varied(max_tokens=50, keep="last") == Spec("window:size=3+trimming:max_tokens=50")
    assert spec.varied(size=0, stub="x") == spec


def test_code_that_it_names_is_never_loaded(tmp_path):
    trap = tmp_path / "c++" / "trap.py"
    trap.parent.mkdir()
    trap.write_text("raise SystemExit")
    spec = Spec(f"{trap}:f:size=3+retrieval:embeddings=absent.py:f")
    assert spec.names == (f"{trap}:f", "retrieval") and not spec.is_builtin
    assert str(spec.varied(max_tokens=7)) == (
        f"{trap}:f:size=3+retrieval:max_tokens=7,embeddings=absent.py:f"
    )
