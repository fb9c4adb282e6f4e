import pytest

from ctxsweep.runtime.strategies.builtin.ledger.scan import distinct_values, placed_values


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("see src/app.py, then src/app.py.", ["src/app.py"]),
        ("mail bo@example.org on 2026-03-01", ["bo@example.org", "2026-03-01"]),
        ("getUser(_cache, HTTP2)", ["getUser", "_cache", "HTTP2"]),
        ("./run.sh --dry_run --force", ["run.sh", "dry_run"]),
        ("A well-known Word, in CAPITALS. Wait... 123 a.b", []),
        ("订单AB12已发货\ud800é4711", ["AB12", "4711"]),
        ("", []),
    ],
)
def test_ids_paths_dates_and_symbols_are_values_and_prose_is_not(text, values):
    assert list(distinct_values(text)) == values


def test_a_value_is_placed_by_characters_and_not_by_bytes():
    assert list(placed_values("id_1 → 😀 (id_1)")) == [("id_1", 0), ("id_1", 10)]
