"""The docs on strategies are current. Running this module with `python -m` renews the tables."""

import re

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage

import ctxsweep
from ctxsweep.report.snippets import graph_snippet, snippet
from ctxsweep.runtime.history.validity import check_view
from ctxsweep.runtime.strategies.base import Capped
from ctxsweep.runtime.strategies.registry import builtin_strategies
from tests.histories import ROOT, conversation, exchange, turns_of
from tests.runtime.shipping.agents import Scripted

STRATEGIES = ROOT / "docs" / "strategies.md"
API = ROOT / "docs" / "api.md"


def rows_of(title, parameters):
    for parameter in parameters:
        default = str(parameter.default).lower() if parameter.kind is bool else parameter.default
        notes = [parameter.description.replace("|", r"\|")]
        if parameter.choices:
            notes.append(f"One of {', '.join(f'`{choice}`' for choice in parameter.choices)}.")
        if parameter.kind is float:
            notes.append(f"From {parameter.minimum} to {parameter.maximum}.")
        if parameter.trusted_only:
            notes.append("It cannot be set on the dashboard.")
        yield f"| {title} | `{parameter.name}={default}` | {' '.join(notes)} |"
        title = ""


def with_current_tables(text):
    rows = ["<!-- parameters -->", "| strategy | default | meaning |", "| --- | --- | --- |"]
    rows += rows_of("all with a budget", Capped.describe())
    for name, kind in builtin_strategies().items():
        shared = Capped.describe() if issubclass(kind, Capped) else []
        rows += rows_of(f"`{name}`", [own for own in kind.describe() if own not in shared])
    return re.sub(rf"{rows[0]}(?:\n\|.*)*", lambda _: "\n".join(rows), text)


def test_every_strategy_has_its_row_and_its_current_parameters():
    text = STRATEGIES.read_text(encoding="utf-8")
    assert "<!-- parameters -->" in text
    assert text == with_current_tables(text), __doc__
    for name in builtin_strategies():
        assert f"\n| `{name}` |" in text.partition("\n## ")[0]


@pytest.mark.parametrize("name", ["short_results:size=2", "Restart"])
def test_the_examples_run_and_make_smaller_valid_views(name, tmp_path):
    examples = re.findall(r"```python\n(.*?)```", STRATEGIES.read_text(encoding="utf-8"), re.S)
    (tmp_path / "mine.py").write_text("\n".join(examples))
    messages = conversation(*(exchange(f"doc_{n}", "Title\n" + "text " * 400) for n in range(20)))
    for history, viewing in turns_of(f"{tmp_path}/mine.py:{name}", messages):
        assert not str(check_view(viewing.view, history))
    assert viewing.tokens < history.tokens() / 2


def test_the_api_page_names_the_public_api_and_shows_the_real_snippets():
    text = API.read_text(encoding="utf-8")
    table = text.partition("\n## ")[0]
    assert sorted(re.findall(r"`ctxsweep\.(\w+)", table)) == sorted(ctxsweep.__all__)
    assert snippet("batched:max_tokens=8000") in text
    assert graph_snippet("batched:max_tokens=8000") in text


def test_the_example_of_a_shadow_logs_each_call(caplog):
    examples = re.findall(r"```python\n(.*?)```", API.read_text(encoding="utf-8"), re.S)
    exec(next(code for code in examples if "shadow" in code), names := {})
    with caplog.at_level("INFO", "history"):
        agent = create_agent(Scripted(replies=[AIMessage("Hi.")]), middleware=[names["trial"]])
        agent.invoke({"messages": ["Hello."]})
    assert "history_tokens=6, view_tokens=6, cut=False" in caplog.text


if __name__ == "__main__":
    STRATEGIES.write_text(with_current_tables(STRATEGIES.read_text("utf-8")), "utf-8")
