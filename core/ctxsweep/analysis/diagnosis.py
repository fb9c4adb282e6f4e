"""Why a run missed each item, as read from its recorded views, and that in plain words."""

from dataclasses import dataclass
from enum import StrEnum
from statistics import median

from ctxsweep.agent.items import Item
from ctxsweep.analysis.diagnosis_presence import Presence, Standing
from ctxsweep.runs.measures.values import values_in
from ctxsweep.runs.records import RunResult
from ctxsweep.runtime.records import Ending


class Cause(StrEnum):
    OVERFLOW = "overflow"
    REFUSED = "refused"
    LOOP = "loop"
    TASK_LOST = "task_lost"
    STOPPED = "stopped"
    NEVER_READ = "never_read"
    OTHER_THREAD = "other_thread"
    DROPPED = "dropped"
    SHORTENED = "shortened"
    SUMMARISED = "summarised"
    MISREAD = "misread"
    UNEXPLAINED = "unexplained"


@dataclass(frozen=True)
class Miss:
    item: Item
    cause: Cause
    turn: int | None = None
    """When it went wrong: the first turn without the fact or the task, or else the last turn."""
    message: int | None = None
    """The message that held what was lost."""


@dataclass(frozen=True)
class Finding:
    """One cause, with all that it cost. A run that ended early has one even with no miss."""

    cause: Cause
    misses: list[Miss]
    turn: int | None
    """The first on which it struck."""


_ENDINGS = {
    Ending.CONTEXT_OVERFLOW: Cause.OVERFLOW,
    Ending.REJECTED_VIEW: Cause.REFUSED,
    Ending.STEP_CAP: Cause.LOOP,
}
_LOSSES = {
    Standing.SHORTENED: Cause.SHORTENED,
    Standing.SUMMARISED: Cause.SUMMARISED,
    Standing.ELSEWHERE: Cause.OTHER_THREAD,
}


def diagnose(run: RunResult, presence: Presence) -> list[Finding]:
    """What ended the run comes first, then the causes with the most misses."""
    ending = _ending(run, presence)
    by_cause: dict[Cause, list[Miss]] = {} if run.ending == Ending.DONE else {ending[0]: []}
    for item in filter(is_miss, run.items):
        reached = item.turn is not None and 1 <= item.turn <= len(run.turns)
        miss = _explain(item, presence) if reached else Miss(item, *ending)
        by_cause.setdefault(miss.cause, []).append(miss)
    findings = [
        Finding(cause, misses, min((m.turn for m in misses if m.turn), default=None))
        if misses
        else Finding(cause, [], ending[1])
        for cause, misses in by_cause.items()
    ]
    return sorted(findings, key=lambda found: (found.cause != ending[0], -len(found.misses)))


def is_miss(item: Item) -> bool:
    """A need that was in view without its line counts too."""
    return not item.correct or item.in_context is False


def wanted_text(item: Item) -> str:
    """For a need that was lost outright, any occurrence of its value would have done."""
    return item.answer if item.kind == "need" and not item.correct else item.fact


def source_of(item: Item, presence: Presence, text: str = "") -> int | None:
    """The latest message that held the item's fact, or `text`, before the turn that needed it."""
    reached = item.turn is not None and 1 <= item.turn <= len(presence.positions)
    stop = presence.positions[(item.turn or 0) - 1] if reached else len(presence.transcript.threads)
    holders = presence.holders(text or wanted_text(item))
    return max((reference for reference in holders if 0 <= reference < stop), default=None)


def _ending(run: RunResult, presence: Presence) -> tuple[Cause, int | None, int | None]:
    last = len(run.turns) or None
    if run.ending in _ENDINGS or last is None:
        return _ENDINGS.get(run.ending, Cause.STOPPED), last, None
    task = presence.task_at(last)
    gave_up = run.ending in (Ending.INCOMPLETE, Ending.DONE)
    if gave_up and task is not None and presence.standing(task, last) != Standing.IN_VIEW:
        seen = presence.last_seen([task], last)
        return Cause.TASK_LOST, seen[0] + 1 if seen else presence.arrival(task), task
    return Cause.STOPPED, last, None


def _explain(item: Item, presence: Presence) -> Miss:
    assert item.turn
    text = wanted_text(item) or _value_out_of_view(item, item.turn, presence)
    if not text:
        return Miss(item, Cause.UNEXPLAINED, item.turn)
    source = source_of(item, presence, text)
    seen = presence.last_seen(presence.holders(text), item.turn)
    if seen and seen[0] == item.turn:
        return Miss(item, Cause.MISREAD, item.turn, source)
    if source is None and seen is None:
        return Miss(item, Cause.NEVER_READ, item.turn)
    # A message can be cut, or shortened, before any view has shown it.
    arrival = 0 if source is None else presence.arrival(source)
    turn, holder = (seen[0] + 1, seen[1]) if seen and seen[0] >= arrival else (arrival, source)
    original = None if holder is None else presence.original(holder)
    if source is not None and presence.standing(source, item.turn) == Standing.ELSEWHERE:
        return Miss(item, Cause.OTHER_THREAD, item.turn, source)
    if original is None:
        return Miss(item, Cause.SUMMARISED, turn, source)
    # A copy can hold what its original did not, as a system prompt holds stored facts.
    if source is not None and original not in presence.holders(text):
        original = source
    return Miss(item, _LOSSES.get(presence.standing(original, turn), Cause.DROPPED), turn, original)


def _value_out_of_view(item: Item, turn: int, presence: Presence) -> str:
    """For an answer with no one fact behind it, such as a recorded call: a value that it lacked."""
    for value in values_in(item.answer):
        seen = presence.last_seen(presence.holders(value), turn)
        if source_of(item, presence, value) is not None and (seen is None or seen[0] < turn):
            return value
    return ""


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
