"""A view that is too long for the model's context is cut deeper and sent again."""

import pytest
from langchain.agents import create_agent
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage, HumanMessage

import ctxsweep
from ctxsweep.report.snippets import graph_snippet, snippet
from tests.histories import conversation, exchange
from tests.runtime.shipping.agents import Recording, Scripted, ask, thread
from tests.runtime.shipping.claude_hosts import HOSTS, anthropic_client
from tests.runtime.shipping.providers import Claude

WINDOW = 2000


def reads(first):
    blocks = [exchange(f"c{n}", "The jar is on the shelf. " * 60) for n in range(first, first + 7)]
    return [message for block in blocks for message in block]


WORK = conversation(
    reads(0), [AIMessage("Done."), HumanMessage("Go on.")], reads(7), [AIMessage("Done.")]
)


def play(code, model, *, use_async=False):
    """Each round has a new agent, so only the thread can remember the size."""
    recording = Recording(WORK)
    for request in recording.requests:
        result = ask(recording.agent(code, model=model), request, use_async=use_async)
    return result


@pytest.mark.parametrize(
    "spec",
    [
        *(f"{name}:max_tokens=50000" for name in ("trimming", "workset", "masking+batched")),
        *("summary:max_tokens=50000,writer=extractive", "baseline", "window:size=99,delete=true"),
    ],
)
def test_the_run_goes_on_and_the_thread_remembers_the_size(spec, server):
    server.mock = Claude(WORK, window=WINDOW)
    result = play(snippet(spec), anthropic_client(server))
    assert server.mock.overflows == 1 and len(result["messages"]) == len(WORK) - 1
    assert all("cut ...]" not in str(body["messages"][-1]) for body in server.mock.requests)


@pytest.mark.parametrize("host", ["bedrock", "converse", "gateway"])
def test_every_clients_overflow_is_recognised(host, server):
    kind, client = HOSTS[host]
    server.mock = kind(WORK, window=WINDOW)
    play(snippet("batched:max_tokens=50000"), client(server), use_async=True)
    assert server.mock.overflows and len(server.mock.requests) == len(server.mock.replies)


@pytest.mark.parametrize("use_async", [False, True])
def test_a_hand_built_graph_retries_too(use_async, server):
    server.mock, code = Claude(WORK, window=WINDOW), graph_snippet("batched:max_tokens=50000")
    if use_async:
        code = code.replace("def call", "async def call").replace("turn.inv", "await turn.ainv")
    play(code, anthropic_client(server), use_async=use_async)
    assert server.mock.overflows == 1 and len(server.mock.requests) == len(server.mock.replies)


def test_each_attempt_is_reported_and_other_threads_keep_their_size(server, caplog):
    events, names = [], Recording(WORK).names | {"model": anthropic_client(server)}
    layer = ctxsweep.middleware("trimming:max_tokens=50000", on_turn=events.append)
    agent = create_agent(**names, middleware=[layer])
    for name, window in [("small", WINDOW), ("large", None)]:
        server.mock = Claude(WORK, window=window)
        ask(agent, "Go.", name)
    assert [event.thread_id for event in events] == ["small"] * 9 + ["large"] * 8
    assert events[-1].view_tokens == events[-1].history_tokens > WINDOW > events[8].view_tokens
    assert caplog.text.count("cut deeper") == 1


class Failing(Scripted):
    error: type = ContextOverflowError

    def _generate(self, messages, *arguments, **options):
        self.seen.append(len(str(messages)))
        raise self.error("No.")


@pytest.mark.parametrize(
    ("messages", "error", "settings", "calls"),
    [
        (WORK[1:-1], ContextOverflowError, {}, 5),
        ([HumanMessage("Long. " * 9000)], ContextOverflowError, {}, 1),
        (WORK[1:-1], ContextOverflowError, {"shadow": True}, 1),
        (WORK[1:-1], ConnectionError, {}, 1),
    ],
    ids=["bounded", "nothing to cut", "shadow", "another error"],
)
def test_the_providers_error_is_raised_where_cutting_does_not_help(
    messages, error, settings, calls
):
    model = Failing(error=error)
    layer = ctxsweep.middleware("trimming:max_tokens=50000", **settings)
    with pytest.raises(error, match="No"):
        create_agent(model, middleware=[layer]).invoke({"messages": messages}, thread())
    assert len(model.seen) == calls and model.seen == sorted(set(model.seen), reverse=True)
