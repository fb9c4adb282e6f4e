"""Measures a reader on a live sweep: how often a fact that was in view was read right."""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby
from statistics import fmean, geometric_mean

from ctxsweep.agent.models.readers import Point, ReaderFile
from ctxsweep.runs.fingerprint import digest_of
from ctxsweep.runs.records import RunResult
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.messages import from_openai, full_text_of
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.runs import transcript_of, whole_runs
from ctxsweep.sweeps.store.sweeps import Sweep

LEAST_ANSWERS = 20
_BINS_PER_DOUBLING = 2

_Answer = tuple[int, bool]
"""The view's tokens, and whether the answer was right."""


def has_curve(sweep: Sweep) -> bool:
    return bool(sweep.spec.live and sweep.scenario_name)


def default_name(sweep: Sweep) -> str:
    assert sweep.spec.live
    return f"live-{sweep.spec.live.model.rpartition('/')[2]}"


def measure_curve(store: Store, sweep: Sweep) -> ReaderFile:
    if not (has_curve(sweep) and (live := sweep.spec.live)):
        raise InputError(f"sweep {sweep.id} did not run a scenario on a real model (--model)")
    runs = whole_runs(store, sweep.id)
    # Strategies that made the same view got the same reply, which counts once.
    answers = {question: answer for run in runs for question, answer in _answers(run)}
    if len(answers) < LEAST_ANSWERS:
        raise InputError(
            f"sweep {sweep.id} has {len(answers)} answers whose fact was in view, and a curve "
            f"needs {LEAST_ANSWERS}: run more seeds"
        )
    source = f"{live.model} as {live.mode} on {sweep.scenario_name}, sweep {sweep.id}"
    return ReaderFile(source=source, points=points_of(answers.values()))


def points_of(answers: Iterable[_Answer]) -> tuple[Point, ...]:
    """A point for each range of sizes. A range with too few answers joins its neighbour."""
    bins: list[list[_Answer]] = []
    for _, alike in groupby(sorted(answers), lambda a: int(_BINS_PER_DOUBLING * math.log2(a[0]))):
        if not bins or len(bins[-1]) >= LEAST_ANSWERS:
            bins.append([])
        bins[-1] += alike
    if len(bins) > 1 and len(bins[-1]) < LEAST_ANSWERS:
        bins[-2:] = [bins[-2] + bins[-1]]
    return tuple(
        Point(
            tokens=round(geometric_mean(tokens for tokens, _ in members)),
            accuracy=round(fmean(right for _, right in members), 4),
            answers=len(members),
        )
        for members in bins
    )


def _answers(run: RunResult) -> Iterator[tuple[str, _Answer]]:
    """The answers whose fact was in view. The others say nothing of how the model reads."""
    transcript = transcript_of(run)
    for item in run.items:
        if item.turn is None or not item.fact:
            continue
        view = transcript.view(item.turn)
        if any(item.fact in full_text_of(from_openai(record)) for record in view):
            answer = (run.turns[item.turn - 1].view_tokens, item.correct)
            yield digest_of([view, item.question, item.given]), answer
