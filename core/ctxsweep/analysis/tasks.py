"""An evaluation task by task: how each configuration did, and what a failed run lacked."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import zip_longest
from statistics import fmean
from typing import Any

from ctxsweep.analysis.diagnosis_presence import MessageStatus, Presence
from ctxsweep.analysis.summary import Run, measured
from ctxsweep.runs.measures.values import occurrences
from ctxsweep.runtime.history.messages import calls_of, from_openai, full_text_of, text_of

_WORD = re.compile(r"\w[\w./@-]+\w")
_LACKING = (MessageStatus.GONE, MessageStatus.SUMMARISED, MessageStatus.SHORTENED)


class Outcome(Enum):
    """How a configuration did on one task, compared with the baseline."""

    WORSE = auto()
    SOLVED = auto()
    UNSOLVED = auto()
    BETTER = auto()


@dataclass(frozen=True)
class TaskResult:
    task: str
    series: str
    quality: float
    """The mean over the repeats."""
    outcome: Outcome
    worst: Run


def task_results(runs: Sequence[Run]) -> list[TaskResult]:
    """Each configuration's result on each task. Tasks on which more did worse come first."""
    groups: dict[str, dict[str, list[Run]]] = {}
    for run in measured(runs):
        groups.setdefault(run.trace_name or "", {}).setdefault(run.series, []).append(run)
    tasks = []
    for task, by_series in groups.items():
        means = {s: fmean(run.quality or 0 for run in own) for s, own in by_series.items()}
        base = next((means[s] for s, own in by_series.items() if own[0].spec.is_baseline), None)
        worst = {s: min(own, key=lambda run: run.quality or 0) for s, own in by_series.items()}
        tasks.append(
            [TaskResult(task, s, q, _outcome(q, base), worst[s]) for s, q in means.items()]
        )
    tasks.sort(key=lambda own: -sum(result.outcome is Outcome.WORSE for result in own))
    return [result for own in tasks for result in own]


def _outcome(quality: float, baseline: float | None) -> Outcome:
    if baseline is not None and abs(quality - baseline) > 1e-9:
        return Outcome.WORSE if quality < baseline else Outcome.BETTER
    return Outcome.SOLVED if quality == 1 else Outcome.UNSOLVED


@dataclass(frozen=True)
class Gap:
    """What one turn's prompt lacked, compared with what the baseline used in its reply."""

    turn: int
    messages: dict[int, MessageStatus]
    """The messages of the run's history, by index, that the prompt did not hold in full."""
    missing: list[str]
    """The words of those messages that the baseline used, and that were nowhere in the prompt."""
    unlabelled: dict[str, str]
    """The values that it used and the prompt held only without their label, each with its label."""

    @property
    def used(self) -> list[str]:
        return [*self.missing, *self.unlabelled]


def first_difference(own: Presence, baseline: Presence) -> Gap | None:
    """The first turn on which the replies differ. Wording counts only once something is cut."""
    turns = range(1, len(own.positions) + 1), range(1, len(baseline.positions) + 1)
    for turn, other in zip_longest(*turns):
        if turn is None or other is None:  # One ended where the other went on.
            turn = min(map(len, turns))
            return _gap(own, turn, None) if turn else None
        mine, theirs = own.reply(turn), baseline.reply(turn)
        if (calls := _calls(mine)) == _calls(theirs) and (calls or _text(mine) == _text(theirs)):
            continue
        gap, is_last = _gap(own, turn, theirs), turn in map(len, turns)
        if gap.messages or is_last or calls != _calls(theirs):
            return gap
    return None


def gap_at_the_end(own: Presence, baseline: Presence) -> Gap:
    """What the run's last prompt lacked for the baseline's final reply."""
    return _gap(own, len(own.positions), baseline.reply(len(baseline.positions)))


def _gap(own: Presence, turn: int, reply: dict[str, Any] | None) -> Gap:
    statuses = dict(enumerate(own.statuses_at(turn)))
    cut = {index: status for index, status in statuses.items() if status in _LACKING}
    cut_text = _joined(map(own.transcript.message, cut))
    prompt = _joined(own.transcript.view(turn))
    cut_words, prompt_words = set(_WORD.findall(cut_text)), set(_WORD.findall(prompt))
    wanted = dict.fromkeys(_WORD.findall(_joined([reply] if reply else [])))
    used = [word for word in wanted if word in cut_words]
    labels: dict[str, list[str]] = defaultdict(list)
    for value, label in occurrences(_joined(map(own.transcript.message, statuses))):
        if value in wanted:
            labels[value].append(label)
    unlabelled = {
        word: labels[word][-1]
        for word in used
        if word in prompt_words
        and labels[word]
        and not any(text in prompt for text in labels[word])
    }
    return Gap(turn, cut, [word for word in used if word not in prompt_words], unlabelled)


def _joined(messages: Iterable[dict[str, Any]]) -> str:
    return "\n".join(full_text_of(from_openai(message)) for message in messages)


def _calls(reply: dict[str, Any] | None) -> list[str] | None:
    """The reply's tool calls, without their ids, which differ from run to run."""
    if reply is None:
        return None
    made = calls_of(from_openai(reply))
    return sorted(json.dumps([call["name"], call["args"]], sort_keys=True) for call in made)


def _text(reply: dict[str, Any] | None) -> str:
    return text_of(from_openai(reply)).strip() if reply else ""
