"""Over three threads, a user states, changes and withdraws facts, and asks about them later."""

from functools import partial

from ctxsweep.agent.memory import PRESETS
from ctxsweep.scenarios.base import Instance, Scenario
from ctxsweep.scenarios.chat.grader import grade_chat
from ctxsweep.scenarios.chat.policy import next_reply
from ctxsweep.scenarios.chat.script import make_script
from ctxsweep.scenarios.chat.wording import SYSTEM


class Chat(Scenario):
    name = "chat"
    summary = "A user states, changes and withdraws facts among small talk, over three threads."
    length_unit = "rounds of small talk"
    default_strategies = ("trimming",)  # With no tools, `selective` has nothing to delete.
    memories = tuple(PRESETS)
    default_memory = ("thread", "store")

    def build(self, length: int, seed: int) -> Instance:
        script = make_script(length, seed)
        return Instance(
            system=SYSTEM,
            rounds=script.rounds,
            tools=[],
            policy=next_reply,
            grade=partial(grade_chat, script),
            baseline_turns=len(script.rounds),
        )
