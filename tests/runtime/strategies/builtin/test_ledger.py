import json
import random
from functools import partial
from itertools import pairwise, product

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from ctxsweep.logs.read import read_paths
from ctxsweep.pricing.prices import Price, Rates
from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.runs.work import run_offline
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.strategies.notes.writing import OPENING
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.viewer import Viewer, recorded_views
from ctxsweep.sweeps.plan import make_plan
from tests.histories import (
    TRACES,
    clean_case,
    conversation,
    exchange,
    needs_traces,
    turns_of,
    view_of,
)
from tests.replays import priced, replayed

SPEC = "ledger:max_tokens=1000"
PROSE = "nothing here is worth keeping " * 40


def filler(count, first=0):
    """Exchanges with more values than a note has room for."""
    return [
        exchange(f"call_{n}", "\n".join(f"item_{n}_{k} is one of many things" for k in range(12)))
        for n in range(first, first + count)
    ]


def said(text):
    return [HumanMessage(text), AIMessage("Noted.")]


def note_in(view):
    return next((m.content for m in view if str(m.content).startswith(OPENING)), "")


def test_a_history_that_fits_is_sent_whole():
    messages = conversation(*filler(2))
    assert view_of(SPEC, messages) == messages


def test_the_note_quotes_lines_under_the_call_that_gave_them():
    found = exchange("a", f"{PROSE}\nThe key is in cfg/keys.toml now.", "grep", {"for": "key"})
    later = [exchange(f"b{n}", PROSE) for n in range(4)]
    view = view_of(SPEC, conversation(said("Never touch the billing code."), found, *later))
    assert view[3].content.startswith(f"{OPENING}\nResults that were cut:\n- grep(key)\n")
    assert "\n# key\n> The key is in cfg/keys.toml now.\n" in view[3].content + "\n"
    assert "worth keeping" not in view[3].content
    assert view[5].content == "Never touch the billing code."


def test_decisions_and_wishes_outlast_a_flood_of_values():
    decided = exchange("a", text="We will measure everything in furlongs.")
    blocks = [decided, said("Never touch the billing code."), said("Go on."), *filler(60)]
    note = note_in(view_of(SPEC, conversation(*blocks)))
    assert "User: Never touch the billing code.\nYou: We will measure everything in fur" in note


def test_the_note_stays_small_when_the_results_hold_no_values():
    words = ["".join(letters) for letters in product("abcdefgh", repeat=3)]
    lines = [f"the {word} is nothing to come back to" for word in words]
    blocks = [exchange(f"a{n}", "\n".join(lines[n::16]), args={"of": n}) for n in range(16)]
    note = note_in(view_of(SPEC, conversation(*blocks)))
    assert note and "come back to" not in note


def test_dozens_of_the_agents_decisions_fit_in_a_large_note():
    words = ["".join(letters) for letters in product("abcdef", repeat=2)]
    decisions = [f"We will call the next room {word}." for word in words]
    blocks = [exchange(f"a{n}", text=decision) for n, decision in enumerate(decisions)]
    note = note_in(view_of("ledger:max_tokens=12000", conversation(*blocks, *filler(120))))
    assert all(f"You: {decision}" in note for decision in decisions)


def test_a_value_that_was_used_outlasts_one_that_was_only_seen():
    listing = exchange("a", "first_choice is on the shelf\nother_choice is on the shelf")
    uses = [exchange(f"use{n}", args={"pick": [0, "first_choice"]}) for n in range(3)]
    note = note_in(view_of(SPEC, conversation(listing, *uses, *filler(45))))
    assert "first_choice" in note and "other_choice" not in note


def test_a_statement_is_never_quoted_without_its_withdrawal():
    stated, withdrawn = "My locker number is 4871.", "Forget my locker number."
    talk = [said(f"The weather in {town} is fine.") for town in ("Oslo", "Quito", "Perth")]
    messages = conversation(said(stated), *talk, said(withdrawn), *talk, *filler(12))
    notes = [note_in(view_of(f"ledger:max_tokens={n}", messages)) for n in range(300, 1900, 40)]
    quoting = [note for note in notes if "4871" in note]
    assert quoting and len(quoting) < len(notes)
    assert all(withdrawn in note[note.rindex("4871") :] for note in quoting)


