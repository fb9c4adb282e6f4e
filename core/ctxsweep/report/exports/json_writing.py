"""A sweep as one JSON object. docs/storage.md describes the format."""

import json
from collections.abc import Iterable
from dataclasses import fields, replace
from importlib.metadata import version
from typing import Any

from ctxsweep.agent.items import Item
from ctxsweep.analysis.results import sweep_as_json
from ctxsweep.report.exports.bundle import Bundle
from ctxsweep.report.exports.json_format import FORMAT, VERSION, origin_key
from ctxsweep.runs.records import MissedNeed, RunResult, Turn
from ctxsweep.runtime.history.transcript import Transcript
from ctxsweep.sweeps.store.tables import columns_of


class _Messages:
    """Each distinct message once: the runs of a sweep read much the same text."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def refer(self, messages: list[dict[str, Any]]) -> list[int]:
        return [self.numbers.setdefault(_compact(m), len(self.numbers)) for m in messages]


def json_text(bundle: Bundle, figures: dict[str, Any]) -> str:
    """A sweep as JSON. `figures` are for readers: an import works them out again from the runs."""
    messages = _Messages()
    head = {"format": FORMAT, "version": VERSION, "written_by": f"ctxsweep {version('ctxsweep')}"}
    members = _members(bundle, messages, head, figures)
    if search := bundle.search:
        # It goes by its sweep's id, from which an import makes a new one.
        search = replace(search, sweep=replace(search.sweep, id=bundle.sweep.id))
        settings = {"searched_with": vars(search.sweep.searched_with)}
        members.append(f'"search": {_object(_members(search, messages, {}, settings))}')
    return _object(members) + "\n"


def _members(
    bundle: Bundle, messages: _Messages, head: dict[str, Any], figures: dict[str, Any]
) -> list[str]:
    """The keys of one sweep with their values, as text."""
    sweep, known = bundle.sweep, len(messages.numbers)
    own = {name: value for name, value in sweep_as_json(sweep).items() if name != "published"}
    own |= {name: getattr(sweep, name) for name in ("conditions", "series")}
    runs = [_compact(_run(run, messages)) for run in bundle.runs]
    traces = []
    for digest, content in sorted(bundle.traces.items()):
        trace = json.loads(content)
        trace["messages"] = messages.refer(trace["messages"])
        traces.append(_compact({"digest": digest, "content": trace}))
    members = [f'"{name}": {_compact(value)}' for name, value in (head | own | figures).items()]
    new = list(messages.numbers)[known:]
    return [*members, _list("runs", runs), _list("traces", traces), _list("messages", new)]


def _object(members: Iterable[str]) -> str:
    return "{\n" + ",\n".join(members) + "\n}"


def _list(name: str, records: Iterable[str]) -> str:
    """A key whose list has a line for each record, so that files can be searched and compared."""
    return f'"{name}": [\n' + ",\n".join(records) + "\n]"


def _run(run: RunResult, messages: _Messages) -> dict[str, Any]:
    record = {field.name: getattr(run, field.name) for field in fields(run)}
    transcript = Transcript.unpack(record.pop("history"), record.pop("views"))
    referred = {name: messages.refer(getattr(transcript, name)) for name in ("messages", "derived")}
    return record | {
        "key": origin_key(run.key),
        "turns": columns_of(run.turns, [field.name for field in fields(Turn)]),
        "items": columns_of(run.items, [field.name for field in fields(Item)]),
        "loop_turns": columns_of(run.loop_turns, [field.name for field in fields(Turn)]),
        "missed": columns_of(run.missed, [field.name for field in fields(MissedNeed)]),
        "transcript": vars(transcript) | referred if run.history else None,
    }


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
