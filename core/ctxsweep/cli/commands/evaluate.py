"""The `evaluate` command, which compares strategies on the user's own agent."""

import argparse
from typing import TYPE_CHECKING, cast

from ctxsweep.cli import flags, live_flags
from ctxsweep.cli.output import print_json
from ctxsweep.report.terminal import printable, say
from ctxsweep.runtime.errors import InputError

if TYPE_CHECKING:
    from ctxsweep.runs.kinds import Evaluation
    from ctxsweep.sweeps.plan import Plan


def register(commands: flags.Commands) -> None:
    summary = "Compare strategies on your own agent, with your own tasks and check."
    parser = flags.add_command(commands, "evaluate", summary, run)
    parser.add_argument(
        "file", metavar="FILE.py", help="a Python file that defines make_agent, tasks and check"
    )
    parser.add_argument(
        *("--repeats", "--seeds"),
        type=flags.whole_number(1, 1000),
        metavar="N",
        help="how many times to run each task (default: 1)",
    )
    flags.add_grid(parser, strategies="workset and batched")
    own_help = {
        "workers": "how many tasks to run at a time (default: 1)",
        "price": "use this model's prices, for --max-cost too (default: each call's own model). "
        "To give your own, in dollars per million tokens, write NAME:input=2.5,output=10",
        "scheduler": argparse.SUPPRESS,
    }
    for action in parser._actions:
        action.help = own_help.get(action.dest, action.help)
    group = parser.add_argument_group("using a real model")
    group.add_argument(
        "--model", metavar="NAME", help="a model for make_agent to use, as strategy.model"
    )
    group.add_argument(
        "--base-url", metavar="URL", help="its address, if it is on an OpenAI-compatible server"
    )
    group.add_argument(
        "--dry-run",
        action="store_true",
        help="check the file and build the agent, without running any task",
    )
    group.add_argument("--yes", action="store_true", help="start without asking")
    live_flags.add_live_limits(parser, caps_only=True)
    live_flags.add_run_limits(parser)


def run(arguments: argparse.Namespace) -> int:
    from ctxsweep.analysis.floor import floors_for
    from ctxsweep.cli.execute import run_plan, spec_file_of, values_of
    from ctxsweep.runs.spec import EvaluationSpec
    from ctxsweep.sweeps.launch import begin
    from ctxsweep.sweeps.plan import make_plan
    from ctxsweep.sweeps.store.database import Store

    file = spec_file_of(arguments)
    if file.paths or file.sample or "live" in file.values:
        raise InputError(f"{arguments.spec} describes a replay or a live sweep, not an evaluation")
    spec = EvaluationSpec.from_values(values_of(EvaluationSpec, arguments, file), "bad evaluation")
    plan = make_plan(spec, trusted=True)
    if arguments.dry_run:
        _rehearse(plan, as_json=arguments.json)
        return 0
    say("\n".join(describe(plan)))
    if not (arguments.yes or live_flags.agrees()):
        return 0
    store = Store(arguments.db)
    floor = file.fail_under if arguments.fail_under is None else arguments.fail_under
    floors = floors_for(plan.kind, floor, file.max_rereads)
    return run_plan(arguments, plan, lambda: begin(store, plan, name=arguments.name), floors)


def describe(plan: "Plan") -> list[str]:
    """What the evaluation will run, and its limits."""
    from ctxsweep.runs.paid.spending import dollars
    from ctxsweep.runtime.wording import counted

    agent = cast("Evaluation", plan.kind).spec.agent
    tokens, cost = f"{agent.token_cap:,} tokens", dollars(agent.max_cost)
    limit = f"{cost} or {tokens}"
    if not agent.max_total_tokens:
        limit = f"{cost} (or {tokens}, if the model has no known price)"
    times = "once" if agent.repeats == 1 else f"{agent.repeats:,} times"
    return [
        f"This makes {counted(plan.size, 'run')} of your agent, with its real tools. It runs "
        f"{counted(len(agent.tasks), 'task')} {times} with each of: "
        f"{', '.join(own.spec for own in plan.configurations)}.",
        f"It pauses before spending more than {limit}. "
        f"A run ends after {agent.max_turns:,} model calls or {agent.timeout:g} seconds.",
    ]


def _rehearse(plan: "Plan", *, as_json: bool) -> None:
    from ctxsweep.runs.paid.session import SessionSettings
    from ctxsweep.runtime.strategies.loading import prints_to_stderr

    kind, settings = cast("Evaluation", plan.kind), SessionSettings(plan.configurations, plan.size)
    with prints_to_stderr():
        kind.paid_session(plan.inputs, settings).rehearse(next(plan.jobs()))
    if as_json:
        series = [own.spec for own in plan.configurations]
        print_json({"runs": plan.size, "series": series} | kind.spec.agent.model_dump(mode="json"))
    else:
        closing = "The agent was built, but no task was run, so the cost cannot be estimated yet."
        print(printable("\n".join([*describe(plan), closing])))