def test_a_figure_is_named_with_its_label():
    rows = [{"sku_code": f"AB{n}00", "shelf": "upper left", "price": 1200 + n} for n in range(90)]
    note = note_in(view_of(SPEC, conversation(exchange("a", json.dumps(rows)), *filler(1))))
    [names] = [line.partition("names: ")[2] for line in note.split("\n") if line.startswith("# a ")]
    assert "price=12" in names and "sku_code" not in names
    assert not any(name.isdigit() for name in names.split())


def test_the_view_only_grows_between_cuts_even_when_a_new_request_comes():
    rounds = [block for n in range(8) for block in (said(f"Do part {n}."), *filler(9, 9 * n))]
    turns = [viewing for _, viewing in turns_of("ledger:max_tokens=2000", conversation(*rounds))]
    cuts = 0
    for before, after in pairwise(turns):
        if after.state == before.state:
            assert after.view[: len(before.view)] == before.view
        else:
            cuts += 1
    assert 0 < cuts < len(turns) / 4


def test_a_newest_result_that_fits_stays_whole_and_the_note_comes_back_after_it():
    large = exchange("large", "word " * 750)
    messages = conversation(*filler(12), large, exchange("next", PROSE), [AIMessage("Done.")])
    *_, (_, squeezed), (_, after) = turns_of(SPEC, messages)
    assert squeezed.view[-1].content == large[1].content
    assert "item_11_" not in note_in(squeezed.view) and "item_11_" in note_in(after.view)


def test_what_shortening_cuts_out_of_a_result_can_be_quoted():
    line = "The fault is in src/middle.py, near the end."
    view = view_of(SPEC, conversation(exchange("a", f"{PROSE * 5}\n{line}\n{PROSE * 5}")))
    assert line not in view[-1].content and line in note_in(view)


def test_the_cap_holds_with_a_counter_that_gives_a_token_to_every_character():
    viewer = Viewer(parse_strategy("ledger:max_tokens=3000"), TokenCounter(len))
    messages = conversation(clean_case("chinese")[2:], *filler(20))
    viewings = [viewing for _, viewing in recorded_views(messages, viewer)]
    assert note_in(viewings[-1].view) and max(viewing.tokens for viewing in viewings) <= 3000


def test_the_state_does_not_grow_with_the_history():
    sizes = [len(json.dumps(v.state)) for _, v in turns_of(SPEC, conversation(*filler(300)))]
    assert max(sizes[250:]) < 1.1 * max(sizes[100:150])


def test_encoded_data_is_not_quoted():
    blob = random.Random(0).randbytes(300).hex()
    note = note_in(view_of(SPEC, conversation(exchange("a", blob), *filler(8))))
    assert note and blob[:20] not in note


def test_the_shares_must_leave_room_to_grow():
    with pytest.raises(InputError, match=r"add up to more than 0\.9"):
        parse_strategy("ledger:keep_share=0.5,note_share=0.5")


@pytest.mark.parametrize(("scenario", "memory"), [("report", ()), ("chat", ("thread",))])
def test_it_scores_higher_than_trimming_once_the_history_is_cut(scenario, memory):
    spec = SimulationSpec(
        scenario=scenario,
        memory=memory,
        strategies=("trimming", "ledger"),
        max_tokens=2000,
        lengths=25,
        seeds=1,
    )
    _, trimming, ledger = make_plan(spec).jobs()
    assert run_offline(ledger).quality > run_offline(trimming).quality


@needs_traces
@pytest.mark.parametrize(
    ("pattern", "budget", "retention", "in_context", "cost"),
    [("long-coding.json", 16_000, 0.995, 0.99, 0.25), ("airline-*.json", 3000, 0.98, 0.85, 1)],
)
def test_it_keeps_its_figures_on_real_logs(pattern, budget, retention, in_context, cost):
    traces = read_paths(sorted((TRACES / "openai-chat").glob(pattern))).traces
    counted = partial(replayed, counter="approximate")
    runs = [counted(f"ledger:max_tokens={budget}", trace) for trace in traces]
    turns = [turn for run in runs for turn in run.turns]
    whole = [turn for trace in traces for turn in counted("baseline", trace).turns]
    price, needs = Price("input only", Rates(1, 0, 0.1, 1.25)), sum(run.needs for run in runs)
    assert sum(run.needs_kept for run in runs) >= retention * needs
    assert sum(run.needs_in_context for run in runs) >= in_context * needs
    assert priced(turns, price).cost_usd.sum() <= cost * priced(whole, price).cost_usd.sum()
    assert max(turn.view_tokens for turn in turns) <= budget
