"""Over three threads, a user states, changes and withdraws facts, and asks about them later."""

from collections.abc import Sequence
from functools import partial

from langchain_core.messages import BaseMessage

from ctxsweep.agent.answers import holds_answer
from ctxsweep.agent.items import Item
from ctxsweep.agent.memory import PRESETS
from ctxsweep.agent.scenarios.base import Grade, Scenario, ScenarioTask
from ctxsweep.agent.scenarios.chat.policy import next_reply
from ctxsweep.agent.scenarios.chat.script import GradedQuestion, Script, make_script
from ctxsweep.agent.scenarios.chat.wording import SYSTEM
from ctxsweep.runtime.history.messages import text_of


class ChatScenario(Scenario):
    name = "chat"
    summary = "A user states, changes and withdraws facts among small talk, over three threads."
    length_unit = "rounds of small talk"
    rough_tokens = (900, 150)
    default_strategies = ("trimming",)  # With no tools, `selective` has nothing to delete.
    memories = tuple(PRESETS)
    default_memory = ("thread", "store")

    def build(self, length: int, seed: int) -> ScenarioTask:
        script = make_script(length, seed, mixed=self.is_mixed)
        return ScenarioTask(
            system=SYSTEM,
            rounds=script.rounds,
            tools=[],
            policy=next_reply,
            grade=partial(_grade, script),
            baseline_turns=len(script.rounds),
        )


def _grade(script: Script, messages: Sequence[BaseMessage]) -> Grade:
    """Grade the reply to each question."""
    replies: dict[str, tuple[int, str]] = {}
    request, turn = "", 0
    for message in messages:
        if message.type == "human":
            request = text_of(message)
        elif message.type == "ai":
            turn += 1
            replies[request] = (turn, text_of(message))
    items = [_item(asked, *replies.get(asked.text, (None, None))) for asked in script.questions]
    missed = sum(item.turn is None for item in items)
    return Grade(items, f"{missed} questions were never reached" if missed else None)


def _item(asked: GradedQuestion, turn: int | None, given: str | None) -> Item:
    reply = given or ""
    correct = holds_answer(reply, asked.answer) and not holds_answer(reply, asked.withdrawn or "")
    return Item(asked.kind, asked.text, asked.answer, correct, turn, given, asked.fact)
