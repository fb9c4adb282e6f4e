import re

from langchain_core.messages import AIMessage

from ctxsweep.runtime.history.messages import PIN
from ctxsweep.runtime.history.validity import check_view
from ctxsweep.runtime.strategies.recall import RECALL
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.viewer import CallDetails, Viewer
from tests.histories import conversation, exchange, random_history, turns_of, view_of

LINES = [f"row {n} of the table" for n in range(5000)]
TABLE = "\n".join(LINES)


def test_a_large_result_leaves_its_ends_and_a_handle_that_reads_on():
    messages = conversation(exchange("a", TABLE), exchange("b", "small"))
    view = view_of("offload:over_tokens=1000", messages)
    head, handle, start, tail = re.fullmatch(
        r"(.*)\n\[.* (#\w+), start=(\d+)\]\n(.*)", view[3].content, re.S
    ).groups()
    assert TABLE.startswith(f"{head}\n") and TABLE.endswith(f"\n{tail}")
    assert 700 < len(head + tail) <= 800
    assert view[:3] + view[4:] == messages[:3] + messages[4:]
    (tool,) = parse_strategy("offload:over_tokens=1000").added_tools
    page = tool.run(messages, handle=handle, start=int(start)).partition("\n")[2]
    assert TABLE.startswith(head + page) and len(page) > 1500


def test_the_rule_of_deepagents_is_a_setting():
    messages = conversation(exchange("a", TABLE), exchange("b", TABLE[:79_000]))
    view = view_of("offload:over_tokens=20000,end_lines=5", messages)
    lines = view[3].content.split("\n")
    assert (lines[:5], lines[6:]) == (LINES[:5], LINES[-5:])
    assert view[5] == messages[5]


def test_one_long_line_is_offloaded_too():
    view = view_of("offload:over_tokens=1000,end_lines=5", conversation(exchange("a", "x" * 9000)))
    assert len(view[3].content) < 1000


def test_what_is_pinned_or_was_just_read_back_stays():
    pinned = exchange("a", TABLE)
    pinned[1].additional_kwargs[PIN] = True
    messages = conversation(pinned, exchange("b", TABLE, RECALL))
    assert view_of("offload:over_tokens=100", messages) == messages


def test_the_view_only_grows_so_thinking_stays():
    for seed in range(10):
        messages = random_history(seed, thinking=True)
        viewer, state, before = Viewer(parse_strategy("offload:over_tokens=100")), {}, []
        for history in (messages[:i] for i, m in enumerate(messages) if m.type == "ai"):
            viewing = viewer.view(history, state, CallDetails())
            assert viewing.view[: len(before)] == before
            assert not str(check_view(viewing.view, viewer.history))
            assert all(m in viewing.view for m in history if m.type == "ai")
            state, before = viewing.state, viewing.view


def test_in_a_chain_the_index_gives_the_handle_of_the_whole_result():
    spec = "offload:over_tokens=1000+workset:max_tokens=2000,recall=true"
    blocks = [exchange(f"doc_{n}", f"Title {n}\n{TABLE}") for n in range(12)]
    messages = conversation(*blocks, [AIMessage("Done.")])
    history, viewing = list(turns_of(spec, messages))[-1]
    assert not str(check_view(viewing.view, history, 2000))
    number, handle = re.search(r"leer\(doc_(\d+)\) (#\w+)", viewing.view[3].content).groups()
    (tool,) = parse_strategy(spec).added_tools
    assert f"]\nTitle {number}\n" in tool.run(messages, handle=handle)
