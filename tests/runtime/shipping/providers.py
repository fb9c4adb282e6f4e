"""Strict stand-ins for Anthropic and OpenAI on loopback. Each keeps a cache and a bill.

The rules are those of Anthropic's pages on prompt caching and preserved thinking, of OpenAI's
`response_create_params.py`, and the role orders that other servers behind its client refuse.
"""

import hashlib
import json
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import accumulate, pairwise

from ctxsweep.runtime.history.messages import leaves

SHORTEST_ENTRY, LOOK_BACK = 1024, 20


class Refused(Exception):
    pass


def require(holds, reason):
    if not holds:
        raise Refused(reason)


def tokens(unit):
    """Four characters of what it says to a token, and four tokens of framing."""
    return len(" ".join(leaves(unit))) // 4 + 4


def prefixes(units):
    """A name for the prompt up to the end of each unit."""
    chained = accumulate(
        (json.dumps(unit, sort_keys=True) for unit in units),
        lambda before, unit: hashlib.sha256(f"{before}{unit}".encode()).hexdigest(),
        initial="",
    )
    return list(chained)[1:]


class Mock:
    """Answers with the AI messages of a recording, in order."""

    def __init__(self, recording):
        self.replies = [message for message in recording if message.type == "ai"]
        self.requests, self.entries, self.billed = [], set(), Counter()
        self.reads = []

    def cost(self, rates):
        return sum(getattr(rates, kind) * count for kind, count in self.billed.items()) / 1e6

    def bill(self, units, found, written, reply):
        """`found` and `written` count the units that were read from the cache and put in it."""
        sizes = [0, *accumulate(map(tokens, units))]
        read = sizes[found] if sizes[found] >= SHORTEST_ENTRY else 0
        write = sizes[written] - read if sizes[written] >= SHORTEST_ENTRY else 0
        usage = Counter(cache_read=read, cache_write=write, input=sizes[-1] - read - write)
        usage["output"] = tokens(reply)
        self.billed.update(usage)
        self.reads.append(read)
        return usage


class Claude(Mock):
    def __init__(self, recording, *, thinks=True, window=None):
        super().__init__(recording)
        self.thinks, self.thoughts_sent = thinks, []
        self.window, self.overflows = window, 0

    def answer(self, body):
        units, marks = self._units(body)
        self._check_shape(body["messages"])
        if self.window and (size := sum(map(tokens, units))) > self.window:
            self.overflows += 1
            raise Refused(f"prompt is too long: {size} tokens > {self.window} maximum")
        self._check_marks(marks, body.get("cache_control"), len(units))
        is_manual = body.get("thinking", {}).get("type") == "enabled"
        opens_loop = self._check_loop(body["messages"]) if is_manual else True
        signature = self._check_thinking(units, binds=not is_manual)
        reply = self.replies[len(self.requests)]
        self.requests.append(body)
        thought = {"type": "thinking", "thinking": "Let me see.", "signature": signature}
        content = [thought] if self.thinks and opens_loop else []
        content += [{"type": "text", "text": reply.text}] if reply.text.strip() else []
        content += [
            {"type": "tool_use", "id": call["id"], "name": call["name"], "input": call["args"]}
            for call in reply.tool_calls
        ]
        names = prefixes(units)
        near = {end for mark in marks for end in range(max(mark - LOOK_BACK + 1, 0), mark + 1)}
        found = max((end + 1 for end in near if names[end] in self.entries), default=0)
        self.entries.update(names[mark] for mark in marks)
        usage = self.bill(units, found, max(marks, default=-1) + 1, content)
        message = {
            "id": f"msg_{len(self.requests)}",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": content,
            "stop_reason": "tool_use" if reply.tool_calls else "end_turn",
            "usage": {
                "input_tokens": usage["input"],
                "output_tokens": usage["output"],
                "cache_read_input_tokens": usage["cache_read"],
                "cache_creation_input_tokens": usage["cache_write"],
            },
        }
        return list(_events(message)) if body.get("stream") else message

    def _units(self, body):
        """The prompt as (role, block), without the marks, and the marks by their place."""
        units = [("tools", tool) for tool in body.get("tools", [])]
        for message in [{"role": "system", "content": body.get("system")}, *body["messages"]]:
            units += [(message["role"], _hoisted(block)) for block in _blocks(message)]
        marks = {i: b["cache_control"] for i, (_, b) in enumerate(units) if "cache_control" in b}
        bare = [(role, {k: v for k, v in b.items() if k != "cache_control"}) for role, b in units]
        return bare, marks

    def _check_marks(self, marks, on_request, count):
        require(len(marks) + bool(on_request) <= 4, "more than 4 cache marks")
        if on_request:
            last = marks.setdefault(count - 1, on_request)
            require(last.get("ttl", "5m") == on_request.get("ttl", "5m"), "two lifetimes")
        hours = [marks[place].get("ttl") == "1h" for place in sorted(marks)]
        require(hours == sorted(hours, reverse=True), "a 1h mark follows a 5m mark")

    def _check_shape(self, messages):
        require(messages and messages[0]["role"] == "user", "the first message is not the user's")
        waiting = set()
        for message in messages:
            blocks = _blocks(message)
            require(blocks and all(b.get("text", "x").strip() for b in blocks), "empty content")
            results = {b["tool_use_id"] for b in blocks if b["type"] == "tool_result"}
            require(results == waiting, "calls and results do not match")
            waiting = {b["id"] for b in blocks if b["type"] == "tool_use"}
        require(not waiting, "a call has no result")

    def _check_loop(self, messages):
        """Manual thinking comes only at the opening of a turn, where it must stay."""
        asked = max(
            i
            for i, message in enumerate(messages)
            if message["role"] == "user" and _blocks(message)[-1]["type"] != "tool_result"
        )
        loop = messages[asked + 1 :]
        require(not loop or _blocks(loop[0])[0]["type"] == "thinking", "no opening thinking")
        return not loop

    def _check_thinking(self, units, *, binds):
        """Returns the signature of a new block: its number, its forerunner's, and its prefix."""
        said, last, count = [], "none", 0
        names = ["", *prefixes([unit for unit in units if unit[1].get("type") != "thinking"])]
        for role, block in units:
            if block.get("type") != "thinking":
                said.append(role)
                continue
            number, forerunner, prefix = block["signature"].split()
            if binds:
                require(prefix == names[len(said)], "a thinking block is stale")
                require(last in ("none", forerunner), "thinking is missing from the middle")
            last, count = number, count + 1
        self.thoughts_sent.append(count)
        return f"{len(self.requests)} {last} {names[-1]}"


