"""Inspect's logs, as JSON or as an `.eval` zip. Each sample and epoch is a conversation."""

import copy
import io
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

from ctxsweep.logs.content import string
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import Draft, LogEntry
from ctxsweep.logs.files import pieces_within, too_large, unpacked
from ctxsweep.logs.formats import chat
from ctxsweep.logs.tool_schemas import schemas_of
from ctxsweep.logs.trace import Call
from ctxsweep.logs.usage import call_of
from ctxsweep.pricing.fields import count, dig
from ctxsweep.runtime.errors import brief

_ATTACHMENT = "attachment://"
_ZSTANDARD = 93
_OWN_MEMBERS = ("header.json", "_journal/start.json")
_SAMPLE = re.compile(r"samples/.*_epoch_\d+\.json")


def is_log(document: Record) -> bool:
    return isinstance(document.get("eval"), dict) or _is_sample(document)


def _is_sample(document: Record) -> bool:
    return {"epoch", "messages", "target"} <= document.keys()


def read(log: Record, cursor: Cursor) -> list[Draft]:
    samples = [log] if _is_sample(log) else log.get("samples")
    if not samples:
        raise cursor.error("this Inspect log was saved without its samples")
    return [d for sample in cursor.each(samples, "sample") for d in _read_sample(sample, cursor)]


def _read_sample(sample: Record, cursor: Cursor) -> list[Draft]:
    attachments = cursor.record(sample.get("attachments"), "`attachments`")
    messages = cursor.items(sample.get("messages"), "`messages`")
    epoch = count(sample.get("epoch")) or 1
    label = string(sample.get("id")) + (f"-epoch-{epoch}" if epoch > 1 else "")
    model = string(dig(sample, "output", "model")) or None
    drafts = [Draft("inspect", label=label, model=model, place=cursor.place, thread=label)]
    events = _model_events(sample, messages, cursor)

    def entries_of(message: Any) -> list[LogEntry]:
        return _entries(cursor.record(_resolved(message, attachments), "a message"), cursor)

    for index, message in enumerate(cursor.each(messages, "message")):
        entries = entries_of(message)
        if index in events:
            event, compacted = events[index]
            if compacted and (sent := _input_of(event, sample)):
                opening = [entry.carry() for earlier in sent for entry in entries_of(earlier)]
                drafts.append(drafts[-1].sequel(opening, cursor.place))
            entries[0].call = _call(event, cursor)
            drafts[-1].tools = drafts[-1].tools or schemas_of(
                _resolved(event.get("tools"), attachments)
            )
        drafts[-1].entries += entries
    return drafts


def _entries(message: Record, cursor: Cursor) -> list[LogEntry]:
    content = message.get("content")
    if isinstance(content, list):
        content = [_block(block) if isinstance(block, dict) else block for block in content]
    error = dig(message, "error", "message")
    record = {**message, "content": content or error, "is_error": error is not None}
    entries = chat.entries_of(record, cursor)
    # A reply that came with the sample is an example, not a model call.
    example = entries[0].role == "assistant" and message.get("source") == "input"
    return [entry.carry() for entry in entries] if example else entries


def _block(block: Record) -> Record:
    if "tool_type" in block:
        return {**block, "type": "server_tool_use"}
    if block.get("type") == "reasoning" and block.get("signature") and not block.get("redacted"):
        return {**block, "type": "thinking", "thinking": block.get("reasoning")}
    return block


def _model_events(
    sample: Record, messages: list[Any], cursor: Cursor
) -> dict[int, tuple[Record, bool]]:
    """Each model call and whether a compaction preceded it, by the index of its reply."""
    waiting: dict[str, list[int]] = {}
    for index, message in reversed(list(enumerate(messages))):
        if dig(message, "role") == "assistant":
            waiting.setdefault(_identity(message, sample), []).append(index)
    events = sample.get("events") or dig(sample, "transcript", "events")
    found, compacted, others = {}, False, 0
    for event in cursor.items(events, "`events`"):
        if dig(event, "event") == "compaction":
            compacted |= dig(event, "metadata", "error") is None
        elif dig(event, "event") == "model" and (choices := dig(event, "output", "choices")):
            if indices := waiting.get(_identity(dig(choices[0], "message"), sample)):
                found[indices.pop()] = (event, compacted)
                compacted = False
            else:
                others += 1
    if others:
        cursor.warn_of_lost_call(
            "model calls outside the conversation, such as a scorer's, were left out: {}", others
        )
    return found


