"""An evaluation in plain words: each configuration's verdict, and why a task was failed."""

from ctxsweep.analysis.evaluation import could_hide_a_loss, difference_in
from ctxsweep.analysis.summary import Row
from ctxsweep.analysis.tasks import Gap, Outcome
from ctxsweep.runs.measures.measure import CUT_TURNS, QUALITY
from ctxsweep.runtime.wording import counted, some_of

OUTCOMES = {
    Outcome.WORSE: "worse than the baseline",
    Outcome.SOLVED: "solved",
    Outcome.UNSOLVED: "not solved, same as the baseline",
    Outcome.BETTER: "better than the baseline",
}
CHECKS_SCORE = "quality (your check's score)"
_MOST_NAMED = 8


def quality_verdict(row: Row) -> str:
    """How a strategy's quality compares with the baseline's, in a few words."""
    difference = row.intervals[difference_in(QUALITY)]
    if not row.sound:
        return "had problems"
    if row[CUT_TURNS] == 0:
        return "never cut"
    if difference.is_clear:
        return "better" if (difference.mean or 0) > 0 else "worse"
    return "too few tasks" if could_hide_a_loss(difference) else "about as good"


def gap_in_words(gap: Gap) -> str:
    """What one turn's prompt lacked. Plain text."""
    if not gap.messages:
        return "Nothing had been cut from its prompt yet, so the strategy did not cause this."
    sentences = [
        f"The strategy had dropped or shortened {counted(len(gap.messages), 'earlier message')}."
    ]
    if gap.missing:
        sentences.append(
            f"The prompt lacked {some_of(gap.missing, _MOST_NAMED)}, which the baseline used."
        )
    if gap.unlabelled:
        labels = (f"{value} (from “{text.strip()}”)" for value, text in gap.unlabelled.items())
        sentences.append(
            f"The baseline used {some_of(labels, _MOST_NAMED)}, "
            "which the strategy kept without the label that "
            "says what it is."
        )
    if not gap.used:
        sentences.append("The baseline's reply copies nothing from what was cut.")
    return " ".join(sentences)
