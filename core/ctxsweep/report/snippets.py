"""The code that puts a measured strategy into an agent. Nothing here loads the strategy."""

import json

from ctxsweep.agent.memory import PRESETS
from ctxsweep.runtime.history.counters import AUTO
from ctxsweep.runtime.strategies.spec import Part, Spec

_AGENT = """\
import ctxsweep
from langchain.agents import create_agent

{note}agent = create_agent(
    model,
    tools,
    system_prompt=system_prompt,
    middleware=[ctxsweep.middleware({arguments})],
    checkpointer=checkpointer,{store}
)
"""

_DEEP_AGENT = """\
import ctxsweep
from deepagents import create_deep_agent

{note}# Also put `history` in the "middleware" list of each subagent that you declare.
history = ctxsweep.middleware({arguments}, deep_agent=True)
agent = create_deep_agent(
    model,
    tools,
    system_prompt=system_prompt,
    middleware=[history],{subagents}
    checkpointer=checkpointer,
)
"""

_GRAPH = """\
import ctxsweep
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

{note}manager = ctxsweep.HistoryManager({arguments}, model=model)
{tools}

def call_model(state: ctxsweep.ManagedState):
    turn = manager.prepare(state, system_prompt)
    reply = turn.invoke(model.bind_tools(tools))
    return turn.update(reply)


builder = StateGraph(ctxsweep.ManagedState)
builder.add_node("model", call_model)
builder.add_node("tools", ToolNode(tools))
builder.add_edge(START, "model")
builder.add_conditional_edges("model", tools_condition)
builder.add_edge("tools", "model")
agent = builder.compile(checkpointer=checkpointer{store})
"""

_DECLARED_SUBAGENTS = """
    subagents=[
        {**each, "middleware": [*each.get("middleware", []), history]} for each in subagents
    ],"""

_SUBAGENTS_NOTE = """\
# These logs come from more than one agent, and the saving counts them all.
# Give each subagent the same middleware.
"""

_REPLACING_NOTE = """\
# Remove the summariser or the trimming that the agent uses now: this replaces it.
"""

_STORE_NOTE = """\
# This was measured with a store, such as langgraph.store.memory.InMemoryStore().
# Your agent must save the user's facts to it, and add them to its system prompt.
"""

_ADDED_TOOLS = "tools = [*tools, *manager.tools]\n"

_SUMMARY_NOTE = """\
# Here your model writes the summaries. Simulated and replayed runs use an
# extractive summariser, which writer=extractive in the spec selects.
"""


def snippet(
    spec: Spec | str,
    counter: str = AUTO,
    *,
    deep_agent: bool = False,
    subagents: bool = False,
    replaces: bool = False,
    memory: str | None = None,
) -> str:
    """Python that uses the strategy in `create_agent`, or in `create_deep_agent`.

    `subagents` says that some inherit no middleware, and `replaces` that the agent manages its
    history already. A deep agent's own summariser is replaced without more code. `memory` is
    the kind of memory that the strategy was measured with.
    """
    if deep_agent:
        return _fill(_DEEP_AGENT, spec, counter, subagents=_DECLARED_SUBAGENTS if subagents else "")
    notes = (_REPLACING_NOTE if replaces else "") + (_SUBAGENTS_NOTE if subagents else "")
    store = "\n    store=store," if _has_store(memory) else ""
    return _fill(_AGENT, spec, counter, notes + _memory_note(memory), store=store)


def graph_snippet(spec: Spec | str, counter: str = AUTO, *, memory: str | None = None) -> str:
    """Python that uses the strategy in a hand-built `StateGraph`."""
    store = ", store=store" if _has_store(memory) else ""
    return _fill(_GRAPH, spec, counter, _memory_note(memory), store=store)


def _has_store(memory: str | None) -> bool:
    return memory in PRESETS and PRESETS[str(memory)].store


def _memory_note(memory: str | None) -> str:
    """What an agent needs, besides the strategy, to remember as the simulated one did."""
    if (preset := PRESETS.get(memory or "")) is None:
        return ""
    if not preset.checkpointer:
        return "# This was measured with no memory between calls: set checkpointer to None.\n"
    cut = f"# It also had its saved messages cut: {preset.cut}.\n" if preset.cut else ""
    return (_STORE_NOTE if preset.store else "") + cut


def _fill(
    template: str,
    spec: Spec | str,
    counter: str,
    note: str = "",
    subagents: str = "",
    store: str = "",
) -> str:
    from ctxsweep.runtime.strategies.registry import builtin_strategies, environment_references

    parts = Spec(str(spec)).parts
    summarises = any(
        part.name in ("summary", "langchain-summarization") and part.value("writer") != "extractive"
        for part in parts
    )
    # The agent will not run in the environment that gave these strategies their names.
    named = {k: v for k, v in environment_references().items() if k not in builtin_strategies()}
    portable = "+".join(str(Part(named.get(p.name, p.name), p.settings)) for p in parts)
    note += _SUMMARY_NOTE if summarises else ""
    arguments = _literal(portable)
    if counter != AUTO:
        arguments += f", counter={_literal(counter)}"
    adds_tools = any(part.name == "offload" or part.value("recall") for part in parts)
    tools = _ADDED_TOOLS if adds_tools else ""
    return template.format(
        arguments=arguments, note=note, tools=tools, subagents=subagents, store=store
    )


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
