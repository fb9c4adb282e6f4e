"""Real agents that play a recorded conversation back, and note what their model is sent."""

import asyncio

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import ToolRuntime
from pydantic import Field

from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.history.messages import calls_of, to_openai
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.viewer import Viewer, recorded_views


class Scripted(BaseChatModel):
    """Gives its replies in order. A prompt that asks for a summary gets `notes`."""

    replies: list = Field(default_factory=list)
    notes: str = "The notes."
    usage: dict | None = None
    seen: list = Field(default_factory=list)
    prompts: list = Field(default_factory=list)

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        if "<messages>" in messages[0].text:
            self.prompts.append(messages[0].text)
            reply = AIMessage(self.notes, usage_metadata=self.usage)
        else:
            self.seen.append(plain(messages))
            reply = self.replies.pop(0)
        return ChatResult(generations=[ChatGeneration(message=reply)])


def plain(messages):
    return [to_openai(message) for message in messages]


def without_id(message):
    return message.model_copy(update={"id": None}, deep=True)


def replayed(spec, messages, model=None):
    """The views that a replay measures."""
    viewer = Viewer(parse_strategy(spec, trusted=True), make_counter(), model)
    return [plain(viewing.view) for _, viewing in recorded_views(messages, viewer)]


def tools_named(names, answer):
    """`answer(call)` gives each result."""

    def tool(name):
        def run(runtime: ToolRuntime):
            calls = calls_of(runtime.state["messages"][-1])
            call = next(call for call in calls if call["id"] == runtime.tool_call_id)
            return answer(call)

        return StructuredTool.from_function(run, name=name, description=name)

    return [tool(name) for name in sorted(names)]


class Recording:
    """The names that a snippet expects, for one recorded conversation."""

    def __init__(self, messages):
        self.model = Scripted(replies=[without_id(m) for m in messages if m.type == "ai"])
        self.requests = [m.content for m in messages if m.type == "human"]
        results = {m.tool_call_id: without_id(m) for m in messages if m.type == "tool"}
        names = {call["name"] for message in messages for call in calls_of(message)}
        self.names = {
            "model": self.model,
            "tools": tools_named(names, lambda call: results[call["id"]].model_copy()),
            "system_prompt": messages[0].content if messages[0].type == "system" else None,
            "checkpointer": InMemorySaver(),
        }

    def agent(self, code, **names):
        return agent_of(code, self.names | names)

    def play(self, agent, *, use_async=False):
        for request in self.requests:
            ask(agent, request, use_async=use_async)
        return self.model.seen


def agent_of(code, names):
    exec(code, names)
    return names["agent"]


def thread(name="one"):
    return {"configurable": {"thread_id": name}}


def ask(agent, request, name="one", *, use_async=False):
    arguments = ({"messages": [("user", request)]}, thread(name))
    return asyncio.run(agent.ainvoke(*arguments)) if use_async else agent.invoke(*arguments)
