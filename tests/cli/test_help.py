import argparse

import pytest

from ctxsweep.cli.main import build_parser

COMMANDS = next(
    action.choices
    for action in build_parser()._actions
    if isinstance(action, argparse._SubParsersAction)
)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_argument_says_what_it_is_and_not_only_its_default(command):
    actions = COMMANDS[command]._actions
    assert [a.dest for a in actions if not a.help or a.help.startswith("default")] == []
    assert "--help" in COMMANDS[command].format_help()
