"""Logs of a scripted agent, billed by a stand-in for Claude's cache that has both lifetimes.

The rules are those of Anthropic's page on prompt caching: an entry is written at each mark, lasts
five minutes or an hour from its last use, and needs 1,024 tokens.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path

from ctxsweep.analysis.bill.bill import bill_of
from ctxsweep.logs.read import read_paths, read_upload
from ctxsweep.pricing.price_list import PriceList

CASES = Path(__file__).parents[2] / "cases" / "bills"
START = 1_793_696_400
_LIFETIMES = {"5m": 300, "1h": 3600}
_WRITE_RATES = {"5m": 3.75, "1h": 6, None: 0}


def case_bill(name, price=None):
    (path,) = CASES.glob(f"{name}.jsonl*")
    return bill_of(read_paths([path]).traces, PriceList(price))


def tool(name, words=5):
    return {"name": name, "description": "Looks. " * words, "input_schema": {"type": "object"}}


@dataclass
class Recording:
    lines: list = field(default_factory=list)
    usd: float = 0.0
    """At the prices of claude-sonnet-4-5."""

    def __add__(self, other):
        return Recording(self.lines + other.lines, self.usd + other.usd)

    @property
    def content(self):
        return "\n".join(map(json.dumps, self.lines)).encode()

    def bill(self, price=None):
        """Counted as the stand-in counts, at four characters a token."""
        return bill_of(
            read_upload("log.jsonl", self.content).traces, PriceList(price), "approximate"
        )


def record(
    turns=12,
    *,
    ttl="5m",
    pause=lambda turn: 20,
    system=lambda turn: "",
    tools=lambda turn: [tool("look")],
    model=lambda turn: "claude-sonnet-4-5",
    result_words=200,
    task="Count the jars.",
    with_usage=True,
):
    """One conversation. With a `ttl` of None, its requests have no cache marks."""
    recording, entries, now = Recording(), {}, START
    messages = [{"role": "user", "content": task}]
    mark = {"cache_control": {"type": "ephemeral", "ttl": ttl}} if ttl else {}
    for turn in range(turns):
        now += pause(turn)
        prompt = system(turn) + "You run a seed bank. " * 300
        units = [model(turn), *tools(turn), prompt, *messages]
        marks = [len(units) - len(messages), len(units)] if ttl else []
        read, written, plain = _use_cache(entries, units, marks, now, ttl)
        recording.usd += (read * 0.3 + written * _WRITE_RATES[ttl] + plain * 3 + 40 * 15) / 1e6
        call = {"type": "tool_use", "id": f"{task}{turn}", "name": "look", "input": {"at": turn}}
        response = {"type": "message", "role": "assistant", "model": model(turn), "content": [call]}
        if with_usage:
            response["usage"] = {
                "input_tokens": plain,
                "output_tokens": 40,
                "cache_read_input_tokens": read,
                "cache_creation_input_tokens": written,
                "cache_creation": {f"ephemeral_{ttl or '5m'}_input_tokens": written},
            }
        request = {"model": model(turn), "system": [{"type": "text", "text": prompt, **mark}]}
        request |= {"tools": tools(turn), "messages": list(messages), "timestamp": now}
        recording.lines.append(request | {"response": response})
        text = f"jar {turn} " * result_words
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": text}
        messages += [
            {"role": "assistant", "content": [call]},
            {"role": "user", "content": [result]},
        ]
    return recording


def _use_cache(entries, units, marks, now, ttl):
    """The tokens that are read, written and neither."""
    prefixes = [json.dumps(units[:end]) for end in range(len(units) + 1)]
    alive = [prefix for prefix in prefixes if marks and entries.get(prefix, 0) >= now]
    read, whole = len(alive[-1]) // 4 if alive else 0, len(prefixes[-1]) // 4
    for prefix in alive[-1:] + [prefixes[end] for end in marks if len(prefixes[end]) // 4 >= 1024]:
        entries[prefix] = now + _LIFETIMES[ttl]
    return (read, whole - read, 0) if marks else (0, 0, whole)
