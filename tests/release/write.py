"""Wrote `files/93fd0d6`. A release's files are never edited, or written by a later release.

It imports that release's modules, so copy it into a checkout of the release and run it there:
`python -m tests.release.write FOLDER`. Its first version wrote `files/0d4eab4`.
"""

import json
import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from ctxsweep.strategies.registry import builtin_strategies
from ctxsweep.traces.trace import LogSettings
from tests.evaluation.agents import evaluated, tasks
from tests.live.provider import KEY, MODEL, providing

import ctxsweep
from ctxsweep.runs.spec import SweepSpec
from ctxsweep.runs.spec_file import spec_as_toml
from tests.release import surfaces
from tests.release.surfaces import command, keys_of, printed

COMMANDS = "dashboard sweep replay views list show resume advise calibrate export import name"
COMMANDS += " publish unpublish delete evaluate"
CALLABLES = "middleware HistoryManager HistoryManager.prepare HistoryManager.aprepare"
CALLABLES += " Strategy.apply History.tokens History.index_of evaluate save_logs"
SPECS = [
    "trimming:max_tokens=400",
    "batched:max_tokens=400",
    "ledger:max_tokens=500",
    "workset:max_tokens=600",
    "masking:max_tokens=500",
    "summary:max_tokens=500",
    "retrieval:max_tokens=500",
    "window:size=6,delete=true",
    "langchain-summarization:max_tokens=400",
    "masking:max_tokens=600+summary:max_tokens=450",
]
SMALL = {"items": 6, "subtopics": 2, "document_tokens": 60}


def write_spec_files():
    """As the pages' "Spec as TOML" writes them."""
    usual = {"strategies": ("trimming", "masking"), "max_tokens": 700, "lengths": 3, "seeds": 1}
    for name, values in {
        "report": usual | {"options": SMALL, "lengths": (0, 3)},
        "support": usual | {"scenario": "support", "options": {"shapes": "mixed"}},
    }.items():
        Path(f"{name}.toml").write_text(spec_as_toml(SweepSpec(**values)))
    replay = SweepSpec(strategies=("trimming", "masking+summary", "window"), max_tokens=300)
    settings = LogSettings(limit=2, strict=True)
    Path("replay.toml").write_text(spec_as_toml(replay, ["log.json", "other.json"], settings))
    Path("log.json").write_text(json.dumps(log_of(8)) + "\n")
    Path("other.json").write_text(json.dumps(log_of(5)) + "\n")


def log_of(reads):
    """A made-up conversation, whose calls come back to paths that its first result listed."""
    paths = [f"docks/pier_{number}.txt" for number in range(reads)]
    messages = [{"role": "user", "content": "Weigh the crates on every pier."}]
    for number, path in enumerate(["docks", *paths]):
        function = {"name": "read_file", "arguments": json.dumps({"path": path})}
        call = {"id": f"call_{number}", "type": "function", "function": function}
        text = surfaces.leer(f"c{number}") if number else "\n".join(paths)
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": text})
    return [*messages, {"role": "assistant", "content": "All are weighed."}]


def run_sweeps():
    for name in ("report", "support"):
        command("sweep", f"--spec={name}.toml", f"--name={name}")
    command("replay", "--spec=replay.toml", "--name=replay")
    with providing() as provider:
        os.environ.update(OPENAI_API_KEY=KEY, OPENAI_BASE_URL=provider.url)
        live = [f"--model={MODEL}", "--no-check", "--strategy=trimming"]
        short = ["sweep", "--spec=report.toml", "--lengths=0", "--seeds=1", *live]
        command(*short, "--name=live-agent")
        command(*short, "--name=live-paused", "--max-total-tokens=6000", "--concurrency=1", code=3)
        provider.behave = lambda body: {"content": "?"} if len(str(body)) > 6000 else None
        reading = ["--scenario=report:items=24,subtopics=2,document_tokens=60", "--live=reader"]
        command("sweep", *reading, "--lengths=0,14", "--seeds=1", *live, "--name=live-reader")
        provider.first()
        command("replay", "log.json", *live, "--max-tokens=300", "--turns=2", "--name=live-replay")
        estimate = printed(*short, "--dry-run")
    evaluated(own_tasks=tasks, name="evaluated")
    paused = evaluated(own_tasks=tasks, name="evaluated-paused", max_cost=0.0125)
    assert paused.status == "paused" and paused.rows
    command("publish", "support")
    return estimate


