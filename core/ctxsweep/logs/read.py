"""Finds and reads users' logs. Bad input never raises: it is listed in the result."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath

from ctxsweep.logs import archives, files
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import Draft
from ctxsweep.logs.file_types import (
    START_BYTES,
    first_bytes,
    may_be_a_log,
    read_file,
    unpacked_start,
)
from ctxsweep.logs.finish import finish, has_turn
from ctxsweep.logs.formats import postgres_saver
from ctxsweep.logs.formats.known import FORMAT_NAMES
from ctxsweep.logs.json_text import json_values
from ctxsweep.logs.period import start_of
from ctxsweep.logs.rebuild import rebuild
from ctxsweep.logs.repeats import without_repeats
from ctxsweep.logs.services import fetch
from ctxsweep.logs.services.service import Progress
from ctxsweep.logs.tool_schemas import schemas_of
from ctxsweep.logs.trace import LogSettings, Reading, ReadOptions, is_address
from ctxsweep.pricing.fields import dig
from ctxsweep.runtime.errors import InputError, printable
from ctxsweep.runtime.wording import some_of

MAX_SUPPLIED_BYTES = 5_000_000
_AS_THEY_ARE = ReadOptions()
_UNKNOWN_FORMAT = re.compile("no list of messages|not a message or|this is not a log")


def read_paths(
    paths: Sequence[Path | str],
    options: ReadOptions = _AS_THEY_ARE,
    progress: Progress = lambda _: None,
) -> Reading:
    """Read files, folders, databases and tracing services. A file is read once.

    This acts with the keys and files of the user who runs it, so it is never for visitors.
    """
    logs, seen = _LogReader(options), set()
    named: list[list[Cursor | InputError]] = []
    for given in paths:
        path = Path(os.path.expanduser(given))  # noqa: PTH111 (Path's raises for an unknown user)
        sources: list[Cursor | InputError] = []
        named.append(sources)
        if fetch.is_service(given):
            sources.append(logs.add_service(fetch.Address.parse(str(given)), progress))
        elif is_address(given):
            shown = postgres_saver.without_password(str(given))
            database = shown.partition("?")[0].rpartition("/")[2].rpartition("@")[2]
            sources += logs.add(str(given), shown, database or "postgres", listed_as=shown)
        elif not str(given).strip():
            sources.append(logs.refuse(InputError("there is no such file or folder")))
        else:
            is_folder = os.path.isdir(path)  # noqa: PTH112 (Path's raises where it may not look)
            for file in _logs_in(path, logs, sources) if is_folder else [path]:
                if (real := os.path.realpath(file)) not in seen:
                    seen.add(real)
                    name = file.relative_to(path).as_posix() if is_folder else file.name
                    sources += logs.add(file, str(file), name)
    reading = logs.reading()
    if options.since and not any(map(fetch.is_service, paths)):
        reading.warnings.append("the period was ignored: it applies only to LangSmith and Langfuse")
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
    logs = _LogReader(
        options, files.MAX_BYTES if max_bytes is None else min(max_bytes, files.MAX_BYTES)
    )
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
    if settings.since:
        start_of(settings.since, datetime.now(UTC))  # A wrong period is refused before any fetch.
    return ReadOptions(prompt, tools, settings.limit, settings.since)


def _tools_in(data: bytes, name: str) -> list[Record]:
    """Read a file of tool schemas: a list, one a line, or an object with `tools`."""
    tools = []
    for _, value in json_values(data, name, MAX_SUPPLIED_BYTES):
        listed = dig(value, "tools") or dig(value, "toolConfig", "tools") or value
        is_one = isinstance(listed, dict) and not all(isinstance(v, dict) for v in listed.values())
        tools += schemas_of([listed] if is_one else listed)
    if not any(isinstance(dig(tool, "function", "name"), str) for tool in tools):
        raise InputError(f"{name}: it should hold a list of tool schemas, each with a `name`")
    return tools


class _LogReader:
    """Reads many files together, since a conversation may span several or repeat in them."""

    def __init__(self, options: ReadOptions, limit: int = files.MAX_BYTES) -> None:
        self.options, self.limit = options, limit
        self.drafts: list[Draft] = []
        self.listed: dict[Cursor, str] = {}
        self.archives: dict[Cursor, Cursor] = {}
        """For each file that came out of an archive, that archive."""
        self.refusals: dict[object, InputError] = {}
        self.passed_over: list[str] = []

    def refuse(self, error: InputError) -> InputError:
        self.refusals[error] = error
        return error

    def add(
        self, source: Path | bytes | str, shown: str, name: str, listed_as: str = ""
    ) -> list[Cursor | InputError]:
        """Read a file, a database or all the logs in an archive. Returns one item for each."""
        cursor = Cursor(shown, name, self.limit, self.options.limit)
        with self._reading(cursor):
            if isinstance(source, str):
                self._keep(postgres_saver.read(source, cursor), cursor)
            else:
                if isinstance(source, Path) and not source.is_file():
                    source = files.read_bytes(source, self.limit)  # A pipe can be read only once.
                start = unpacked_start(source, cursor)
                if (members := archives.members_of(source, start, cursor)) is not None:
                    return self._add_members(members, cursor)
                self._keep(read_file(source, start, cursor), cursor)
        self.listed[cursor] = listed_as or name
        return [cursor]

    def add_service(self, address: fetch.Address, progress: Progress) -> Cursor:
        cursor = Cursor(str(address), address.name, self.limit, self.options.limit)
        self.listed[cursor] = str(address)
        with self._reading(cursor):
            self._keep(fetch.read(address, self.options.since, cursor, progress), cursor)
        return cursor

    def _add_members(self, members: dict[str, bytes], archive: Cursor) -> list[Cursor | InputError]:
        found = [name for name, data in members.items() if may_be_a_log(name, data[:START_BYTES])]
        if not found:
            return [self.refuse(archive.error("there are no logs in this archive"))]
        self.pass_over(archive.file, sorted(members.keys() - found))
        cursors: list[Cursor | InputError] = []
        for name in found:
            cursor = Cursor(f"{archive.file}/{name}", name, self.limit, self.options.limit)
            data = members.pop(name)
            with self._reading(cursor):
                if archives.is_archive(data) and not name.lower().endswith(".eval"):
                    raise cursor.error("an archive inside an archive is not read. Unpack it first")
                self._keep(read_file(data, data[:START_BYTES], cursor), cursor)
            self.listed[cursor], self.archives[cursor] = archive.name, archive
            cursors.append(cursor)
        return cursors

    def pass_over(self, folder: Path | str, names: list[str]) -> None:
        if names:
            text = f"{folder}: skipped files that are not logs: {some_of(names, 3)}"
            self.passed_over.append(printable(text))

    def _keep(self, drafts: list[Draft], cursor: Cursor) -> None:
        for draft in drafts:
            draft.origin = cursor
        self.drafts += drafts

    @contextmanager
    def _reading(self, cursor: Cursor) -> Iterator[None]:
        """Record what goes wrong with one file, so that the others are still read."""
        try:
            yield
        except InputError as error:
            if _UNKNOWN_FORMAT.search(str(error)):
                self.refusals[cursor] = InputError(f"{error}. The formats read are {FORMAT_NAMES}")
            else:
                self.refusals[cursor] = InputError(str(error))
        except OSError as error:
            self.refusals[cursor] = files.unreadable(cursor.where, error)
        except MemoryError:
            self.refusals[cursor] = cursor.error("there is not enough memory to read it", "")
        except (TypeError, ValueError, LookupError, AttributeError, RecursionError) as error:
            # The formats check the shapes that logs are known to get wrong. This is for the rest.
            cause = f"a field has an unexpected shape ({type(error).__name__}: {error!s:.120})"
            self.refusals[cursor] = cursor.error(cause)
        cursor.pool.clear()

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
            files=self._files(read),
            passed_over=self.passed_over,
            lost_calls=read[0].warnings(*read[1:], losses_only=True) if read else [],
            found=found if found > (self.options.limit or found) else None,
        )

    def _files(self, read: list[Cursor]) -> list[str]:
        """An archive is listed once, and not for each of its members."""
        return list({self.archives.get(c, c): self.listed[c] for c in read}.values())

    def _useful(self) -> set[Cursor]:
        """The files with a reply, or with other spans of a trace that has one."""
        answered = [draft for draft in self.drafts if has_turn(draft)]
        traces = {draft.span.trace for draft in answered if draft.span} - {""}
        others = [draft for draft in self.drafts if draft.span and draft.span.trace in traces]
        return {draft.origin for draft in answered + others}


def _logs_in(folder: Path, logs: _LogReader, sources: list[Cursor | InputError]) -> list[Path]:
    found, others = [], []
    for path, why in files.walk(folder, lambda error: sources.append(logs.refuse(error))):
        if why is None and may_be_a_log(path.name, first_bytes(path)):
            found.append(path)
        elif why is not files.LeftOut.HIDDEN and not path.name.endswith(("-wal", "-shm")):
            others.append(path.relative_to(folder).as_posix())
    if not found:
        sources.append(logs.refuse(InputError(f"{folder}: there are no logs in this folder")))
    else:
        logs.pass_over(folder, others)
    return found