def _identity(reply: Any, sample: Record) -> str:
    """A reply's id, or its content in early logs, which have no ids."""
    wording = [dig(reply, "content"), dig(reply, "tool_calls")]
    return string(dig(reply, "id") or _resolved(wording, sample.get("attachments") or {}))


def _input_of(event: Record, sample: Record) -> list[Any]:
    pool = dig(sample, "events_data", "messages") or []
    pooled = [
        message for start, stop in event.get("input_refs") or [] for message in pool[start:stop]
    ]
    return pooled or event.get("input") or []


def _call(event: Record, cursor: Cursor) -> Call:
    usage = cursor.record(dig(event, "output", "usage"), "`usage`")
    output, total = count(usage.get("output_tokens")), count(usage.get("total_tokens"))
    reads, writes = (count(usage.get(f"input_tokens_cache_{way}")) for way in ("read", "write"))
    prompt = count(usage.get("input_tokens")) or 0
    # Whether `input_tokens` holds the cached ones depends on the version and the provider.
    cached = (reads or 0) + (writes or 0)
    if prompt < cached or total is None or total >= prompt + cached + (output or 0):
        prompt += cached
    in_openai_terms = {
        "prompt_tokens": prompt,
        "completion_tokens": output,
        "prompt_tokens_details": {"cached_tokens": reads, "cache_write_tokens": writes},
    }
    model = dig(event, "output", "model") or event.get("model")
    return call_of(in_openai_terms, model, event.get("timestamp"), usage.get("total_cost"))


def _resolved(value: Any, attachments: Record) -> Any:
    if isinstance(value, dict):
        return {key: _resolved(inner, attachments) for key, inner in value.items()}
    if isinstance(value, list):
        return [_resolved(inner, attachments) for inner in value]
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments.get(value.removeprefix(_ATTACHMENT), value)
    return value


def is_archive(names: list[str]) -> bool:
    """Whether a zip with these members is an `.eval` file, and not a folder of logs."""
    return any(name in _OWN_MEMBERS or _SAMPLE.fullmatch(name) for name in names)


def read_archive(source: Path | bytes, cursor: Cursor) -> list[Draft]:
    try:
        with zipfile.ZipFile(source if isinstance(source, Path) else io.BytesIO(source)) as archive:
            return _read_samples(archive, cursor)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise cursor.error(f"the zip archive cannot be read ({error})") from None


def _read_samples(archive: zipfile.ZipFile, cursor: Cursor) -> list[Draft]:
    # A sample that was run again is written again under the same name, and the last one counts.
    members = {
        member.filename: member
        for member in archive.infolist()
        if member.filename.startswith("samples/") and member.filename.endswith(".json")
    }
    if not members:
        raise cursor.error("this Inspect log was saved without its samples")
    if sum(member.file_size for member in members.values()) > cursor.limit:
        raise too_large(cursor.file, cursor.limit, " once unpacked")
    drafts = []
    for member in cursor.visit([(brief(name), member) for name, member in members.items()]):
        for _, sample in cursor.parse(_unpacked(archive, member, cursor)):
            drafts += _read_sample(cursor.record(sample, "a sample"), cursor)
    return drafts


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo, cursor: Cursor) -> bytes:
    if member.flag_bits & 1:
        raise cursor.error("it is encrypted")
    if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with archive.open(member) as stream:
            return b"".join(pieces_within(stream, cursor.where, member.file_size))
    if member.compress_type != _ZSTANDARD:
        raise cursor.error("it is packed by a method that Inspect does not use")
    # Before Python 3.14, `zipfile` hands over Zstandard data only if told that it is stored.
    raw = copy.copy(member)
    raw.compress_type, raw.file_size = zipfile.ZIP_STORED, member.compress_size
    del raw.CRC
    limit = max(member.file_size, member.compress_size)
    data = b"".join(unpacked(archive.read(raw), cursor.where, limit))
    if zlib.crc32(data) != member.CRC:
        raise cursor.error("its checksum is wrong")
    return data
