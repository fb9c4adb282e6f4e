"""A program written against the latest release keeps working."""

import json

import pytest

import ctxsweep
from tests.release.surfaces import LATEST, arguments_of, command, flags_of, frozen, printed

INTERFACE = frozen(LATEST, "interface.json")
# Each of these has its upgrade step in CHANGELOG.md.
CHANGED = {(name, "counter"): {"default": "auto"} for name in ("middleware", "HistoryManager")}
OWN_STRATEGY = """
import ctxsweep

class Last(ctxsweep.Strategy):
    max_tokens: int = 4000
    cap = property(lambda self: self.max_tokens)
    deletes = property(lambda self: False)

    def apply(self, history, state, context):
        assert isinstance(history, ctxsweep.History) and isinstance(context, ctxsweep.Context)
        assert history.tokens() == sum(map(history.counter, history[0 : len(history)]))
        assert history.system_count == history.task_index == history.request_index == 0
        assert history.index_of(history[0].id) == 0 and context.model is None
        assert state.get("turn", 0) == context.cache.get("turn", 0) == len(history) // 2
        context.cache["turn"] = len(history) // 2 + 1
        context.spending.input_tokens += 1
        context.spending.output_tokens += 1
        context.spending.embedding_tokens += 1
        start = max(1, history.block_starts[-1])
        return [history[0], *history[start:]], {"turn": context.cache["turn"]}
"""


@pytest.fixture
def release():
    return LATEST


def test_the_public_names_are_there():
    assert set(ctxsweep.__all__) >= set(INTERFACE["names"])
    assert all(getattr(ctxsweep, name) for name in INTERFACE["names"])
    assert issubclass(ctxsweep.InputError, ValueError)
    with pytest.raises(ctxsweep.InputError):
        ctxsweep.middleware("no-such-strategy")


@pytest.mark.parametrize("name", INTERFACE["arguments"])
def test_every_call_that_was_valid_still_is(name):
    old, new = INTERFACE["arguments"][name], arguments_of(name)
    old = [argument | CHANGED.get((name, argument["name"]), {}) for argument in old]
    positional = [argument for argument in old if argument["kind"] != "KEYWORD_ONLY"]
    assert new[: len(positional)] == positional
    assert all(argument in new for argument in old)
    added = [argument for argument in new if argument not in old]
    assert all("default" in argument or "VAR" in argument["kind"] for argument in added)


def test_every_strategy_takes_its_parameters():
    for name, parameters in INTERFACE["strategies"].items():
        ctxsweep.HistoryManager(name)
        for parameter, values in parameters.items():
            for value in values:
                if value != "":
                    ctxsweep.HistoryManager(f"{name}:{parameter}={value}")


def test_a_users_strategy_class_has_all_that_it_had(home):
    (home / "mine.py").write_text(OWN_STRATEGY)
    views = command("views", "other.json", "--strategy=mine.py:Last").splitlines()
    assert [len(json.loads(view)) for view in views] == [1, 3, 3, 3, 3, 3, 3]


@pytest.mark.parametrize("name", INTERFACE["flags"])
def test_every_command_takes_its_flags(name):
    assert set(flags_of(name)) >= set(INTERFACE["flags"][name])


def test_exit_codes_and_the_commands_that_manage_sweeps(home):
    command("replay", "--spec=replay.toml", "--fail-under=0.99", code=1)
    command("show", "no-such-sweep", code=2)
    command("name", "support", "desk")
    command("unpublish", "desk")
    command("delete", "report")
    published = {sweep["name"]: sweep["published"] for sweep in printed("list")}
    assert published["desk"] is False and "report" not in published
