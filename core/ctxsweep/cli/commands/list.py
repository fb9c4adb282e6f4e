import argparse

from ctxsweep.cli import flags


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "list", "List the stored sweeps, newest first.", run)
    flags.add_db(parser)
    flags.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from ctxsweep.cli.output import print_json, print_table, say
    from ctxsweep.store.database import Store
    from ctxsweep.store.sweeps import list_sweeps
    from ctxsweep.sweep.results import sweep_as_json

    store = Store(arguments.db)
    sweeps = list_sweeps(store)
    if arguments.json:
        print_json([sweep_as_json(sweep) for sweep in sweeps])
    elif not sweeps:
        say(f"{store.path} holds no sweeps yet; `ctxsweep sweep` runs one")
    else:
        rows = [
            [s.id, f"{s.created_at:%Y-%m-%d %H:%M}", s.status, s.evidence, s.name, f"{s.planned:,}"]
            for s in sweeps
        ]
        print_table(["id", "created (UTC)", "status", "evidence", "name", "runs"], rows, left=5)
