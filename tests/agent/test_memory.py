import subprocess
import sys

import pytest

from ctxsweep.agent.memory import StateCut
from ctxsweep.runtime.history.validity import broken_pairs
from tests.histories import random_history


@pytest.mark.parametrize(
    "cut", [StateCut(), StateCut("messages", 3, 2), StateCut("rounds", 2, 1)], ids=str
)
def test_a_cut_keeps_the_system_prompt_and_never_splits_an_exchange(cut):
    cuts = 0
    for seed in range(40):
        messages = random_history(seed)
        gone = {removal.id for removal in cut.removals(messages)}
        kept = [message for message in messages if message.id not in gone]
        cuts += bool(gone)
        assert broken_pairs(kept) is None and kept[-1] is messages[-1]
        assert (kept[0].type == "system") == (messages[0].type == "system")
        counted = [m for m in kept if m.type == "human" or cut.unit == "messages"]
        assert sum(m.type != "system" for m in counted) <= (cut.keep if gone else cut.past)
    assert cuts > 5


def test_the_scenarios_and_the_page_import_without_langgraph():
    code = (
        "import sys, ctxsweep.ui.memory.chat, ctxsweep.ui.memory.lessons, "
        "ctxsweep.agent.scenarios.support; sys.exit('langgraph' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
