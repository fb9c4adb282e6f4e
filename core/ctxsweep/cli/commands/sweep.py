"""The commands that start a sweep on a scenario, and finish one that was stopped."""

import argparse
from pathlib import Path
from typing import Any

from ctxsweep.cli import flags, live_flags
from ctxsweep.runtime.errors import InputError


def register(commands: flags.Commands) -> None:
    summary = "Compare strategies on a simulated agent. It needs no logs and no API key."
    parser = flags.add_command(commands, "sweep", summary, _sweep)
    parser.add_argument(
        "--scenario",
        metavar="NAME",
        help="the agent's task: report (default) writes a report from documents, chat remembers "
        "what a user said, and support answers tickets",
    )
    parser.add_argument(
        "--lengths",
        type=flags.whole_numbers(0),
        metavar="N[,N...]",
        help="how much unrelated material to add to the task, such as documents that the report "
        "does not need (default: 0,10,25,50)",
    )
    parser.add_argument(
        "--seeds",
        type=flags.whole_number(1),
        metavar="N",
        help="how many runs to average, each on different made-up data (default: 5)",
    )
    parser.add_argument(
        "--first-seed",
        type=flags.whole_number(0),
        metavar="N",
        help="the random seed of the first run (default: 0)",
    )
    parser.add_argument(
        "--reader",
        metavar="NAME",
        help="how well the simulated model reads long prompts: nolima-gpt-4o (default) follows a "
        "published benchmark, and perfect never misreads",
    )
    parser.add_argument(
        "--memory",
        type=lambda text: [kind.strip() for kind in text.split(",")],
        metavar="KIND[,KIND...]",
        help="the kinds of memory to try: none, thread (a checkpointer), store (also a store of "
        "facts), dual (also cuts a thread of over 15 messages to 10) or dual-rounds (the same, "
        "counted in rounds)",
    )
    parser.add_argument(
        "--context-limit",
        type=flags.whole_number(1),
        metavar="N",
        help="the simulated model's context window, in tokens (default: 128000)",
    )
    parser.add_argument(
        "--shapes",
        choices=("original", "mixed"),
        help="mixed (default): half of the facts are words and half are numbers, and quality is "
        "also given for each. original: as in earlier releases, mostly numbers",
    )
    report = parser.add_argument_group("the report scenario")
    report.add_argument(
        "--mix",
        type=flags.whole_numbers(0),
        metavar="R,M,E",
        help="the percentages of facts that the agent reads just before it needs them, a section "
        "earlier, and at the start of the run (default: 85,5,10)",
    )
    report.add_argument(
        "--language", metavar="en|es", help="the language of the documents (default: en)"
    )
    report.add_argument(
        "--subtopics",
        type=flags.whole_number(1),
        metavar="N",
        help="how many sections the report has (default: 3)",
    )
    report.add_argument(
        "--corpus",
        type=Path,
        metavar="FOLDER",
        help="use your own documents instead of made-up ones",
    )
    report.add_argument(
        "--questions",
        type=Path,
        metavar="FILE",
        help="questions and answers about those documents, as CSV or YAML",
    )
    flags.add_grid(parser, strategies="trimming, selective and selective:scope=section")
    live_flags.add_live(parser)

    parser = flags.add_command(
        commands, "resume", "Continue a sweep that was stopped or paused.", _resume
    )
    flags.add_sweep_reference(parser)
    flags.add_workers(parser)
    flags.add_json(parser)
    live_flags.add_live_limits(parser)
    live_flags.add_run_limits(parser)


def _sweep(arguments: argparse.Namespace) -> int:
    from ctxsweep.cli.execute import run_new, spec_file_of, values_of
    from ctxsweep.runs.spec import SimulationSpec

    file = spec_file_of(arguments)
    if file.paths or file.sample:
        raise InputError(
            f"{arguments.spec} describes a replay of logs. Run it with `ctxsweep replay --spec`"
        )
    values = values_of(SimulationSpec, arguments, file)
    values["options"] = values.get("options", {}) | _scenario_options(arguments)
    return run_new(arguments, file, SimulationSpec.from_values(values, "bad sweep"))


def _scenario_options(arguments: argparse.Namespace) -> dict[str, Any]:
    options = {name: getattr(arguments, name) for name in ("shapes", "language", "subtopics")}
    for name in ("corpus", "questions"):
        path = getattr(arguments, name)
        options[name] = path and str(path.resolve())
    if arguments.mix:
        if len(arguments.mix) != 3 or sum(arguments.mix) != 100:
            raise InputError("--mix takes three percentages that add up to 100, such as 85,5,10")
        _, options["middle"], options["early"] = arguments.mix
    return {name: value for name, value in options.items() if value is not None}


def _resume(arguments: argparse.Namespace) -> int:
    from ctxsweep.analysis.results import load_results
    from ctxsweep.cli.execute import run_plan
    from ctxsweep.cli.output import print_results
    from ctxsweep.runs.spec import EvaluationSpec
    from ctxsweep.sweeps.launch import replan, resume
    from ctxsweep.sweeps.store.sweeps import Status

    store, sweep = flags.named_sweep(arguments)
    if sweep.status == Status.DONE:
        print_results(store, load_results(store, sweep), as_json=arguments.json)
        return 0
    changes: dict[str, Any] = {}
    if isinstance(sweep.spec, EvaluationSpec):
        changes["agent"] = live_flags.agent_values(arguments, dict(sweep.spec.agent))
    elif arguments.max_turns or arguments.timeout:
        raise InputError("--max-turns and --timeout only apply to an evaluation")
    else:
        changes["live"] = live_flags.live_values(arguments, dict(sweep.spec.live or ()))
    plan = replan(store, sweep, changes, trusted=sweep.local)
    return run_plan(arguments, plan, lambda: resume(store, sweep, plan))
