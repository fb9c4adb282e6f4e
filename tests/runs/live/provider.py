"""A strict OpenAI-compatible server on loopback, which can produce real servers' faults."""

import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ctxsweep.agent.models.readers import ReadingChance
from ctxsweep.agent.scenarios.report import ReportScenario
from ctxsweep.runtime.history.messages import from_openai, to_openai

KEY = "test-key-0123456789abcdef"
MODEL = "gpt-4o"
INPUT_RATE, CACHED_RATE, OUTPUT_RATE = 2.5e-6, 1.25e-6, 10e-6
_ORIGINAL, _MIXED = (ReportScenario(shapes=shapes).build(0, 0) for shapes in ("original", "mixed"))


@dataclass
class Raw:
    """A response sent as it is. `drip` is the pause between its bytes."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)
    drip: float = 0


def refusal(status, message, headers=None, **fields):
    return Raw(status, {"error": {"message": message, **fields}}, headers or {})


def calling(name, arguments, call_id="call_1"):
    function = {"name": name, "arguments": arguments}
    return {
        "content": None,
        "tool_calls": [{"id": call_id, "type": "function", "function": function}],
    }


def sensible(body):
    """Writes reports as the simulated model does, and quotes the line that answers a question."""
    tools = [tool["function"]["name"] for tool in body.get("tools", ())]
    if "locate" in tools:
        return calling("locate", '{"ship": "Victoria"}')
    if "leer" in tools:
        view = list(map(from_openai, body["messages"]))
        scenario = _ORIGINAL if view[0].text == _ORIGINAL.system else _MIXED
        return to_openai(scenario.policy(view, ReadingChance(0, 1.0)))
    record, _, question = body["messages"][-1]["content"].rpartition("</record>")
    lines = []
    for number, asked in re.findall(r"(\d+\. )?What is (the .*)\?", question):
        found = re.search(rf"{re.escape(asked)} is [\w ]+", record, re.IGNORECASE)
        lines.append(number + (found[0] if found else "I cannot tell."))
    return {"content": "\n".join(lines) or "OK"}


class Provider:
    """`behave` answers each valid request with a message, a `Raw`, or None for the usual."""

    def __init__(self):
        self.url = ""
        self.behave = lambda body: None
        self.requests, self.times, self.billed = [], [], []
        self.reports_usage, self.cached_tokens, self.cuts_at = True, None, None
        self.seconds = 0
        self.flying = self.most_flying = 0
        self._lock = threading.Lock()

    def first(self, *replies):
        """These for the next requests, and then the usual."""
        waiting = list(replies)
        self.behave = lambda body: waiting.pop(0) if waiting else None

    @property
    def bill(self):
        cached = self.cached_tokens or 0
        return sum(
            (read - cached) * INPUT_RATE + cached * CACHED_RATE + written * OUTPUT_RATE
            for read, written in self.billed
        )

    def answer(self, path, headers, body):
        with self._lock:
            self.requests.append(body)
            self.times.append(time.monotonic())
            self.flying += 1
            self.most_flying = max(self.most_flying, self.flying)
        try:
            time.sleep(self.seconds)
            reply = _objection(path, headers, body) or self.behave(body) or sensible(body)
            return reply if isinstance(reply, Raw) else self._completion(body, reply)
        finally:
            with self._lock:
                self.flying -= 1

    def _completion(self, body, message):
        read = len(json.dumps([body["messages"], body.get("tools")])) // 4
        read, written = min(read, self.cuts_at or read), len(json.dumps(message)) // 4
        self.billed.append((read, written))
        finish = message.get("finish", "tool_calls" if message.get("tool_calls") else "stop")
        choice = {"index": 0, "message": {"role": "assistant"} | message, "finish_reason": finish}
        completion = {"id": "c", "object": "chat.completion", "model": MODEL, "choices": [choice]}
        if self.reports_usage:
            completion["usage"] = {"prompt_tokens": read, "completion_tokens": written}
        if self.cached_tokens is not None:
            completion["usage"]["prompt_tokens_details"] = {"cached_tokens": self.cached_tokens}
        return Raw(200, completion)


def _objection(path, headers, body):
    key = headers.get("api-key") or headers.get("Authorization", "").removeprefix("Bearer ")
    if key != KEY:
        return refusal(401, f"Incorrect API key provided: {key}.")
    if not re.fullmatch(r"/(v1|openai/deployments/[^/]+)/chat/completions(\?.*)?", path):
        return Raw(404, "404 page not found")
    if body["model"] == "missing":
        return refusal(404, "The model `missing` does not exist", code="model_not_found")
    if all(message["role"] in ("system", "developer") for message in body["messages"]):
        return refusal(400, "At least one message must follow the system prompt.")
    waiting, used = set(), set()
    for message in body["messages"]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return refusal(400, "A message with role 'tool' must follow its tool call.")
            waiting.remove(message["tool_call_id"])
            continue
        if waiting:
            break
        for call in message.get("tool_calls", ()):
            named = re.fullmatch(r"[\w-]{1,64}", call["function"]["name"])
            if not (named and call["id"]) or call["id"] in used or len(call["id"]) > 40:
                return refusal(400, "A tool call's name or id is invalid, or used twice.")
            waiting.add(call["id"])
        used |= waiting
    return refusal(400, "Each tool call must be followed by its result.") if waiting else None


@contextmanager
def providing():
    provider = Provider()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            raw = provider.answer(self.path, self.headers, body)
            is_text = isinstance(raw.body, str)
            data = (raw.body if is_text else json.dumps(raw.body)).encode()
            kind = "text/html" if is_text else "application/json"
            with suppress(ConnectionError):
                self.send_response(raw.status)
                usual = {"Content-Type": kind, "Content-Length": len(data)}
                for name, value in (usual | raw.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                for piece in [data[n : n + 1] for n in range(len(data))] if raw.drip else [data]:
                    self.wfile.write(piece)
                    time.sleep(raw.drip)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        provider.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield provider
        finally:
            server.shutdown()
