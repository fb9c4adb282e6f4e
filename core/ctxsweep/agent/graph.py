"""The built-in agent's graph: a model node, in which the strategy makes the view, and tools.

With a store, `remember` opens each round. With dual memory, `cut` ends it.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, NotRequired, Protocol, TypedDict

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import END, START, MessagesState, StateGraph, add_messages
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

from ctxsweep.agent.fact_extraction import update_facts
from ctxsweep.agent.facts import FactStore, with_facts, without_facts
from ctxsweep.agent.memory import Memory
from ctxsweep.agent.tools import Tool, answer
from ctxsweep.runtime.history.messages import calls_of, text_of
from ctxsweep.runtime.records import Ending, RunEnded
from ctxsweep.runtime.strategies.base import Spending, State, View
from ctxsweep.runtime.strategies.viewer import TurnView, Viewer, deletions

Respond = Callable[[View], AIMessage]
"""A chat model with its tools bound, simulated or live. It may raise `RunEnded`."""
_BY_REFERENCE = "by-reference"


class AgentState(MessagesState):
    """The graph's state: the messages, and whatever the strategy keeps between turns."""

    strategy_state: NotRequired[State]


def _add_each(messages: Any, updates: Sequence[Any]) -> Any:
    for update in updates:
        messages = add_messages(messages, update)
    return messages


class _DeltaState(TypedDict):
    messages: Annotated[list[AnyMessage], DeltaChannel(_add_each)]
    strategy_state: NotRequired[State]


class Observer(Protocol):
    """What the graph tells about each message and view, such as a `Recorder`."""

    def next_id(self) -> str: ...
    def add(self, message: BaseMessage) -> None: ...
    def viewed(self, viewing: TurnView) -> object: ...


class _Nodes:
    """The functions behind the graph's nodes."""

    def __init__(
        self,
        respond: Respond,
        tools: Sequence[Tool],
        viewer: Viewer,
        observer: Observer,
        memory: Memory,
    ) -> None:
        self._respond, self._viewer, self._observer = respond, viewer, observer
        self._tools = {tool.name: tool for tool in tools}
        self._added_tools = {tool.name: tool for tool in viewer.strategy.added_tools}
        self._memory = memory
        self._unbilled = Spending()
        self.last = "cut" if memory.cut else END

    def model(self, state: AgentState) -> Command[str]:
        viewing = self._view(state["messages"], state)
        return self._reply(state, viewing, viewing.kept)

    def model_with_facts(self, state: AgentState, config: RunnableConfig) -> Command[str]:
        held, viewer = state["messages"], self._viewer
        given = with_facts(held, self._facts(config).all(), viewer.strategy.cap, viewer.counter)
        viewing = self._view(given, state)
        viewing.spending.input_tokens += self._unbilled.input_tokens
        viewing.spending.output_tokens += self._unbilled.output_tokens
        self._unbilled = Spending()
        return self._reply(state, viewing, without_facts(viewing.kept, held))

    def tools(self, state: AgentState) -> dict[str, Any]:
        calls = calls_of(state["messages"][-1])
        return {
            "messages": [
                record_message(self._result(call, state), self._observer) for call in calls
            ]
        }

    def remember(self, state: AgentState, config: RunnableConfig) -> None:
        """Update the user's stored facts.

        It reads the newest message alone, so a deleted fact is never learnt again.
        """
        facts, request = self._facts(config), text_of(state["messages"][-1])
        try:
            self._unbilled = update_facts(facts, request, self._memory.keeper, self._viewer.counter)
        except Exception as error:
            raise RunEnded.from_strategy(error) from error

    def cut(self, state: AgentState) -> dict[str, Any]:
        assert self._memory.cut
        removals = self._memory.cut.removals(state["messages"])
        return {"messages": removals} if removals else {}

    def _result(self, call: ToolCall, state: AgentState) -> ToolMessage:
        if added := self._added_tools.get(call["name"]):
            text = added.run(state["messages"], **call["args"])
            return ToolMessage(text, tool_call_id=call["id"], name=added.name)
        return answer(call, self._tools)

    def _facts(self, config: RunnableConfig) -> FactStore:
        assert self._memory.store is not None
        return FactStore(self._memory.store, config["configurable"]["user_id"])

    def _view(self, messages: Sequence[BaseMessage], state: AgentState) -> TurnView:
        try:
            return self._viewer.view(messages, state.get("strategy_state", {}))
        except Exception as error:
            raise RunEnded.from_strategy(error) from error

    def _reply(self, state: AgentState, viewing: TurnView, kept: View) -> Command[str]:
        """Call the model on the view. If the strategy deletes, `kept` replaces the messages."""
        self._observer.viewed(viewing)
        reply = record_message(self._respond(viewing.view), self._observer)
        # Left alone, such a reply has no calls, and the graph would end as if it had finished.
        if isinstance(reply, AIMessage) and reply.invalid_tool_calls:
            name = reply.invalid_tool_calls[0]["name"]
            raise RunEnded(Ending.MALFORMED_CALL, f"the arguments of {name} are not valid JSON")
        removed = deletions(state["messages"], kept) if self._viewer.strategy.deletes else []
        # A conditional edge would do the same, and add a tenth to the time of an offline turn.
        return Command(
            update={"messages": [*removed, reply], "strategy_state": viewing.state},
            goto="tools" if calls_of(reply) else self.last,
        )


def build_graph(
    respond: Respond,
    tools: Sequence[Tool],
    viewer: Viewer,
    observer: Observer,
    memory: Memory | None = None,
) -> CompiledStateGraph[AgentState]:
    """Compile the agent's graph.

    With a checkpointer, calls need a `thread_id`; with a store, a `user_id`.
    """
    memory = memory or Memory()
    nodes = _Nodes(respond, tools, viewer, observer, memory)
    schema: Any = _DeltaState if memory.delta_channel else AgentState
    graph = StateGraph(schema)

    def add(name: str, node: Any) -> None:
        destinations = ("tools", nodes.last) if name == "model" else None
        graph.add_node(name, node, input_schema=schema, destinations=destinations)

    if memory.store is None:
        add("model", nodes.model)
        graph.add_edge(START, "model")
    else:
        add("remember", nodes.remember)
        add("model", nodes.model_with_facts)
        graph.add_edge(START, "remember").add_edge("remember", "model")
    add("tools", nodes.tools)
    graph.add_edge("tools", "model")
    if memory.cut:
        add("cut", nodes.cut)
        graph.add_edge("cut", END)
    return graph.compile(memory.checkpointer, store=memory.store)


def record_message(message: BaseMessage, observer: Observer) -> BaseMessage:
    """Give a new message its id, and show it to the observer."""
    message.id = observer.next_id()
    observer.add(message)
    return message


class _SharingSerializer(JsonPlusSerializer):
    def dumps_typed(self, obj: Any) -> tuple[str, Any]:
        if isinstance(obj, list) and obj and isinstance(obj[0], BaseMessage):
            return _BY_REFERENCE, tuple(obj)
        return super().dumps_typed(obj)

    def loads_typed(self, data: tuple[str, Any]) -> Any:
        return list(data[1]) if data[0] == _BY_REFERENCE else super().loads_typed(data)


def sharing_saver() -> InMemorySaver:
    """A checkpointer for sweeps that keeps messages by reference, to save decoding them."""
    return InMemorySaver(serde=_SharingSerializer())
