"""What each strategy promises beyond the properties that all share."""

import json
from itertools import pairwise

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ClearToolUsesEdit,
    ContextEditingMiddleware,
    SummarizationMiddleware,
)
from langchain_core.messages import AIMessage, HumanMessage

from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.viewer import Viewer
from tests.histories import ROOT, conversation, exchange, random_history, turns_of, view_of
from tests.runtime.shipping.agents import Recording, Scripted, replayed

STUB = "[old result cleared]"
ANIMALS = f"embeddings={ROOT}/tests/runtime/strategies/users_code.py:Animals"


def reads(count, words=60, first=0):
    return [
        exchange(f"doc_{n}", f"Ship {n} carries {n * 37} barrels.\n" + "calm sea " * words)
        for n in range(first, first + count)
    ]


def viewings_of(spec, messages):
    return [viewing for _, viewing in turns_of(spec, messages)]


def prefix_breaks(spec, messages):
    views = replayed(spec, messages)
    return sum(after[: len(before)] != before for before, after in pairwise(views))


def results(view):
    return {m.tool_call_id: m.content for m in view if m.type == "tool"}


@pytest.mark.parametrize("name", ["batched", "masking", "summary"])
def test_the_prefix_changes_far_less_often_than_under_trimming(name):
    messages = conversation(*reads(60))
    breaks = prefix_breaks(f"{name}:max_tokens=3000", messages)
    assert 0 < 4 * breaks < prefix_breaks("trimming:max_tokens=3000", messages)


def test_batched_waits_for_the_budget_and_then_cuts_to_its_share():
    sizes = [
        v.tokens
        for v in viewings_of("batched:max_tokens=3000,keep_share=0.2", conversation(*reads(60)))
    ]
    cuts = [(before, after) for before, after in pairwise(sizes) if after < before]
    assert cuts and all(before > 2800 and 400 < after < 620 for before, after in cuts)


def test_a_cut_holds_when_the_messages_at_it_are_deleted():
    messages, viewer = conversation(*reads(20)), Viewer(parse_strategy("batched:max_tokens=3000"))
    first = viewer.view(messages, {})
    rest = [message for message in messages if message not in first.view[2:4]]
    assert viewer.view(rest, first.state).view == first.view[:2] + first.view[4:]


def test_masking_keeps_every_call_until_stubs_alone_do_not_fit():
    messages = conversation(*reads(30))
    kept = results(view_of("masking:max_tokens=2000", messages))
    assert len(kept) == 30 and kept["doc_0"] == STUB and "barrels" in kept["doc_29"]
    kept = results(view_of("masking:max_tokens=600", messages))
    assert "doc_0" not in kept and kept["doc_28"] == STUB


def test_masking_never_stubs_a_result_that_the_model_has_not_seen():
    for seed in range(30):
        for history, viewing in turns_of("masking:max_tokens=400", random_history(seed)):
            newest = history.block_at(len(history) - 1)
            assert STUB not in results(viewing.view[-len(newest) :]).values()
    interrupted = conversation(*reads(3), [HumanMessage("Go on.")])
    kept = results(view_of("masking:max_tokens=300,keep_share=0", interrupted))
    assert kept["doc_1"] == STUB and "barrels" in kept["doc_2"]


def test_one_huge_result_does_not_cost_masking_its_stubs():
    messages = conversation(*reads(5), exchange("huge", "x" * 50_000), *reads(2, first=5))
    *_, during, after = viewings_of("masking:max_tokens=1000", messages)
    assert list(results(during.view)) == ["huge"]
    assert len(results(after.view)) == 7


def test_the_offline_summary_keeps_some_old_facts_loses_others_and_is_charged():
    viewings = viewings_of("summary:max_tokens=1000", conversation(*reads(60)))
    note = viewings[-1].kept[2]
    assert TokenCounter()(note) <= 250
    assert 3 < sum(f"Ship {n} carries {n * 37} barrels." in note.text for n in range(60)) < 40
    for before, after in pairwise(viewings):
        folded = before.state.get("start") != after.state.get("start")
        assert (after.spending.input_tokens > 300, after.spending.output_tokens > 0) == (
            folded,
            folded,
        )


def test_a_live_model_writes_a_running_summary_and_its_usage_is_charged():
    model = Scripted(usage={"input_tokens": 700, "output_tokens": 9, "total_tokens": 709})
    viewer, messages = (
        Viewer(parse_strategy("summary:max_tokens=1000"), model=model),
        conversation(*reads(20)),
    )
    first = viewer.view(messages[:20], {})
    second = viewer.view(messages, first.state)
    assert second.kept[2].text.endswith("The notes.")
    assert (second.spending.input_tokens, second.spending.output_tokens) == (700, 9)
    assert "Ship 0 " in model.prompts[0] and "Ship 0 " not in model.prompts[1]
    assert "The notes." in model.prompts[1] and "Write the report." in model.prompts[1]


@pytest.mark.parametrize(
    "notes", ["", "\n".join(f"Note {n} of many." for n in range(900))], ids=len
)
def test_a_summary_that_is_empty_or_too_long_is_made_good(notes):
    viewer = Viewer(parse_strategy("summary:max_tokens=1000"), model=Scripted(notes=notes))
    assert 50 < TokenCounter()(viewer.view(conversation(*reads(20)), {}).kept[2]) <= 250


