import argparse
from typing import TYPE_CHECKING

from ctxsweep.cli import flags
from ctxsweep.cli.output import say

if TYPE_CHECKING:
    from ctxsweep.store.database import Store
    from ctxsweep.store.sweeps import Sweep


def register(commands: flags.Commands) -> None:
    for name, summary, run in (
        ("name", "Give a sweep a name.", _name),
        ("publish", "Show a sweep, with its text, to the dashboard's visitors.", _publish),
        ("unpublish", "Make a published sweep private again.", _unpublish),
        ("delete", "Delete a sweep, and the runs and traces that no other uses.", _delete),
    ):
        parser = flags.add_command(commands, name, summary, run)
        flags.add_sweep_reference(parser)
        if name == "name":
            parser.add_argument("name", metavar="NAME", help="an empty one removes the name")


def _name(arguments: argparse.Namespace) -> None:
    from ctxsweep.share.publishing import rename

    rename(*_named(arguments), arguments.name)


def _publish(arguments: argparse.Namespace) -> None:
    from ctxsweep.share.publishing import exposure, publish

    store, sweep = _named(arguments)
    public = publish(store, sweep)
    copy = "" if public.id == sweep.id else f" as {public.id}, without its folders and endpoints"
    say(f"published sweep {sweep.id}{copy}. Every visitor can now read {exposure(sweep)}.")


def _unpublish(arguments: argparse.Namespace) -> None:
    from ctxsweep.share.folder import withdraw
    from ctxsweep.share.publishing import unpublish

    store, sweep = _named(arguments)
    unpublish(store, sweep)
    say(f"sweep {sweep.id} is private. {withdraw(store, sweep) or ''}".rstrip())


def _delete(arguments: argparse.Namespace) -> None:
    from ctxsweep.share.folder import withdraw
    from ctxsweep.share.publishing import delete

    store, sweep = _named(arguments)
    delete(store, sweep)
    say(f"deleted sweep {sweep.id}. {withdraw(store, sweep) or ''}".rstrip())


def _named(arguments: argparse.Namespace) -> tuple["Store", "Sweep"]:
    from ctxsweep.store.database import Store
    from ctxsweep.store.sweeps import find_sweep

    store = Store(arguments.db)
    return store, find_sweep(store, arguments.sweep)
