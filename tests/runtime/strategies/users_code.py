"""Strategies as users write them, loaded by this file's path."""

import asyncio
import operator
import re
from typing import Annotated, NotRequired

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ClearToolUsesEdit,
    ContextEditingMiddleware,
    ModelCallLimitMiddleware,
    SummarizationMiddleware,
    before_model,
    dynamic_prompt,
    wrap_model_call,
    wrap_tool_call,
)
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
from langchain_core.embeddings import Embeddings
from langchain_core.messages import HumanMessage, RemoveMessage, trim_messages
from langgraph.types import Command

import ctxsweep


def last(messages, size=10, shout: bool = False, note=""):
    """Keeps the last few."""
    return messages[-size:]


async def last_async(messages):
    await asyncio.sleep(0)
    return messages[-2:]


def last_as_dicts(messages):
    for m in messages[-2:]:
        yield {"role": m.type, "content": m.content, "tool_call_id": getattr(m, "tool_call_id", "")}


def last_rebuilt(messages):
    return [type(message)(message.content) for message in messages[-2:]]


trimmer = trim_messages(max_tokens=2, token_counter=len)


def vandal(messages):
    messages[-1].content += "!"
    messages[0].additional_kwargs["seen"] = True
    return [messages.pop()]


def asks_a_model(messages, model):
    return [HumanMessage(model.invoke(f"<messages>{messages[-1].text}").text), messages[-1]]


class Counting(ctxsweep.Strategy):
    max_tokens: int = 100
    step: int = 1

    def apply(self, history, state, context):
        history[0].content += "!"
        state["turns"] = state.get("turns", 0) + self.step
        return [history[0], HumanMessage(str(state["turns"]))], state


by_twos = Counting(step=2)


class UnstorableState(ctxsweep.Strategy):
    def apply(self, history, state, context):
        return history[:], {"seen": {1}}


def raises(messages):
    raise KeyError("no such thing")


def exits(messages):
    raise SystemExit(3)


def returns_nothing(messages):
    messages.pop()


def removes(messages):
    return [RemoveMessage(id=messages[0].id)]


def spins(messages):
    while True:
        try:
            sum(range(100))
        except Exception:
            continue


def backtracks(messages):
    re.match(r"(a+)+$", "a" * 60 + "b")


async def waits(messages):
    await asyncio.sleep(5)


def needs_more(messages, client):
    return messages


NOT_CODE = 3


@before_model
def forgets_rounds(state, runtime):
    messages = state["messages"]
    request = max(i for i, message in enumerate(messages) if message.type == "human")
    return {"messages": [RemoveMessage(id=message.id) for message in messages[1:request]]}


@wrap_model_call
async def async_only(request, handler):
    await asyncio.sleep(0)
    return await handler(request.override(messages=request.messages[-3:]))


@wrap_tool_call
def clips_results(request, handler):
    result = handler(request)
    result.content = result.content[:20]
    return result


@dynamic_prompt
def counts_in_prompt(request):
    return f"{request.system_prompt} {len(request.messages)}"


class TallyState(AgentState):
    events: NotRequired[Annotated[list[str], PrivateStateAttr, operator.add]]


class Tally(AgentMiddleware):
    """Every hook leaves a mark in a state key with a reducer, and the view shows them all."""

    state_schema = TallyState

    def __init__(self, size: int = 3):
        self.size, self.calls = size, 0

    def before_agent(self, state, runtime):
        return {"events": ["round"]}

    def wrap_model_call(self, request, handler):
        self.calls += 1
        note = HumanMessage(f"{self.calls} {request.state['events']}")
        response = handler(request.override(messages=[note, *request.messages[-self.size :]]))
        made = f"{len(response.result[0].tool_calls)} calls"
        return ExtendedModelResponse(response, Command(update={"events": [made]}))

    def after_model(self, state, runtime):
        return {"events": [state["messages"][-1].text[:5]]}

    def after_agent(self, state, runtime):
        return {"events": ["end"]}


tally = Tally(size=2)
stack = [clips_results, forgets_rounds]
gives_up = ModelCallLimitMiddleware(run_limit=1)


def editing(max_tokens):
    return ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=max_tokens)])


def summarising(model, max_tokens=600):
    return SummarizationMiddleware(model, trigger=("tokens", max_tokens), keep=("messages", 4))


@before_model
def middleware_raises(state, runtime):
    raise KeyError("no such thing")


@before_model
def middleware_spins(state, runtime):
    spins(state)


class Animals(Embeddings):
    """Knows that a puppy is a dog, which no keyword search does."""

    model = "text-embedding-3-small"

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        return [float("dog" in text or "puppy" in text), 0.1]
