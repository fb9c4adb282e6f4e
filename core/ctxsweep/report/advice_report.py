"""A recommendation as every command, page and report shows it: answer, code and details."""

import shlex
import textwrap
from dataclasses import dataclass

from ctxsweep.analysis.advice.growth import BudgetRange, baseline_runs
from ctxsweep.analysis.advice.recommendation import Recommendation, recommend
from ctxsweep.analysis.advice.stored import stored_candidates
from ctxsweep.analysis.bill.bill import Bill
from ctxsweep.analysis.bill.levers import Saving
from ctxsweep.analysis.bill.stored import has_bill, stored_bill
from ctxsweep.analysis.results import Results
from ctxsweep.analysis.summary import Row, notes_of, summarise
from ctxsweep.report import advice_text as words
from ctxsweep.report.snippets import snippet
from ctxsweep.runs.records import Evidence
from ctxsweep.runtime.history.counters import AUTO
from ctxsweep.sweeps.store.database import Store

DEFAULT_MONTHLY = 1000
_WIDTH = 96


@dataclass(frozen=True)
class AdviceReport:
    """The wording of one recommendation. All of it is plain text, and none of it is log text."""

    results: Results
    recommendation: Recommendation
    bill: Bill | None = None
    """The bill of the sweep's logs, whose levers may save more than any strategy."""
    budgets: BudgetRange | None = None
    monthly: int = DEFAULT_MONTHLY
    """How many conversations there are in a month."""
    provisional: bool = False
    """Whether more runs are on their way."""
    searched: bool = False
    """Whether the candidates come from a finished search, and not from the sweep alone."""

    @property
    def headline(self) -> str:
        verdict = words.headline(self.recommendation)
        return f"Provisional answer: {verdict}" if self.provisional else verdict

    @property
    def answer(self) -> list[str]:
        """The lines to show first: a bigger lever, the headline, the saving and the loss."""
        lines = [self.headline, *words.consequences(self.recommendation, self.monthly)]
        bill, share = self.bill, self._strategy_share
        lever = words.bigger_lever(bill, self.levers, share) if bill else None
        return [lever, *lines] if lever else lines

    @property
    def levers(self) -> list[Saving]:
        """The bill's levers that save more than the chosen strategy does by itself."""
        levers = self.bill.levers if self.bill else []
        return [
            lever for lever in levers if not lever.at_most and lever.share > self._strategy_share
        ]

    @property
    def snippet(self) -> str | None:
        """The code that ships the choice. Keeping everything takes none."""
        found, kind = self.recommendation, self.results.sweep.kind
        if found.choice is None or found.choice.is_baseline:
            return None
        return snippet(
            found.choice.row.spec,
            kind.spec.counter,
            deep_agent=kind.is_deep_agent,
            subagents=any(trace.subagents for trace in kind.traces),
            replaces=found.today.manages_history,
            memory=found.choice.row.memory,
        )

    @property
    def evaluate_command(self) -> str | None:
        """The command that checks the choice on the user's own agent, which a replay cannot."""
        sweep = self.results.sweep
        if sweep.evidence is not Evidence.REPLAYED or not self.snippet:
            return None
        specs = (str(candidate.row.spec) for candidate in self.recommendation.shortlist)
        flags = [flag for spec in specs for flag in ("--strategy", spec)]
        if sweep.spec.counter != AUTO:
            flags += ["--counter", sweep.spec.counter]
        return shlex.join(["ctxsweep", "evaluate", "my_agent.py", *flags])

    @property
    def rows(self) -> list[Row]:
        """The sweep's rows, followed by those of the finalists that only its search ran."""
        own = self.results.rows
        known = {row.series for row in own}
        return own + [c.row for c in self.recommendation.finalists if c.row.series not in known]

    @property
    def cautions(self) -> list[str]:
        """Where the logs hold too little to tell, or too little was tried on them."""
        if self.provisional:
            return []  # It may rest on only a few of the conversations so far.
        found = words.cautions(summarise(self.recommendation.today.baseline)[0])
        could_search = has_bill(self.results.sweep) and not self.searched
        return [*found, words.NOT_SEARCHED] if could_search else found

    @property
    def details(self) -> list[str]:
        """The method and the figures behind the answer."""
        found, sweep = self.recommendation, self.results.sweep
        lines = list(words.details(found, sweep.length_unit))
        if sweep.kind.spends:
            lines.append(f"New {sweep.evidence} runs would cost money, so only stored ones count.")
        if sweep.kind.compares_with_baseline:
            ruled_out = [other for other in found.finalists if not (other.cuts and other.row.sound)]
            heeded = {other.row.series for other in [found.choice, *ruled_out] if other}
            lines += notes_of(
                r for r in self.results.rows if r.spec.is_baseline or r.series in heeded
            )
        return lines

    @property
    def range_reasons(self) -> dict[str, str]:
        has_curve = len({run.length for run in baseline_runs(self.results.runs)}) > 1
        return words.range_reasons(self.budgets, has_curve=has_curve) if self.budgets else {}

    def summary(self) -> str:
        """For the terminal: the answer, the snippet, and the command that evaluates it."""
        command = self.evaluate_command
        parts = [
            "\n".join(_wrapped(line) for line in self.answer),
            "\n".join(_wrapped(line) for line in self.cautions),
            self.snippet and self.snippet.rstrip(),
            command and f"Before you ship it, check it on your own agent:\n  {command}",
        ]
        return "\n\n".join(filter(None, parts))

    def as_text(self) -> str:
        """`summary`, followed by the details."""
        sweep, lines = self.results.sweep, self.details
        if self.budgets:
            lines.append(
                " ".join([words.range_headline(self.budgets), *self.range_reasons.values()])
            )
        prices = ", ".join(self.results.prices) or "none known"
        lines += [
            words.evidence(sweep.kind),
            f"Sweep {sweep.id} ({sweep.status}). Prices: {prices}.",
        ]
        return "\n".join([self.summary(), "", "Details", *(_wrapped(line, "- ") for line in lines)])

    @property
    def _strategy_share(self) -> float:
        choice = self.recommendation.choice
        return max((choice.saving.mean or 0) - choice.caching_share, 0) if choice else 0.0


def stored_advice(store: Store, results: Results) -> AdviceReport | None:
    """The recommendation from a sweep's runs and its search's. None if no strategy has run yet."""
    stored = stored_candidates(store, results)
    found = recommend(stored.runs, stored.floors)
    if not (found and found.has_alternatives):
        return None
    bill = stored_bill(store, results.sweep, results.price)
    return AdviceReport(results, found, bill, searched=stored.searched)


def _wrapped(line: str, bullet: str = "") -> str:
    indent = " " * len(bullet)
    wrapper = textwrap.TextWrapper(
        _WIDTH, bullet, indent, break_on_hyphens=False, break_long_words=False
    )
    return wrapper.fill(line)
