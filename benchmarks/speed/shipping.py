"""What a shipped strategy adds to one model call of a long thread, in CPU time."""

import time
from copy import deepcopy
from functools import partial
from itertools import cycle, islice

from langchain_core.messages import trim_messages

import ctxsweep
from benchmarks.long_corpus import TRACES, bare, long_corpus
from benchmarks.speed.histories import editing_history, long_history
from benchmarks.speed.ratio import Ratio, side_by_side
from ctxsweep.runtime.strategies.notes.text import parsed
from tests.histories import numbered

MESSAGES, BUDGET, WARM_CALLS = 5000, 16_000, 50
STRATEGIES = ("trimming", "batched", "masking", "summary", "retrieval", "ledger", "workset")


def cpu(work):
    started = time.process_time()
    work()
    return (time.process_time() - started) * 1000


def trimming(messages):
    settings = {"token_counter": "approximate", "start_on": ("human", "ai")}
    return cpu(lambda: trim_messages(messages, max_tokens=BUDGET, **settings))


def measure(folder):
    system, *messages = long_history(MESSAGES)
    library = partial(trimming, messages)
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

    yield from _first_cuts(system, messages)


def _first_cuts(system, messages):
    threads = {"made-up reads": messages, "edits": editing_history(MESSAGES)[1:]}
    if TRACES.is_dir():
        threads["the long corpus, end to end and repeated"] = _joined_logs()
    for spec in (f"{name}:max_tokens={BUDGET}" for name in ("ledger", "workset")):
        for name, thread in threads.items():
            what = f"the first cut of `{spec}` after a restart, on {name}"
            most = 10 if thread is messages else None
            yield _cut(what, spec, system, *_last_cut(spec, system, thread), most)
        yield _cut(f"the first cut of `{spec}` with no saved state", spec, system, messages, {})


def _cut(what, spec, system, messages, state, most=None):
    def timed():
        parsed.clear()
        manager = ctxsweep.HistoryManager(spec)
        return cpu(lambda: manager.prepare({"messages": messages, "ctxsweep": state}, system))

    times = side_by_side(timed, partial(trimming, messages), rounds=5)
    what = f"{what} / one `trim_messages`, at {len(messages):,} messages"
    return Ratio(what, *times, "ms", at_most=most)


def _last_cut(spec, system, messages):
    """The thread and the state just before its last cut."""
    manager, state, note, last = ctxsweep.HistoryManager(spec), {}, None, None
    for stop in (i for i, message in enumerate(messages) if i and message.type == "ai"):
        before, state = state, _play(manager, system, messages, [stop], state)
        [entry] = state.values()
        if entry["state"].get("id") != note:
            note, last = entry["state"]["id"], (messages[:stop], before)
    return last


def _joined_logs():
    logs = [m for _, trace in long_corpus() for m in bare(trace).messages if m.type != "system"]
    return numbered(islice(cycle(logs), MESSAGES))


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
