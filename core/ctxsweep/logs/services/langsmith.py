"""A LangSmith project's LLM runs, through version 2 of its API."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from ctxsweep.logs.cursor import Cursor, Record
from ctxsweep.logs.draft import Draft
from ctxsweep.logs.formats import langsmith
from ctxsweep.logs.services.service import (
    TIMEOUT_SECONDS,
    ListedCall,
    Page,
    Progress,
    RequestFailed,
    all_pages,
    describe_failure,
    with_retries,
)
from ctxsweep.runtime.errors import InputError, brief

_LISTED_FIELDS = ["ID", "START_TIME", "TRACE_ID", "THREAD_ID"]
_ALL_FIELDS = [
    *_LISTED_FIELDS,
    *("RUN_TYPE", "PARENT_RUN_IDS", "ERROR", "INPUTS", "OUTPUTS", "EXTRA", "METADATA"),
    *("PROMPT_TOKENS", "COMPLETION_TOKENS", "TOTAL_TOKENS", "PROMPT_TOKEN_DETAILS", "TOTAL_COST"),
]
_LARGEST_PAGE = 1000
_THREADS_PER_QUERY = 50
_KEY_REFUSED = (
    "LangSmith refused the key. Check LANGSMITH_API_KEY, and set LANGSMITH_ENDPOINT for another "
    "region or LANGSMITH_WORKSPACE_ID for a key of several workspaces"
)


class LangSmith:
    """The connector for `langsmith://PROJECT`."""

    batch_size = 100

    def __init__(self, project: str, progress: Progress) -> None:
        try:
            from langsmith import Langsmith, utils
        except ImportError:
            raise InputError("this needs: pip install 'ctxsweep[langsmith]'") from None
        if not project:
            raise InputError("name the project, as in langsmith://my-agent")
        if not (key := utils.get_api_key(None)):
            raise InputError("set LANGSMITH_API_KEY to a key of the project's workspace")
        self._project, self._project_id, self._progress = project, "", progress
        self._url = re.sub(r"/api(/v1)?$", "", utils.get_api_url(None))
        self._client = Langsmith(
            api_key=key,
            tenant_id=utils.get_workspace_id(None),
            base_url=self._url,
            timeout=TIMEOUT_SECONDS,
            max_retries=0,
        )

    def list_calls(
        self, start: datetime, end: datetime, same_thread_as: Sequence[ListedCall] = ()
    ) -> Iterator[ListedCall]:
        conditions = [f"eq(thread_id, {json.dumps(call.thread)})" for call in same_thread_as]
        queries: list[Record] = [
            {"filter": _any_of(conditions[at : at + _THREADS_PER_QUERY])}
            for at in range(0, len(conditions), _THREADS_PER_QUERY)
        ]
        for query in queries or [{}]:
            for run in self._runs(start, end, selects=_LISTED_FIELDS, **query):
                time = datetime.fromisoformat(run["start_time"])
                yield ListedCall(run["id"], time, run["trace_id"], run.get("thread_id") or "")

    def fetch(self, calls: Sequence[ListedCall]) -> Iterator[Record]:
        times, margin = [call.time for call in calls], timedelta(seconds=1)
        ids = [call.id for call in calls]
        return self._runs(min(times) - margin, max(times) + margin, selects=_ALL_FIELDS, ids=ids)

    def read(self, record: Record, cursor: Cursor) -> list[Draft]:
        return langsmith.read(record, cursor)

    def close(self) -> None:
        self._client.close()

    def _runs(self, start: datetime, end: datetime, **query: Any) -> Iterator[Record]:
        self._project_id = self._project_id or with_retries(self._find_project, self._progress)

        def get_page(cursor: str | None) -> Page:
            page = self._json(
                self._client.runs.with_raw_response.query,
                project_ids=[self._project_id],
                run_type="LLM",
                min_start_time=start,
                max_start_time=end,
                page_size=_LARGEST_PAGE,
                **query | ({"cursor": cursor} if cursor else {}),
            )
            return page["items"] or [], page.get("next_cursor")

        return all_pages(get_page, self._progress)

    def _find_project(self) -> str:
        page = self._json(self._client.sessions.with_raw_response.list_v2, name=self._project)
        if not page["items"]:
            cause = f"this key's workspace has no project named `{brief(self._project)}`"
            raise RequestFailed(cause, 404)
        return str(page["items"][0]["id"])

    def _json(self, request: Callable[..., Any], **arguments: Any) -> Any:
        from langsmith import APIConnectionError, APIStatusError

        try:
            return request(**arguments).json()
        except APIStatusError as error:
            status = error.status_code
            cause = _KEY_REFUSED if status in (401, 403) else describe_failure(self._url, status)
            raise RequestFailed(cause, status, error.response.headers.get("retry-after")) from None
        except APIConnectionError:
            raise RequestFailed(describe_failure(self._url, None), None) from None
        except UnicodeEncodeError:  # The key cannot be sent in a header.
            raise RequestFailed(_KEY_REFUSED, 401) from None
        except ValueError:
            raise RequestFailed(describe_failure(self._url, 200), 200) from None


def _any_of(conditions: list[str]) -> str:
    return f"or({', '.join(conditions)})" if conditions[1:] else conditions[0]
