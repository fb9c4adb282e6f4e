"""The commands that list, show, manage and learn from stored sweeps."""

import argparse

from ctxsweep.cli import flags
from ctxsweep.cli.flags import named_sweep
from ctxsweep.cli.output import print_json, print_results, print_table
from ctxsweep.report.terminal import say


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "list", "List the stored sweeps, newest first.", _list)
    flags.add_db(parser)
    flags.add_json(parser)
    for name, summary, run in (
        ("show", "Show a stored sweep's results.", _show),
        ("name", "Give a sweep a name.", _name),
        ("publish", "Let the dashboard's visitors see a sweep, including its text.", _publish),
        ("unpublish", "Make a published sweep private again.", _unpublish),
        ("delete", "Delete a sweep, with any runs and logs that only it uses.", _delete),
    ):
        parser = flags.add_command(commands, name, summary, run)
        flags.add_sweep_reference(parser)
        if name == "show":
            flags.add_price(parser)
            flags.add_json(parser)
        if name == "name":
            parser.add_argument(
                "name", metavar="NAME", help='the new name, or "" to remove the name'
            )

    summary = "Make a simulated model that reads long prompts as well as a real one did."
    parser = flags.add_command(commands, "calibrate", summary, _calibrate)
    flags.add_sweep_reference(parser)
    parser.add_argument("--name", help="the name to give --reader later (default: live-MODEL)")
    parser.add_argument(
        "--replace", action="store_true", help="overwrite one that has the same name"
    )
    flags.add_json(parser)


def _list(arguments: argparse.Namespace) -> None:
    from ctxsweep.analysis.results import sweep_as_json
    from ctxsweep.sweeps.store.database import Store
    from ctxsweep.sweeps.store.sweeps import list_sweeps

    sweeps = list_sweeps(store := Store(arguments.db))
    if arguments.json:
        print_json([sweep_as_json(sweep) for sweep in sweeps])
    elif not sweeps:
        say(f"{store.path} has no sweeps yet. Run one with `ctxsweep sweep`.")
    else:
        rows = [
            [s.id, f"{s.created_at:%Y-%m-%d %H:%M}", s.status, s.evidence, s.name, f"{s.planned:,}"]
            for s in sweeps
        ]
        print_table(["id", "created (UTC)", "status", "kind", "name", "runs"], rows, left=5)


def _show(arguments: argparse.Namespace) -> None:
    from ctxsweep.analysis.results import load_results

    store, sweep = named_sweep(arguments)
    print_results(store, load_results(store, sweep, arguments.price), as_json=arguments.json)


def _name(arguments: argparse.Namespace) -> None:
    from ctxsweep.sweeps.manage import rename

    rename(*named_sweep(arguments), arguments.name)


def _publish(arguments: argparse.Namespace) -> None:
    from ctxsweep.report.exports.publishing import publish

    store, sweep = named_sweep(arguments)
    public = publish(store, sweep)
    copy = (
        ""
        if public.id == sweep.id
        else f" as {public.id}, a copy without your file paths and server addresses"
    )
    say(f"published sweep {sweep.id}{copy}. Every visitor can now read {sweep.kind.stored_text}.")


def _unpublish(arguments: argparse.Namespace) -> None:
    from ctxsweep.report.exports.publishing import withdraw
    from ctxsweep.sweeps.manage import unpublish

    store, sweep = named_sweep(arguments)
    unpublish(store, sweep)
    say(f"sweep {sweep.id} is private. {withdraw(store, sweep) or ''}".rstrip())


def _delete(arguments: argparse.Namespace) -> None:
    from ctxsweep.report.exports.publishing import withdraw
    from ctxsweep.sweeps.manage import delete

    store, sweep = named_sweep(arguments)
    delete(store, sweep)
    say(f"deleted sweep {sweep.id}. {withdraw(store, sweep) or ''}".rstrip())


def _calibrate(arguments: argparse.Namespace) -> None:
    from ctxsweep.agent.models.readers import save_reader
    from ctxsweep.sweeps.reading_curve import default_name, measure_curve

    store, sweep = flags.named_sweep(arguments)
    curve = measure_curve(store, sweep)
    path = save_reader(arguments.name or default_name(sweep), curve, replace=arguments.replace)
    if arguments.json:
        print_json({"reader": path.stem, "path": str(path)} | curve.model_dump())
    else:
        rows = [[f"{p.tokens:,}", f"{p.accuracy:.2f}", f"{p.answers}"] for p in curve.points]
        print_table(["prompt tokens", "share answered right", "answers"], rows, left=0)
    say(f"saved {path}. Use it with: ctxsweep sweep --reader {path.stem}")
