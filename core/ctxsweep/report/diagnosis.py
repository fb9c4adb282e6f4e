"""A run's diagnosis in plain words: how it went, and why it missed what it did. All plain text."""

from statistics import median

from ctxsweep.analysis.diagnosis import Cause, Finding, Miss
from ctxsweep.analysis.diagnosis_presence import MessageStatus
from ctxsweep.runs.records import Evidence, RunResult
from ctxsweep.runtime.records import Ending
from ctxsweep.runtime.wording import counted

WHAT_A_LABEL_IS = (
    "A value's label is the text around it on its line, which says what the value is. "
    "Without it, the agent may not know which value to use."
)
STATUS_WORDS = {
    MessageStatus.UNWRITTEN: "not yet written",
    MessageStatus.ELSEWHERE: "in another thread",
    MessageStatus.GONE: "dropped",
    MessageStatus.SUMMARISED: "summarised",
    MessageStatus.SHORTENED: "shortened",
    MessageStatus.IN_VIEW: "sent in full",
}
TITLES = {
    Cause.OVERFLOW: "The prompt outgrew the context window",
    Cause.REFUSED: "The model rejected a prompt",
    Cause.LOOP: "The agent went round in circles",
    Cause.TASK_LOST: "The task was dropped from the prompt",
    Cause.STOPPED: "The run stopped early",
    Cause.NEVER_READ: "The agent never read the fact",
    Cause.OTHER_THREAD: "The fact was in another thread",
    Cause.DROPPED: "Dropped before it was needed",
    Cause.SHORTENED: "Cut out of a shortened message",
    Cause.SUMMARISED: "Left out of a summary",
    Cause.MISREAD: "In the prompt, but misread",
    Cause.UNEXPLAINED: "No cause found in the prompt",
}
_ON_A_TURN = {
    Cause.OVERFLOW: "the context window overflowed",
    Cause.REFUSED: "the prompt was rejected",
    Cause.TASK_LOST: "the task was dropped",
    Cause.DROPPED: "dropped",
    Cause.SHORTENED: "cut from a shortened message",
    Cause.SUMMARISED: "left out of a summary",
}
_LOSSES = {
    Cause.DROPPED: "The strategy dropped a message that the agent needed later.",
    Cause.SHORTENED: "The strategy shortened a message and cut a part that the agent needed later.",
    Cause.SUMMARISED: "The strategy replaced a message with a summary or a note, which left out "
    "a part that the agent needed later.",
}
_EXPLANATIONS = {
    Cause.NEVER_READ: "The agent had not read the fact by the time that it needed it.",
    Cause.OTHER_THREAD: "The user said this in another thread, and no store brought it over.",
    Cause.UNEXPLAINED: "Everything that the answer is known to depend on was in the prompt. "
    "Open the turn below to read what the model was sent.",
}


def run_in_words(run: RunResult) -> str:
    """How the run went. Its counts are the sums of those in `miss_counts`."""
    graded = [item for item in run.items if item.kind != "need"]
    right = sum(item.correct for item in graded)
    if run.needs is not None:
        sentences = [_values_in_words(run), _copied_text_in_words(run)]
        if graded:
            sentences.append(
                f"The model made the recorded call on {right} of {len(graded)} sampled turns."
            )
        return " ".join(filter(None, sentences))
    turns = counted(len(run.turns), "turn")
    if run.evidence is Evidence.EVALUATED:
        ended = "ended" if run.ending is Ending.DONE else run.ending.words
        score = "" if run.quality is None else f" Your check scored it {run.quality:.2f}."
        return f"This run {ended} after {turns}{_reason(run)}.{score}"
    score = f", and got {right} of {len(graded)} facts right" if graded else ""
    return f"This run {run.ending.words} after {turns}{score}."


def _values_in_words(run: RunResult) -> str:
    if not run.needs:
        return "The agent's tool calls use no id or other value from an earlier message."
    kept = run.needs_kept or 0
    missing, unlabelled = run.needs - kept, kept - (run.needs_in_context or 0)
    losses = []
    if missing:
        losses.append(f"{missing:,} {_was(missing)} missing from its prompt")
    if unlabelled:
        losses.append(f"{unlabelled:,} {_was(unlabelled)} kept without a label")
    values = f"{counted(run.needs, 'value')} that the agent used later, such as ids and paths"
    return f"Of the {values}, {' and '.join(losses) or 'none was lost'}."


