import argparse

from ctxsweep.cli import flags


def register(commands: flags.Commands) -> None:
    summary = "Recommend a range of budgets and, given a floor, a configuration."
    parser = flags.add_command(commands, "advise", summary, run)
    flags.add_sweep_reference(parser)
    parser.add_argument(
        "--min-quality",
        type=flags.share,
        metavar="SHARE",
        help="search for the cheapest configuration with this quality, or for a replay this "
        "retention; the search is offline and free, and without this flag nothing is run",
    )
    flags.add_price(parser)
    parser.add_argument(
        "--workers", type=flags.whole_number(1, 256), metavar="N", help="default: one per core"
    )
    flags.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from ctxsweep.advice.report import report_on
    from ctxsweep.cli.output import ProgressLine, print_json, printable, say
    from ctxsweep.sweep.workers import stop_workers

    line = ProgressLine()

    def announce(title: str) -> None:
        line.end()
        say(title)

    try:
        report = report_on(
            *flags.named_sweep(arguments),
            arguments.min_quality,
            price=arguments.price,
            workers=arguments.workers,
            on_step=announce,
            on_progress=line.show,
        )
    finally:
        line.end()
        stop_workers()
    if arguments.json:
        print_json(report.as_json())
    else:
        print(printable(report.as_text()))
