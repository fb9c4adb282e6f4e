"""Why a run missed each item, worked out from the prompts that it recorded."""

from dataclasses import dataclass
from enum import StrEnum

from ctxsweep.agent.items import Item
from ctxsweep.analysis.diagnosis_presence import MessageStatus, Presence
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
    """One wrong answer or lost value, with its cause."""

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
    """The first turn on which it happened."""


_ENDINGS = {
    Ending.CONTEXT_OVERFLOW: Cause.OVERFLOW,
    Ending.REJECTED_VIEW: Cause.REFUSED,
    Ending.STEP_CAP: Cause.LOOP,
}
_LOSSES = {
    MessageStatus.SHORTENED: Cause.SHORTENED,
    MessageStatus.SUMMARISED: Cause.SUMMARISED,
    MessageStatus.ELSEWHERE: Cause.OTHER_THREAD,
}


def diagnose(run: RunResult, presence: Presence) -> list[Finding]:
    """The causes of a run's misses: what ended the run first, then those with the most misses."""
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
    """Whether it was answered wrongly or lost. A value that was kept without its label counts."""
    return not item.correct or item.in_context is False


def wanted_text(item: Item) -> str:
    """The text that the prompt should have held: the value if even that was lost, else its line."""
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
    if gave_up and task is not None and presence.status(task, last) != MessageStatus.IN_VIEW:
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
    if source is not None and presence.status(source, item.turn) == MessageStatus.ELSEWHERE:
        return Miss(item, Cause.OTHER_THREAD, item.turn, source)
    if original is None:
        return Miss(item, Cause.SUMMARISED, turn, source)
    # A copy can hold what its original did not, as a system prompt holds stored facts.
    if source is not None and original not in presence.holders(text):
        original = source
    return Miss(item, _LOSSES.get(presence.status(original, turn), Cause.DROPPED), turn, original)


def _value_out_of_view(item: Item, turn: int, presence: Presence) -> str:
    """For an answer with no one fact behind it, such as a recorded call: a value that it lacked."""
    for value in values_in(item.answer):
        seen = presence.last_seen(presence.holders(value), turn)
        if source_of(item, presence, value) is not None and (seen is None or seen[0] < turn):
            return value
    return ""
