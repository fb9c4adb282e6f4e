import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.viewer import StrategyError, Viewer
from tests.histories import ROOT, conversation, exchange, turns_of, view_of
from tests.runtime.shipping.agents import Scripted, plain

CODE = ROOT / "tests" / "runtime" / "strategies" / "users_code.py"
MESSAGES = conversation(exchange("a"), exchange("b"), exchange("c"))


@pytest.mark.parametrize("name", ["last:size=2", "last_async", "trimmer"])
def test_a_function_gives_back_the_historys_own_messages(name):
    view = view_of(f"{CODE}:{name}", MESSAGES)
    assert list(map(id, view)) == list(map(id, MESSAGES[-2:]))


@pytest.mark.parametrize("name", ["last_as_dicts", "last_rebuilt"])
def test_rebuilt_messages_get_their_ids_back(name):
    assert [m.id for m in view_of(f"{CODE}:{name}", MESSAGES[:2])] == ["m0", "m1"]


def test_arguments_become_parameters_and_axes():
    strategy = parse_strategy(f"{CODE}:last:shout=true", size=3, max_tokens=50, trusted=True)
    assert (strategy.label, strategy.summary) == ("last", "Keeps the last few.")
    assert (strategy.axis("size"), strategy.axis("max_tokens")) == (3, None)
    assert strategy.spec == f"{CODE}:last:size=3,shout=true"
    assert parse_strategy(strategy.spec, trusted=True) == strategy


def test_a_function_cannot_change_the_history_or_what_it_is_lent_next():
    before = [message.model_copy(deep=True) for message in MESSAGES]
    viewer = Viewer(parse_strategy(f"{CODE}:vandal", trusted=True))
    assert [viewer.view(MESSAGES, {}).view[0].content for _ in range(2)] == ["ok!", "ok!"]
    assert before == MESSAGES


@pytest.mark.parametrize(("name", "step"), [("Counting", 1), ("by_twos", 2), ("by_twos:step=5", 5)])
def test_a_class_keeps_state_and_works_on_copies(name, step):
    viewings = [viewing for _, viewing in turns_of(f"{CODE}:{name}", MESSAGES)]
    assert [viewing.state for viewing in viewings] == [{"turns": step * n} for n in (1, 2, 3)]
    assert {viewing.view[0].content for viewing in viewings} == {"Be exact.!"}
    assert MESSAGES[0].content == "Be exact."


def test_the_model_calls_of_a_function_are_charged():
    model = Scripted(usage={"input_tokens": 70, "output_tokens": 9, "total_tokens": 79})
    strategy = parse_strategy(f"{CODE}:asks_a_model", trusted=True)
    viewing = Viewer(strategy, model=model).view(MESSAGES, {})
    assert plain(viewing.view)[0]["content"] == "The notes."
    assert (viewing.spending.input_tokens, viewing.spending.output_tokens) == (70, 9)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("raises", r"raises raised KeyError: 'no such thing' \(users_code.py, line \d+\)"),
        ("middleware_raises", r"KeyError: 'no such thing' \(users_code.py, line \d+\)"),
        ("exits", "SystemExit: 3"),
        ("returns_nothing", "returned a NoneType, not a list of messages"),
        ("removes", "return the messages to keep"),
        ("UnstorableState", "plain JSON"),
        ("gives_up", "ended or paused the agent's run"),
    ],
)
def test_a_failure_names_its_reason(name, reason):
    with pytest.raises(StrategyError, match=reason):
        view_of(f"{CODE}:{name}", MESSAGES)


@pytest.mark.parametrize(
    ("name", "on_thread"),
    [("spins", False), ("spins", True), ("backtracks", False), ("middleware_spins", False)],
)
def test_a_hang_is_given_up_on_and_stops_running(name, on_thread, monkeypatch):
    monkeypatch.setenv("CTXSWEEP_STRATEGY_TIMEOUT", "0.2")
    threads = set(threading.enumerate())
    with pytest.raises(StrategyError, match="made no view in"), ThreadPoolExecutor(1) as pool:
        if on_thread:
            pool.submit(view_of, f"{CODE}:{name}", MESSAGES).result()
        else:
            view_of(f"{CODE}:{name}", MESSAGES)
    for left in set(threading.enumerate()) - threads:
        left.join(10)
        assert not left.is_alive()


def test_code_that_has_hung_gets_a_tenth_of_the_time(monkeypatch):
    monkeypatch.setenv("CTXSWEEP_STRATEGY_TIMEOUT", "0.1")
    for seconds in ("0.1", "0.01"):
        with pytest.raises(StrategyError, match=f"in {seconds} s"):
            view_of(f"{CODE}:waits", MESSAGES)


def test_a_bad_time_limit_is_bad_input(monkeypatch):
    monkeypatch.setenv("CTXSWEEP_STRATEGY_TIMEOUT", "soon")
    with pytest.raises(InputError, match="CTXSWEEP_STRATEGY_TIMEOUT"):
        parse_strategy(f"{CODE}:last", trusted=True)
