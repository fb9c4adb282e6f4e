"""What a connector provides, and how its requests fail and are retried."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Protocol, TypeVar
from urllib.parse import urlsplit

from tenacity import RetryCallState, Retrying, retry_if_exception

from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import Draft
from ctxsweep.pricing.fields import amount

Progress = Callable[[str], None]
"""Shows one line that says how far a fetch has come."""
Page = tuple[list[Record], str | None]
"""Records, and the cursor of the next page if there is one."""

TIMEOUT_SECONDS = 90
_TRIES_WHEN_LIMITED, _TRIES_WHEN_FAILING = 12, 3
_LONGEST_WAIT_SECONDS = 120
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class ListedCall:
    """A model call as a listing names it, without its messages."""

    id: str
    time: datetime
    trace: str
    thread: str = ""
    thread_field: str = ""
    """Where the service keeps `thread`, if it has several places for one."""


class Service(Protocol):
    """One project of a tracing service. Its methods raise `RequestFailed`."""

    batch_size: int
    """How many calls to fetch at a time."""

    def list_calls(
        self, start: datetime, end: datetime, same_thread_as: Sequence[ListedCall] = ()
    ) -> Iterator[ListedCall]:
        """The calls of a period: all of them, or those in the threads of the given calls."""

    def fetch(self, calls: Sequence[ListedCall]) -> Iterator[Record]:
        """The whole records of these calls, each with its `id`."""

    def read(self, record: Record, cursor: Cursor) -> list[Draft]: ...

    def close(self) -> None: ...


class RequestFailed(Exception):
    """A request that failed. The message never quotes the SDK or the server, which may echo a key.

    A `status` of None means that the server did not answer.
    """

    def __init__(self, message: str, status: int | None, retry_after: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = amount(retry_after)

    @property
    def may_pass(self) -> bool:
        return self.status is None or self.status in (408, 429) or self.status >= 500


def describe_failure(url: str, status: int | None) -> str:
    """The usual reasons why a request fails, with the host but not the rest of the URL."""
    host = (
        urlsplit(url).netloc.rpartition("@")[2] or "the host, whose URL must start with https://,"
    )
    if status is None:
        return f"{host} could not be reached"
    if status == 429:
        return f"{host} kept refusing requests because of its rate limit"
    if status == 404:
        return f"{host} lacks the API that is needed. Check the host, or export a file instead"
    if status == 200:
        return f"{host} did not answer as this service does. Check the host"
    return f"{host} answered with HTTP status {status}"


def with_retries(request: Callable[[], _Result], progress: Progress) -> _Result:
    """Make a request, waiting as long as a rate limit asks, and retrying a failing server."""

    def failure(state: RetryCallState) -> RequestFailed:
        error = state.outcome.exception() if state.outcome else None
        assert isinstance(error, RequestFailed)
        return error

    def is_last_try(state: RetryCallState) -> bool:
        is_limited = failure(state).status == 429
        return state.attempt_number >= (_TRIES_WHEN_LIMITED if is_limited else _TRIES_WHEN_FAILING)

    def seconds_to_wait(state: RetryCallState) -> float:
        asked = failure(state).retry_after
        backoff = min(2 ** (state.attempt_number - 1), 30)
        return min(backoff if asked is None else asked, _LONGEST_WAIT_SECONDS)

    def say_why(state: RetryCallState) -> None:
        why = "for the rate limit" if failure(state).status == 429 else "to try again"
        progress(f"Waiting {state.upcoming_sleep:.0f} s {why}")

    retrying = Retrying(
        retry=retry_if_exception(lambda error: isinstance(error, RequestFailed) and error.may_pass),
        stop=is_last_try,
        wait=seconds_to_wait,
        before_sleep=say_why,
        reraise=True,
    )
    return retrying(request)


def all_pages(get_page: Callable[[str | None], Page], progress: Progress) -> Iterator[Record]:
    """Follow the cursor to its end. A page may be empty and still have a next one."""
    cursor: str | None = None
    followed = set()
    while True:
        records, cursor = with_retries(partial(get_page, cursor), progress)
        yield from records
        if not cursor:
            return
        if cursor in followed:
            raise RequestFailed("the server gave the same page twice", 200)
        followed.add(cursor)
