"""The saving that `advise` predicts is the one that `bill --against` measures after shipping.

A scripted agent is recorded against the stand-in for Claude's cache, then built again from the
printed snippet and recorded on the same tasks. `pytest -s` prints the figures.
"""

import json
import random

import pytest
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_anthropic import ChatAnthropic
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langgraph.checkpoint.memory import InMemorySaver

from tests.runtime.shipping.agents import agent_of
from tests.runtime.shipping.providers import Claude, serving

PAGES = (13, 14, 16)
"""How many pages each conversation reads."""
WORDS = ("barley", "jar", "shelf", "sealed", "dry", "cellar", "label", "the", "is", "under", "rye")
SYSTEM_PROMPT = "You keep the catalogue of a seed bank, and file what you read. " * 80
RESEARCHER = {"name": "researcher", "description": "Reads.", "system_prompt": "Research. " * 500}


def reference(book, page):
    return f"LOT-{random.Random(f'{book} {page}').randint(10**5, 10**6)}"


@tool
def read_page(book: str, page: int) -> str:
    """Read a page of a book."""
    rng = random.Random(f"{book} {page}")
    lines = [" ".join(rng.choices(WORDS, k=12)) + "." for _ in range(rng.randint(100, 160))]
    return "\n".join([*lines, f"This page is filed as {reference(book, page)}."])


@tool
def file_lot(lot: str) -> str:
    """File a lot by its reference."""
    return "Filed."


TOOLS = [read_page, file_lot]


class Librarian(Claude):
    """Reads a book, and files each fourth page three pages later. What it lacks, it reads again."""

    def __init__(self, book, pages, *, delegates):
        super().__init__([], thinks=False)
        self.plans = {
            "main": self._plan(book, pages),
            "researcher": self._plan(f"{book}b", pages // 2),
        }
        if delegates:
            task = {"description": f"Read book {book}b.", "subagent_type": "researcher"}
            self.plans["main"].insert(2, ("task", task, None))

    @staticmethod
    def _plan(book, pages):
        steps = []
        for page in range(pages):
            steps.append(("read_page", {"book": book, "page": page}, None))
            if page % 4 == 3:
                source = {"book": book, "page": page - 3}
                steps.append(("file_lot", {"lot": reference(**source)}, source))
        return steps

    def answer(self, body):
        self.replies.append(self._reply(body))
        return super().answer(body) | {"id": f"msg_{id(self)}_{len(self.requests)}"}

    def _reply(self, body):
        if not body.get("tools"):
            return AIMessage(f"Summary {len(self.requests)}: " + "pages were read and filed. " * 40)
        plan = self.plans["researcher" if "Research." in json.dumps(body["system"]) else "main"]
        if not plan:
            return AIMessage("The book is filed.")
        name, arguments, source = plan[0]
        if source and arguments["lot"] not in json.dumps(body["messages"]):
            name, arguments = "read_page", source
        else:
            del plan[0]
        call = {"id": f"toolu_{len(self.requests):08}", "name": name, "args": arguments}
        return AIMessage("", tool_calls=[call])


def never_cached(model, tools, **shared):
    return create_agent(model, tools, **shared)


def plain(model, tools, **shared):
    return create_agent(model, tools, middleware=[AnthropicPromptCachingMiddleware()], **shared)


def summarising(model, tools, **shared):
    summariser = SummarizationMiddleware(
        model, trigger=("tokens", 16_000), keep=("messages", 8), trim_tokens_to_summarize=None
    )
    middleware = [summariser, AnthropicPromptCachingMiddleware()]
    return create_agent(model, tools, middleware=middleware, **shared)


def deep(model, tools, **shared):
    return create_deep_agent(model, tools, subagents=[RESEARCHER], **shared)


def record(path, make_agent, *, delegates):
    """Write the agent's model calls as LangSmith would export them."""
    collector = RunCollectorCallbackHandler()
    collector._schema_format = "original+chat"
    with serving() as server:
        model = ChatAnthropic(
            model="claude-sonnet-4-5",
            base_url=server.url,
            api_key="none",
            max_retries=0,
            max_tokens=500,
        )
        agent = make_agent(model, TOOLS, system_prompt=SYSTEM_PROMPT, checkpointer=InMemorySaver())
        for book, pages in zip("ABC", PAGES, strict=True):
            server.mock = Librarian(book, pages, delegates=delegates)
            config = {"configurable": {"thread_id": book}, "callbacks": [collector]}
            agent.invoke({"messages": [("user", f"File book {book}.")]}, config, durability="exit")
            assert not server.mock.plans["main"]
    runs, calls = list(collector.traced_runs), []
    for run in runs:
        runs += run.child_runs
        if run.run_type in ("llm", "chat_model"):
            fields = {"id", "trace_id", "run_type", "start_time", "inputs", "outputs", "extra"}
            calls.append(run.model_dump_json(include=fields))
    path.write_text("\n".join(calls))
    return path


@pytest.mark.parametrize("make_agent", [plain, never_cached, summarising, deep])
def test_the_predicted_saving_is_within_five_points(make_agent, ctxsweep, tmp_path, capsys):
    delegates = make_agent is deep
    before = record(tmp_path / "before.jsonl", make_agent, delegates=delegates)
    advice = ctxsweep("advise", "--logs", before, "--json").json["advice"]
    assert advice["verdict"] == "use"

    def shipped(model, tools, **shared):
        names = {"model": model, "tools": tools, "subagents": [RESEARCHER], **shared}
        return agent_of(advice["snippet"], names)

    after = record(tmp_path / "after.jsonl", shipped, delegates=delegates)
    bill = ctxsweep("bill", after, "--against", before, "--json").json
    old = bill["against"]
    assert advice["today"] == {
        "cost_usd": pytest.approx(old["total_usd"] / old["traces"]),
        "basis": "recorded",
    }
    predicted, measured = advice["saving_share"], 1 - bill["total_usd"] / old["total_usd"]
    print(f"\n{make_agent.__name__}: {advice['choice']['spec']}, {predicted=:.3f}, {measured=:.3f}")
    assert predicted == pytest.approx(measured, abs=0.05)
