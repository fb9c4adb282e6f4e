"""LangSmith and Langfuse on loopback, written from the API definitions that their SDKs ship.

Each refuses a wrong key, applies the filters, returns only the fields asked for, and pages.
"""

import base64
import json
import re
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import get_args
from urllib.parse import parse_qsl, urlsplit

from langsmith import utils
from langsmith.types import RunSelectField
from langsmith.types.run_query_v2_params import RunQueryV2Params

from tests.logs.test_rebuild import SYSTEM, conversation

KEY, PUBLIC_KEY = "lsv2_pt_made_up_secret", "pk-lf-made-up"
PROJECT, PROJECT_ID = "my agent", "0b0e7a52-0000-4000-8000-000000000001"
PAGE_SIZE = 4


def calls_of_thread(name, days_ago=(1, 1, 1), threaded=True):
    """Six model calls, in one trace for each of the thread's three questions."""
    chat, now = conversation(name), datetime.now(UTC)
    return [
        {
            "id": f"{name}-{at}",
            "trace": f"{name}-trace-{at // 4 if threaded else 0}",
            "thread": name if threaded else None,
            "time": now - timedelta(days=days_ago[at // 4], seconds=60 - at),
            "request": [SYSTEM, *chat[:at]],
            "reply": chat[at],
            "tokens": 100 + at,
        }
        for at in range(1, len(chat), 2)
    ]


class Refusal(Exception):
    def __init__(self, status):
        self.status = status


class TracingService:
    def __init__(self, calls):
        self.calls = calls
        self.requests = []
        self.interfere = lambda number, query: None
        """Given each request's number and parameters. It may raise `Refusal`."""

    def page(self, records, cursor):
        """Newest first. The second page is empty, as both APIs allow."""
        pages = [records[::-1][at : at + PAGE_SIZE] for at in range(0, len(records), PAGE_SIZE)]
        pages = [*pages[:1], [], *pages[1:]]
        at = int(cursor or 0)
        return pages[at], str(at + 1) if pages[at + 1 :] else None

    def within(self, start, end):
        start, end = map(datetime.fromisoformat, (start, end))
        return [call for call in self.calls if start <= call["time"] < end]


class LangSmith(TracingService):
    address = f"langsmith://{PROJECT}"

    def environment(self, url):
        return {"LANGSMITH_ENDPOINT": f"{url}/api/v1", "LANGSMITH_API_KEY": KEY}

    def answer(self, path, headers, query):
        if headers["X-API-Key"] != KEY:
            raise Refusal(401)
        if path == "/api/v2/sessions":
            return {
                "items": [{"id": PROJECT_ID, "name": PROJECT}] if query["name"] == PROJECT else []
            }
        if path != "/api/v2/runs/query":
            raise Refusal(404)
        start, end = query["min_start_time"], query["max_start_time"]
        if (
            not query.keys() <= RunQueryV2Params.__annotations__.keys()
            or not set(query["selects"]) <= set(get_args(RunSelectField))
            or query["project_ids"] != [PROJECT_ID]
            or query["run_type"] != "LLM"
            or query["page_size"] > 1000
            or datetime.fromisoformat(end) - datetime.fromisoformat(start) > timedelta(days=401)
        ):
            raise Refusal(400)
        calls = [c for c in self.within(start, end) if c["id"] in query.get("ids", [c["id"]])]
        if "filter" in query:
            threads = re.findall(r'eq\(thread_id, ("[^"]*")\)', query["filter"])
            calls = [call for call in calls if json.dumps(call["thread"]) in threads]
        runs = [
            {key: value for key, value in self.run(call).items() if key.upper() in query["selects"]}
            for call in calls
        ]
        items, cursor = self.page(runs, query.get("cursor"))
        return {"items": items, "next_cursor": cursor}

    def run(self, call):
        return {
            "id": call["id"],
            "run_type": "LLM",
            "trace_id": call["trace"],
            "thread_id": call["thread"],
            "parent_run_ids": [call["trace"]],
            "start_time": call["time"].isoformat().replace("+00:00", "Z"),
            "inputs": {"messages": call["request"]},
            "outputs": {"choices": [{"message": call["reply"]}]},
            "metadata": {"ls_model_name": "claude-sonnet-4-5"},
            "prompt_tokens": call["tokens"],
            "completion_tokens": 9,
            "prompt_token_details": {"raw": {"cache_read": 40}},
        }


class Langfuse(TracingService):
    address = "langfuse://"
    thread_is_a_session = True

    def environment(self, url):
        keys = {"LANGFUSE_PUBLIC_KEY": PUBLIC_KEY, "LANGFUSE_SECRET_KEY": KEY}
        return {"LANGFUSE_BASE_URL": url, **keys}

    def answer(self, path, headers, query):
        login = base64.b64encode(f"{PUBLIC_KEY}:{KEY}".encode()).decode()
        if headers["Authorization"] != f"Basic {login}":
            raise Refusal(401)
        if path != "/api/public/v2/observations":
            raise Refusal(404)
        if int(query["limit"]) > 1000 or query["type"] != "GENERATION":
            raise Refusal(400)
        calls = self.within(query["fromStartTime"], query["toStartTime"])
        for condition in json.loads(query.get("filter", "[]")):
            calls = [call for call in calls if self.matches(self.observation(call), condition)]
        data, cursor = self.page(calls, query.get("cursor"))
        data = [self.observation(call, ["core", *query["fields"].split(",")]) for call in data]
        return {"data": data, "meta": {"cursor": cursor} if cursor else {}}

    def matches(self, observation, condition):
        match condition:
            case {"type": "stringOptions", "operator": "any of", "column": "id" | "sessionId"}:
                return observation[condition["column"]] in condition["value"]
            case {"type": "stringObject", "operator": "=", "column": "metadata"}:
                return observation["metadata"].get(condition["key"]) == condition["value"]
        raise Refusal(400)

    def observation(self, call, fields=None):
        usage = {"input": call["tokens"] - 40, "input_cache_read": 40, "output": 9}
        groups = {
            "core": {
                "id": call["id"],
                "traceId": call["trace"],
                "startTime": call["time"].isoformat(timespec="milliseconds").replace("+00:00", "Z"),
                "projectId": "project",
                "parentObservationId": "agent",
                "type": "GENERATION",
            },
            "basic": {
                "level": "DEFAULT",
                "sessionId": call["thread"] if self.thread_is_a_session else "",
            },
            "io": {"input": json.dumps(call["request"]), "output": json.dumps(call["reply"])},
            "metadata": {"metadata": {"thread_id": call["thread"]} if call["thread"] else {}},
            "model": {"model": "claude-sonnet-4-5"},
            "usage": {"usageDetails": usage | {"total": call["tokens"] + 9}},
        }
        return {key: value for name in fields or groups for key, value in groups[name].items()}


class LangfuseWithoutSessions(Langfuse):
    """LangGraph's `thread_id` is only in the metadata."""

    thread_is_a_session = False


@contextmanager
def serving(service):
    """Yields the environment variables that point the SDK at the service."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            query = json.loads(body) if body else dict(parse_qsl(url.query))
            service.requests.append(query)
            try:
                service.interfere(len(service.requests), query)
                status, answer = 200, service.answer(url.path, self.headers, query)
            except Refusal as refusal:
                # The worst that a server could do: it repeats the key.
                status, answer = refusal.status, {"detail": f"refused {KEY}"}
            data = json.dumps(answer).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(data)

        def do_POST(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield service.environment(f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()


@contextmanager
def connected(service, monkeypatch):
    """The service, with this process's SDKs pointed at it."""
    with serving(service) as environment:
        for name, value in (environment | {"NO_PROXY": "127.0.0.1"}).items():
            monkeypatch.setenv(name, value)
        # LangSmith's SDK remembers the environment.
        utils.get_env_var.cache_clear()
        try:
            yield service
        finally:
            utils.get_env_var.cache_clear()