def write_memory_files():
    with surfaces.browser() as visit:
        page = visit("/memory?checkpointer=SQLite&store=SQLite&chat_strategy=batched&budget=100")
        for text in ("My pet is a ferret.", "I live in Lisbon.", "I moved to Oslo.", "Hello."):
            surfaces.say(page, text)


def write_threads(spec):
    """They end where the strategy's state, if it has any, decides the next views."""

    def next_views(thread, **update):
        copy = shutil.copy("threads.sqlite", "copy.sqlite")
        return surfaces.converse(copy, thread, [99], "new ink", **update)

    threads = [f"{agent} {spec}" for agent in surfaces.AGENTS]
    for number in range(9):
        for thread in threads:
            surfaces.converse("threads.sqlite", thread, [number], "old ink")
        if number >= 6 and next_views(threads[-1]) != next_views(threads[-1], ctxsweep={}):
            break
    return {thread: next_views(thread) for thread in threads}


def pack(out, name, *paths):
    def anonymous(entry):
        return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    with tarfile.open(out / name, "w:xz") as archive:
        for path in paths:
            archive.add(path, filter=anonymous)


def write(out):
    def save(name, value):
        (out / name).write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n")

    write_spec_files()
    estimate = run_sweeps()
    write_memory_files()
    advice = printed("advise", "replay", "--min-quality=0.5")
    listed = printed("list")
    names = [sweep["name"] for sweep in listed]
    calibrated = printed("calibrate", "live-reader", "--name=reader")
    shutil.copy(calibrated["path"], out)
    Path("expected").mkdir()
    Path("expected/list.json").write_text(json.dumps(listed))
    for name in names:
        Path(f"expected/{name}.json").write_text(json.dumps(printed("show", name)))
        command("export", name, f"--out=exports/{name}.json")
    pack(out, "results.tar.xz", "results.duckdb", "results.duckdb.d", "exports", "expected")
    for path in [*Path().glob("*.toml"), "log.json", "other.json"]:
        shutil.copy(path, out)

    with_reader = printed("sweep", "--spec=support.toml", "--lengths=3,12", "--reader=reader")
    save("with-reader.json", [row["quality"] for row in with_reader["rows"]])
    outputs = {
        "sweep --spec=report.toml --model=gpt-4o --dry-run": estimate,
        "calibrate live-reader": calibrated,
        "advise replay --min-quality=0.5": advice,
        "advise report": printed("advise", "report"),
    }
    interface = {
        "names": ctxsweep.__all__,
        "arguments": {name: surfaces.arguments_of(name) for name in CALLABLES.split()},
        "strategies": {
            name: {p.name: list(p.choices or [p.default]) for p in strategy.describe()}
            for name, strategy in builtin_strategies().items()
        },
        "flags": {name: surfaces.flags_of(name) for name in COMMANDS.split()},
        "keys": {line: sorted(keys_of(output)) for line, output in outputs.items()},
        "columns": {n: command("export", n, "--format=csv").splitlines()[0] for n in names},
    }
    save("interface.json", interface)

    views = {thread: views for spec in SPECS for thread, views in write_threads(spec).items()}
    Path("views.json").write_text(json.dumps(views))
    pack(out, "threads.tar.xz", "threads.sqlite", "views.json")


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    target.mkdir()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(
            CTXSWEEP_DB="results.duckdb", CTXSWEEP_WORKERS="1", CTXSWEEP_READERS="readers"
        )
        write(target)