def _copied_text_in_words(run: RunResult) -> str:
    kinds = (("line", run.quotes, run.quotes_kept), ("passage", run.passages, run.passages_kept))
    losses = [
        f"{used - (kept or 0):,} of the {counted(used, noun)}"
        for noun, used, kept in kinds
        if used and used != kept
    ]
    return f"Its prompt lacked {' and '.join(losses)} that it quoted." if losses else ""


def _was(count: int) -> str:
    return "was" if count == 1 else "were"


def _reason(run: RunResult) -> str:
    return f" ({run.reason})" if run.reason else ""


def miss_counts(finding: Finding) -> list[str]:
    """What one cause cost, such as "3 values missing" and "2 values without a label"."""
    items = [miss.item for miss in finding.misses]
    values = [item for item in items if item.kind == "need"]
    unlabelled = sum(item.correct for item in values)
    counts = (
        (len(values) - unlabelled, "value", "missing"),
        (unlabelled, "value", "without a label"),
        (len(items) - len(values), "answer", "wrong"),
    )
    return [f"{counted(count, noun)} {state}" for count, noun, state in counts if count]


def faulty_prompts_in_words(run: RunResult) -> str | None:
    faulty = [turn for turn in run.turns if turn.invalid or turn.empty or turn.over_budget]
    if not faulty:
        return None
    return (
        f"The strategy made a faulty prompt on {len(faulty):,} of {counted(len(run.turns), 'turn')}"
        f". The first was on turn {faulty[0].turn}: {faulty[0].finding}."
    )


def miss_in_words(miss: Miss) -> str:
    """Why one thing was missed, short enough for a table."""
    if miss.turn and miss.cause in _ON_A_TURN:
        words = f"{_ON_A_TURN[miss.cause]} on turn {miss.turn}"
    else:
        words = TITLES[miss.cause].lower()
    return f"kept without its label, which was {words}" if miss.item.correct else words


def finding_in_words(finding: Finding, run: RunResult) -> str:
    """What happened, in a few sentences that stand under the cause's title."""
    cause = finding.cause
    if cause == Cause.TASK_LOST:
        return (
            f"From turn {finding.turn} on, the prompt no longer held the task, so the agent "
            f"finished what it could still see and stopped{_reason(run)}. The task is a user "
            "message, so include_system does not keep it. Use pin_task for that."
        )
    if cause == Cause.LOOP:
        sentence = f"The agent never finished{_reason(run)}."
        if blind := sum(turn.empty for turn in run.turns):
            lacking = "its prompt lacked the newest message or the system prompt"
            return f"{sentence} On {counted(blind, 'turn')}, {lacking}."
        return sentence
    if cause in (Cause.OVERFLOW, Cause.REFUSED, Cause.STOPPED):
        subject = f"On turn {finding.turn}, the run" if finding.turn else "The run"
        ended = "ended" if run.ending == Ending.DONE else run.ending.words
        return f"{subject} {ended}{_reason(run)}."
    if cause == Cause.MISREAD:
        return _misreading_in_words(finding, run)
    if cause in _LOSSES:
        return f"{_LOSSES[cause]} {_timing(finding)}"
    return _EXPLANATIONS[cause]


def _misreading_in_words(finding: Finding, run: RunResult) -> str:
    size = median(run.turns[miss.turn - 1].view_tokens for miss in finding.misses if miss.turn)
    sentence = f"The fact was in a prompt of about {size:,.0f} tokens, but the answer was wrong."
    if run.evidence is Evidence.SIMULATED:
        return (
            f"{sentence} The simulated model misreads long prompts as often as a real model did "
            "in a published benchmark."
        )
    return sentence


def _timing(finding: Finding) -> str:
    gaps = [miss.item.turn - miss.turn for miss in finding.misses if miss.item.turn and miss.turn]
    happened = f"This {'first ' if len(gaps) > 1 else ''}happened on turn {finding.turn}"
    if max(gaps) == 0:
        return f"{happened}, just as it was needed."
    about = "" if min(gaps) == max(gaps) else "up to "
    return f"{happened}. It was needed {about}{counted(max(gaps), 'turn')} after it was lost."
