"""Large exports and a packed flood, each read in a process of its own."""

import gzip
import json
import random
import subprocess
import sys
from itertools import count

from benchmarks.speed.ratio import Ratio

_SIZE = 300 * 10**6
_MEASURED = """
import resource, sys
from pathlib import Path
from ctxsweep.cli.main import main
from ctxsweep.logs.overview import overview
from ctxsweep.logs.read import read_paths, read_upload

path = Path(sys.argv[1])
{work}
used = resource.getrusage(resource.RUSAGE_SELF)
print(used.ru_maxrss * 1024 / 1e6, used.ru_utime + used.ru_stime)
"""
_READ = """
reading = read_paths([path])
assert not reading.errors and overview(reading)
assert sum(len(trace.calls) for trace in reading.traces) == {calls}
assert len({{trace.digest for trace in reading.traces}}) == len(reading.traces)
"""
_REFUSALS = {
    "replay": "assert main(['replay', str(path), '--db', str(path) + '.db']) == 2",
    "import": "assert main(['import', str(path), '--db', str(path) + '.db']) == 2",
    "an upload": "assert 'JSON values' in read_upload('log', path.read_bytes()).errors[0]",
}


def measure(folder):
    path = folder / "export.jsonl"
    for what, records in (
        ("LangSmith runs", langsmith_runs),
        ("whole conversations", whole_conversations),
    ):
        calls = write_log(path, records, _SIZE)
        peak, seconds = _used(_READ.format(calls=calls), path)
        what = f"peak memory for {calls:,} calls as {what}, read in {seconds:.0f} CPU s / the file"
        yield Ratio(what, peak, path.stat().st_size / 1e6, "MB", at_most=3)
    # In pieces, since a child's peak memory starts from its parent's.
    with gzip.open(path, "wb", 1) as file:
        file.writelines([b"[", *[b"{}," * 2**20] * 50, b"{}]"])
    for what, work in _REFUSALS.items():
        peak, seconds = _used(work, path)
        what = f"{what} refusing 150 MiB of `{{}},` in {path.stat().st_size / 1e6:.1f} MB of gzip"
        yield Ratio(f"{what} / its allowance", seconds, 10, "CPU s", at_most=1)
        yield Ratio("the same, in peak memory", peak, 1000, "MB", at_most=1)


def _used(work, path):
    command = [sys.executable, "-c", _MEASURED.format(work=work), path]
    return map(float, subprocess.run(command, capture_output=True, check=True).stdout.split())


def write_log(path, records, size):
    """Returns the number of model calls in it."""
    calls = 0
    with path.open("wb") as file:
        for thread in count():
            messages = _messages(thread)
            calls += sum(message["type"] == "ai" for message in messages)
            for record in records(thread, messages):
                file.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")
            if file.tell() >= size:
                break
    return calls


def _messages(thread):
    """Twenty model calls. An emoji makes Python keep a text at four bytes a character."""
    chance, messages = random.Random(thread), []

    def say(kind, length, **fields):
        text = chance.randbytes(length // 2).hex(" ", 4)
        messages.append(
            {"type": kind, "id": f"{thread}-{len(messages)}", "content": text, **fields}
        )

    for step in range(10):
        usage = {"input_tokens": 900 * step + 50, "output_tokens": 80}
        billed = {"usage_metadata": usage, "response_metadata": {"model_name": "gpt-5.4"}}
        call = {"name": "find", "args": {"id": f"{thread}-{step}"}, "id": f"c{thread}-{step}"}
        say("human", 150)
        say("ai", 100, tool_calls=[call], **billed)
        say("tool", 2500, tool_call_id=call["id"])
        say("ai", 300, **billed)
        messages[-1]["content"] += " 🙂"
    return messages


def langsmith_runs(thread, messages):
    for at in range(len(messages) - 1, 0, -2):
        yield {
            "id": f"run-{thread}-{at}",
            "run_type": "llm",
            "start_time": 1_750_000_000 + at,
            "inputs": {"messages": [messages[:at]]},
            "outputs": {"generations": [[{"message": messages[at]}]]},
            "extra": {"metadata": {"thread_id": f"thread-{thread}"}},
        }


def whole_conversations(thread, messages):
    yield {"id": thread, "messages": messages}
