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
    parser.add_argument("file", metavar="FILE.py", help="defines make_agent, tasks and check")
    parser.add_argument(
        *("--repeats", "--seeds"),
        type=flags.whole_number(1, 1000),
        metavar="N",
        help="runs of each task (default: 1)",
    )
    flags.add_grid(parser, strategies="batched and masking")
    own_help = {
        "workers": "runs at a time (default: 1)",
        "price": "whose prices to apply and to cap by (default: each call's own model); "
        "override per million tokens as MODEL:input=2.5,output=10",
        "scheduler": argparse.SUPPRESS,
    }
    for action in parser._actions:
        action.help = own_help.get(action.dest, action.help)
    group = parser.add_argument_group("a real model")
    group.add_argument("--model", metavar="NAME", help="becomes strategy.model in make_agent")
    group.add_argument("--base-url", metavar="URL", help="its OpenAI-compatible endpoint")
    group.add_argument("--dry-run", action="store_true", help="check the file, and run no task")
    group.add_argument("--yes", action="store_true", help="do not ask before starting")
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
        raise InputError(f"{arguments.spec} names traces or a live model: it is no evaluation")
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
    from ctxsweep.runs.paid.spending import dollars

    agent = cast("Evaluation", plan.kind).spec.agent
    tokens = f"{agent.token_cap:,} tokens"
    return [
        f"{plan.size:,} runs of your agent, with its real tools: {len(agent.tasks):,} × "
        f"{agent.repeats} (tasks × repeats) for each of "
        f"{', '.join(own.spec for own in plan.configurations)}.",
        f"The cap is {dollars(agent.max_cost)}"
        + (f" and {tokens}" if agent.max_total_tokens else f", or with no known price {tokens}")
        + f". A run ends at {agent.max_turns:,} model calls or {agent.timeout:g} s.",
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
        closing = "The agent was built, and nothing was run. An estimate follows the first runs."
        print(printable("\n".join([*describe(plan), closing])))
