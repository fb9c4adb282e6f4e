"""Sweeps to export, and text that would do harm if it were taken for markup."""

import json
from dataclasses import replace

from ctxsweep.logs.read import read_upload
from ctxsweep.report.exports.bundle import load_bundle
from ctxsweep.sweeps.store.runs import insert_runs
from ctxsweep.sweeps.store.sweeps import put_sweep

MARKUP = (
    "=1+1 <img src=beacon.png onerror=window.pwned=1> ![x](beacon.png) [x](beacon) "
    "<a href='beacon'>x</a> <script>window.pwned=1</script> **b** :red[r] $x$ `c`"
)
ENDPOINT = "http://gateway.invalid:8000/team/v1"
OWN_CODE = "def keep(messages):\n    return messages\n"


def log(text="the private words", tool="read"):
    """A chat log with needs, one of which a small budget loses."""
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": text}]
    for step in range(4):
        arguments = json.dumps({"path": f"src/file_{step % 3}.py", "note": text})
        call = {"id": f"c{step}", "function": {"name": tool, "arguments": arguments}}
        messages += [
            {"role": "assistant", "content": text, "tool_calls": [call | {"type": "function"}]},
            {"role": "tool", "tool_call_id": f"c{step}", "content": f"{text} {'word ' * 120}"},
        ]
    return json.dumps([*messages, {"role": "assistant", "content": "Done."}]).encode()


def trace(text="the private words", name="chat.json", tool="read"):
    return replace(read_upload("chat.json", log(text, tool)).traces[0], name=name)


def as_live(store, sweep):
    """Store a sweep's runs again as those of a real model at `ENDPOINT`, which is never called."""
    live = {"model": "/srv/private/weights/tiny", "base_url": ENDPOINT}
    reason = f"no answer from {ENDPOINT}/chat, and gateway.invalid:8000 refused"
    changes = {"evidence": "live", "model": live["model"], "reason": reason}
    runs = [
        replace(run, key=f"live{number}", params=run.params | {"live": live}, **changes)
        for number, run in enumerate(load_bundle(store, sweep).runs)
    ]
    spec = type(sweep.spec)(**dict(sweep.spec) | {"live": live})
    described = {"spec": spec, "conditions": sweep.conditions | {"live": live}}
    stored = replace(sweep, id="11fe", digest="live", message=reason, **described)
    with store.writing() as connection:
        insert_runs(connection, runs)
        put_sweep(connection, stored, [run.key for run in runs])
    return stored
