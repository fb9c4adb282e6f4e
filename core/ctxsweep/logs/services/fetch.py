"""Fetches whole conversations from a tracing service.

The period's calls are listed first, without their messages. That gives the conversations to sample
from, and tells afterwards whether every call arrived.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from ctxsweep.logs.cursor import Cursor
from ctxsweep.logs.draft import Draft
from ctxsweep.logs.period import DEFAULT_SINCE, LONGEST_PERIOD, range_of
from ctxsweep.logs.services.langfuse import Langfuse
from ctxsweep.logs.services.langsmith import LangSmith
from ctxsweep.logs.services.service import ListedCall, Progress, RequestFailed, Service
from ctxsweep.logs.trace import seeded_sample
from ctxsweep.runtime.errors import InputError

_ADDRESS = re.compile(r"\s*(langsmith|langfuse)://(.*?)/?\s*", re.IGNORECASE | re.DOTALL)
_PERIOD = re.compile(r"(\d[\w :+-]{0,30})?\.\.(\d[\w :+-]{0,30})?")
_LANGSMITH_KEY = re.compile(r"lsv2_|ls__")
_CLOCK_SKEW = timedelta(minutes=5)


def is_service(given: Path | str) -> bool:
    return bool(_ADDRESS.fullmatch(str(given)))


@dataclass(frozen=True)
class Address:
    """The parts of `langsmith://PROJECT/FROM..TO` or `langfuse://FROM..TO`."""

    service: str
    project: str
    period: str
    """Empty where the address has none."""

    @classmethod
    def parse(cls, text: str) -> "Address":
        match = _ADDRESS.fullmatch(text)
        assert match
        project, _, last = match[2].rpartition("/")
        if _PERIOD.fullmatch(last):
            return cls(match[1].lower(), project, last)
        return cls(match[1].lower(), match[2], "")

    @property
    def may_hold_a_key(self) -> bool:
        if self.service == "langfuse":
            return bool(self.project)
        return bool(_LANGSMITH_KEY.search(self.project))

    @property
    def name(self) -> str:
        """What its traces are called."""
        return self.service if self.may_hold_a_key else self.project or self.service

    def __str__(self) -> str:
        """The address without anything that may be a key."""
        parts = [] if self.may_hold_a_key else [self.project, self.period]
        return f"{self.service}://{'/'.join(filter(None, parts))}"


def read(address: Address, since: str | None, cursor: Cursor, progress: Progress) -> list[Draft]:
    """The conversations that have a model call in the period, with their earlier calls.

    A period in the address is for a comparison, so it gives only those that lie wholly within it.
    """
    now = datetime.now(UTC)
    earliest, latest = now - LONGEST_PERIOD, now + _CLOCK_SKEW
    try:
        start, end = range_of(address.period or since or DEFAULT_SINCE, now)
        service = _connect(address, progress)
    except InputError as error:
        raise cursor.error(str(error)) from None
    with closing(service):
        try:
            listed = list(_counted(service.list_calls(start, end or latest), progress))
        except RequestFailed as error:
            raise cursor.error(str(error)) from None
        if not listed:
            until = f" and before {end:%Y-%m-%d %H:%M}" if end else ""
            example = "" if address.period else ", such as --since 30d"
            raise cursor.error(
                f"it has no model calls since {start:%Y-%m-%d %H:%M}{until} UTC. "
                f"Choose a longer period{example}"
            )
        calls = _sampled(listed, cursor)
        outside = _other_calls(service, calls, earliest, start, "before", cursor, progress)
        if end:
            outside += _other_calls(service, calls, end, latest, "after", cursor, progress)
        calls = _wholly_inside(calls, outside, cursor) if address.period else calls + outside
        return _fetched(service, calls, cursor, progress)


def _connect(address: Address, progress: Progress) -> Service:
    if address.service == "langfuse":
        if address.project:
            raise InputError(
                "write langfuse:// with nothing after it but a period. LANGFUSE_PUBLIC_KEY and "
                "LANGFUSE_SECRET_KEY choose the project, and LANGFUSE_BASE_URL the host"
            )
        return Langfuse(progress)
    if address.may_hold_a_key:
        raise InputError("write langsmith://PROJECT, and put the key in LANGSMITH_API_KEY")
    return LangSmith(address.project, progress)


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


def _other_calls(
    service: Service,
    calls: list[ListedCall],
    start: datetime,
    end: datetime,
    side: Literal["before", "after"],
    cursor: Cursor,
    progress: Progress,
) -> list[ListedCall]:
    """The calls that the same threads made from `start` to `end`, on one side of the period."""
    one_per_thread = list({call.thread: call for call in calls if call.thread}.values())
    if not one_per_thread or start >= end:
        return []
    progress(f"Looking for calls of {len(one_per_thread):,} threads {side} the period")
    try:
        return list(service.list_calls(start, end, one_per_thread))
    except RequestFailed as error:
        text = f"the fetch is incomplete: threads lack their calls from {side} the period ({error})"
        cursor.warn_of_lost_call(text)
        return []


def _wholly_inside(
    calls: list[ListedCall], outside: list[ListedCall], cursor: Cursor
) -> list[ListedCall]:
    """The calls of the threads that have none outside the period."""
    threads = {call.thread for call in outside}
    traces = {call.trace for call in calls if call.thread in threads}
    inside = [call for call in calls if call.trace not in traces]
    if not inside:
        raise cursor.error("no conversation lies wholly within the period. Choose a longer one")
    if threads:
        text = "conversations that run past the start or the end of the period were left out: {}"
        cursor.warn(text, f"{len(threads):,}")
    return inside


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
