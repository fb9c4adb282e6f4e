"""An evaluation task by task: how each configuration fared, and where a run left the baseline's."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import zip_longest
from statistics import fmean
from typing import Any

from ctxsweep.analysis.diagnosis_presence import Presence, Standing
from ctxsweep.analysis.summary import Run, measured
from ctxsweep.runtime.history.messages import calls_of, from_openai, full_text_of, text_of

_WORD = re.compile(r"\w[\w./@-]+\w")
_LACKING = (Standing.GONE, Standing.SUMMARISED, Standing.SHORTENED)


class Fate(StrEnum):
    LOST = "worse than the baseline"
    SOLVED = "solved"
    UNSOLVED = "unsolved, as by the baseline"
    WON = "better than the baseline"


@dataclass(frozen=True)
class TaskResult:
    task: str
    series: str
    quality: float
    """The mean over the repeats."""
    fate: Fate
    worst: Run


def task_results(runs: Sequence[Run]) -> list[TaskResult]:
    """Tasks that more configurations lost come first."""
    groups: dict[str, dict[str, list[Run]]] = {}
    for run in measured(runs):
        groups.setdefault(run.trace_name or "", {}).setdefault(run.series, []).append(run)
    tasks = []
    for task, by_series in groups.items():
        means = {s: fmean(run.quality or 0 for run in own) for s, own in by_series.items()}
        base = next((means[s] for s, own in by_series.items() if own[0].spec.is_baseline), None)
        worst = {s: min(own, key=lambda run: run.quality or 0) for s, own in by_series.items()}
        tasks.append([TaskResult(task, s, q, _fate(q, base), worst[s]) for s, q in means.items()])
    tasks.sort(key=lambda own: -sum(result.fate is Fate.LOST for result in own))
    return [result for own in tasks for result in own]


def _fate(quality: float, baseline: float | None) -> Fate:
    if baseline is not None and abs(quality - baseline) > 1e-9:
        return Fate.LOST if quality < baseline else Fate.WON
    return Fate.SOLVED if quality == 1 else Fate.UNSOLVED


@dataclass(frozen=True)
class Parting:
    turn: int
    lacked: dict[int, Standing]
    """The messages of the run's history, by index, that this turn's view did not hold whole."""
    used: list[str]
    """What the baseline's reply took from those, and this view held nowhere."""


def find_parting(own: Presence, baseline: Presence) -> Parting | None:
    """The first turn with another reply. Other wording counts only once something has been cut."""
    turns = range(1, len(own.positions) + 1), range(1, len(baseline.positions) + 1)
    for turn, other in zip_longest(*turns):
        if turn is None or other is None:  # One ended where the other went on.
            turn = min(map(len, turns))
            return Parting(turn, _lacked(own, turn), []) if turn else None
        mine, theirs = own.reply(turn), baseline.reply(turn)
        if (calls := _calls(mine)) == _calls(theirs) and (calls or _text(mine) == _text(theirs)):
            continue
        lacked, is_last = _lacked(own, turn), turn in map(len, turns)
        if lacked or is_last or calls != _calls(theirs):
            return Parting(turn, lacked, _used(own, turn, lacked, theirs))
    return None


def _lacked(presence: Presence, turn: int) -> dict[int, Standing]:
    return {i: own for i, own in enumerate(presence.standings_at(turn)) if own in _LACKING}


def _used(
    own: Presence, turn: int, lacked: dict[int, Standing], reply: dict[str, Any] | None
) -> list[str]:
    def words(*records: dict[str, Any]) -> list[str]:
        return [word for r in records for word in _WORD.findall(full_text_of(from_openai(r)))]

    transcript = own.transcript
    lost = set(words(*map(transcript.message, lacked))) - set(words(*transcript.view(turn)))
    return [word for word in dict.fromkeys(words(reply) if reply else ()) if word in lost]


def _calls(reply: dict[str, Any] | None) -> list[str] | None:
    """Without their ids, which differ from run to run."""
    if reply is None:
        return None
    made = calls_of(from_openai(reply))
    return sorted(json.dumps([call["name"], call["args"]], sort_keys=True) for call in made)


def _text(reply: dict[str, Any] | None) -> str:
    return text_of(from_openai(reply)).strip() if reply else ""
