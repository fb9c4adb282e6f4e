"""A hand-built graph. It reads the notes of six services, and then deploys one of them.

    ctxsweep evaluate examples/deploys.py --max-tokens 800,2000 --price gpt-5.4-mini

That needs no key. Add `--model gpt-5.4-mini` to put a real model in the scripted one's place.
"""

import re
import uuid
import zlib

from langchain.tools import tool
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import ctxsweep

PROMPT = "Read a service's notes to find its build. Deploy a service with that build."


def build_of(service: str) -> str:
    return f"build-{zlib.crc32(service.encode()):08x}"


@tool
def read_notes(service: str) -> str:
    """The release notes of a service, with the build to deploy."""
    changes = [f"Change {n}: a small mend, reviewed and merged." for n in range(1, 26)]
    return "\n".join([*changes, f"Release {service} from {build_of(service)}"])


@tool
def deploy(service: str, build: str) -> str:
    """Deploy one build of a service."""
    return f"{service} is live." if build == build_of(service) else "There is no such build."


class Operator(BaseChatModel):
    """Scripted. It knows only what it is sent, and reads notes again when it has lost a build."""

    _llm_type = "scripted"

    def bind_tools(self, tools, **options):
        return self.bind(tools=[convert_to_openai_tool(own) for own in tools])

    def _generate(self, messages, stop=None, run_manager=None, **options):
        said = [m.text for m in messages if m.type == "human"]  # A strategy's notes are among them.
        request = [text for text in said if text.startswith(("Read the", "Deploy "))][-1]
        service, sent = request.rstrip(".").split()[-1], "\n".join(m.text for m in messages)
        build = re.search(rf"Release {service} from (build-\w+)", sent)
        if not build:
            name, arguments = "read_notes", {"service": service}
        elif request.startswith("Deploy") and not messages[-1].text.endswith("is live."):
            name, arguments = "deploy", {"service": service, "build": build[1]}
        else:
            return ChatResult(generations=[ChatGeneration(message=AIMessage("Done."))])
        call = {"name": name, "args": arguments, "id": uuid.uuid4().hex[:8]}
        return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=[call]))])


def make_agent(strategy):
    tools = [read_notes, deploy, *strategy.manager.tools]
    model = (strategy.model or Operator()).bind_tools(tools)

    def call_model(state: ctxsweep.ManagedState):
        turn = strategy.manager.prepare(state, PROMPT)
        return turn.update(model.invoke(turn.view))

    builder = StateGraph(ctxsweep.ManagedState)
    builder.add_node("model", call_model)
    builder.add_node("tools", ToolNode(tools))
    builder.add_edge(START, "model")
    builder.add_conditional_edges("model", tools_condition)
    builder.add_edge("tools", "model")
    return builder.compile(checkpointer=InMemorySaver())


services = ["billing", "search", "mailer", "gateway", "reports", "uploads"]
reviews = [f"Read the notes of {service}." for service in services]
tasks = [{"name": service, "input": [*reviews, f"Deploy {service}."]} for service in services]


def check(task, state):
    messages = state["messages"]
    last_round = messages[max(n for n, m in enumerate(messages) if m.type == "human") :]
    results = [m.text for m in last_round if m.type == "tool"]
    return {"quality": f"{task['name']} is live." in results, "direct": len(results) == 1}
