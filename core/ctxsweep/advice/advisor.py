"""From a stored sweep and a floor to advice.

`advise` keeps no state, so a caller that cannot wait may raise from `fetch`, and ask again later.

The search fixes the order of a shortlist, and the first that holds on unseen cases is the choice.
Picking the best of them there would be a second search, and leave nothing to confirm it.
"""

from dataclasses import dataclass, replace

from ctxsweep.advice.fixes import is_free
from ctxsweep.advice.growth import BudgetRange, baseline_runs
from ctxsweep.advice.search import (
    Advice,
    Attempt,
    Fetch,
    Goal,
    Rival,
    Search,
    Step,
    Verdict,
    split_cases,
)
from ctxsweep.errors import InputError
from ctxsweep.measures.floor import Floor
from ctxsweep.measures.measure import COST, INPUT_TOKENS
from ctxsweep.measures.paired import baseline_for, paired_difference, with_baseline
from ctxsweep.measures.summary import Row, Run, faults_of, is_sound, longest, of_series, summarise
from ctxsweep.runs.fingerprint import code_versions
from ctxsweep.store.sweeps import Status, Sweep
from ctxsweep.strategies.spec import BASELINE
from ctxsweep.sweep.results import Results

_WORKING = "advice on "


def working_name(sweep: Sweep) -> str:
    """The name of the one sweep that all the steps of a search run in."""
    return _WORKING + sweep.id


def advised_id(sweep: Sweep) -> str | None:
    """For a sweep that a search ran in, the id of the one that it advised on."""
    return sweep.name.removeprefix(_WORKING) if sweep.name.startswith(_WORKING) else None


def advise(results: Results, budgets: BudgetRange, floor: float, fetch: Fetch | None) -> Advice:
    """Without `fetch`, and always on a live sweep, it weighs the stored runs and runs nothing."""
    sweep = results.sweep
    fetch = None if sweep.kind.spends else fetch
    baseline = longest(baseline_runs(results.runs))
    priced = all(run[COST] is not None for run in results.runs)
    goal = Goal(Floor(sweep.kind.main, floor), COST if priced else INPUT_TOKENS)
    if summarise(baseline)[0][goal.measure] is None:
        raise InputError(f"no floor can be checked, since {goal.measure.why_none}")
    searched, held_out = split_cases(sweep, baseline, hold_out=fetch is not None)
    search = Search(goal, searched, {row.series for row in results.rows if not row.sound})
    search.add(results.runs)
    notes = [] if priced else ["No price is known for this model, so cost is in input tokens."]
    if fetch:
        notes += _search(search, results, fetch, budgets, baseline[0].memory)
    else:
        notes += _stored_only(search, sweep)
    advice = Advice(Verdict.NOTHING_MEETS_FLOOR, goal, searched, held_out, search.rows, notes=notes)
    Confirmation(advice, search, results, fetch).decide()
    advice.tried = [
        replace(r, sound=False) if r.series in search.barred else r for r in advice.tried
    ]
    return advice


def _search(
    search: Search, results: Results, fetch: Fetch, budgets: BudgetRange, memory: str | None
) -> list[str]:
    unsafe = {row.series for row in results.rows if not is_free(row.spec)}
    search.runs = {series: own for series, own in search.runs.items() if series not in unsafe}
    if (
        results.sweep.status != Status.DONE
        or results.sweep.conditions.get("code") != code_versions()
    ):
        # Runs that are few, or by other code, only say which configurations to measure again.
        promising, search.runs = search.shortlist(), {}
        for kind in dict.fromkeys(row.memory for row in promising):
            specs = [row.spec for row in promising if row.memory == kind]
            search.run(fetch, "Measuring the sweep's best again", specs, kind)
    search.run(fetch, "Measuring the baseline", [BASELINE], memory)
    search.climb(fetch, budgets, memory)
    notes = [f"Further budgets were tried with the memory {memory} only."] if memory else []
    if unsafe:
        notes.append(
            "Left out, since the search runs no code of yours and no embeddings, which might "
            f"spend money: {', '.join(sorted(unsafe))}."
        )
    return notes


def _stored_only(search: Search, sweep: Sweep) -> list[str]:
    spends = sweep.kind.spends
    notes = ["New live runs would spend money, so this weighs the stored runs only."] * spends
    if missing := [series for series in sweep.series if series not in search.runs]:
        notes.append(f"Left out, since their runs are unfinished: {', '.join(missing)}.")
    return notes


