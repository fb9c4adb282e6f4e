from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from ctxsweep.agent.memory import Cut, Memory
from ctxsweep.ui.memory.checkpoints import steps_of
from tests.plays import chat


def test_each_step_names_its_node_the_next_and_the_change():
    saver = InMemorySaver()
    for text in ("One", "Two"):
        chat(Memory(saver, InMemoryStore(), Cut(past=3, keep=2))).say(text)
    # Read by a graph that has neither of the memory nodes.
    steps = steps_of(chat(Memory(saver)).snapshots())
    assert [(step.written_by, step.next, step.change) for step in steps[4::-1]] == [
        ("input", "__start__", "nothing"),
        ("__start__", "remember", "1 added"),
        ("remember", "model", "nothing"),
        ("model", "cut", "1 added"),
        ("cut", "(end)", "2 removed"),
    ]
    assert steps[0].changes["removed"][0].text == "One"
    assert (len(steps), steps[-1].number) == (10, -1)


def test_a_step_whose_parent_was_not_fetched_is_left_out():
    conversation = chat(Memory(InMemorySaver()))
    conversation.say("One")
    assert [step.change for step in steps_of(conversation.snapshots(2))] == ["1 added"]
