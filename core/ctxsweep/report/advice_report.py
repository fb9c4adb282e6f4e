"""All the advice on one sweep: made there and then, and given as text or JSON."""

import shlex
import textwrap
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from ctxsweep.analysis.advice.advisor import advise, working_name, working_sweep
from ctxsweep.analysis.advice.cases import Cases, Step
from ctxsweep.analysis.advice.growth import BudgetRange, baseline_runs, budget_range
from ctxsweep.analysis.advice.outcome import Advice, Rival
from ctxsweep.analysis.floor import default_measure
from ctxsweep.analysis.results import Results, load_results, load_turns
from ctxsweep.analysis.summary import Run, longest, summarise
from ctxsweep.report import advice_text as words
from ctxsweep.report.snippets import snippet
from ctxsweep.report.table import Column
from ctxsweep.runs.measures.measure import (
    COST,
    COST_WITH_REREADS,
    QUOTE_RETENTION,
    REREADS,
)
from ctxsweep.runs.records import Evidence
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.counters import AUTO
from ctxsweep.sweeps import launch
from ctxsweep.sweeps.runner import Progress
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import OWNER, Purpose, Status, Sweep, list_sweeps, sweep_with_id

_WIDTH = 96


@dataclass(frozen=True)
class AdviceReport:
    results: Results
    budgets: BudgetRange
    advice: Advice | None = None

    @property
    def has_a_measure(self) -> bool:
        """Whether there is anything in the sweep to set a floor on."""
        return default_measure(summarise(longest(baseline_runs(self.results.runs)))[0]) is not None

    @property
    def range_reasons(self) -> dict[str, str]:
        lengths = {run.length for run in baseline_runs(self.results.runs)}
        return words.range_reasons(self.budgets, has_curve=len(lengths) > 1)

    @property
    def cautions(self) -> list[str]:
        return words.cautions(summarise(longest(baseline_runs(self.results.runs)))[0])

    @property
    def next_step(self) -> str | None:
        """A replay cannot show that the agent still does its job. This command can."""
        is_replayed = self.results.sweep.evidence is Evidence.REPLAYED
        rows = self.advice.shortlist if self.advice and is_replayed else []
        flags = [flag for row in rows for flag in ("--strategy", str(row.spec))]
        if (counter := self.results.sweep.spec.counter) != AUTO:
            flags += ["--counter", counter]
        return shlex.join(["ctxsweep", "evaluate", "my_agent.py", *flags]) if rows else None

    @property
    def reasons(self) -> list[str]:
        return words.reasons(self.advice, self.results.sweep.length_unit) if self.advice else []

    @property
    def snippet(self) -> str | None:
        """Keeping everything takes no code."""
        advice = self.advice
        if advice is None or advice.choice is None or advice.choice.spec.is_baseline:
            return None
        sweep = self.results.sweep
        return snippet(advice.choice.spec, sweep.spec.counter, deep_agent=sweep.kind.is_deep_agent)

    def as_text(self) -> str:
        sweep, prices = self.results.sweep, ", ".join(self.results.prices) or "none known"
        reasons = [f"{title}: {reason}" for title, reason in self.range_reasons.items()]
        parts = [
            f"sweep {sweep.id}: {sweep.status}; prices: {prices}\n{words.evidence(sweep.kind)}",
            "\n".join(textwrap.fill(caution, _WIDTH) for caution in self.cautions),
            _section(words.range_headline(self.budgets), reasons),
            _section(words.headline(self.advice), self.reasons) + _frontier(self.advice)
            if self.advice
            else "For a strategy as well, give a floor: --min-quality 0.9" * self.has_a_measure,
            self.snippet and self.snippet.rstrip(),
            self.next_step and f"Before you ship, check on your own agent:\n  {self.next_step}",
        ]
        return "\n\n".join(filter(None, parts)).rstrip()

    def as_json(self) -> dict[str, Any]:
        sweep, reasons = self.results.sweep, list(self.range_reasons.values())
        return {
            "id": sweep.id,
            "status": sweep.status,
            "evidence": sweep.evidence,
            **self.results.prices_as_json(),
            "range": asdict(self.budgets) | {"reasons": reasons},
            "cautions": self.cautions,
            "advice": self.advice and self._advice_as_json(self.advice),
        }

    def _advice_as_json(self, advice: Advice) -> dict[str, Any]:
        names = self.results.sweep.trace_names

        def cases(own: Cases) -> dict[str, Any]:
            return {"seeds": list(own.seeds), "traces": [names[digest] for digest in own.traces]}

        def rival(own: Rival | None) -> dict[str, Any] | None:
            return own.row.as_json() | {"cost_difference": asdict(own.difference)} if own else None

        return {
            "verdict": advice.verdict,
            "headline": words.headline(advice),
            "reasons": self.reasons,
            "figure": advice.goal.measure.key,
            "min_quality": advice.goal.floor.bound,
            "max_rereads": advice.goal.bound_on(REREADS),
            "ranked_by": advice.goal.cost.key,
            "length": next(iter(advice.searched.lengths), None),
            "choice": advice.choice and advice.choice.as_json(),
            "overall": advice.overall and advice.overall.row.as_json(),
            "overall_baseline": advice.overall and rival(advice.overall.baseline),
            "cheaper": [row.series for row in advice.cheaper],
            "evaluate": self.next_step,
            "confirmed": advice.confirmed,
            "baseline": rival(advice.baseline),
            "tie": rival(advice.tie),
            "pays_from_length": advice.pays_from_length,
            "snippet": self.snippet,
            "searched": cases(advice.searched),
            "held_out": cases(advice.held_out),
            "passed_over": [
                a.row.as_json() | {"failure": a.failure} for a in advice.attempts if a.failure
            ],
            "frontier": [row.series for row in advice.frontier],
            "rows": [row.as_json() for row in advice.tried],
        }