def test_a_long_history_is_summarised_in_pieces():
    model, messages = (
        Scripted(),
        conversation(*reads(40, words=500), exchange("big", "y " * 99_000), *reads(1, first=50)),
    )
    Viewer(parse_strategy("summary"), model=model).view(messages, {})
    assert len(model.prompts) > 3 and max(map(len, model.prompts)) < 4 * 18_000


def test_a_cleared_conversation_does_not_inherit_the_summary():
    viewer = Viewer(parse_strategy("summary:max_tokens=1000"))
    state = viewer.view(conversation(*reads(20)), {}).state
    fresh = [HumanMessage("Something else.", id="new")]
    assert state["text"] and viewer.view(fresh, state).view == fresh


@pytest.mark.parametrize(
    ("options", "fact", "step"),
    [
        ("", "The harbour fee is 12 ducats.", "What was the harbour fee?"),
        ("", "港口的费用是十二枚金币。", "港口费用是多少"),
        (ANIMALS, "The dog is called Rufus.", "Name that puppy."),
    ],
)
def test_retrieval_brings_back_the_passage_that_bears_on_the_step(options, fact, step):
    long = exchange("old", "\n".join(["Nothing new today."] * 400 + [fact] + ["More rain."] * 400))
    messages = conversation(long, *reads(30), [AIMessage("Read."), HumanMessage(step)])
    view = view_of(f"retrieval:max_tokens=2000,{options}", messages)
    assert fact in results(view)["old"]
    assert [m.id for m in view] == sorted((m.id for m in view), key=lambda name: int(name[1:]))
    unrelated = conversation(long, *reads(30), [AIMessage("Read."), HumanMessage("Barrels?")])
    assert fact not in str(view_of(f"retrieval:max_tokens=2000,{options}", unrelated))


@pytest.mark.parametrize("before", ["", "window:size=30+"])
def test_each_passage_is_embedded_and_charged_once(before):
    spec, messages = f"{before}retrieval:max_tokens=1000,{ANIMALS}", conversation(*reads(40))
    charged = sum(viewing.spending.embedding_tokens for viewing in viewings_of(spec, messages))
    assert 0.8 < charged / TokenCounter().total(messages) < 1.5  # The rest is the queries.
    assert parse_strategy(spec, trusted=True).embedding_model == "text-embedding-3-small"


@pytest.mark.parametrize(
    ("spec", "make"),
    [
        (
            "langchain-summarization:max_tokens=600,keep=300,keep_unit=tokens",
            lambda model: SummarizationMiddleware(
                model, trigger=("tokens", 600), keep=("tokens", 300)
            ),
        ),
        (
            "langchain-editing:max_tokens=600,keep=1,clear_tool_inputs=true,exclude_tools=buscar",
            lambda model: ContextEditingMiddleware(
                edits=[
                    ClearToolUsesEdit(600, keep=1, clear_tool_inputs=True, exclude_tools=["buscar"])
                ]
            ),
        ),
    ],
    ids=["summarization", "editing"],
)
def test_langchains_middleware_gives_the_views_that_it_gives_by_itself(spec, make):
    messages, summariser = random_history(7), Scripted()
    recording = Recording(messages)
    seen = recording.play(create_agent(**recording.names, middleware=[make(recording.model)]))
    assert replayed(spec, messages, summariser) == seen != replayed("baseline", messages)
    assert summariser.prompts == recording.model.prompts


def test_langchains_default_trim_skips_the_summariser_on_one_long_task():
    messages, spec = conversation(*reads(60)), "langchain-summarization"
    assert "too long to summarize" in view_of(spec, messages)[1].text
    viewing = Viewer(parse_strategy(f"{spec}:trim_tokens_to_summarize=0")).view(messages, {})
    assert "Write the report." in viewing.view[1].text and "barrels" in viewing.view[1].text
    assert viewing.spending.input_tokens > 8000 and 0 < viewing.spending.output_tokens <= 500


def test_in_a_chain_masking_leaves_its_stubs_to_the_summary():
    messages = conversation(*reads(120))
    chained = viewings_of("masking:max_tokens=2000+summary:max_tokens=2000", messages)
    alone = viewings_of("summary:max_tokens=2000", messages)
    spent = [sum(v.spending.input_tokens for v in viewings) for viewings in (chained, alone)]
    assert 0 < spent[0] < spent[1] / 2
    assert any(
        STUB in results(v.view).values() and "Summary of" in v.kept[2].text for v in chained[9:]
    )
    assert max(viewing.tokens for viewing in chained) <= 2000


@pytest.mark.parametrize(
    "spec",
    [
        "selective:scope=section",
        "window:size=3,delete=true",
        "langchain-summarization:max_tokens=500,keep=3",
    ],
)
def test_a_part_that_deletes_acts_in_a_chain_as_it_does_alone(spec):
    chain = f"baseline+{spec}+baseline"
    for seed in range(5):
        messages, state = random_history(seed), {}
        assert replayed(chain, messages) == replayed(spec, messages)
        for history, viewing in turns_of(chain, messages):
            restarted = Viewer(parse_strategy(chain)).view(history, state)
            assert restarted.view == viewing.view
            state = json.loads(json.dumps(restarted.state))
