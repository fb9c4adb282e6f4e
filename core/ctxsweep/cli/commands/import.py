import argparse
from pathlib import Path

from ctxsweep.cli import flags


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "import", "Store a sweep from its JSON export.", run)
    parser.add_argument("file", type=Path, metavar="FILE", help="from `export --format json`")
    flags.add_db(parser)
    flags.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from ctxsweep.cli.output import print_results, say
    from ctxsweep.share.importing import import_bundle
    from ctxsweep.share.json_parsing import read_export_file
    from ctxsweep.store.database import Store
    from ctxsweep.sweep.results import load_results

    store = Store(arguments.db)
    imported = import_bundle(store, read_export_file(arguments.file))
    say(f"sweep {imported.sweep.id}: {imported.outcome}")
    print_results(load_results(store, imported.sweep), as_json=arguments.json)
