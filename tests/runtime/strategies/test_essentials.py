"""Plans, the user's answers, skills, `keep_tools` and `drop_tools`, in each capped strategy."""

import json
from itertools import pairwise

import pytest
from langchain.agents.middleware.human_in_the_loop import _answer_message
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.messages import full_text_of
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.viewer import Viewer
from tests.histories import conversation, exchange, turns_of, view_of
from tests.runtime.strategies.test_properties import CAPPED, assert_sound

SKILL = "\n".join(f"Step {n}: check the tide before the hull is painted." for n in range(20))
ANSWER = "Blue, and never on a Sunday."


def work(count, first=0, name="search"):
    return [
        exchange(f"w{n}", f"finding {n} " + "wind and tide " * 70, name)
        for n in range(first, first + count)
    ]


def skill(path="/skills/paint/SKILL.md", text=SKILL):
    return exchange(path, text, "read_file", {"file_path": path})


def plan(version):
    todos = [{"content": f"plan of version {version} to paint the hull", "status": "pending"}]
    return exchange(f"plan{version}", "Updated.", "write_todos", {"todos": todos})


def answer(text=ANSWER, call_id="ask"):
    return exchange(call_id, text, "ask_user", {"question": "Which colour?"})


def sound_views(spec, messages):
    """Each turn's view, checked for validity, and against that of a restarted process."""
    state, views = {}, []
    for history, viewing in turns_of(spec, [*messages, AIMessage("Done.", id="last")]):
        assert_sound(history, viewing)
        assert viewing.tokens <= viewing.cap
        assert Viewer(parse_strategy(spec)).view(history, state).view == viewing.view
        state = json.loads(json.dumps(viewing.state))
        views.append(viewing.view)
    return views


def results(view):
    return [message.content for message in view if message.type == "tool"]


@pytest.mark.parametrize("name", [*CAPPED, "masking:max_tokens=3000+batched"])
def test_the_skill_the_answer_and_the_newest_plan_are_in_every_view(name):
    messages = conversation(skill(), answer(), plan(1), *work(12), plan(2), *work(25, 12))
    views = sound_views(f"{name}:max_tokens=2000", messages)
    for turn, view in enumerate(views[3:], 3):
        assert SKILL in results(view) and ANSWER in results(view)
        assert messages[6 if turn < 16 else 32] in view
    assert messages[9] not in views[-1]
    if name not in ("masking", "retrieval"):  # These keep every call, or bring old ones back.
        assert messages[6] not in views[-1]


@pytest.mark.parametrize("name", ["batched", "masking", "summary", "ledger", "workset"])
def test_a_new_plan_does_not_break_the_cached_prefix(name):
    blocks = [block for n in range(20) for block in (plan(n), *work(1, n))]
    views = [v.view for _, v in turns_of(f"{name}:max_tokens=4000", conversation(*blocks))]
    assert 0 < sum(after[: len(before)] != before for before, after in pairwise(views)) <= 3


def decided(decision):
    call = {"id": "pay", "name": "pay", "args": {"to": "Ana"}}
    return [AIMessage("", tool_calls=[call]), _answer_message(call, decision)]


@pytest.mark.parametrize(
    "block",
    [
        exchange("a", "Todos have been modified.", "TodoWrite", {"todos": ["paint"]}),
        exchange("a", "Plan updated", "update_plan", {"plan": ["paint"]}),
        exchange("a", "User has answered: blue", "AskUserQuestion"),
        decided({"type": "reject", "message": "Pay Bo."}),
        decided({"type": "respond", "message": "I paid her myself."}),
        [AIMessage("Yes."), HumanMessage(f'<skill name="paint" path="p">\n{SKILL}\n</skill>')],
        [AIMessage("Yes."), HumanMessage(f"Base directory for this skill: /paint\n\n{SKILL}")],
    ],
)
def test_the_conventions_of_other_agents_are_recognised(block):
    later = [AIMessage("Done."), HumanMessage("Now the deck.")]
    messages = conversation(block, *work(2), later, *work(12, 2))
    assert messages[3] in view_of("batched:max_tokens=2000", messages)


