"""A diagnosis in plain words. The text may quote a run's reason, so it is not Markdown."""

from statistics import median

from ctxsweep.measures.diagnosis import Cause, Finding, Miss
from ctxsweep.records import Ending, RunResult

TITLES = {
    Cause.OVERFLOW: "Context overflow",
    Cause.REFUSED: "The model refused a view",
    Cause.LOOP: "A loop",
    Cause.TASK_LOST: "The task left the view",
    Cause.STOPPED: "The run stopped early",
    Cause.NEVER_READ: "Never read",
    Cause.OTHER_THREAD: "Left in another thread",
    Cause.DROPPED: "Dropped before it was needed",
    Cause.SHORTENED: "Cut out of a shortened message",
    Cause.SUMMARISED: "Lost in a summary",
    Cause.MISREAD: "In view, but misread",
    Cause.UNEXPLAINED: "Not explained by the views",
}
_AT_A_TURN = {
    Cause.OVERFLOW: "context overflow at turn {}",
    Cause.REFUSED: "view refused at turn {}",
    Cause.TASK_LOST: "the task left the view at turn {}",
    Cause.DROPPED: "dropped at turn {}",
    Cause.SHORTENED: "shortened away at turn {}",
    Cause.SUMMARISED: "lost in a summary at turn {}",
}
_MEANINGS = {
    Cause.NEVER_READ: "No message held the fact before it was needed: the agent never came to it.",
    Cause.OTHER_THREAD: "The fact was said in another thread, and no memory brought it over.",
    Cause.DROPPED: "The message with the fact had left the view",
    Cause.SHORTENED: "The message stayed, but in a shortened copy without the fact",
    Cause.SUMMARISED: "A note took the place of the message, and left the fact out",
    Cause.UNEXPLAINED: "Nothing that the answer is known to need had left the view. "
    "Read the turn itself below.",
}


def miss_in_words(miss: Miss) -> str:
    template = _AT_A_TURN.get(miss.cause) if miss.turn else None
    words = template.format(miss.turn) if template else TITLES[miss.cause].lower()
    return f"{words}; the bare value stayed" if miss.item.correct else words


def finding_in_words(finding: Finding, run: RunResult) -> str:
    cause, reason = finding.cause, f" ({run.reason})" if run.reason else ""
    if cause == Cause.TASK_LOST:
        return (
            f"From turn {finding.turn} the view no longer held the task, so the agent finished "
            f"what it could still see and stopped{reason}. The task is a human message: "
            "include_system does not guard it, and pin_task does."
        )
    if cause == Cause.LOOP:
        blind = sum(turn.empty for turn in run.turns)
        why = f" On {blind} turns its view lacked the newest message or the system prompt."
        return f"The agent never finished{reason}.{why if blind else ''}"
    if cause in (Cause.OVERFLOW, Cause.REFUSED, Cause.STOPPED):
        when = f"At turn {finding.turn} it" if finding.turn else "It"
        ended = "ended" if run.ending == Ending.DONE else run.ending.words
        return f"{when} {ended}{reason}."
    if cause == Cause.MISREAD:
        size = median(run.turns[miss.turn - 1].view_tokens for miss in finding.misses if miss.turn)
        drawn = " Here the misreading is drawn from the reader's published curve."
        return (
            f"The fact stood in a view of about {size:,.0f} tokens, and the answer was still wrong."
            + (drawn if run.evidence == "simulated" else "")
        )
    if cause in _AT_A_TURN:
        gaps = [
            miss.item.turn - miss.turn for miss in finding.misses if miss.item.turn and miss.turn
        ]
        when = f"at turn {finding.turn}" if len(gaps) == 1 else f"first at turn {finding.turn}"
        return f"{_MEANINGS[cause]}, {when}. It was needed {_later(gaps)}."
    return _MEANINGS[cause]


def _later(gaps: list[int]) -> str:
    least, most = min(gaps), max(gaps)
    if most == 0:
        return "on that very turn"
    return f"{most} turn{'s' * (most > 1)} later" if least == most else f"up to {most} turns later"
