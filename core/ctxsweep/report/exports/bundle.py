"""A whole sweep out of the store, and the same without this machine's folders and endpoints.

The text of traces and transcripts is left as it is. Tool definitions lose their credentials, which
earlier releases stored.
"""

import json
import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import PureWindowsPath
from typing import Any

from ctxsweep.agent.scenarios.registry import available_scenarios
from ctxsweep.analysis.advice.stored import finished_searches
from ctxsweep.analysis.summary import Run
from ctxsweep.logs.tool_schemas import without_credentials
from ctxsweep.logs.trace import Trace
from ctxsweep.runs.records import RunResult, Turn
from ctxsweep.runtime.strategies.spec import Spec
from ctxsweep.sweeps.store.blobs import get_traces
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.runs import whole_runs
from ctxsweep.sweeps.store.sweeps import OWNER, Sweep, list_sweeps


@dataclass(frozen=True)
class Bundle:
    """A sweep with all its runs and traces, as an export holds them."""

    sweep: Sweep
    runs: list[RunResult]
    """Those that had finished, in the order planned."""
    traces: dict[str, bytes]
    """`Trace.content` by digest."""
    search: "Bundle | None" = None
    """The latest search for advice on it, whose runs its recommendation may rest on."""


def load_bundle(store: Store, sweep: Sweep) -> Bundle:
    search = next(iter(finished_searches(list_sweeps(store), sweep, sweep.owner)), None)
    return replace(_load_one(store, sweep), search=_load_one(store, search) if search else None)


def _load_one(store: Store, sweep: Sweep) -> Bundle:
    traces = get_traces(store, [trace.digest for trace in sweep.kind.traces])
    return Bundle(sweep, whole_runs(store, sweep.id), traces)


WITHHELD = "https://withheld.invalid"
"""Stands for any endpoint. No name under `.invalid` resolves, so a key cannot be sent there."""

_STARTS = r"""(?<![^\s=:+,'"(\[])"""
_PLACE = re.compile(
    r"""(?P<url>\b[A-Za-z]\w{0,15}://[^\s,'"<>)]*)"""
    # A folder's name may hold spaces, so a path goes on to its last slash.
    rf"""|{_STARTS}(?P<absolute>(?:[A-Za-z]:|~\w*)?[/\\](?=\S)(?:[^/\\:=\n]*+[/\\])*+"""
    r"""[^/\\\s,:'"]*)"""
    # Without a suffix, a relative path cannot be told from the name of a model.
    r"""|(?:^|(?<=[=+:]))(?:[^/\\:=+\s]*+[/\\])++[^/\\:=+\s]*\.(?:py|json|csv)\b"""
)
_PROSE = ("reason", "reasons", "message", "finding")


