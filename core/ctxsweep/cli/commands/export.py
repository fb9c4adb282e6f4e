"""Sweeps out to a file, and back in."""

import argparse
import gzip
import sys
from pathlib import Path

from ctxsweep.cli import flags
from ctxsweep.logs.files import MAX_BYTES, write_whole
from ctxsweep.runtime.errors import InputError

_FORMATS = ("html", "md", "csv", "json")


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(
        commands, "export", "Export a sweep as a report, a table or a JSON file.", _export
    )
    flags.add_sweep_reference(parser)
    parser.add_argument(
        "--format",
        choices=_FORMATS,
        help="html: a report with charts. md: a short report for a pull request. csv: the table of "
        "results. json: the whole sweep, for `import` (default: the extension of --out, or json)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="PATH",
        help="the file to write, compressed if it ends in .gz (default: standard output)",
    )
    parser.add_argument(
        "--against",
        type=Path,
        metavar="FILE",
        help="with --format md, also show what changed since this earlier JSON export",
    )
    flags.add_price(parser)

    parser = flags.add_command(commands, "import", "Import a sweep from its JSON export.", _import)
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="a file written by `ctxsweep export --format json`"
    )
    flags.add_db(parser)
    flags.add_json(parser)


def _export(arguments: argparse.Namespace) -> None:
    from ctxsweep.logs.trace import is_address
    from ctxsweep.report.exports.export import export_text
    from ctxsweep.report.terminal import say
    from ctxsweep.runs.records import Evidence
    from ctxsweep.sweeps.store.sweeps import Status

    store, sweep = flags.named_sweep(arguments)
    out = None if str(arguments.out) == "-" else arguments.out
    suffix = out.name.lower().removesuffix(".gz").rpartition(".")[2] if out else ""
    form = arguments.format or (suffix if suffix in _FORMATS else "json")
    if out and is_address(out):
        raise InputError("--out names the file to write, not a URL")
    if out and out.resolve() == store.path:
        raise InputError(f"{out} is the results file itself; name another with --out")
    data = export_text(store, sweep, form, arguments.price, arguments.against).encode()
    if out:
        write_whole(out, gzip.compress(data, 6, mtime=0) if out.suffix.lower() == ".gz" else data)
        say(f"wrote sweep {sweep.id} to {out}")
    else:
        sys.stdout.buffer.write(data)
    if sweep.status != Status.DONE:
        say(f"warning: the sweep is {sweep.status}; only its finished runs are exported")
    if form == "json" and sweep.evidence is not Evidence.SIMULATED:
        say(f"Be careful who you share it with. The export holds {sweep.kind.stored_text}.")
    if form == "json" and len(data) > MAX_BYTES:
        say(f"warning: the file is too large for `ctxsweep import` ({MAX_BYTES >> 20} MiB at most)")


def _import(arguments: argparse.Namespace) -> None:
    from ctxsweep.analysis.results import load_results
    from ctxsweep.cli.output import print_results
    from ctxsweep.report.exports.importing import import_bundle
    from ctxsweep.report.exports.json_parsing import read_export_file
    from ctxsweep.report.terminal import say
    from ctxsweep.sweeps.store.database import Store

    store = Store(arguments.db)
    imported = import_bundle(store, read_export_file(arguments.file))
    say(f"sweep {imported.words}")
    print_results(store, load_results(store, imported.sweep), as_json=arguments.json)
