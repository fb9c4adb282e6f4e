"""Thresholds, and the figures that they apply to, in plain words.

Each phrase starts with a verb, and completes a sentence about a configuration.
"""

from collections.abc import Iterable, Sequence

from ctxsweep.analysis.floor import Floor, rounded_to_worse
from ctxsweep.analysis.summary import Row
from ctxsweep.runs.measures.measure import (
    QUALITY,
    QUOTE_RETENTION,
    REREADS,
    RETENTION,
    Better,
    Measure,
)
from ctxsweep.runtime.wording import listed

_PHRASES = {
    QUALITY: "has a quality of {}",
    RETENTION: "keeps {} of the values that the agent used later",
    QUOTE_RETENTION: "keeps {} of the lines that the agent quoted later",
    REREADS: "needs a re-read on {} of the turns",
}


def floors_in_words(floors: Sequence[Floor]) -> str:
    """Such as "keeps at least 95% of the values that the agent used later"."""
    phrases = []
    for floor in floors:
        side = "at most" if floor.measure.better is Better.LOWER else "at least"
        phrases.append(
            _PHRASES[floor.measure].format(f"{side} {_text(floor.measure, floor.bound)}")
        )
    return listed(phrases) or "runs without problems"


def requirement(floors: Sequence[Floor]) -> str:
    """What it takes to be recommended, as a sentence."""
    return f"A configuration is only recommended if it {floors_in_words(floors)}."


def figures_in_words(row: Row, measures: Iterable[Measure] = _PHRASES) -> str:
    """Such as "keeps 97.5% of the values that the agent used later". Empty if it has none."""
    return listed(
        _PHRASES[measure].format(_text(measure, rounded_to_worse(measure, figure)))
        for measure in measures
        if (figure := row[measure]) is not None
    )


def _text(measure: Measure, figure: float) -> str:
    if measure is QUALITY:
        return f"{figure:g}"
    return f"{figure if measure is REREADS else 100 * figure:g}%"
