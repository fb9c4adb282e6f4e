import json
import sqlite3
from contextlib import closing
from itertools import islice, product
from string import ascii_lowercase

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.sqlite import SqliteSaver

import ctxsweep
from ctxsweep.report.snippets import graph_snippet, snippet
from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.strategies.builtin.ledger import index, spent
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.viewer import Viewer
from tests.histories import conversation, exchange, numbered, random_history, turns_of
from tests.runtime.shipping.agents import Recording, ask, replayed, thread
from tests.runtime.strategies.test_ledger import PROSE, SPEC, filler, note_in, said


@pytest.fixture
def soon(monkeypatch):
    """A thread counts as long from its first cut."""
    monkeypatch.setattr(spent, "_LONG_THREAD", 0)
    monkeypatch.setattr(spent, "_LEAST_GROWTH", 500)


def restarted(messages, state, spec=SPEC):
    return Viewer(parse_strategy(spec)).view(messages, json.loads(json.dumps(state)))


def prose(count):
    return [exchange(f"p{n}", PROSE, args={"of": "it"}) for n in range(count)]


def test_a_thread_is_read_whole_up_to_200000_tokens():
    messages = conversation(*prose(620))
    below, above = messages[:1100], messages
    assert History(below).tokens() < 200_000 < History(above).tokens()
    assert "spent" not in restarted(below, {}).state and "spent" in restarted(above, {}).state


def test_a_restart_reads_no_more_of_a_thread_that_is_twice_as_long(monkeypatch):
    blocks = [exchange(f"c{n}", f"{PROSE * 4} item_{n}_a item_{n}_b") for n in range(800)]
    messages, scan, read = conversation(*blocks), index.quotable_values, []
    monkeypatch.setattr(index, "quotable_values", lambda text: read.append(text) or scan(text))

    def characters_read(length):
        earlier = {"messages": messages[: length - 20], "ctxsweep": {}}
        saved = ctxsweep.HistoryManager(SPEC).prepare(earlier).update()["ctxsweep"]
        read.clear()
        call = ctxsweep.HistoryManager(SPEC).prepare(
            {"messages": messages[:length], "ctxsweep": saved}
        )
        assert f"item_{length // 2 - 3}_a" in note_in(call.view)
        return sum(map(len, read))

    half = sum(len(message.content) for message in messages[:800])
    assert characters_read(1600) < 1.1 * characters_read(800) < 0.2 * half


@pytest.mark.parametrize("spec", [SPEC, f"masking:max_tokens=9000+{SPEC}"])
@pytest.mark.parametrize("seed", range(3))
def test_a_restart_on_any_turn_gives_the_view_of_a_process_that_saw_them_all(spec, seed, soon):
    body = [m for n in range(2) for m in random_history(2 * seed + n) if m.type != "system"]
    state, listings = {}, set()
    for history, viewing in turns_of(spec, conversation(*filler(25), body, *filler(25, 25))):
        again = restarted(history[:], state, spec)
        assert (again.view, again.state) == (viewing.view, viewing.state)
        state = again.state
        own = state["parts"][-1]["own"] if "parts" in state else state
        listings.add(own.get("spent", {}).get("bits"))
    assert len(listings) > 3


@pytest.mark.parametrize("write", [snippet, graph_snippet])
def test_an_agent_that_restarts_each_round_is_sent_what_replay_measures(write, tmp_path, soon):
    rounds = [
        block
        for n in range(4)
        for block in (*filler(10, 10 * n), [AIMessage("Done."), HumanMessage(f"Do part {n}.")])
    ]
    messages = conversation(*rounds, [AIMessage("Done.")])
    recording = Recording(messages)
    for request in recording.requests:
        with closing(sqlite3.connect(tmp_path / "threads.db", check_same_thread=False)) as db:
            agent = recording.agent(write(SPEC), checkpointer=SqliteSaver(db))
            ask(agent, request)
            [entry] = agent.get_state(thread()).values["ctxsweep"].values()
    assert int(entry["state"]["spent"]["bits"], 16)
    assert recording.model.seen == replayed(SPEC, messages)


def test_what_the_note_has_room_for_is_kept_however_old(soon):
    found = exchange("a", f"{PROSE}\nThe key is in cfg/keys.toml now.", "grep", {"for": "key"})
    decided = exchange("b", text="We will measure everything in furlongs.")
    asked = [block for wish in ("Never touch billing.", "Go on.") for block in said(wish)]
    messages = conversation(found, decided, asked, *prose(40), said("Finish."))
    *_, (history, viewing) = turns_of(SPEC, messages)
    assert len(spent.spent_in(viewing.state["spent"], history)) > 60
    note = note_in(viewing.view)
    assert "# grep(key)\n> The key is in cfg/keys.toml now." in note
    assert "You: We will measure everything in furlongs.\nUser: Never touch billing." in note


def test_a_value_that_the_user_withdrew_does_not_come_back(soon):
    found = exchange("a", "locker 4871\nThe key is in cfg/keys.toml now.")
    stated = exchange("b", text="The locker number: 4871.")
    # Remarks of rare words, which push the statement and its withdrawal out of the index.
    words = map("".join, product(ascii_lowercase, repeat=2))
    talk = [said(" ".join(islice(words, 8))) + block for block in prose(70)]
    messages = conversation(found, stated, said("Forget my locker number."), *talk)
    notes = [note_in(viewing.view) for _, viewing in turns_of(SPEC, messages)]
    assert "cfg/keys.toml" in notes[-1] and not any("4871" in note for note in notes[-20:])


@pytest.mark.parametrize(
    ("change", "holds"),
    [
        (lambda messages: messages[1:], True),
        (lambda messages: [*messages, HumanMessage("Go on.", id="new")], True),
        (lambda messages: messages[:4] + messages[6:], False),
        (lambda messages: [*messages[:4], HumanMessage("Also.", id="new"), *messages[4:]], False),
        (lambda messages: numbered(messages[:6]), False),
    ],
    ids=["no system prompt", "grown", "removed", "inserted", "rewound"],
)
def test_the_list_is_dropped_once_it_would_name_other_messages(change, holds, soon):
    messages = conversation(*filler(60))
    state = restarted(messages, {}).state

    def spent_ids(thread):
        history = History(thread)
        return {thread[i].id for i in spent.spent_in(spent.listing_in(state, history), history)}

    assert spent_ids(messages)
    assert spent_ids(change(messages)) == (spent_ids(messages) if holds else set())


def test_a_value_ages_by_the_turns_that_are_passed_over():
    history = History(conversation(exchange("a", "see cfg/keys.toml"), *prose(20)))
    whole, sparing = index.Candidates(1000, set()), index.Candidates(1000, set(range(4, 40)))
    whole.catch_up(history)
    sparing.catch_up(history)
    assert sparing.tokens_read < whole.tokens_read / 5
    assert sparing.weights() == whole.weights() != {}
