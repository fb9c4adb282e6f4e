import argparse

from ctxsweep.cli import flags


def register(commands: flags.Commands) -> None:
    summary = "Save a live sweep's reading curve as a reader for the simulation."
    parser = flags.add_command(commands, "calibrate", summary, run)
    flags.add_sweep_reference(parser)
    parser.add_argument("--name", help="the reader's name (default: live-MODEL)")
    parser.add_argument("--replace", action="store_true", help="replace a reader of that name")
    flags.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from ctxsweep.cli.output import print_json, print_table, say
    from ctxsweep.models.readers import save_reader
    from ctxsweep.store.database import Store
    from ctxsweep.store.sweeps import find_sweep
    from ctxsweep.sweep.reading_curve import default_name, measure_curve

    store = Store(arguments.db)
    sweep = find_sweep(store, arguments.sweep)
    curve = measure_curve(store, sweep)
    path = save_reader(arguments.name or default_name(sweep), curve, replace=arguments.replace)
    if arguments.json:
        print_json({"reader": path.stem, "path": str(path)} | curve.model_dump())
    else:
        rows = [[f"{p.tokens:,}", f"{p.accuracy:.2f}", f"{p.answers}"] for p in curve.points]
        print_table(["view tokens", "read right", "answers"], rows, left=0)
    say(f"saved {path}. Use it with: ctxsweep sweep --reader {path.stem}")
