import argparse

from ctxsweep.cli import flags


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "show", "Print a stored sweep's figures.", run)
    flags.add_sweep_reference(parser)
    flags.add_price(parser)
    flags.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from ctxsweep.cli.output import print_results
    from ctxsweep.store.database import Store
    from ctxsweep.store.sweeps import find_sweep
    from ctxsweep.sweep.results import load_results

    store = Store(arguments.db)
    results = load_results(store, find_sweep(store, arguments.sweep), arguments.price)
    print_results(results, as_json=arguments.json)
