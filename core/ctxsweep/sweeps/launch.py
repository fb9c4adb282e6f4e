"""Stores a sweep or takes one up again, and runs it on a thread that outlives a page's rerun."""

import logging
import secrets
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from ctxsweep.logs.trace import Trace
from ctxsweep.runs.kinds import kind_of
from ctxsweep.runs.records import series_name
from ctxsweep.runtime.errors import InputError, UserError, mask_passwords
from ctxsweep.sweeps.plan import Plan, make_plan
from ctxsweep.sweeps.runner import Runner
from ctxsweep.sweeps.store.blobs import get_traces, put_traces
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.locks import try_lock
from ctxsweep.sweeps.store.sweeps import (
    DEFAULT_SEARCH,
    OWNER,
    Purpose,
    SearchSettings,
    Status,
    Sweep,
    check_source,
    job_file,
    planned_keys,
    put_finished_search,
    put_sweep,
)


def begin(
    store: Store,
    plan: Plan,
    *,
    name: str = "",
    owner: str = OWNER,
    source: str | None = None,
    purpose: Purpose = Purpose.USER,
    advises_on: str | None = None,
    searched_with: SearchSettings = DEFAULT_SEARCH,
) -> Runner:
    """Store a new sweep, ready to run. With `advises_on`, it is the first step of a search."""
    sweep = Sweep(
        **_new(name, advises_on),
        owner=owner,
        source=source,
        purpose=Purpose.SEARCH if advises_on else purpose,
        searched_with=searched_with,
        **_from_plan(plan),
    )
    return _claim(store, sweep, plan)


def copy_search(
    store: Store, search: Sweep, advises_on: str, searched_with: SearchSettings
) -> None:
    """Give another sweep of the same logs a finished search, whose runs the two then share."""
    copy = replace(search, **_new("", advises_on), searched_with=searched_with)
    put_finished_search(store, copy, planned_keys(store, search.id))


def resume(store: Store, sweep: Sweep, plan: Plan) -> Runner:
    """Take up a stored sweep with a plan from `replan`. Runs by older code are done again."""
    if sweep.is_imported_live:
        raise InputError("an imported live sweep cannot be resumed: its paid runs would be lost")
    purpose = Purpose.SEARCH if sweep.advises_on else sweep.purpose  # It is finished no longer.
    return _claim(store, replace(sweep, purpose=purpose, **_from_plan(plan)), plan)


def replan(
    store: Store, sweep: Sweep, changes: Mapping[str, Any] | None = None, *, trusted: bool = False
) -> Plan:
    """The plan of a stored sweep, on its stored traces, with `changes` to fields of its spec."""
    spec = sweep.spec.from_values({**dict(sweep.spec), **(changes or {})}, f"sweep {sweep.id}")
    refs = kind_of(spec).traces
    contents = get_traces(store, [ref.digest for ref in refs]) if refs else {}
    traces = [Trace.from_content(contents[ref.digest], ref.name) for ref in refs]
    return make_plan(spec, traces, trusted=trusted)


def _new(name: str, advises_on: str | None) -> dict[str, Any]:
    return {
        "id": secrets.token_hex(6),
        "name": f"advice on {advises_on}" if advises_on else mask_passwords(name),
        "advises_on": advises_on,
        "published": False,
        "created_at": datetime.now(UTC).replace(tzinfo=None),
    }


def _from_plan(plan: Plan) -> dict[str, Any]:
    return {
        "status": Status.RUNNING,
        "message": "",
        "spec": plan.spec,
        "conditions": plan.conditions,
        "protocol": plan.protocol,
        "digest": plan.digest,
        "series": [series_name(c.spec, c.memory) for c in plan.configurations],
        "planned": plan.size,
    }


def _claim(store: Store, sweep: Sweep, plan: Plan) -> Runner:
    keys = [job.key for job in plan.jobs(sweep.id)]
    with store.writing() as connection:
        check_source(connection, sweep)
        lock = try_lock(job_file(store, sweep.id, "lock"))
        if lock is None:
            raise InputError(f"sweep {sweep.id} is already running")
        job_file(store, sweep.id, "cancel").unlink(missing_ok=True)
        put_traces(connection, {digest: trace.content for digest, trace in plan.traces.items()})
        put_sweep(connection, sweep, keys)
    return Runner(store, sweep, plan, lock)


@dataclass(frozen=True)
class BackgroundSweep:
    """A sweep that is running on a thread of this process."""

    runner: Runner
    thread: threading.Thread


_running: dict[str, BackgroundSweep] = {}


def start(runner: Runner, api_key: str | None = None) -> None:
    def run() -> None:
        try:
            runner.run(api_key=api_key)
        except UserError as error:
            logging.getLogger("ctxsweep").warning("sweep %s stopped: %s", runner.sweep.id, error)
        finally:
            _running.pop(runner.sweep.id, None)

    thread = threading.Thread(target=run, name=f"sweep-{runner.sweep.id}", daemon=True)
    _running[runner.sweep.id] = BackgroundSweep(runner, thread)
    thread.start()


def running(sweep_id: str) -> BackgroundSweep | None:
    """The sweep's runner and thread, or None if this process is not running it."""
    return _running.get(sweep_id)


def all_running() -> list[BackgroundSweep]:
    return list(_running.values())


def nobody_waits() -> bool:
    """Whether all that runs in this process is work ahead of a slider."""
    return all(job.runner.is_ahead for job in all_running())


def interrupt_all(seconds: float = 5) -> None:
    """Stop all running sweeps, giving each a moment to store what has finished."""
    for job in (jobs := all_running()):
        job.runner.interrupt()
    for job in jobs:
        job.thread.join(seconds)
