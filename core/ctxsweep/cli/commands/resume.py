import argparse

from ctxsweep.cli import flags, live_flags


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "resume", "Finish a sweep that was stopped.", run)
    flags.add_sweep_reference(parser)
    flags.add_workers(parser)
    flags.add_json(parser)
    live_flags.add_live_limits(parser)


def run(arguments: argparse.Namespace) -> int:
    from ctxsweep.cli.execute import run_plan
    from ctxsweep.cli.output import print_results
    from ctxsweep.store.database import Store
    from ctxsweep.store.sweeps import Status, find_sweep
    from ctxsweep.sweep.launch import replan, resume
    from ctxsweep.sweep.results import load_results

    store = Store(arguments.db)
    sweep = find_sweep(store, arguments.sweep)
    if sweep.status == Status.DONE:
        print_results(load_results(store, sweep), as_json=arguments.json)
        return 0
    changes = {"live": live_flags.live_values(arguments, dict(sweep.spec.live or ()))}
    plan = replan(store, sweep, changes, trusted=sweep.local)
    return run_plan(arguments, plan, lambda: resume(store, sweep, plan))