@dataclass
class Confirmation:
    advice: Advice
    search: Search
    results: Results
    fetch: Fetch | None

    def decide(self) -> None:
        advice, listed = self.advice, self.search.shortlist()
        for place, candidate in enumerate(listed):
            advice.verdict = Verdict.NOT_CONFIRMED
            rival = self._close_rival(candidate, listed[place + 1 :])
            shorter = self._at_shorter_lengths(candidate)
            runs = self._held_out(candidate, rival)
            own = of_series(runs, candidate.series)
            row = summarise(own)[0]
            failure = self._failure(row, of_series(shorter, candidate.series))
            advice.attempts.append(Attempt(row, failure))
            if not failure:
                self._settle(own, runs, of_series(runs, rival.series) if rival else [])
                if advice.searched.traces:
                    self._find_payoff_on_traces(candidate, runs)
                else:
                    self._find_payoff(candidate, [*shorter, *runs])
                return
            if not is_sound(own + of_series(shorter, candidate.series)):
                self.search.barred.add(candidate.series)

    def _close_rival(self, candidate: Row, later: list[Row]) -> Row | None:
        """The next other strategy on the list, unless the search has already told them apart."""
        others = (r for r in later if r.strategy != candidate.strategy and not r.spec.is_baseline)
        rival = next((row for row in others if row.memory == candidate.memory), None)
        if rival is None or candidate.spec.is_baseline:
            return None
        own, other = (self.search.runs[row.series] for row in (candidate, rival))
        return None if paired_difference(own, other, self.advice.goal.cost).is_clear else rival

    def _held_out(self, candidate: Row, rival: Row | None) -> list[Run]:
        cases = self.advice.held_out
        if self.fetch is None or not cases.cells:
            return [run for own in self.search.runs.values() for run in own]
        specs = tuple(row.spec for row in (candidate, rival) if row)
        title = f"Confirming {candidate.series} on {cases.words} that the search did not use"
        return self.fetch(Step(title, specs, candidate.memory, cases))

    def _at_shorter_lengths(self, candidate: Row) -> list[Run]:
        searched = self.advice.searched
        longest = max(searched.lengths, default=0)
        lengths = tuple(n for n in self.results.sweep.spec.lengths if n < longest)
        cases = replace(searched, lengths=lengths)
        if self.fetch is None or not lengths:
            return cases.among(self.results.runs) if lengths else []
        title = f"Trying {candidate.series} at the shorter lengths"
        return self.fetch(Step(title, (candidate.spec,), candidate.memory, cases))

    def _failure(self, row: Row, shorter: list[Run]) -> str:
        goal = self.advice.goal
        if not is_sound(shorter):
            return f"at shorter lengths, {faults_of(*summarise(shorter))}"
        if not row.sound or goal.met_by(row):
            return faults_of(row)
        return f"its {goal.measure.key} was {row[goal.measure] or 0:.3f}, under the floor"

    def _settle(self, own: list[Run], runs: list[Run], rival: list[Run]) -> None:
        advice, goal = self.advice, self.advice.goal

        def against(others: list[Run]) -> Rival | None:
            if not others:
                return None
            return Rival(summarise(others)[0], paired_difference(own, others, goal.cost))

        advice.choice, advice.verdict = summarise(own)[0], Verdict.KEEP_EVERYTHING
        if advice.choice.spec.is_baseline:
            return
        advice.baseline, advice.verdict = against(baseline_for(own[0], runs)), Verdict.USE
        for other in filter(None, (advice.baseline, against(rival))):
            difference = other.difference
            clearly_cheaper = difference.high is None or difference.high < 0
            would_do = goal.met_by(other.row) and other.row.series not in self.search.barred
            if would_do and not clearly_cheaper:
                advice.tie, advice.verdict = other, Verdict.NO_CLEAR_WINNER
                return

    def _find_payoff(self, candidate: Row, runs: list[Run]) -> None:
        """The length from which it costs less than the baseline: clearly, given two seeds."""
        advice, own = self.advice, of_series(runs, candidate.series)
        for row in summarise(own):
            here = [run for run in own if run.length == row.length]
            change = paired_difference(here, baseline_for(here[0], runs), advice.goal.cost)
            most = change.mean if change.high is None else change.high
            if most is None or most >= 0:
                advice.pays_from_length = None
            elif advice.pays_from_length is None:
                advice.pays_from_length = row.length
            if not advice.goal.met_by(row):
                advice.under_floor_at.append(row.length or 0)

    def _find_payoff_on_traces(self, candidate: Row, held_out: list[Run]) -> None:
        runs = held_out + [run for own in self.search.runs.values() for run in own]
        own, cost = of_series(runs, candidate.series), self.advice.goal.cost_of
        matched = with_baseline(own, runs)
        sizes = [(base.history_tokens, cost(run) < cost(base)) for run, base in matched]
        unpaid = max((size for size, pays in sizes if not pays), default=0)
        if len(dict(sizes)) > 1:  # One trace tells nothing of where it starts to pay.
            self.advice.pays_from_length = min((s for s, _ in sizes if s > unpaid), default=None)
