"""Which sweeps a visitor may run: offline, on built-in code, and small."""

from ctxsweep.errors import InputError
from ctxsweep.models.readers import builtin_readers
from ctxsweep.runs.plan import Plan
from ctxsweep.strategies.registry import parse_strategy
from ctxsweep.strategies.spec import Spec
from ctxsweep.ui.hosting.gate import UPLOAD_BYTES

MAX_RUNS = 400
MAX_TURNS = 15_000
MAX_LENGTH = 100
MAX_TRACE_BYTES = 2 * UPLOAD_BYTES
"""As stored, where text outside ASCII takes up to twice the room."""
MAX_REPLAYED_BYTES = 20 * UPLOAD_BYTES
"""The traces, once for each configuration."""


def owners_part(plan: Plan) -> str | None:
    """What in the plan only the owner can do, in words."""
    if plan.kind.spends:
        return "use a real model"
    if plan.spec.counter != "approximate":
        return "use a token counter other than the approximate one"
    if not all(Spec(configuration.spec).is_builtin for configuration in plan.configurations):
        return "run strategies that are not built in"
    if plan.reader and plan.reader != builtin_readers().get(plan.reader.name):
        return "use a reader that is not built in"
    try:
        for configuration in plan.configurations:
            parse_strategy(configuration.spec, trusted=False)
        if plan.scenario:
            plan.scenario.checked(plan.scenario.changed(), "scenario", trusted=False)
    except InputError:
        return "name code, a file or an endpoint"
    return None


def check_size(plan: Plan) -> None:
    trace_bytes = sum(len(trace.content) for trace in plan.traces.values())
    cells = plan.kind.cells(plan.spec)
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
