"""A small agent that reads pages and then answers from what it still sees."""

import re
import uuid
from typing import Any

from langchain.agents import create_agent
from langchain.tools import tool
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver

import ctxsweep

PAGES, BUDGET = 3, 300
TURNS = PAGES + 2
tasks = [
    {"name": f"page {n}", "input": ["Read on.", f"Code of page {n}?"], "answer": f"code-{n}"}
    for n in (1, PAGES)
]


@tool
def read(page: int) -> str:
    """Read a page."""
    return "Some words to fill the page. " * 20 + f"Page {page} holds code-{page}."


class Reader(BaseChatModel):
    model: str = "gpt-4o"
    max_tokens: int | None = 50
    usage: bool = True
    prompts: Any = None
    before: Any = None

    @property
    def _llm_type(self):
        return "reader"

    def bind_tools(self, tools, **options):
        return self.bind(tools=list(map(convert_to_openai_tool, tools)))

    def _generate(self, messages, stop=None, run_manager=None, **options):
        if self.before:
            self.before(messages)
        if self.prompts is not None:
            self.prompts.append(messages)
        text = "\n".join(message.text for message in messages)
        pages = [c["args"].get("page", 0) for m in messages for c in getattr(m, "tool_calls", ())]
        if "tools" not in options:
            reply = AIMessage("Notes.")
        elif asked := re.fullmatch(r"Code of page (\d+)\?", messages[-1].text):
            reply = AIMessage("".join(re.findall(f"code-{asked[1]}", text)[:1]) or "Lost.")
        elif (page := max(pages, default=0) + 1) <= PAGES:
            call = {"name": "read", "args": {"page": page}, "id": uuid.uuid4().hex[:6]}
            reply = AIMessage("", tool_calls=[call])
        else:
            reply = AIMessage("Read.")
        if self.usage:
            reply.usage_metadata = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
        return ChatResult(generations=[ChatGeneration(message=reply)])


def agent_with(strategy, model=None, tools=(read,), **options):
    usual = {"middleware": [strategy.middleware], "checkpointer": InMemorySaver()}
    return create_agent(model or Reader(), list(tools), system_prompt="Read.", **usual | options)


def make_agent(strategy):
    return agent_with(strategy)


def check(task, state):
    return task["answer"] in state["messages"][-1].text


def evaluated(make=make_agent, own_tasks=tasks[:1], own_check=check, **options):
    usual = {"strategies": ["trimming"], "max_tokens": [BUDGET]}
    return ctxsweep.evaluate(make, own_tasks, own_check, **usual | options)
