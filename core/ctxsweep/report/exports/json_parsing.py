"""Reads an exported sweep, which may come from anyone. Nothing in it is loaded or called."""

import json
from dataclasses import fields, replace
from datetime import UTC
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ctxsweep.logs.files import MAX_BYTES, read_bytes, unpacked
from ctxsweep.logs.json_text import json_values
from ctxsweep.logs.trace import Trace
from ctxsweep.pricing.prices import parse_price
from ctxsweep.report.exports.bundle import Bundle
from ctxsweep.report.exports.json_checks import check_search, check_sweep
from ctxsweep.report.exports.json_format import (
    FORMAT,
    VERSION,
    ExportRecord,
    RunRecord,
    SweepRecord,
    TraceRecord,
)
from ctxsweep.runs.kinds import kind_of
from ctxsweep.runs.records import RunResult
from ctxsweep.runs.spec import ALL_FIELDS, spec_from_json
from ctxsweep.runtime.errors import InputError, brief, printable
from ctxsweep.runtime.history.transcript import Transcript
from ctxsweep.sweeps.store.sweeps import OWNER, Sweep

MAX_TEXT_BYTES = 4 * 2**30
"""Of all transcripts and traces, once their shared messages are written out."""


def read_export_file(path: Path) -> Bundle:
    return read_export(str(path), read_bytes(path, MAX_BYTES))


def read_export(name: str, data: bytes) -> Bundle:
    document = read_document(name, data)
    try:
        return _with_search(ExportRecord.model_validate(document))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        fault = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
        cause = f"{brief('.'.join(map(str, first['loc'])))}: {fault}"
    except InputError as error:
        cause = str(error)
    raise InputError(printable(f"{name}: this export cannot be imported: {cause}"))


def read_document(name: str, data: bytes) -> dict[str, Any]:
    """The file's object, of which only the format and the version are checked."""
    name = printable(name)
    start = next(unpacked(data, name, MAX_BYTES), b"")
    is_report = start[:15].lower() == b"<!doctype html>" or start.startswith((b"sweep,", b"## "))
    values = json_values(data, name, MAX_BYTES)
    document = None if is_report else next(values)[1]
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{name}: this is not a sweep from `ctxsweep export --format json`")
    if next(values, None):
        raise InputError(f"{name}: there is more in it than one sweep; give each a file of its own")
    version = document.get("version")
    if isinstance(version, bool) or not isinstance(version, int | float) or version < 1:
        raise InputError(
            f"{name}: its version should be a number from 1, not {brief(repr(version))}"
        )
    if version > VERSION:
        known = f"version {brief(version)}; this one reads up to {VERSION}"
        raise InputError(f"{name}: a newer release wrote it ({known}). Upgrade ctxsweep")
    return document


class _Texts:
    """Writes out the messages that transcripts and traces refer to, within a limit."""

    def __init__(self) -> None:
        self._messages: list[dict[str, Any]] = []
        self._sizes: list[int] = []
        self._total = 0

    def add(self, messages: list[dict[str, Any]]) -> None:
        self._messages += messages
        self._sizes += [len(json.dumps(message)) for message in messages]

    def at(self, numbers: list[int]) -> list[dict[str, Any]]:
        if max(numbers, default=-1) >= len(self._messages):
            raise InputError("it refers to a message that it lacks")
        size = sum(self._sizes[number] for number in numbers)
        self._total += size
        if size > MAX_BYTES or self._total > MAX_TEXT_BYTES:
            raise InputError("its text, written out, passes 512 MiB in one run or 4 GiB in all")
        return [self._messages[number] for number in numbers]


def _with_search(record: ExportRecord) -> Bundle:
    texts = _Texts()
    bundle = _bundle(record, texts)
    if record.search is None:
        return bundle
    search = _bundle(record.search, texts)
    check_search(search.sweep, bundle.sweep)
    return replace(bundle, search=search)


def _bundle(record: SweepRecord, texts: _Texts) -> Bundle:
    known = {name: value for name, value in record.spec.items() if name in ALL_FIELDS}
    spec = spec_from_json(known)
    for price in filter(None, [spec.price, spec.default_price]):
        parse_price(price)
    check_sweep(record, kind_of(spec))
    texts.add(record.messages)
    # A trace is stored under the digest of what the file holds, whatever the file calls it.
    traces = {entry.digest: _trace(entry, texts) for entry in record.traces}
    if refs := kind_of(spec).traces:
        stored = [ref.model_copy(update={"digest": traces[ref.digest].digest}) for ref in refs]
        spec = spec.model_copy(update={"traces": tuple(stored)})
    runs = [_run(run, texts) for run in record.runs]
    runs = [replace(r, trace=traces[r.trace].digest) if r.trace in traces else r for r in runs]
    created_at = record.created_at
    if not 1970 < created_at.year < 9999:
        raise InputError("created_at is out of range")
    copied = ("id", "name", "status", "message", "conditions", "series", "planned")
    sweep = Sweep(
        **{name: getattr(record, name) for name in copied},
        searched_with=record.searched_with,
        spec=spec,
        protocol="",
        digest="",
        owner=OWNER,
        published=False,
        created_at=created_at.astimezone(UTC).replace(tzinfo=None)
        if created_at.tzinfo
        else created_at,
        imported=True,
    )
    return Bundle(sweep, runs, {trace.digest: trace.content for trace in traces.values()})


def _trace(record: TraceRecord, texts: _Texts) -> Trace:
    messages = texts.at(record.content.messages)
    if odd := {message["role"] for message in messages} - {"system", "user", "assistant", "tool"}:
        raise InputError(f"a trace has a message with the unknown role {brief(min(odd))!r}")
    try:
        content = dict(record.content) | {"messages": messages}
        trace = Trace.from_content(json.dumps(content).encode())
        _ = trace.digest
    except (TypeError, ValueError, LookupError, AttributeError) as error:
        cause = f"{type(error).__name__}: {brief(error)}"
        raise InputError(f"the trace {brief(record.digest)} is damaged ({cause})") from None
    return trace


def _run(record: RunRecord, texts: _Texts) -> RunResult:
    names = {field.name for field in fields(RunResult)}
    run = RunResult(**{name: value for name, value in record if name in names})
    if own := record.transcript:
        messages, derived = texts.at(own.messages), texts.at(own.derived)
        transcript = Transcript(messages, own.threads, derived, own.sources, own.edits)
        run.history, run.views = transcript.pack()
    return run
