"""What a shipped strategy adds to one model call of a long thread, in CPU time."""

import time
from copy import deepcopy

from langchain_core.messages import trim_messages

import ctxsweep
from benchmarks.speed.histories import long_history
from benchmarks.speed.ratio import Ratio, side_by_side

MESSAGES, BUDGET, WARM_CALLS = 5000, 16_000, 50
STRATEGIES = ("trimming", "batched", "masking", "summary", "retrieval", "ledger", "workset")


def cpu(work):
    started = time.process_time()
    work()
    return (time.process_time() - started) * 1000


def measure(folder):
    system, *messages = long_history(MESSAGES)

    def library():
        settings = {"token_counter": "approximate", "start_on": ("human", "ai")}
        return cpu(lambda: trim_messages(messages, max_tokens=BUDGET, **settings))

    for name in STRATEGIES:
        manager = ctxsweep.HistoryManager(f"{name}:max_tokens={BUDGET}")
        times = side_by_side(_warm_calls(manager, system, messages), library, rounds=3)
        yield Ratio(f"a warm call of `{name}` / one `trim_messages`", *times, "ms", at_most=1)

    def after_loading():
        """A round's first call, whose messages a checkpointer has made anew."""
        loaded = {"messages": deepcopy(messages), "ctxsweep": settled}
        return cpu(lambda: manager.prepare(loaded, system))

    manager = ctxsweep.HistoryManager(f"ledger:max_tokens={BUDGET}")
    settled = _play(manager, system, messages, [len(messages)], {})
    what = "a warm call of `ledger`, on messages loaded anew / one `trim_messages`"
    yield Ratio(what, *side_by_side(after_loading, library), "ms", at_most=1)

    for name, most in (("ledger", 10), ("workset", None)):
        times = side_by_side(_first_cut(f"{name}:max_tokens={BUDGET}", system, messages), library)
        what = f"`{name}`'s first cut after a restart / one `trim_messages`"
        yield Ratio(what, *times, "ms", at_most=most)


def _play(manager, system, messages, stops, state):
    for stop in stops:
        call = manager.prepare({"messages": messages[:stop], "ctxsweep": state}, system)
        state = call.update()["ctxsweep"]
    return state


def _warm_calls(manager, system, messages):
    """The mean over the thread's last calls, cuts included."""
    first, *later = range(len(messages) - 2 * WARM_CALLS, len(messages) + 1, 2)

    def timed():
        state = _play(manager, system, messages, [first], {})
        return cpu(lambda: _play(manager, system, messages, later, state)) / WARM_CALLS

    return timed


def _first_cut(spec, system, messages):
    before = _play(ctxsweep.HistoryManager(spec), system, messages, [len(messages) - 100], {})

    def timed():
        manager = ctxsweep.HistoryManager(spec)
        return cpu(lambda: manager.prepare({"messages": messages, "ctxsweep": before}, system))

    return timed
