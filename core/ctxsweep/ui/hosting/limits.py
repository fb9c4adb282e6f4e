"""What visitors may run, how many sweeps at once, and for how long these are kept."""

import shutil
import threading
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from time import monotonic

from ctxsweep.agent.models.readers import builtin_readers
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.counters import ESTIMATES
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.spec import Spec
from ctxsweep.sweeps import launch
from ctxsweep.sweeps.plan import Plan
from ctxsweep.sweeps.store.blobs import bytes_of
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import OWNER, Status, Sweep, list_sweeps, remove_sweeps
from ctxsweep.ui.hosting.gate import UPLOAD_BYTES

MAX_RUNS = 400
MAX_TURNS = 15_000
MAX_LENGTH = 100
MAX_TRACE_BYTES = 2 * UPLOAD_BYTES
"""The most that a sweep's traces may take as stored, which can be twice the upload's size."""
MAX_REPLAYED_BYTES = 20 * UPLOAD_BYTES
"""The most that a sweep may replay: its traces' size times its number of configurations."""


def owners_part(plan: Plan) -> str | None:
    """The part of the plan that only the owner may do, in words, or None if there is none."""
    if plan.kind.spends:
        return "use a real model"
    if plan.spec.counter not in ESTIMATES:
        return "use a token counter that needs a tokenizer"
    if not all(Spec(configuration.spec).is_builtin for configuration in plan.configurations):
        return "run strategies that are not built in"
    scenario, reader = plan.inputs.scenario, plan.inputs.reader
    if reader and reader != builtin_readers().get(reader.name):
        return "use a reader that is not built in"
    try:
        for configuration in plan.configurations:
            parse_strategy(configuration.spec, trusted=False)
        if scenario:
            scenario.checked(scenario.changed(), "scenario", trusted=False)
    except InputError:
        return "name code, a file or an endpoint"
    return None


def check_size(plan: Plan) -> None:
    trace_bytes = sum(len(trace.content) for trace in plan.traces.values())
    cells = plan.kind.cells()
    longest = max(cell.length or 0 for cell in cells)
    # Counting a scenario's turns takes time too, so a length that will be refused is not counted.
    turns = sum(plan.turns_in(c.length, c.trace) for c in cells) if longest <= MAX_LENGTH else 0
    times = len(plan.configurations)
    fewer = "use fewer seeds, lengths, budgets, strategies or logs"
    for what, amount, limit, advice in (
        ("runs", plan.size, MAX_RUNS, fewer),
        ("as its length", longest, MAX_LENGTH, "use shorter lengths"),
        ("bytes of logs", trace_bytes, MAX_TRACE_BYTES, "use fewer logs"),
        ("turns", turns * times, MAX_TURNS, fewer),
        ("bytes to replay", trace_bytes * times, MAX_REPLAYED_BYTES, fewer),
    ):
        if amount > limit:
            raise InputError(
                f"This sweep has {amount:,} {what}, past a visitor's limit of {limit:,}: "
                f"{advice}, or run Context Sweep on your own machine."
            )


EACH, OVERALL = 2, 4
PATIENCE_SECONDS = 120
"""A sweep that has run this long is interrupted when another is waiting. It can be resumed."""
_STARTING_SECONDS = 10


@dataclass(frozen=True)
class _Place:
    """One of the few places in which visitors' sweeps run."""

    since: float
    starter: threading.Thread


_places: dict[tuple[str, str], _Place] = {}
_lock = threading.Lock()


def take_place(visitor: str, digest: str) -> bool:
    """Reserve a place to run the plan with that digest. Returns False if none is free yet."""
    with _lock:
        now, starter = monotonic(), threading.current_thread()
        runners = [job.runner for job in launch.all_running()]
        running = {(runner.sweep.owner, runner.sweep.digest): runner for runner in runners}
        for key, place in list(_places.items()):
            # A place is held from the check on, or requests made together would all find it free.
            may_start = place.starter is not starter and place.starter.is_alive()
            if key not in running and not (may_start and now - place.since < _STARTING_SECONDS):
                del _places[key]
        own = [key for key in _places if key[0] == visitor]
        if len(own) < EACH and len(_places) < OVERALL and (visitor, digest) not in _places:
            _places[visitor, digest] = _Place(now, starter)
            return True
        in_the_way = list(_places) if len(_places) >= OVERALL else own
        for key in in_the_way:
            # Work ahead of a slider gives way at once.
            if key in running and running[key].is_ahead:
                running[key].interrupt()
                return False
        oldest = min(in_the_way, key=lambda key: _places[key].since)
        if oldest in running and now - _places[oldest].since > PATIENCE_SECONDS:
            running[oldest].interrupt()
        return False


KEPT_EACH, KEPT_OVERALL = 50, 300
KEPT_FOR = timedelta(hours=24)
KEPT_BYTES = 200 * 2**20
FREE_BYTES = 500 * 2**20
"""What stays free on the disk, for the owner."""


def evict(store: Store) -> None:
    """Delete visitors' sweeps that are too old, or past the limits on number and size."""
    counts: Counter[tuple[str, bool]] = Counter()
    kept: list[Sweep] = []
    unwanted: list[Sweep] = []
    sweeps, now = list_sweeps(store), datetime.now(UTC).replace(tzinfo=None)
    for sweep in sweeps:
        if sweep.owner == OWNER or sweep.published:
            continue
        # Searches are counted apart, or they would halve the time that an upload is kept.
        counts[own := (sweep.owner, sweep.advises_on is None)] += 1
        has_room = counts[own] <= KEPT_EACH and len(kept) < KEPT_OVERALL
        if has_room and now - sweep.created_at < KEPT_FOR:
            kept.append(sweep)
        else:
            unwanted.append(sweep)
    while kept and store.path.stat().st_size > KEPT_BYTES and _size(store, kept) > KEPT_BYTES:
        # Several at a time, since measuring reads all their text.
        unwanted += [kept.pop() for _ in range(len(kept) // 10 + 1)]
    _delete(store, unwanted, sweeps)


def check_disk(store: Store) -> None:
    if shutil.disk_usage(store.folder("jobs")).free < FREE_BYTES:
        raise InputError("This host is short of disk space, and takes no new sweeps from visitors.")


def _size(store: Store, sweeps: list[Sweep]) -> int:
    traces = [digest for sweep in sweeps for digest in sweep.trace_names]
    return bytes_of(store, [sweep.id for sweep in sweeps], traces)


def _delete(store: Store, unwanted: list[Sweep], sweeps: list[Sweep]) -> None:
    """Delete the unwanted sweeps among `sweeps`. One that is running goes next time."""
    ids = {sweep.id for sweep in unwanted if sweep.status != Status.RUNNING}
    if not ids:
        return
    logs = {digest for sweep in sweeps for digest in sweep.trace_names}
    logs_left = {digest for sweep in sweeps if sweep.id not in ids for digest in sweep.trace_names}
    # Erasing rewrites the whole file, so it is done only when an upload's last sweep goes.
    with store.writing() if logs_left == logs else store.erasing() as connection:
        remove_sweeps(store, connection, sorted(ids))
