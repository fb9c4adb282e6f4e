"""Fetches whole conversations from a tracing service.

The period's calls are listed first, without their messages. That gives the conversations to sample
from, and tells afterwards whether every call arrived.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ctxsweep.logs.cursor import Cursor
from ctxsweep.logs.draft import Draft
from ctxsweep.logs.period import DEFAULT_SINCE, LONGEST_PERIOD, start_of
from ctxsweep.logs.services.langfuse import Langfuse
from ctxsweep.logs.services.langsmith import LangSmith
from ctxsweep.logs.services.service import ListedCall, Progress, RequestFailed, Service
from ctxsweep.logs.trace import seeded_sample
from ctxsweep.runtime.errors import InputError

_ADDRESS = re.compile(r"\s*(langsmith|langfuse)://(.*?)/?\s*", re.IGNORECASE | re.DOTALL)
_LANGSMITH_KEY = re.compile(r"lsv2_|ls__")
_CLOCK_SKEW = timedelta(minutes=5)


def is_service(given: Path | str) -> bool:
    return bool(_ADDRESS.fullmatch(str(given)))


def shown_address(address: str) -> str:
    """The address without anything that may be a key."""
    service, project = _parts(address)
    return f"{service}://" if _may_hold_a_key(service, project) else f"{service}://{project}"


def _parts(address: str) -> tuple[str, str]:
    match = _ADDRESS.fullmatch(address)
    assert match
    return match[1].lower(), match[2]


def _may_hold_a_key(service: str, project: str) -> bool:
    return bool(project if service == "langfuse" else _LANGSMITH_KEY.search(project))


def read(address: str, since: str | None, cursor: Cursor, progress: Progress) -> list[Draft]:
    """The conversations that have a model call in the period, with their earlier calls."""
    now = datetime.now(UTC)
    start = start_of(since or DEFAULT_SINCE, now)
    try:
        service = _connect(address, progress)
    except InputError as error:
        raise cursor.error(str(error)) from None
    with closing(service):
        try:
            listed = list(_counted(service.list_calls(start, now + _CLOCK_SKEW), progress))
        except RequestFailed as error:
            raise cursor.error(str(error)) from None
        if not listed:
            raise cursor.error(
                f"it has no model calls since {start:%Y-%m-%d %H:%M} UTC. "
                "Choose a longer period, such as --since 30d"
            )
        calls = _sampled(listed, cursor)
        calls += _earlier_calls(service, calls, now - LONGEST_PERIOD, start, cursor, progress)
        return _fetched(service, calls, cursor, progress)


def _connect(address: str, progress: Progress) -> Service:
    service, project = _parts(address)
    if service == "langfuse" and project:
        raise InputError(
            "write langfuse:// with nothing after it. LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY "
            "choose the project, and LANGFUSE_BASE_URL the host"
        )
    if _may_hold_a_key(service, project):
        raise InputError("write langsmith://PROJECT, and put the key in LANGSMITH_API_KEY")
    return Langfuse(progress) if service == "langfuse" else LangSmith(project, progress)


def _counted(calls: Iterator[ListedCall], progress: Progress) -> Iterator[ListedCall]:
    progress("Listing model calls")
    for number, call in enumerate(calls, 1):
        if number % 1000 == 0:
            progress(f"Listed {number:,} model calls")
        yield call


def _sampled(listed: list[ListedCall], cursor: Cursor) -> list[ListedCall]:
    """All the calls of as many conversations as are wanted. With no thread, a trace is one."""
    threads = {call.trace: call.thread for call in listed if call.thread}
    conversations: dict[str, list[ListedCall]] = defaultdict(list)
    for call in listed:
        conversations[call.thread or threads.get(call.trace, call.trace)].append(call)
    chosen = seeded_sample(sorted(conversations), cursor.sample)
    if len(chosen) < len(conversations):
        text = "only a seeded sample of its {} conversations was fetched"
        cursor.warn(text, f"{len(conversations):,}")
    return [call for name in chosen for call in conversations[name]]


def _earlier_calls(
    service: Service,
    calls: list[ListedCall],
    earliest: datetime,
    start: datetime,
    cursor: Cursor,
    progress: Progress,
) -> list[ListedCall]:
    """The calls that the same threads made before the period."""
    one_per_thread = list({call.thread: call for call in calls if call.thread}.values())
    if not one_per_thread or earliest >= start:
        return []
    progress(f"Looking for the earlier calls of {len(one_per_thread):,} threads")
    try:
        return list(service.list_calls(earliest, start, one_per_thread))
    except RequestFailed as error:
        text = f"the fetch is incomplete: threads lack their calls from before the period ({error})"
        cursor.warn_of_lost_call(text)
        return []


def _fetched(
    service: Service, calls: list[ListedCall], cursor: Cursor, progress: Progress
) -> list[Draft]:
    """What arrived before a failure is kept, with a warning of what is missing."""
    wanted = {call.id: call for call in calls}
    # Each conversation's calls stay together, so that a failure cuts few of them short.
    ordered = sorted(wanted.values(), key=lambda call: (call.thread or call.trace, call.time))
    drafts: list[Draft] = []
    cause = "the service listed them but did not send them"
    try:
        for at in range(0, len(ordered), service.batch_size):
            progress(f"Fetched {at:,} of {len(ordered):,} model calls")
            for record in service.fetch(ordered[at : at + service.batch_size]):
                if wanted.pop(record["id"], None):
                    with cursor.at(f"call {record['id']}"):
                        drafts += service.read(record, cursor)
    except RequestFailed as error:
        cause = str(error)
    if wanted:
        missing = f"{len(wanted):,} of {len(ordered):,} model calls are missing"
        if not drafts:
            raise cursor.error(f"no model call could be fetched ({cause})")
        cursor.warn_of_lost_call(f"the fetch is incomplete: {missing} ({cause})")
    return drafts
