"""A program written against release 0d4eab4 keeps working. Later releases may only add."""

import json
from urllib.parse import parse_qsl, urlsplit

import pytest

import ctxsweep
from tests.release.surfaces import arguments_of, command, flags_of, frozen, printed

INTERFACE = frozen("interface.json")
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


def test_the_public_names_are_there():
    assert set(ctxsweep.__all__) >= set(INTERFACE["names"])
    assert all(getattr(ctxsweep, name) for name in INTERFACE["names"])
    assert issubclass(ctxsweep.InputError, ValueError)
    with pytest.raises(ctxsweep.InputError):
        ctxsweep.middleware("no-such-strategy")


@pytest.mark.parametrize("name", INTERFACE["arguments"])
def test_every_call_that_was_valid_still_is(name):
    old, new = INTERFACE["arguments"][name], arguments_of(name)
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
    command("delete", "chat")
    published = {sweep["name"]: sweep["published"] for sweep in printed("list")}
    assert published["desk"] is False and "chat" not in published


# No value here is its control's default.
URLS = [
    "/?sweep={report}&series=ledger:max_tokens=700&price=gpt-4o-mini&figure=Dollars",
    "/?max_tokens=1500&strategy=batched&batched.keep_share=0.5&window=7&show=window&pin=masking"
    "&budgets=2000&lengths=5&seeds=1&reader=perfect&report.items=6&report.subtopics=2"
    "&report.document_tokens=60&report.middle=20&report.early=30&report.language=es",
    "/?scenario=chat&memory=dual&lengths=0&seeds=1",
    "/compare?curve={baseline}&curve={ledger}&price=gpt-5&length=0"
    "&scenario_reference={ledger}&snippet={baseline}",
    "/costs?sweep={report}&series=ledger:max_tokens=700&length=0&price=gpt-5",
    "/costs?sweep={replay}&series=window:size=10&trace=other.json",
    "/replay?traces={replay}&strategies=window&replay_budgets=1000&replay_window=7&monthly=50",
    "/inspect?sweep={report}&series=ledger:max_tokens=700&length=0&seed=1",
    "/inspect?sweep={live-replay}&series=baseline&trace=log.json",
    "/advise?sweep={report}&min_quality=0.6&price=gpt-5",
    "/memory?user=bo&thread=second&checkpointer=SQLite&store=None&dual=By rounds"
    "&chat_strategy=window&size=7&tab=Walk-through",
    "/share",
]
# What has no control of its own shows in the page's text.
AS_TEXT = {"show": "window:size=7", "traces": "other.json", "tab": "thread_id"}


@pytest.mark.parametrize("url", URLS, ids=lambda url: url.partition("=")[0])
def test_a_link_sets_the_page_as_it_did(visit, url):
    ids = {sweep["name"]: sweep["id"] for sweep in printed("list")}
    url = url.format(**ids, **frozen("curves.json"))
    page = visit(url)
    held = [getattr(node, "value", None) for node in page.main if getattr(node, "key", None)]
    values = {str(one) for value in held for one in (value if type(value) is list else [value])}
    text = " ".join(str(getattr(node, "proto", "")) for node in page.main)
    for name, value in parse_qsl(urlsplit(url).query):
        assert AS_TEXT[name] in text if name in AS_TEXT else value in values, name
