"""A Langfuse project's generations, through version 2 of its observations API."""

import json
import os
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from ctxsweep.logs.content import string
from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import Draft
from ctxsweep.logs.formats import langfuse
from ctxsweep.logs.formats.conversation import THREAD_KEYS
from ctxsweep.logs.services.service import (
    TIMEOUT_SECONDS,
    ListedCall,
    Page,
    Progress,
    RequestFailed,
    all_pages,
    describe_failure,
)
from ctxsweep.pricing.fields import dig
from ctxsweep.runtime.errors import InputError

_DEFAULT_URL = "https://cloud.langfuse.com"
_LISTED_FIELDS = "core,basic,metadata"
_ALL_FIELDS = "core,basic,io,model,usage,metadata"
_SESSION = "sessionId"
_LARGEST_PAGE = 1000
_SESSIONS_PER_QUERY = 25
_KEYS_REFUSED = (
    "Langfuse refused the keys. Check LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY, "
    "and set LANGFUSE_BASE_URL for another region or your own server"
)


class Langfuse:
    """The connector for `langfuse://`. The keys decide the project."""

    batch_size = 50

    def __init__(self, progress: Progress) -> None:
        try:
            import httpx
            from langfuse.api import LangfuseAPI
        except ImportError:
            raise InputError("this needs: pip install 'ctxsweep[langfuse]'") from None
        public, secret = _setting("LANGFUSE_PUBLIC_KEY"), _setting("LANGFUSE_SECRET_KEY")
        if not (public and secret):
            raise InputError(
                "set LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY to the project's keys"
            )
        self._url = _setting("LANGFUSE_BASE_URL") or _setting("LANGFUSE_HOST") or _DEFAULT_URL
        self._progress = progress
        self._http = httpx.Client(timeout=TIMEOUT_SECONDS)
        # The API client alone: `langfuse.Langfuse` would also start exporting spans.
        self._api = LangfuseAPI(
            base_url=self._url.rstrip("/"),
            username=public,
            password=secret,
            timeout=TIMEOUT_SECONDS,
            httpx_client=self._http,
        )

    def list_calls(
        self, start: datetime, end: datetime, same_thread_as: Sequence[ListedCall] = ()
    ) -> Iterator[ListedCall]:
        sessions = [call.thread for call in same_thread_as if call.thread_field == _SESSION]
        conditions = [
            _any_of(_SESSION, sessions[at : at + _SESSIONS_PER_QUERY])
            for at in range(0, len(sessions), _SESSIONS_PER_QUERY)
        ]
        # Metadata can be compared with only one value at a time.
        conditions += [
            _metadata_equals(call.thread_field, call.thread)
            for call in same_thread_as
            if call.thread_field != _SESSION
        ]
        for condition in conditions or [""]:
            found = self._generations(start, end, fields=_LISTED_FIELDS, filter=condition or None)
            yield from map(_listed, found)

    def fetch(self, calls: Sequence[ListedCall]) -> Iterator[Record]:
        times, margin = [call.time for call in calls], timedelta(seconds=1)
        return self._generations(
            min(times) - margin,
            max(times) + margin,
            fields=_ALL_FIELDS,
            filter=_any_of("id", [call.id for call in calls]),
            expand_metadata="tools",
        )

    def read(self, record: Record, cursor: Cursor) -> list[Draft]:
        return langfuse.read(record, cursor)

    def close(self) -> None:
        self._http.close()

    def _generations(self, start: datetime, end: datetime, **query: Any) -> Iterator[Record]:
        import httpx
        from langfuse.api.core import ApiError

        def get_page(cursor: str | None) -> Page:
            try:
                page = self._api.observations.get_many(
                    type="GENERATION",
                    from_start_time=start,
                    to_start_time=end,
                    limit=_LARGEST_PAGE,
                    cursor=cursor,
                    request_options={"max_retries": 0},
                    **query,
                )
            except ApiError as error:
                status, headers = error.status_code, error.headers or {}
                is_refused = status in (401, 403)
                cause = _KEYS_REFUSED if is_refused else describe_failure(self._url, status)
                raise RequestFailed(cause, status, headers.get("retry-after")) from None
            except (httpx.HTTPError, httpx.InvalidURL):
                raise RequestFailed(describe_failure(self._url, None), None) from None
            except ValueError:
                raise RequestFailed(describe_failure(self._url, 200), 200) from None
            return [json.loads(found.json()) for found in page.data], page.meta.cursor

        return all_pages(get_page, self._progress)


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()


def _listed(generation: Record) -> ListedCall:
    """Its thread is its session, or else an id in its metadata, such as LangGraph's."""
    places = {key: dig(generation, "metadata", key) for key in THREAD_KEYS}
    places = {_SESSION: generation.get(_SESSION), **places}
    field = next(filter(places.get, places), "")
    time = datetime.fromisoformat(generation["startTime"])
    trace = generation.get("traceId") or generation["id"]
    return ListedCall(generation["id"], time, trace, string(places.get(field)), field)


def _any_of(column: str, values: list[str]) -> str:
    condition = {"type": "stringOptions", "column": column, "operator": "any of", "value": values}
    return json.dumps([condition])


def _metadata_equals(key: str, value: str) -> str:
    condition = {"type": "stringObject", "column": "metadata", "operator": "="}
    return json.dumps([condition | {"key": key, "value": value}])
