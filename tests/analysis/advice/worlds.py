"""Made-up runs whose best answer is known, for tests of `recommend` and of the search."""

from datetime import datetime
from itertools import product

from ctxsweep.analysis.advice.growth import BudgetRange
from ctxsweep.analysis.advice.search import Search
from ctxsweep.analysis.results import Results
from ctxsweep.report.advice_report import AdviceReport
from ctxsweep.runs.fingerprint import code_versions
from ctxsweep.runs.kinds import kind_of
from ctxsweep.runs.spec import ReplaySpec, SimulationSpec
from ctxsweep.sweeps.store.sweeps import Status, Sweep
from tests.priced import priced_run

BUDGETS = BudgetRange(500, {"tool": 1.0}, 100, 40_000, None, 2000, 40_000)


class World:
    """A sweep whose runs come from `figures`, with whatever `rule` changes in them."""

    def __init__(self, spec, rule, stored, code=None):
        self.kind, self.rule, self.steps = kind_of(spec), rule, []
        conditions, series = {"code": code or code_versions()}, ["baseline", *stored]
        fixed = ("", "", series, 0, "", False, datetime(2026, 1, 1))
        sweep = Sweep("id", "", Status.DONE, "", spec, conditions, *fixed)
        self.runs = self.run(stored, self.kind.cells())
        self.results = Results(sweep, self.runs, None)

    def run(self, specs, cells):
        runs = []
        for spec, cell in product(dict.fromkeys(["baseline", *map(str, specs)]), cells):
            name, _, budget = spec.partition(":max_tokens=")
            run = {"kind": self.kind, "spec": spec, "strategy": name, **vars(cell)}
            run["max_tokens"] = int(budget) if budget else None
            run |= self.figures(run)
            runs.append(priced_run(**self.completed(run | (self.rule(run) or {}))))
        return runs

    def completed(self, run):
        return run

    def search(self, floors=()):
        search, self.shares = Search(self.results, BUDGETS, floors), []
        while step := search.step:
            self.steps.append(step)
            self.shares += [search.progress(0), search.progress(0.5)]
            search.take(self.run(step.specs, step.cells))
        return search.recommendation

    def text(self, found):
        report = AdviceReport(self.results, found)
        return " ".join([*report.answer, *report.details])


class Seeds(World):
    """Every configuration scores 0.5, and costs its budget or its history in dollars."""

    def __init__(self, rule, stored=(), code=None, live=None):
        super().__init__(
            SimulationSpec(seeds=3, lengths=(0, 10, 50), live=live), rule, stored, code
        )

    def figures(self, run):
        cost = min(run["max_tokens"] or 10**9, 1000 + 800 * run["length"]) + run["seed"] / 100
        figures = {"turns": 1, "quality": 0.5, "cost_usd": cost, "input_tokens": cost}
        return figures | {"history_tokens": 1000 + 800 * run["length"]}


class Logs(World):
    """A configuration forgets nothing, and costs its budget in dollars. The baseline is 50,000."""

    def __init__(self, rule=lambda run: None, stored=(), count=6):
        traces = [{"name": f"t{n:02}.json", "digest": f"t{n:02}"} for n in range(count)]
        super().__init__(ReplaySpec(traces=traces), rule, stored)

    def figures(self, run):
        run = {"number": int(run["trace"][1:]), "cost_usd": run["max_tokens"] or 50_000}
        run |= {"needs": 100, "needs_kept": 100, "needs_in_context": 100, "rereads": 0}
        run |= {"quotes": 10, "quotes_kept": 10, "turns": 100, "cost_uncached_usd": 10**6}
        return run | {"history_tokens": 40_000 - run["number"]}

    def completed(self, run):
        looped = run["cost_usd"] + 900 * run["rereads"]
        extra = {"input_tokens": run["cost_usd"], "cost_with_rereads_usd": looped}
        return extra | {"trace_name": f"{run['trace']}.json"} | run
