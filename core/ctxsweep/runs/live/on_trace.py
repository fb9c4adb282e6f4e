"""`replay --model`: does the model, shown a strategy's view, make the call that was recorded?"""

import hashlib
import json
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage

from ctxsweep.agent.items import Item
from ctxsweep.logs.trace import Trace
from ctxsweep.runs.job import Job
from ctxsweep.runs.live.model import LiveModel
from ctxsweep.runs.live.replies import FailedPrompts, answer_text, check_calls
from ctxsweep.runs.measures.values import values_in
from ctxsweep.runs.records import RunResult
from ctxsweep.runs.replay import replay
from ctxsweep.runtime.history.messages import calls_of, from_openai, leaves, text_of
from ctxsweep.runtime.history.transcript import Transcript
from ctxsweep.runtime.records import Ending
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.tools import with_schemas

_JSON_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", dict: "object"}


@dataclass(frozen=True)
class Sample:
    """A recorded turn, as the real model is shown it."""

    turn: int
    view: list[BaseMessage]
    tools: list[dict[str, Any]]
    recorded: list[ToolCall]


def run_on_trace(job: Job, model: LiveModel) -> RunResult:
    result, failed = replay(job), FailedPrompts()
    result.model = model.caller.live.model
    scores: list[tuple[bool, bool, bool]] = []
    for sample in samples(job, result):
        made: list[ToolCall] = []
        given = None
        with failed.catching():
            reply = model.ask_once(sample.view, sample.tools)
            given = _shown(reply.tool_calls) or answer_text(reply)
            check_calls(reply, sample.tools)
            made = reply.tool_calls
        scores.append(score(made, sample.recorded))
        question, answer = "Which call comes next?", _shown(sample.recorded)
        result.items.append(Item("call", question, answer, scores[-1][0], sample.turn, given))
    if scores:
        result.quality, same_values, same_tool = map(fmean, zip(*scores, strict=True))
        result.figures |= {"same_values": same_values, "same_tool": same_tool}
        result.figures["sampled_turns"] = len(scores)
    result.ending, result.reason = failed.ending("sampled turns") or (result.ending, result.reason)
    return result


def samples(job: Job, replayed: RunResult) -> Iterator[Sample]:
    """A sample of the turns that called a tool. It is the same for every strategy."""
    assert job.sweep.live
    if replayed.ending != Ending.DONE:
        return
    trace = Trace.from_content(job.trace_content)
    transcript = Transcript.unpack(replayed.history, replayed.views)
    strategy = parse_strategy(job.configuration.spec, trusted=True)
    tools = with_schemas(_tools(trace), strategy.added_tools)
    calling = [turn for turn in replayed.turns if calls_of(trace.messages[turn.position])]
    chosen = random.Random(job.trace).sample(calling, min(job.sweep.live.turns, len(calling)))
    for turn in sorted(chosen, key=lambda turn: turn.turn):
        view = [_portable(from_openai(record)) for record in transcript.view(turn.turn)]
        yield Sample(turn.turn, view, tools, calls_of(_portable(trace.messages[turn.position])))


def score(made: Sequence[ToolCall], recorded: Sequence[ToolCall]) -> tuple[bool, bool, bool]:
    """Whether some call is a recorded one: in all its arguments, in its values, in its tool."""
    pairs = [(a["args"], b["args"]) for a in made for b in recorded if a["name"] == b["name"]]
    same = any(_normalised(ours) == _normalised(theirs) for ours, theirs in pairs)
    return (
        same,
        same or any(_values(ours) >= _values(theirs) for ours, theirs in pairs),
        bool(pairs),
    )


def _values(arguments: dict[str, Any]) -> set[str]:
    return set(values_in("\n".join(leaves(arguments))))


def _normalised(value: Any) -> Any:
    """The value in a form that ignores spacing, nulls and whether a number is quoted."""
    if isinstance(value, dict):
        return {key: _normalised(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return [_normalised(inner) for inner in value]
    whole = isinstance(value, float) and value.is_integer()
    return " ".join(str(int(value) if whole else value).split())


def _shown(calls: Sequence[ToolCall]) -> str:
    return "\n".join(f"{c['name']} {json.dumps(c['args'], ensure_ascii=False)}" for c in calls)


def _portable(message: BaseMessage) -> BaseMessage:
    """The message's text and tool calls, with ids and names that every provider accepts."""
    text = text_of(message).encode(errors="replace").decode()
    if isinstance(message, ToolMessage):
        return ToolMessage(text, tool_call_id=_call_id(message.tool_call_id))
    if isinstance(message, AIMessage):
        calls = [
            ToolCall(name=_tool_name(call["name"]), args=call["args"], id=_call_id(call["id"]))
            for call in message.tool_calls
        ]
        return AIMessage(text, tool_calls=calls)
    return type(message)(content=text)


def _call_id(recorded: str | None) -> str:
    return hashlib.sha256(ascii(recorded).encode()).hexdigest()[:9]


def _tool_name(recorded: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", recorded)[:64]


def _tools(trace: Trace) -> list[dict[str, Any]]:
    """The log's schemas. Where it has none for a tool, one is made from the recorded calls."""
    known = {t["function"]["name"]: t["function"] for t in trace.tools if "function" in t}
    seen: dict[str, dict[str, Any]] = {}
    for call in (call for message in trace.messages for call in calls_of(message)):
        given = {key: _schema(value) for key, value in call["args"].items() if value is not None}
        seen.setdefault(call["name"], {}).update(given)
    for name, properties in seen.items():
        known.setdefault(name, {"parameters": {"type": "object", "properties": properties}})
    return [
        {"type": "function", "function": function | {"name": _tool_name(name)}}
        for name, function in known.items()
    ]


def _schema(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {"type": "array", "items": _schema(value[0] if value else "")}
    return {"type": _JSON_TYPES.get(type(value), "string")}
