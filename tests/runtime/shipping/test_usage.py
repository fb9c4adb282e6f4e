"""With default settings, the cap is in the provider's tokens, and the agent sees its results."""

from dataclasses import asdict

import pytest
from langchain_core.messages import AIMessage, HumanMessage

import ctxsweep
from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.shipping.usage import UsageScale
from tests.blocks import DOCUMENTS, IMAGES
from tests.histories import conversation, exchange, numbered

LINE = "The wind rose in the night, and we took in sail. "


def reads(result, count=20):
    return conversation(*(exchange(f"c{i}", result) for i in range(count)))


def reply(input_tokens, content=""):
    usage = {"input_tokens": input_tokens, "output_tokens": 1, "total_tokens": input_tokens + 1}
    return AIMessage(content, usage_metadata=usage)


def play(messages, spec, billed=None, state=None, **settings):
    """The view and the event of each turn. `billed` gives a view's reported input tokens."""
    views, events, state = [], [], state or {"messages": [], "ctxsweep": {}}
    manager = ctxsweep.HistoryManager(spec, on_turn=events.append, **settings)
    for message in messages[len(state["messages"]) :]:
        if message.type == "ai":
            turn = manager.prepare(state)
            views.append(turn.view)
            state["ctxsweep"] = turn.update()["ctxsweep"]
            if billed:
                usage = reply(billed(turn.view)).usage_metadata
                message = message.model_copy(update={"usage_metadata": usage})
        state["messages"].append(message)
    return views, events


def test_a_request_larger_than_the_cap_leaves_the_results_whole():
    messages = reads(LINE * 100, 6)
    messages = numbered([HumanMessage(LINE * 3300), *messages[2:]])
    views, events = play(messages, "workset:max_tokens=32000")
    assert [view[-1].content for view in views[1:]] == [LINE * 100] * 5
    assert all(event.over_budget and not event.truncated for event in events)


@pytest.mark.parametrize("form", ["bedrock", "media"])
def test_an_image_in_the_request_takes_little_of_the_cap(form):
    messages = numbered([HumanMessage([IMAGES[form]]), *reads(LINE * 100, 6)[2:]])
    views, events = play(messages, "workset:max_tokens=32000")
    assert views[-1] == messages[:-2] and not any(event.over_budget for event in events)


def test_screenshots_that_fill_the_cap_leave_the_text_beside_them():
    result = [*[IMAGES["openai"]] * 4, {"type": "text", "text": LINE * 20}]
    views, events = play(reads(result, 3), "batched:max_tokens=4000")
    assert views[-1][-1].content == result and events[-1].over_budget


def test_japanese_is_held_to_the_cap():
    japanese = (
        "私たちは夜明け前に港を出て、風は昼ごろまで吹き続けました。"  # 0.8 tokens a character.
    )
    views, _ = play(reads(japanese * 20), "trimming:max_tokens=4000")
    assert 3500 < max(sum(len(message.content) for message in view) for view in views) < 5500


@pytest.mark.parametrize("form", ["anthropic", "search result"])
def test_a_long_document_is_shortened_to_the_cap(form):
    views, events = play(reads([DOCUMENTS[form]], 2), "workset:max_tokens=8000")
    assert 25_000 < len(str(views[1][-1].content)) < 42_000
    assert events[1].truncated and not events[1].over_budget


@pytest.mark.parametrize(("scale", "tools"), [(2, 0), (2, 6000), (1, 20_000), (0.8, 200)])
def test_the_cap_follows_the_reported_usage(scale, tools):
    def size(view):
        return round(scale * make_counter().total(view))

    views, events = play(reads(LINE * 50), "trimming:max_tokens=8000", lambda v: size(v) + tools)
    assert 6500 < max(map(size, views)) <= 8000
    assert events[-1].view_tokens == pytest.approx(size(views[-1]), rel=0.01)


def test_large_tool_schemas_do_not_shorten_the_first_result():
    counter = make_counter()
    _, events = play(
        reads(LINE * 500, 2), "workset:max_tokens=8000", lambda v: counter.total(v) + 5000
    )
    assert not events[1].truncated


def test_approximate_ignores_the_usage():
    arguments, settings = (reads(LINE * 50), "trimming:max_tokens=4000"), {"counter": "approximate"}
    _, plain = play(*arguments, **settings)
    _, billed = play(*arguments, lambda view: 900 * len(view), **settings)
    assert [event.view_tokens for event in billed] == [event.view_tokens for event in plain]


def test_a_correction_saved_for_one_counter_is_not_used_for_another():
    messages, state = reads(LINE * 50), {"messages": [], "ctxsweep": {}}
    play(messages[:8], "trimming", state=state, counter="usage")
    [saved] = state["ctxsweep"].values()
    saved["gauge"] = {"scale": 3.0, "counted": 20, "reported": 60, "is_measured": True}
    copy = {"messages": list(state["messages"]), "ctxsweep": state["ctxsweep"]}
    assert play(messages, "trimming", state=state, counter="usage")[1][0].history_tokens > 5000
    assert play(messages, "trimming", state=copy)[1][0].history_tokens < 2500


MEASURED = UsageScale().after(100, reply(650)).after(1100, reply(2150))


@pytest.mark.parametrize(
    "answer",
    [
        reply(10),
        reply(2200),
        reply(90_000, [{"type": "server_tool_use", "id": "a"}]),
        AIMessage(""),
    ],
    ids=["only uncached tokens", "a cut prompt", "several steps", "no usage"],
)
def test_usage_that_is_not_the_prompts_size_is_ignored(answer):
    assert MEASURED.scale == 1.5
    assert asdict(MEASURED.after(4300, answer)) == asdict(MEASURED)


def test_new_tools_are_not_taken_for_denser_text():
    scale = MEASURED.with_tools("more").after(2000, reply(9000)).after(4000, reply(12_000))
    assert scale.scale == 1.5
