import subprocess
import sys

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from ctxsweep.agent.memory import Memory, StateCut
from ctxsweep.runtime.errors import StoreError
from ctxsweep.runtime.strategies.registry import builtin_strategies
from ctxsweep.ui.memory.places import sqlite_saver, sqlite_store
from tests.histories import ROOT
from tests.plays import chat, text_in

KNOWN, UNKNOWN = "Your city is Lisbon.", "Your city is unknown."


def city(memory, **who):
    return chat(memory, **who).say("Where do I live?").reply.text


def checkpoints_of(conversation):
    config = {"configurable": {"thread_id": conversation.thread_id}}
    return [saved.checkpoint for saved in conversation.memory.checkpointer.list(config)]


@pytest.fixture(params=["in memory", "sqlite"])
def both(request, tmp_path):
    if request.param == "in memory":
        yield Memory(InMemorySaver(), InMemoryStore())
    else:
        with sqlite_saver(tmp_path / "a") as saver, sqlite_store(tmp_path / "b") as store:
            yield Memory(saver, store)


def test_nothing_carries_over_without_a_checkpointer():
    conversation = chat(Memory())
    conversation.say("I live in Lisbon.")
    answer = conversation.say("Where do I live?")
    assert answer.reply.text == UNKNOWN
    assert len(answer.viewing.view) == 2
    assert conversation.messages() == []


def test_a_checkpointer_alone_serves_its_own_thread_and_no_other(both):
    memory = Memory(both.checkpointer)
    chat(memory).say("I live in Lisbon.")
    assert chat(memory, thread="second").messages() == []
    assert (city(memory), city(memory, thread="second")) == (KNOWN, UNKNOWN)


def test_the_store_serves_a_new_thread_with_or_without_a_checkpointer(both):
    chat(both).say("I live in Lisbon.")
    assert city(both, thread="second") == city(Memory(store=both.store)) == KNOWN


def test_a_newer_fact_replaces_the_older_even_in_the_thread_that_stated_it(both):
    chat(both).say("I live in Oslo.")
    chat(both, thread="second").say("My city is now Lisbon.")
    assert [fact.text for fact in chat(both).facts.all()] == ["My city is now Lisbon."]
    assert city(both) == KNOWN


def test_one_users_facts_and_threads_never_reach_another(both):
    users = ["ana", "Ana", "an", "ana.b", "ana%2Eb", "ana/first", "*", "%", "a_a", "a\0", "安娜"]
    for number, user in enumerate(users):
        chat(both, user).say(f"My secret {number} is code-{number}.")
    for number, user in enumerate(users):
        view = text_in(chat(both, user).say("Hello").viewing.view)
        assert [n for n in range(len(users)) if f"code-{n}." in view] == [number]
    assert chat(both, "ana", "first/first").messages() == []


@pytest.mark.parametrize("strategy", [*builtin_strategies(), "window:size=4,delete=true"])
def test_a_deleted_fact_is_gone_from_later_views(strategy):
    memory = Memory(InMemorySaver(), InMemoryStore())
    chat(memory).say("I live in Lisbon. My pet is a gecko.")
    if "max_tokens" in builtin_strategies()[strategy.partition(":")[0]].model_fields:
        strategy += f"{',' if ':' in strategy else ':'}max_tokens=250"
    later = chat(memory, thread="second", strategy=strategy)
    for number in range(4):
        viewing = later.say(f"It rained on day {number}. " * 9).viewing
        assert "Lisbon" in text_in(viewing.view)
        assert viewing.tokens <= (viewing.cap or viewing.tokens)
    later.facts.delete("city")
    view = text_in(later.say("Where do I live?").viewing.view)
    assert "Lisbon" not in view and "gecko" in view
    assert "Lisbon" not in str(checkpoints_of(later))


def test_a_deleted_fact_is_not_learnt_again_from_the_thread(both):
    conversation = chat(both)
    conversation.say("I live in Lisbon.")
    conversation.facts.delete("city")
    conversation.say("Hello")
    assert conversation.facts.all() == []


def test_deleting_a_thread_spares_other_threads_and_the_facts(both):
    for thread in ("first", "second"):
        chat(both, thread=thread).say("I live in Lisbon.")
    chat(both).delete_thread()
    assert checkpoints_of(chat(both)) == []
    assert len(chat(both, thread="second").messages()) == 3
    assert city(both) == KNOWN


@pytest.mark.parametrize(
    ("unit", "rounds", "sizes"),
    [("messages", 11, [14, 10, 12, 14, 10]), ("rounds", 17, [30, 20, 22])],
)
def test_dual_memory_cuts_the_state_and_the_store_holds_the_rest(unit, rounds, sizes):
    conversation, held = chat(Memory(InMemorySaver(), InMemoryStore(), StateCut(unit))), []
    for text in ["I live in Lisbon.", *["Hello"] * (rounds - 1)]:
        conversation.say(text)
        held.append(len(conversation.messages()) - 1)
    assert held[-len(sizes) :] == sizes
    assert conversation.messages()[0].type == "system"
    assert "Lisbon" not in text_in(conversation.messages())
    assert conversation.say("Where do I live?").reply.text == KNOWN


def test_a_thread_can_change_strategy():
    memory = Memory(InMemorySaver())
    for strategy in ["summary:max_tokens=90"] * 5 + ["selective+trimming", "batched"]:
        answer = chat(memory, strategy=strategy).say("I live in Lisbon, where it often rains.")
    assert len(answer.viewing.view) == 14


_PROCESS = """
import sys
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from ctxsweep.agent.memory import Memory
from ctxsweep.ui.memory.places import sqlite_saver, sqlite_store
from tests.plays import chat

with sqlite_saver(sys.argv[1] + "/a") as saver, sqlite_store(sys.argv[1] + "/b") as store:
    for memory in Memory(saver), Memory(store=store), Memory(InMemorySaver(), InMemoryStore()):
        print(chat(memory).say(sys.argv[2]).reply.text)
"""


def test_sqlite_survives_a_restart_and_memory_does_not(tmp_path):
    command = [sys.executable, "-c", _PROCESS, str(tmp_path), "I live in Lisbon. Where do I live?"]
    assert subprocess.check_output(command, cwd=ROOT, text=True).splitlines() == [KNOWN] * 3
    with sqlite_saver(tmp_path / "a") as saver, sqlite_store(tmp_path / "b") as store:
        memories = Memory(saver), Memory(store=store), Memory(InMemorySaver(), InMemoryStore())
        assert list(map(city, memories)) == [KNOWN, KNOWN, UNKNOWN]


@pytest.mark.parametrize("opening", [sqlite_saver, sqlite_store])
def test_a_file_that_is_not_sqlite_is_named_and_left_alone(opening, tmp_path):
    path = tmp_path / "notes.sqlite"
    path.write_text("my notes" * 200)
    with pytest.raises(StoreError, match=r"notes\.sqlite"), opening(path):
        pass
    assert path.read_text() == "my notes" * 200
