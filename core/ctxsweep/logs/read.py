"""Finds and reads users' logs. Bad input never raises: it is listed in the result."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from ctxsweep.logs import files
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import Draft
from ctxsweep.logs.finish import finish, has_turn
from ctxsweep.logs.formats import postgres_saver
from ctxsweep.logs.formats.known import FORMAT_NAMES, file_format, read_values
from ctxsweep.logs.json_text import json_values
from ctxsweep.logs.rebuild import rebuild
from ctxsweep.logs.repeats import without_repeats
from ctxsweep.logs.tool_schemas import schemas_of
from ctxsweep.logs.trace import LogSettings, Reading, ReadOptions, is_address
from ctxsweep.pricing.fields import dig
from ctxsweep.runtime.errors import InputError, printable

MAX_SUPPLIED_BYTES = 5_000_000
_LOG_SUFFIXES = (
    *(".json", ".jsonl", ".ndjson", ".traj", ".eval", ".parquet"),
    *(".gz", ".zst", ".db", ".sqlite", ".sqlite3"),
)
_AS_THEY_ARE = ReadOptions()
_UNKNOWN_FORMAT = re.compile("no list of messages|not a message or|line 1, column 1|zip holds no")


def read_paths(paths: Sequence[Path | str], options: ReadOptions = _AS_THEY_ARE) -> Reading:
    """Read files, folders with all that is under them, and databases. A file is read once."""
    logs, seen = _Logs(options), set()
    named: list[list[Cursor | InputError]] = []
    for given in paths:
        path = Path(os.path.expanduser(given))  # noqa: PTH111 (Path's raises for an unknown user)
        sources: list[Cursor | InputError] = []
        named.append(sources)
        if is_address(given):
            shown = postgres_saver.without_password(str(given))
            database = shown.partition("?")[0].rpartition("/")[2].rpartition("@")[2]
            sources.append(logs.add(str(given), shown, database or "postgres", listed_as=shown))
        elif not str(given).strip():
            sources.append(logs.refuse(InputError("there is no such file or folder")))
        else:
            is_folder = os.path.isdir(path)  # noqa: PTH112 (Path's raises where it may not look)
            for file in _logs_in(path, logs, sources) if is_folder else [path]:
                if (real := os.path.realpath(file)) not in seen:
                    seen.add(real)
                    name = file.relative_to(path).as_posix() if is_folder else file.name
                    sources.append(logs.add(file, str(file), name))
    reading = logs.reading()
    for sources in named:
        causes = [s if isinstance(s, InputError) else logs.refusals.get(s) for s in sources]
        if causes and all(causes):
            more = f" (and {len(causes) - 1} more files)" if causes[1:] else ""
            reading.unread.append(printable(f"{causes[0]}{more}"))
    return reading


def read_uploads(
    uploads: Iterable[tuple[str, bytes]],
    max_bytes: int | None = None,
    options: ReadOptions = _AS_THEY_ARE,
) -> Reading:
    """Read files' names and bytes. `max_bytes` lowers the size limit, packed and unpacked."""
    logs = _Logs(options, files.MAX_BYTES if max_bytes is None else min(max_bytes, files.MAX_BYTES))
    for name, data in uploads:
        name = PureWindowsPath(name).name or "upload"
        logs.add(data, name, name)
    return logs.reading()


def read_upload(name: str, data: bytes, max_bytes: int | None = None) -> Reading:
    return read_uploads([(name, data)], max_bytes)


def read_options(
    settings: LogSettings, content_of: Callable[[str], bytes], notices: list[str]
) -> ReadOptions:
    prompt = None
    if name := settings.system_prompt:
        if len(data := content_of(name)) > MAX_SUPPLIED_BYTES:
            raise files.too_large(name, MAX_SUPPLIED_BYTES)
        if not (prompt := files.decode_prose(data, name, notices).strip()):
            raise InputError(f"{name}: the file is empty")
    tools = _tools_in(content_of(settings.tools), settings.tools) if settings.tools else []
    return ReadOptions(prompt, tools, settings.limit)


def _tools_in(data: bytes, name: str) -> list[Record]:
    """Schemas in any provider's form: a list, one a line, or an object with `tools`."""
    tools = []
    for _, value in json_values(data, name, MAX_SUPPLIED_BYTES):
        listed = dig(value, "tools") or dig(value, "toolConfig", "tools") or value
        is_one = isinstance(listed, dict) and not all(isinstance(v, dict) for v in listed.values())
        tools += schemas_of([listed] if is_one else listed)
    if not any(isinstance(dig(tool, "function", "name"), str) for tool in tools):
        raise InputError(f"{name}: it should hold a list of tool schemas, each with a `name`")
    return tools