class Redaction:
    """Removes folders and endpoints from the text of one sweep.

    A path keeps its last part, and different paths stay different.
    """

    def __init__(self, sweep: Sweep | None = None) -> None:
        self._names: dict[str, str] = {}
        endpoint = (sweep.spec.live.base_url if sweep and sweep.spec.live else None) or WITHHELD
        host = endpoint.rpartition("://")[2].partition("/")[0].rpartition("@")[2]
        host = re.sub(r":\d+$", "", host).strip("[]")
        is_known = host and endpoint != WITHHELD
        self._host = re.compile(rf"\b{re.escape(host)}\b(:\d+)?") if is_known else None
        # Numbered in this order, so that every export of the sweep uses the same names.
        self.value(sweep.series if sweep else [])

    def text(self, text: str) -> str:
        return _PLACE.sub(self._stand_in, text)

    def value(self, value: Any, key: str = "") -> Any:
        """Any JSON value. `key` is the name that it stands under."""
        if isinstance(value, dict):
            return {k: v if k == "traces" else self.value(v, k) for k, v in value.items()}
        if isinstance(value, list):
            return [self.value(item, key) for item in value]
        if not value or not isinstance(value, str):
            return value
        if key == "base_url":
            return WITHHELD
        if key in _file_options():
            return _last_part(value)
        if key == "scenario":
            names = "|".join(_file_options())
            value = re.sub(rf"\b({names})=([^,]*)", lambda m: f"{m[1]}={_last_part(m[2])}", value)
        text = self.text(value)
        return self._host.sub(WITHHELD, text) if self._host and key in _PROSE else text

    def sweep(self, sweep: Sweep) -> Sweep:
        """The sweep without its folders, its endpoints and a visitor's token."""
        spec = sweep.spec.model_validate(self.value(sweep.spec.model_dump(mode="json")))
        described = self._fields(sweep, "message", "conditions", "series")
        return replace(sweep, owner=OWNER, spec=spec, **described)

    def priced(self, run: Run) -> Run:
        price = run.price and replace(run.price, name=self.text(run.price.name))
        described = self._fields(run, "strategy", "series", "reason", "trace_name")
        return replace(run, spec=Spec(self.text(str(run.spec))), price=price, **described)

    def run(self, run: RunResult) -> RunResult:
        names = ("strategy", "spec", "params", "reason", "model", "embedding_model")
        turns, loop_turns = (list(map(self._turn, own)) for own in (run.turns, run.loop_turns))
        return replace(run, turns=turns, loop_turns=loop_turns, **self._fields(run, *names))

    def _turn(self, turn: Turn) -> Turn:
        has_text = turn.finding or turn.model
        return replace(turn, **self._fields(turn, "finding", "model")) if has_text else turn

    def _fields(self, record: object, *names: str) -> dict[str, Any]:
        return {name: self.value(getattr(record, name), name) for name in names}

    def _stand_in(self, match: re.Match[str]) -> str:
        if match["url"]:
            return WITHHELD
        path = PureWindowsPath(_last_part(match[0]))
        if not match["absolute"]:
            return path.name
        if match[0] not in self._names:
            name, number = path.name, 1
            while name in self._names.values() and number < 100:
                number += 1
                name = f"{path.stem}-{number}{path.suffix}"
            self._names[match[0]] = name
        return self._names[match[0]]


def _last_part(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


@cache
def _file_options() -> set[str]:
    scenarios = available_scenarios().values()
    return {p.name for scenario in scenarios for p in scenario.describe() if p.trusted_only}


def _without_tool_credentials(bundle: Bundle) -> Bundle:
    """A trace that changes gets a new digest, so that a copy never shares the stored original."""
    traces, digests = {}, {}
    for digest, content in bundle.traces.items():
        tools = json.loads(content)["tools"]
        if (shown := _shown(tools)) == tools:
            traces[digest] = content
        else:
            trace = replace(Trace.from_content(content), tools=shown)
            traces[trace.digest], digests[digest] = trace.content, trace.digest
    runs = []
    for run in bundle.runs:
        tools = {"tools": _shown(run.params["tools"])} if "tools" in run.params else {}
        trace_digest = digests.get(run.trace or "", run.trace)
        runs.append(replace(run, trace=trace_digest, params=run.params | tools))
    sweep = bundle.sweep
    if digests:
        refs = tuple(
            ref.model_copy(update={"digest": digests.get(ref.digest, ref.digest)})
            for ref in sweep.kind.traces
        )
        sweep = replace(sweep, spec=sweep.spec.model_copy(update={"traces": refs}))
    return Bundle(sweep, runs, traces)


def _shown(tools: Any) -> Any:
    """A strategy's own parameter may also be called `tools`, and is left as it is."""
    if not isinstance(tools, list):
        return tools
    return [without_credentials(tool) if isinstance(tool, dict) else tool for tool in tools]


def redacted(bundle: Bundle) -> Bundle:
    search = bundle.search and redacted(bundle.search)
    bundle = _without_tool_credentials(bundle)
    redaction = Redaction(bundle.sweep)
    runs = [redaction.run(run) for run in bundle.runs]
    return Bundle(redaction.sweep(bundle.sweep), runs, bundle.traces, search)
