"""The code of the two demonstrations: a minimal graph with a checkpointer, and growing chats."""

import operator
from dataclasses import dataclass
from typing import Annotated, Any, TypedDict

from langchain_core.messages import AIMessage
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Durability

from ctxsweep.agent.memory import Memory, StateCut
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.ui.memory.conversation import Conversation

ROUNDS = 40
MESSAGE_CHARACTERS = 400

_SIZES = """
    SELECT
        (SELECT length(checkpoint) FROM checkpoints ORDER BY checkpoint_id DESC LIMIT 1),
        (SELECT sum(length(checkpoint) + length(metadata)) FROM checkpoints)
        + (SELECT coalesce(sum(length(value)), 0) FROM writes)
"""


class State(TypedDict):
    count: Annotated[int, operator.add]


def counter(checkpointer: BaseCheckpointSaver[Any] | None) -> Any:
    graph = StateGraph(State)
    graph.add_node("add_one", lambda state: {"count": 1})
    graph.add_edge(START, "add_one")
    return graph.compile(checkpointer)


def walk_through() -> list[tuple[str, str, str]]:
    """For each step: what it shows, the call, and what the call gave just now."""
    graphs = {"saved": counter(InMemorySaver()), "bare": counter(None)}
    steps = []
    for lesson, name, thread in (
        ("With a checkpointer, a new thread starts from zero.", "saved", "a"),
        ("The same thread continues from its last checkpoint.", "saved", "a"),
        ("A different thread starts from zero again.", "saved", "b"),
        ("Without a checkpointer, LangGraph still accepts a thread_id.", "bare", "a"),
        ("But it ignores it: the count was not saved, and there is no warning.", "bare", "a"),
    ):
        config = {"configurable": {"thread_id": thread}}
        result = graphs[name].invoke({"count": 0}, config)
        steps.append((lesson, f"{name}.invoke({{'count': 0}}, {config})", repr(result)))
    try:
        outcome = repr(graphs["bare"].get_state(config))
    except ValueError as error:
        outcome = f"ValueError: {error}"
    return [
        *steps,
        ("You get an error only if you ask for the state.", f"bare.get_state({config})", outcome),
    ]


@dataclass(frozen=True)
class CheckpointSetup:
    name: str
    spec: str = "baseline"
    cut: StateCut | None = None
    durability: Durability = "sync"
    delta_channel: bool = False


VARIANTS = (
    CheckpointSetup("baseline"),
    CheckpointSetup("trimming the prompt", "trimming:max_tokens=1000"),
    CheckpointSetup("window:delete=true", "window:size=10,delete=true"),
    CheckpointSetup("dual memory", cut=StateCut()),
    CheckpointSetup('durability="exit"', durability="exit"),
    CheckpointSetup("DeltaChannel (beta)", delta_channel=True),
)


def measure_growth(variant: CheckpointSetup, rounds: int = ROUNDS) -> list[dict[str, Any]]:
    """After each round, the bytes of the newest checkpoint, and of all that the thread keeps."""
    text, strategy, rows = "word " * (MESSAGE_CHARACTERS // 5), parse_strategy(variant.spec), []
    with SqliteSaver.from_conn_string(":memory:") as saver:
        store = InMemoryStore() if variant.cut else None
        memory = Memory(saver, store, variant.cut, delta_channel=variant.delta_channel)
        chat = Conversation(lambda view: AIMessage(text), "Be brief.", strategy, memory)
        for number in range(1, rounds + 1):
            viewing = chat.say(text, variant.durability).viewing
            newest, total = saver.conn.execute(_SIZES).fetchone()
            named = {"series": variant.name, "strategy": strategy.label, "round": number}
            rows.append(named | {"view_tokens": viewing.tokens, "newest": newest, "total": total})
    return rows
