"""`--live reader`: the offline policy acts, and the real model answers the graded questions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from ctxsweep.agent.answers import holds_answer
from ctxsweep.agent.items import Item
from ctxsweep.agent.models.readers import load_reader
from ctxsweep.runs.job import Job
from ctxsweep.runs.live.model import LiveModel
from ctxsweep.runs.live.replies import FailedPrompts, answer_text, hit_output_limit
from ctxsweep.runs.play import ScenarioOutcome, play, simulated
from ctxsweep.runs.records import RunResult
from ctxsweep.runtime.history.messages import from_openai, text_of

_PROMPT = "Read this record of a conversation, then {}\n\n<record>\n{}\n</record>\n\n{}"
_ONE = "answer the question after it in one short sentence."
_SEVERAL = "answer the questions after it: one short line each, starting with its number."
_NUMBER = re.compile(r"^[\s*#>(-]*(\d{1,3})\**[.):]\**(?!\d)", re.MULTILINE)


@dataclass(frozen=True)
class Batch:
    """Questions that are asked in one call, about the view of one turn."""

    record: str
    items: list[Item]

    @property
    def prompt(self) -> list[BaseMessage]:
        if len(self.items) == 1:
            return [HumanMessage(_PROMPT.format(_ONE, self.record, self.items[0].question))]
        lines = [f"{n}. {' '.join(item.question.split())}" for n, item in enumerate(self.items, 1)]
        return [HumanMessage(_PROMPT.format(_SEVERAL, self.record, "\n".join(lines)))]


def run_as_reader(job: Job, model: LiveModel) -> RunResult:
    played, failed = play_perfectly(job, model), FailedPrompts()
    # An item that the run never got to, or whose view is refused, stays wrong.
    played.items = [replace(item, correct=False, given=None) for item in played.items]
    for batch in batches(played, model.caller.live.batch):
        with failed.catching():
            _answer(batch, model)
    ending, reason = failed.ending("prompts") or (played.ending, played.reason)
    return job.result(ending, reason, played.recorder, played.items)


def play_perfectly(job: Job, model: BaseChatModel | None = None) -> ScenarioOutcome:
    return play(job, simulated(job, load_reader("perfect")), model)


def batches(played: ScenarioOutcome, size: int) -> Iterator[Batch]:
    by_turn: dict[int, list[Item]] = {}
    for item in [] if not played.ending.is_measured else played.items:
        if item.turn is not None and item.answer:
            by_turn.setdefault(item.turn, []).append(item)
    for turn, items in by_turn.items():
        record = _as_text(played.recorder.transcript.view(turn))
        for start in range(0, len(items), size):
            yield Batch(record, items[start : start + size])


def numbered_answers(reply: AIMessage) -> dict[int, str]:
    _, *pieces = _NUMBER.split(answer_text(reply))
    answers = list(zip(map(int, pieces[::2]), map(str.strip, pieces[1::2]), strict=True))
    return dict(answers[:-1] if hit_output_limit(reply) else answers)


def _answer(batch: Batch, model: LiveModel) -> None:
    reply = model.ask_once(batch.prompt)
    answers = numbered_answers(reply) if len(batch.items) > 1 else {1: answer_text(reply)}
    for number, item in enumerate(batch.items, 1):
        given = answers.get(number)
        # It is reading that is measured: a model that cannot keep to the list is asked singly.
        if len(batch.items) > 1 and (not given or given == " ".join(item.question.split())):
            _answer(Batch(batch.record, [item]), model)
        else:
            item.given, item.correct = given, holds_answer(given or "", item.answer)


def _as_text(view: Sequence[dict[str, Any]]) -> str:
    """The view as plain text, since many small models drop or refuse tool messages."""
    parts = []
    for record in view:
        calls = [call["function"] for call in record.get("tool_calls", ())]
        lines = [f"{record['role']}: {text_of(from_openai(record))}"]
        lines += [f"(calls {call['name']} with {call['arguments']})" for call in calls]
        parts.append("\n".join(lines))
    return "\n\n".join(parts)
