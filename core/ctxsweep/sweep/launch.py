"""Stores a new sweep, or takes an unfinished one up again, ready to be run."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from ctxsweep.errors import InputError
from ctxsweep.records import series_name
from ctxsweep.runs.plan import Plan, make_plan
from ctxsweep.runs.spec import SweepSpec
from ctxsweep.store.blobs import get_traces, put_traces
from ctxsweep.store.database import Store
from ctxsweep.store.locks import try_lock
from ctxsweep.store.sweeps import OWNER, Status, Sweep, job_file, put_sweep
from ctxsweep.sweep.runner import Runner
from ctxsweep.traces.trace import Trace


def begin(store: Store, plan: Plan, *, name: str = "", owner: str = OWNER) -> Runner:
    created_at = datetime.now(UTC).replace(tzinfo=None)
    sweep = Sweep(
        id=secrets.token_hex(6),
        name=name,
        owner=owner,
        published=False,
        created_at=created_at,
        **_from_plan(plan),
    )
    return _claim(store, sweep, plan)


def resume(store: Store, sweep: Sweep, plan: Plan) -> Runner:
    """With a plan from `replan`. Runs by code that has changed since are done again."""
    if sweep.is_imported_live:
        raise InputError("an imported live sweep cannot be resumed: its paid runs would be lost")
    return _claim(store, replace(sweep, **_from_plan(plan)), plan)


def replan(
    store: Store, sweep: Sweep, changes: Mapping[str, Any] | None = None, *, trusted: bool = False
) -> Plan:
    """The plan of a stored sweep, on its stored traces, with `changes` to fields of its spec."""
    spec = SweepSpec.checked({**dict(sweep.spec), **(changes or {})}, f"sweep {sweep.id}")
    contents = get_traces(store, [ref.digest for ref in spec.traces]) if spec.traces else {}
    traces = [Trace.from_content(contents[ref.digest], ref.name) for ref in spec.traces]
    return make_plan(spec, traces, trusted=trusted)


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
        lock = try_lock(job_file(store, sweep.id, "lock"))
        if lock is None:
            raise InputError(f"sweep {sweep.id} is already running")
        job_file(store, sweep.id, "cancel").unlink(missing_ok=True)
        put_traces(connection, {digest: trace.content for digest, trace in plan.traces.items()})
        put_sweep(connection, sweep, keys)
    return Runner(store, sweep, plan, lock)