def _section(heading: str, lines: list[str]) -> str:
    wrapper = textwrap.TextWrapper(
        _WIDTH, "- ", "  ", break_on_hyphens=False, break_long_words=False
    )
    return "\n".join([heading, *map(wrapper.fill, lines)])


def _frontier(advice: Advice) -> str:
    goal, rows = advice.goal, advice.frontier
    more = (QUOTE_RETENTION, REREADS, COST) if goal.cost is COST_WITH_REREADS else ()
    columns = [
        [measure.title, *Column("", [row[measure] for row in rows], measure.unit).texts()]
        for measure in dict.fromkeys([goal.measure, *more, goal.cost])
    ]
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
    lines = zip(*padded, ["", *(row.series for row in rows)], strict=True)
    heading = f"\n\nThe frontier of {goal.measure.title} against cost, in the search:"
    return "\n".join([heading, *(f"  {'  '.join(line)}".rstrip() for line in lines)])


def report_on(
    store: Store,
    sweep: Sweep,
    floor: float | None,
    *,
    max_rereads: float | None = None,
    pick_floor: bool = False,
    price: str | None = None,
    workers: int | None = None,
    on_step: Callable[[str], None] = lambda title: None,
    on_progress: Callable[[Progress], None] = lambda progress: None,
) -> AdviceReport:
    # After one search, `latest` is the sweep that it ran in.
    sweep = sweep_with_id(store, sweep.advises_on or sweep.id) or sweep
    results = load_results(store, sweep, price)
    baseline = baseline_runs(results.runs)
    report = AdviceReport(results, budget_range(baseline, load_turns(store, longest(baseline))))
    if floor is None and max_rereads is None and not (pick_floor and report.has_a_measure):
        return report
    working = working_sweep(list_sweeps(store), sweep, OWNER)

    def fetch(step: Step) -> list[Run]:
        nonlocal working
        plan = launch.replan(store, sweep, step.changes(sweep), trusted=sweep.local)
        on_step(step.title)
        if working:
            runner = launch.resume(store, working, plan)
        else:
            runner = launch.begin(
                store, plan, name=working_name(sweep), purpose=Purpose.SEARCH, advises_on=sweep.id
            )
        working = runner.run(workers=workers, on_progress=on_progress)
        if working.status != Status.DONE:
            raise InputError(f"the search was {working.status}; ask again, and its runs are reused")
        return load_results(store, working, results.price).runs

    return replace(report, advice=advise(results, report.budgets, floor, fetch, max_rereads))