def test_a_skill_that_arrives_as_a_human_message_does_not_displace_the_request():
    asked = [AIMessage("Yes."), HumanMessage("Paint the deck."), HumanMessage("<skill name=x>")]
    messages = conversation(asked, *work(12))
    assert messages[3] in view_of("batched:max_tokens=2000", messages)


def test_a_failed_plan_replaces_nothing_and_a_skill_that_is_written_is_not_loaded():
    failed = plan(2)
    failed[1].status = "error"
    written = exchange("w", "Saved.", "write_file", {"path": "a/SKILL.md", "text": SKILL})
    messages = conversation(plan(1), failed, written, *work(12))
    view = view_of("batched:max_tokens=2000", messages)
    assert [messages[i] in view for i in (2, 4, 6)] == [True, False, False]


@pytest.mark.parametrize("name", CAPPED)
def test_the_other_results_of_a_parallel_call_become_stubs(name):
    calls = [skill()[0].tool_calls[0], {"id": "big", "name": "search", "args": {}}]
    block = [
        AIMessage("", tool_calls=calls),
        skill()[1],
        ToolMessage("x " * 2400, tool_call_id="big"),
    ]
    views = sound_views(f"{name}:max_tokens=2000", conversation(block, *work(12)))
    assert results(views[1]) == [SKILL, "x " * 2400]
    assert results(views[-1])[:2] == [SKILL, "[cut]"]


@pytest.mark.parametrize("name", CAPPED)
def test_they_take_at_most_half_of_the_room_and_no_kind_crowds_out_another(name):
    skills = [skill(f"/s{n}/SKILL.md", f"{n} {SKILL}") for n in range(8)]
    messages = conversation(answer(), plan(1), *skills, *work(12))
    view = sound_views(f"{name}:max_tokens=2000", messages)[-1]
    assert messages[3] in view and messages[4] in view
    assert [text[0] for text in results(view) if text.endswith(SKILL)] == ["6", "7"]


@pytest.mark.parametrize("name", CAPPED)
def test_keep_tools_keeps_the_newest_result_of_each_call(name):
    def rules(call_id, text, topic):
        return exchange(call_id, f"{text} " * 30, "rules", {"on": topic})

    blocks = [rules("a", "old", "tax"), rules("b", "pay", "pay"), rules("c", "new", "tax")]
    messages = conversation(*blocks, answer(), *work(20))
    view = sound_views(f"{name}:max_tokens=2000,keep_tools=other|rules", messages)[-1]
    assert [messages[i] in view for i in (3, 5, 7, 9)] == [False, True, True, True]


@pytest.mark.parametrize("name", CAPPED)
def test_drop_tools_are_cut_first_but_only_once_the_model_has_seen_them(name):
    noise = [exchange(f"n{n}", f"noise_{n} " * 400, "logs") for n in range(4)]
    messages = conversation(exchange("a", "worth keeping " * 5), skill(), *noise)
    views = sound_views(f"{name}:max_tokens=3000,drop_tools=logs|read_file", messages)
    assert all(view[-1] == messages[2 * turn + 1] for turn, view in enumerate(views))
    shown = "\n".join(map(full_text_of, views[-1]))
    assert "noise_0" not in shown and "Step 3" not in shown
    if name in ("trimming", "retrieval"):  # The others cut deep, down to their share.
        assert messages[3] in views[-1]


def test_clearing_drop_tools_spares_the_other_messages():
    blocks = [exchange("a", "worth keeping " * 5), *work(16, name="logs")]
    messages = conversation(*blocks)
    assert messages[3] not in sound_views("batched:max_tokens=3000", messages)[-1]
    assert messages[3] in sound_views("batched:max_tokens=3000,drop_tools=logs", messages)[-1]


def test_a_tool_cannot_be_both_kept_and_dropped():
    with pytest.raises(InputError, match="grep is in both keep_tools and drop_tools"):
        parse_strategy("workset:keep_tools=ls|grep,drop_tools=grep")
