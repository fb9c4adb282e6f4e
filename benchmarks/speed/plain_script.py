"""A sweep as one would write it by hand: the same model and tools, and LangGraph's stock parts."""

from langchain_core.messages import HumanMessage, SystemMessage, trim_messages
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.tools import StructuredTool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from ctxsweep.agent.models.simulated import SimulatedModel
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.viewer import Viewer, deletions


def trimmed(messages, max_tokens):
    pinned = messages[:2]
    return pinned + trim_messages(
        messages[2:],
        max_tokens=max_tokens - count_tokens_approximately(pinned),
        token_counter="approximate",
        start_on=("human", "ai"),
    )


def run_plainly(job):
    """The run's turns and quality."""
    instance = job.scenario.build(job.length, job.seed)
    tools = [
        StructuredTool.from_function(tool.run, name=tool.name, description=tool.description)
        for tool in instance.tools
    ]
    model = SimulatedModel(policy=instance.policy, reader=job.reader, seed=job.seed)
    strategy = parse_strategy(job.configuration.spec)
    viewer, replies = Viewer(strategy), []

    def call_model(state):
        messages = view = state["messages"]
        removed = []
        if strategy.name == "trimming":
            view = trimmed(messages, strategy.max_tokens)
        elif strategy.deletes:
            viewing = viewer.view(messages, {})
            view, removed = viewing.view, deletions(messages, viewing.kept)
        replies.append(model.invoke(view))
        return {"messages": [*removed, replies[-1]]}

    graph = StateGraph(MessagesState)
    graph.add_node("model", call_model)
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    opening = [SystemMessage(instance.system), HumanMessage(instance.rounds[0].text)]
    graph.compile().invoke({"messages": opening})
    items = instance.grade(replies).items
    return len(replies), sum(item.correct for item in items) / len(items)