class _Logs:
    """All the files of one reading. A conversation may run over several, or repeat in them."""

    def __init__(self, options: ReadOptions, limit: int = files.MAX_BYTES) -> None:
        self.options, self.limit = options, limit
        self.drafts: list[Draft] = []
        self.listed: dict[Cursor, str] = {}
        self.refusals: dict[object, InputError] = {}
        self.passed_over: list[str] = []

    def refuse(self, error: InputError) -> InputError:
        self.refusals[error] = error
        return error

    def add(self, source: Path | bytes | str, shown: str, name: str, listed_as: str = "") -> Cursor:
        cursor = Cursor(shown, name, self.limit, self.options.limit)
        self.listed[cursor] = listed_as or name
        try:
            drafts = _drafts(source, cursor)
            for draft in drafts:
                draft.origin = cursor
            self.drafts += drafts
        except InputError as error:
            known = f". The formats read are {FORMAT_NAMES}" * bool(
                _UNKNOWN_FORMAT.search(str(error))
            )
            self.refusals[cursor] = InputError(f"{error}{known}")
        except OSError as error:
            self.refusals[cursor] = files.unreadable(cursor.where, error)
        except MemoryError:
            self.refusals[cursor] = cursor.error("there is not enough memory to read it", "")
        except (TypeError, ValueError, LookupError, AttributeError, RecursionError) as error:
            # The formats check the shapes that logs are known to get wrong. This is for the rest.
            cause = f"a field has an unexpected shape ({type(error).__name__}: {error!s:.120})"
            self.refusals[cursor] = cursor.error(cause)
        cursor.pool.clear()
        return cursor

    def reading(self) -> Reading:
        useful = self._useful()
        drafts, self.drafts = without_repeats(rebuild(self.drafts)), []
        traces, found = finish(drafts, self.options)
        for cursor in self.listed:
            if cursor not in self.refusals and not (cursor in useful and traces):
                causes = (
                    w.rpartition(": ")[2] for w in cursor.warnings() if "no model reply" not in w
                )
                why = next((f" ({cause})" for cause in causes), "")
                cause = f"it holds no model reply, so there is nothing to replay{why}"
                self.refusals[cursor] = cursor.error(cause, "")
        read = [cursor for cursor in self.listed if cursor not in self.refusals]
        return Reading(
            traces,
            self.passed_over + (read[0].warnings(*read[1:]) if read else []),
            [printable(str(error)) for error in self.refusals.values()],
            files=[self.listed[cursor] for cursor in read],
            passed_over=self.passed_over,
            found=found if found > (self.options.limit or found) else None,
        )

    def _useful(self) -> set[Cursor]:
        """The files with a reply, or with other spans of a trace that has one."""
        answered = [draft for draft in self.drafts if has_turn(draft)]
        traces = {draft.span.trace for draft in answered if draft.span} - {""}
        others = [draft for draft in self.drafts if draft.span and draft.span.trace in traces]
        return {draft.origin for draft in answered + others}


def _drafts(source: Path | bytes | str, cursor: Cursor) -> list[Draft]:
    if isinstance(source, str):
        return postgres_saver.read(source, cursor)
    if isinstance(source, Path) and not source.is_file():  # A pipe can be read only once.
        source = files.read_bytes(source, cursor.limit)
    if isinstance(source, Path) and (form := file_format(_start_of(source))):
        return form.read(source, cursor)
    pieces = files.unpacked(source, cursor.file, cursor.limit)
    start = next(pieces, b"")
    if form := file_format(start):
        return form.read(b"".join([start, *pieces]), cursor)
    return read_values(cursor.parse(source), cursor)


def _logs_in(folder: Path, logs: _Logs, sources: list[Cursor | InputError]) -> list[Path]:
    found, others = [], []
    for path, why in files.walk(folder, lambda error: sources.append(logs.refuse(error))):
        if why is None and _may_be_a_log(path):
            found.append(path)
        elif why is not files.LeftOut.HIDDEN and not path.name.endswith(("-wal", "-shm")):
            others.append(path.relative_to(folder).as_posix())
    if not found:
        sources.append(logs.refuse(InputError(f"{folder}: there are no logs in this folder")))
    elif others:
        more = f" and {len(others) - 3} more" if len(others) > 3 else ""
        text = f"{folder}: skipped what is no log file: {', '.join(others[:3])}{more}"
        logs.passed_over.append(printable(text))
    return found


def _may_be_a_log(path: Path) -> bool:
    """By its suffix, or else by how it starts. Office files are zips, so a zip needs its suffix."""
    start = _start_of(path)
    visible = start.translate(None, b" \t\r\n\x00\xef\xbb\xbf\xff\xfe")
    return (
        path.suffix.lower() in _LOG_SUFFIXES
        or visible.startswith((b'{"', b"[{", b"[[{"))
        or start.startswith((files.GZIP, files.ZSTANDARD))
        or bool(file_format(start) and not start.startswith(b"PK"))
    )


def _start_of(path: Path) -> bytes:
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(256)
    return b""
