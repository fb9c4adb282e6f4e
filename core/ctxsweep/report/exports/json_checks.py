"""What must hold between the parts of an export, for the pages to be able to show it."""

from dataclasses import fields
from typing import Any

from ctxsweep.analysis.floor import floors_for
from ctxsweep.analysis.summary import Row
from ctxsweep.report.exports.json_format import MAX_COUNT, RunRecord, SweepRecord, TranscriptRecord
from ctxsweep.runs.kinds import Kind
from ctxsweep.runs.measures.measure import MEASURES
from ctxsweep.runs.records import series_name
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.messages import from_openai
from ctxsweep.sweeps.store.sweeps import Status, Sweep

# A run's figures become fields of its row, and must not take the place of these.
_ROW_FIELDS = {
    *(*RunRecord.model_fields, *Row.__dataclass_fields__, "quality_low", "quality_high"),
    *(key for key, measure in MEASURES.items() if measure.on or measure.of),
}
_MAX_REPEATS = 4


def check_search(search: Sweep, sweep: Sweep) -> None:
    is_alike = search.evidence == sweep.evidence and not search.kind.spends
    has_its_logs = search.trace_names.keys() <= sweep.trace_names.keys()
    _require(is_alike and has_its_logs, "its search was run on something else")
    floors_for(search.kind, search.searched_with.min_quality, search.searched_with.max_rereads)


def check_sweep(record: SweepRecord, kind: Kind) -> None:
    evidence = kind.evidence
    _require(record.evidence == evidence, f"its spec is of a {evidence} sweep, unlike its label")
    scenario = record.conditions.get("scenario", {})
    is_named = isinstance(scenario, dict) and isinstance(scenario.get("name", ""), str)
    _require(is_named, "conditions.scenario should be an object with a name")
    digests = {trace.digest for trace in record.traces}
    _require(digests == {ref.digest for ref in kind.traces}, "its traces are not those of its spec")
    _require(len({run.key for run in record.runs}) == len(record.runs), "two runs have one key")
    count = len(record.runs)
    is_whole = count == record.planned if record.status == Status.DONE else count <= record.planned
    _require(is_whole, f"it has {count:,} runs, and {record.planned:,} were planned")
    for number, message in enumerate(record.messages):
        _require(_is_message(message), f"messages.{number} is no OpenAI chat message")
    series, tasks = set(record.series), {task.digest for task in kind.tasks}
    for number, run in enumerate(record.runs):
        place = f"runs.{number}"
        has_cell = run.trace in digests if digests else run.length in kind.lengths and not run.trace
        has_cell = run.trace in tasks and run.seed is not None if tasks else has_cell
        is_own = run.evidence == evidence and series_name(run.spec, run.memory) in series
        _require(has_cell and is_own, f"{place} is no part of this sweep's grid")
        _check_run(run, place)


def _check_run(run: RunRecord, place: str) -> None:
    _require(not run.figures.keys() & _ROW_FIELDS, f"{place}.figures has a reserved name")
    numbers = [turn.turn for turn in run.turns]
    _require(numbers == list(range(1, len(numbers) + 1)), f"{place}.turns should count from 1")
    _require(_are_counts(run.turns), f"{place}.turns has a count that is out of range")
    _require(_are_counts(run.items), f"{place}.items has a turn that is out of range")
    _require(_are_counts(run.loop_turns), f"{place}.loop_turns has a count that is out of range")
    _require(_loop_holds_together(run), f"{place}'s re-reads do not match its turns")
    shares = (turn.hour_write_share for turn in (*run.turns, *run.loop_turns))
    _require(all(0 <= share <= 1 for share in shares), f"{place} has a share that is out of range")
    if run.transcript:
        _require(_holds_together(run.transcript), f"{place}.transcript refers to what it lacks")


def _loop_holds_together(run: RunRecord) -> bool:
    """Whether each turn from the first re-read on has its call, and at most one re-read."""
    rereads = [turn.turn for turn in run.loop_turns if turn.fetched_tokens]
    recorded = [turn.turn for turn in run.loop_turns if not turn.fetched_tokens]
    return (
        recorded == [turn.turn for turn in run.turns if rereads and turn.turn >= rereads[0]]
        and rereads == sorted({need.turn for need in run.missed} & set(recorded))
        and len(rereads) == (run.rereads or 0) == len({need.turn for need in run.missed})
        and _are_counts(run.missed)
        and all(1 <= need.dropped_turn <= need.turn for need in run.missed)
    )


def _is_message(record: dict[str, Any]) -> bool:
    try:
        from_openai(record)
    except (TypeError, ValueError, LookupError, RecursionError):
        return False
    return isinstance(record["role"], str)


def _are_counts(records: list[Any]) -> bool:
    names = [field.name for field in fields(records[0])] if records else []
    values = (getattr(record, name) for record in records for name in names)
    return all(0 <= value <= MAX_COUNT for value in values if isinstance(value, int))


def _holds_together(transcript: TranscriptRecord) -> bool:
    """Whether the views fit their messages. It builds none, since they could fill any memory."""
    own, derived, size = len(transcript.messages), len(transcript.derived), 0
    if (len(transcript.threads), len(transcript.sources)) != (own, derived):
        return False
    for edit in transcript.edits:
        for step in edit:
            if not (-derived <= step < own if isinstance(step, int) else sum(step) <= size):
                return False
        size = sum(1 if isinstance(step, int) else step[1] for step in edit)
        if size > _MAX_REPEATS * (own + derived):
            return False
    return all(source is None or source < own for source in transcript.sources)


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise InputError(otherwise)
