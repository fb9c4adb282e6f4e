"""Checks a shortlist on cases that the search never saw, and then on all the data.

The search has fixed the order, and the first that holds is the choice. Picking the best of them
here would make these cases a second search, and leave nothing to confirm it.
"""

from dataclasses import dataclass, replace

from ctxsweep.analysis.advice.cases import Fetch, Step, all_cases
from ctxsweep.analysis.advice.outcome import Advice, Attempt, Overall, Rival, Verdict
from ctxsweep.analysis.advice.search import Search
from ctxsweep.analysis.floor import lost_most
from ctxsweep.analysis.paired import baseline_for, paired_difference, with_baseline
from ctxsweep.analysis.results import Results
from ctxsweep.analysis.summary import Row, Run, faults_of, is_sound, of_series, summarise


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
            overall = None if failure else self._overall(candidate)
            if overall and (missed := advice.goal.shortfall(overall.row)):
                failure = f"over all {overall.cases.words}, {missed}"
            advice.attempts.append(Attempt(row, failure))
            if not failure:
                advice.overall = overall
                self._settle(own, runs, of_series(runs, rival.series) if rival else [])
                if advice.searched.traces:
                    self._find_payoff_on_traces(candidate, runs)
                elif not advice.searched.tasks:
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
        lengths = tuple(n for n in self.results.sweep.kind.lengths if n < longest)
        cases = replace(searched, lengths=lengths)
        if self.fetch is None or not lengths:
            return cases.among(self.results.runs) if lengths else []
        title = f"Trying {candidate.series} at the shorter lengths"
        return self.fetch(Step(title, (candidate.spec,), candidate.memory, cases))

    def _failure(self, row: Row, shorter: list[Run]) -> str:
        goal = self.advice.goal
        if not is_sound(shorter):
            return f"at shorter lengths, {faults_of(*summarise(shorter))}"
        return goal.shortfall(row)

    def _overall(self, candidate: Row) -> Overall:
        """The last step, so that the search's sweep ends up holding the runs to look into."""
        cases, goal = all_cases(self.results.sweep, candidate.length), self.advice.goal
        title = f"Measuring {candidate.series} on all {cases.words}"
        step = Step(title, (candidate.spec,), candidate.memory, cases)
        runs = self.fetch(step) if self.fetch else cases.among(self.results.runs)
        own = of_series(runs, candidate.series)
        base = [] if candidate.spec.is_baseline else baseline_for(own[0], runs)
        baseline = (
            Rival(summarise(base)[0], paired_difference(own, base, goal.cost)) if base else None
        )
        lost = (worst for floor in goal.floors for worst in lost_most(own, floor.measure))
        return Overall(cases, summarise(own)[0], baseline, next(lost, None))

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
