import pytest
from langchain_core.messages import HumanMessage, SystemMessage

from ctxsweep.runs.measures.needs import Needs
from tests.histories import conversation, exchange, numbered

A, B, C = (f"return the total of the {name} basket" for name in ("first", "second", "third"))


def last_turn(*results, used):
    """The needs of a turn that follows these results and is given `used`."""
    reads = [exchange(f"r{n}", result, args={"all": True}) for n, result in enumerate(results)]
    messages = conversation(*reads, exchange("edit", args={"old": used}))
    return Needs(messages), len(messages) - 2


def fetched(*results, used):
    needs, position = last_turn(*results, used=used)
    return needs.fetch(needs.at(position), position).text


@pytest.mark.parametrize(
    ("earlier", "used", "quotes"),
    [
        pytest.param(f"   12→    {A};", A, [A], id="inside a numbered line"),
        pytest.param(A.replace(" ", " \t "), f"\t{A.replace(' ', '  ')} \r", [A], id="spacing"),
        pytest.param(f"{A}\n{B}", f"- {A}\n+{B}\n+{C}", [A, B], id="a patch"),
        pytest.param(A, f"{A}\n{A}", [A], id="once a turn"),
        pytest.param("x" * 11 + " " + "y" * 12, "x" * 11 + " " + "y" * 12, 1, id="24 characters"),
        pytest.param("x" * 11 + " " + "y" * 11, "x" * 11 + " " + "y" * 11, [], id="23 characters"),
        pytest.param("x" * 40, "x" * 40, [], id="no space"),
        pytest.param(A.replace("of ", "of\n"), A, [], id="broken over two lines"),
        pytest.param(A * 20 + "a", f"{A * 20}a\n{A * 20}b", [A * 20 + "a"], id="long and alike"),
        pytest.param(f"{A} \ud83d 港", f"{A} \ud83d 港", 1, id="half a surrogate pair"),
    ],
)
def test_quotes(earlier, used, quotes):
    needs, position = last_turn(earlier, used=used)
    found = [need.text for need in needs.at(position) if need.kind == "quote"]
    assert found == ([used] if quotes == 1 else quotes)


def test_a_line_of_the_system_prompt_or_the_task_is_no_quote_and_one_of_a_request_is():
    body = [*exchange("read", f"{A}\n{B}"), HumanMessage(C)]
    edit = exchange("edit", args={"lines": [A, B, C]})
    needs = Needs(numbered([SystemMessage(A), HumanMessage(B), *body, *edit]))
    assert [need.text for need in needs.at(5)] == [C]


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("order_1234", False),
        ("reorder_12", False),
        ("order_123 and order_12", True),
        ("shop/order_12.json", True),
        ("订单order_12已发货", True),
    ],
)
def test_a_value_is_held_only_where_no_letter_or_digit_touches_it(text, holds):
    needs, _ = last_turn("order_12", used="order_12")
    assert ("order_12" in needs.held_in(text)) == holds


def test_the_message_with_the_most_quotes_comes_first_and_the_latest_on_a_tie():
    results = f"1\n{A}\n{B}", f"2\n{C}", f"3\n{C}", f"4\n{A}"
    assert fetched(*results, used=f"{C}\n{B}\n{A}") == f"{results[0]}\n\n{results[2]}"


def test_a_value_comes_with_its_latest_line_up_to_100_characters_on_either_side():
    latest = f"ab_12 first\n{'<' * 150}ab_12{'>' * 150}\nab_123"
    assert fetched("old ab_12", latest, "ab_1234", used="ab_12") == f"{'<' * 100}ab_12{'>' * 100}"
    assert fetched("above\nsee ab_12 here\nbelow", used="ab_12") == "see ab_12 here"


def test_a_value_that_came_with_a_quote_is_not_fetched_again():
    assert fetched(f"{A}\nab_12", "later ab_12", used=f"ab_12\n{A}") == f"{A}\nab_12"


def test_a_huge_line_that_repeats_itself_is_a_quote_only_where_it_stands_whole():
    line = "0, " * 200_000 + "1"
    needs, position = last_turn(f"[{line}]", used=line)
    assert [need.text for need in needs.at(position)] == [line]
    assert not needs.held_in(line[:-1] * 2)