def _blocks(message):
    content = message["content"] or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _hoisted(block):
    """A mark on the last part of a tool result stands for one on the result."""
    parts = block.get("content")
    if not (isinstance(parts, list) and parts and "cache_control" in parts[-1]):
        return block
    last = dict(parts[-1])
    return block | {"cache_control": last.pop("cache_control"), "content": [*parts[:-1], last]}


def check_server_tools(messages):
    """A server tool's result follows its call, in the same reply or at the start of the next."""
    waiting = set()
    for message in messages:
        blocks = _blocks(message)
        if message["role"] == "user":
            only_results = all(block["type"] == "tool_result" for block in blocks)
            require(only_results or not waiting, "text follows a server call that is running")
            continue
        earlier = set(waiting)
        for block in blocks:
            if block["type"] in ("server_tool_use", "mcp_tool_use"):
                waiting.add(block["id"])
            elif block["type"].endswith("_tool_result"):
                require(block["tool_use_id"] in waiting, "a server result has no call")
                waiting.remove(block["tool_use_id"])
        require(not earlier & waiting, "a server call has no result")


def _events(message):
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "tool_use":
            start = block | {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        else:
            fields = [field for field in block if field != "type"]
            start = block | dict.fromkeys(fields, "")
            deltas = [{"type": f"{field}_delta", field: block[field]} for field in fields]
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"]}
    yield {"type": "message_delta", "delta": ending, "usage": message["usage"]}
    yield {"type": "message_stop"}


class ChatServer(Mock):
    """Chat Completions. It caches any shared prefix, or from GPT-5.6 on only whole prompts."""

    def answer(self, body):
        messages = body["messages"]
        require(not (fault := refused_shape(messages)), fault)
        require("cache_control" not in json.dumps(body), "unknown parameter cache_control")
        reply = self.replies[len(self.requests)]
        self.requests.append(body)
        calls = [
            {
                "id": call["id"],
                "type": "function",
                "function": {"name": call["name"], "arguments": json.dumps(call["args"])},
            }
            for call in reply.tool_calls
        ]
        said = {"role": "assistant", "content": reply.text, "tool_calls": calls or None}
        units = [*body.get("tools", []), *messages]
        names, has_breakpoints = prefixes(units), body["model"].startswith("gpt-5.6")
        found = max((i + 1 for i, name in enumerate(names) if name in self.entries), default=0)
        self.entries.update(names[-1:] if has_breakpoints else names)
        usage = self.bill(units, found, len(units), said)
        output = usage.pop("output")
        return {
            "id": f"c{len(self.requests)}",
            "object": "chat.completion",
            "model": body["model"],
            "choices": [{"index": 0, "message": said, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": usage.total(), "completion_tokens": output},
        }


def refused_shape(messages):
    """Why some provider would refuse these messages, which are in OpenAI's form."""
    spoken = [message for message in messages if message["role"] not in ("system", "developer")]
    if spoken and spoken[0]["role"] != "user":
        return "it does not open with the user"
    waiting = set()
    for before, message in pairwise([{"role": None}, *spoken, {"role": None}]):
        pair = before["role"], message["role"]
        if pair in (("user", "user"), ("tool", "user"), ("assistant", "assistant")):
            return f"{pair[1]} follows {pair[0]}"
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return "a result has no call"
            waiting.remove(message["tool_call_id"])
        elif waiting:
            return "a call has no result"
        waiting |= {call["id"] for call in message.get("tool_calls") or ()}
    return None


@contextmanager
def serving():
    """A server with a `url`, which answers through whatever its `mock` is set to."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            try:
                status, answer = 200, server.mock.answer(body)
            except Refused as reason:
                error = {"type": "invalid_request_error", "message": str(reason)}
                status, answer = 400, {"type": "error", "error": error}
                if self.path.startswith("/model/"):  # Bedrock
                    answer = {"__type": "ValidationException", "message": str(reason)}
            kind, text = "application/json", json.dumps(answer)
            if isinstance(answer, list):
                kind = "text/event-stream"
                text = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in answer)
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
