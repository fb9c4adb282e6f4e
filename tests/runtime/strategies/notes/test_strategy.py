"""What `ledger` and `workset` share."""

import json

import pytest
from langchain_core.messages import AIMessage

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.strategies.fitting import mark
from ctxsweep.runtime.strategies.notes import sources, strategy
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.viewer import Viewer
from tests.histories import conversation, exchange, turns_of
from tests.runtime.strategies.builtin.test_ledger import PROSE, filler, note_in, said

pytestmark = pytest.mark.parametrize("spec", ["ledger:max_tokens=1000", "workset:max_tokens=1000"])
KEY = exchange("a", f"{PROSE}\nThe key is in cfg/keys.toml now.", "grep", {"for": "key"})


def prose(count, first=0):
    return [exchange(f"p{n}", PROSE, args={"of": n}) for n in range(first, first + count)]


def restarted(spec, messages, state):
    return Viewer(parse_strategy(spec)).view(messages, json.loads(json.dumps(state)))


def test_a_cut_after_a_restart_reads_no_more_of_a_longer_history(spec, monkeypatch):
    messages, parsed, read = conversation(*filler(400)), sources.parsed, []
    states = {len(history): viewing.state for history, viewing in turns_of(spec, messages)}
    monkeypatch.setattr(sources, "parsed", lambda text: read.append(text) or parsed(text))

    def characters_read(length):
        read.clear()
        viewing = restarted(spec, messages[:length], states[length - 20])
        assert viewing.state["id"].endswith(messages[length - 1].id)
        return sum(map(len, read))

    assert 0 < characters_read(800) < 1.2 * characters_read(200)


def test_a_line_and_a_decision_outlast_many_cuts(spec):
    decided = exchange("b", text="We use furlongs.")
    *_, (_, viewing) = turns_of(spec, conversation(KEY, decided, *prose(60)))
    assert "# key\n> The key is in cfg/keys.toml now." in note_in(viewing.view)
    assert "You: We use furlongs." in note_in(viewing.view)


def test_a_result_that_leaves_no_room_for_the_note_does_not_lose_it_for_good(spec):
    large = exchange("large", "word " * 750)
    messages = conversation(KEY, *prose(30), large, *prose(1, 30), [AIMessage("Done.")])
    *_, (_, squeezed), (_, after) = turns_of(spec, messages)
    assert "keys.toml" not in note_in(squeezed.view)
    assert "keys.toml" in note_in(after.view)


def test_one_off_figures_stay_with_their_labels(spec):
    lines = "\n".join(f"Line {n}: boxes of paper, delivered and signed for." for n in range(20))
    totals = [f"Total of INV-10{n}: {n}17.25" for n in range(1, 9)]
    blocks = [exchange(f"INV-10{n}", f"{lines}\n{total}") for n, total in enumerate(totals, 1)]
    *_, (_, viewing) = turns_of(spec, conversation(*blocks, said("What are the totals?")))
    shown = "\n".join(message.text for message in viewing.view)
    assert all(total in shown for total in totals)


@pytest.mark.parametrize(
    "older_keys",
    [{"pins": ["m0", "m1", "m2"], "spent": {"bits": "ff0", "count": 12, "last": "m12"}}, {}],
)
def test_a_state_of_an_earlier_release_keeps_its_view_and_is_read_at_the_next_cut(spec, older_keys):
    messages = conversation(said("Use metres."), KEY, *prose(30), said("Go on."), *prose(5, 30))
    state = {"start": mark(History(messages), 66), "note": "As it was.", "id": "old", **older_keys}
    view = restarted(spec, messages[:70], state).view
    assert view[3].content == "As it was." and view[-4:] == messages[66:70]
    assert (messages[2] in view) == bool(older_keys)
    assert "cfg/keys.toml" in note_in(restarted(spec, messages, state).view)


@pytest.mark.parametrize("older_keys", [{"pins": []}, {"whole": [], "drawn_on": []}])
@pytest.mark.parametrize("squeezed", [False, True])
def test_what_an_earlier_release_noted_long_ago_is_in_the_next_note(
    spec, older_keys, squeezed, monkeypatch
):
    monkeypatch.setattr(strategy, "_FIRST_READ", 1000)
    decided, line = exchange("b", text="We use furlongs."), "> The key is in cfg/keys.toml now."
    large = exchange("large", "word " * 750) if squeezed else []
    messages = conversation(KEY, decided, *prose(30), large, *prose(4, 30))
    stored = f"You: We use furlongs.\n{line}"
    state = {"start": mark(History(messages), 64), "note": stored, "id": "old", **older_keys}
    if squeezed:
        state = restarted(spec, messages[:68], state).state
        assert "keys.toml" not in state["note"]
    note = note_in(restarted(spec, messages, state).view)
    assert line in note and "You: We use furlongs." in note


def test_a_call_that_is_made_again_supersedes_its_result_only_if_it_names_a_record(spec):
    def note_after(arguments):
        first = exchange("a", "the price is 4471.50", args=arguments)
        again = [exchange(f"b{n}", PROSE, args=arguments) for n in range(8)]
        *_, (_, viewing) = turns_of(spec, conversation(first, *again))
        return note_in(viewing.view)

    assert "4471.50" in note_after({"page": "next"})
    assert "4471.50" not in note_after({"order": "ord_12"})
