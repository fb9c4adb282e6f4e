import pytest

from ctxsweep.runtime.strategies.notes.text import Text, short_form, values_in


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
    assert list(values_in(text)) == values


def test_a_long_line_is_quoted_around_its_values_by_characters_and_not_by_bytes():
    [line] = Text("😀 " * 100 + "the key is id_1, as agreed" + " é" * 100).lines.values()
    assert line.text == "… 😀 😀 😀 😀 the key is id_1, as agreed é é é é …"


def test_two_reads_of_a_line_have_one_key_and_each_keeps_its_own_spelling():
    first, second = Text("    12→\treturn total_due").lines, Text("40:  return total_due").lines
    assert list(first) == list(second) == ["return total_due"]
    assert first["return total_due"].text == "    12→\treturn total_due"


def test_a_figure_stands_alone_only_with_its_label():
    assert short_form("1250", '{"price": -1250}') == "price=-1250"
    assert short_form("1250", "it was 1250 or so") is None
