"""The search and its confirmation, in made-up worlds whose best answer is known."""

from datetime import datetime
from itertools import product

import pytest

from ctxsweep.analysis.advice.advisor import advise
from ctxsweep.analysis.advice.cases import Cases, Step
from ctxsweep.analysis.advice.growth import BudgetRange
from ctxsweep.analysis.results import Results
from ctxsweep.report import advice_text as words
from ctxsweep.runs.fingerprint import code_versions
from ctxsweep.runs.kinds import Replay
from ctxsweep.runs.measures.measure import COST, COST_WITH_REREADS, RETENTION
from ctxsweep.runs.spec import ReplaySpec, SimulationSpec
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.strategies.spec import Spec
from ctxsweep.sweeps.store.sweeps import Status, Sweep
from tests.priced import priced_run

BUDGETS = BudgetRange(500, {"tool": 1.0}, 100, 40_000, None, 2000, 40_000)
LENGTHS, SEEDS = (0, 10, 50), range(3)


class World:
    """Every configuration scores 0.5 and costs its budget in dollars, but for what `rule` says."""

    def __init__(self, rule, stored=(), evidence="simulated", code=None):
        self.rule, self.steps = rule, []
        live = {"model": "m"} if evidence == "live" else None
        spec = SimulationSpec(seeds=len(SEEDS), lengths=LENGTHS, live=live)
        conditions, series = {"code": code or code_versions()}, ["baseline", *stored]
        fixed = ("", "", series, 0, "", False, datetime(2026, 1, 1))
        sweep = Sweep("id", "", Status.DONE, "", spec, conditions, *fixed)
        self.results = Results(
            sweep, self.fetch(Step("", stored, None, Cases(LENGTHS, SEEDS))), None
        )
        self.steps.clear()

    def fetch(self, step):
        self.steps.append(step)
        specs = dict.fromkeys(["baseline", *map(str, step.specs)])
        return [
            self.run(spec, *cell)
            for spec in specs
            for cell in product(step.cases.lengths, step.cases.seeds)
        ]

    def run(self, spec, length, seed):
        name, _, budget = spec.partition(":max_tokens=")
        budget = int(budget) if budget else None
        cost = min(budget or 10**9, 1000 + 800 * length) + seed / 100
        run = {"strategy": name, "spec": spec, "max_tokens": budget, "length": length}
        run |= {"seed": seed, "turns": 1, "quality": 0.5}
        run |= {"cost_usd": cost, "input_tokens": cost}
        return priced_run(**run | (self.rule(run) or {}))

    def advise(self, floor=0.9):
        advice = advise(self.results, BUDGETS, floor, self.fetch)
        self.text = " ".join([words.headline(advice), *words.reasons(advice, "documents")])
        return advice

    @property
    def confirmations(self):
        return [step for step in self.steps if step.cases.seeds.start >= len(SEEDS)]


def good_from(run, name, budget):
    return run["strategy"] == name and run["max_tokens"] >= budget and {"quality": 0.95}


def test_it_finds_the_cheapest_and_confirms_it_on_twenty_unseen_seeds():
    world = World(lambda run: good_from(run, "masking", 6000))
    advice = world.advise()
    assert (advice.verdict, advice.choice.series) == ("use", "masking:max_tokens=6000")
    assert [step.cases.seeds for step in world.confirmations] == [range(3, 23)]
    assert advice.confirmed and advice.choice.runs == 20
    assert advice.pays_from_length == 10
    assert "at 50 documents" in world.text and "Confirmed on 20 seeds" in world.text
    assert max(row.max_tokens or 0 for row in advice.tried) <= 16_000


def test_stored_runs_are_not_asked_for_again_unless_other_code_made_them():
    for code, asked in ((None, False), ({"source": "older"}, True)):
        world = World(
            lambda r: good_from(r, "trimming", 4000), ("trimming:max_tokens=2000",), code=code
        )
        world.advise()
        assert any(Spec("trimming:max_tokens=2000") in step.specs for step in world.steps) == asked


def test_keeping_everything_is_an_answer():
    advice = World(lambda run: run["spec"] == "baseline" and {"quality": 1.0}).advise()
    assert (advice.verdict, advice.choice.series) == ("keep_everything", "baseline")


def test_nothing_meeting_the_floor_is_an_answer():
    world = World(lambda run: None)
    advice = world.advise()
    assert (advice.verdict, advice.choice, world.confirmations) == ("nothing_meets_floor", None, [])


def test_a_cost_that_cannot_be_told_from_the_next_is_no_clear_winner():
    def rule(run):
        wobble = {"cost_usd": run["cost_usd"] + (1, -1.2, 0.1)[run["seed"] % 3]}
        masking = good_from(run, "masking", 2000)
        return masking | wobble if masking else good_from(run, "batched", 2000)

    world = World(rule)
    advice = world.advise()
    assert advice.verdict == "no_clear_winner" and "holds zero" in world.text
    assert {advice.choice.strategy, advice.tie.row.strategy} == {"masking", "batched"}


def test_a_saving_that_may_be_chance_does_not_beat_the_baseline():
    def rule(run):
        if run["strategy"] == "window":
            return {
                "quality": 1,
                "cost_usd": run["cost_usd"] + (-9, 8)[run["seed"] % 2],
                "input_tokens": 5,
            }
        return run["spec"] == "baseline" and {"quality": 1}

    world = World(rule, ("window",))
    assert world.advise().tie.row.series == "baseline"
    assert "No clear winner between window and keeping everything" in world.text


def test_luck_in_the_search_is_caught_and_the_next_in_order_is_taken():
    def rule(run):
        if run["spec"] == "trimming:max_tokens=2000" and run["seed"] in SEEDS:
            return {"quality": 1.0}
        if run["strategy"] == "summary" and run["max_tokens"] >= 4000:
            return {"quality": 1.0, "cost_usd": run["cost_usd"] + 500}
        return good_from(run, "trimming", 4000)

    world = World(rule)
    advice = world.advise()
    assert advice.choice.series == "trimming:max_tokens=4000"
    assert "Passed over trimming:max_tokens=2000: quality 0.500 is under 0.9" in world.text
    assert len(world.confirmations) == 2


def test_confirmation_gives_up_after_three():
    world = World(lambda r: r["max_tokens"] and r["seed"] in SEEDS and {"quality": 1.0})
    advice = world.advise()
    assert (advice.verdict, advice.choice, len(advice.attempts)) == ("not_confirmed", None, 3)


def test_a_fault_anywhere_rules_a_configuration_out():
    faults = [
        lambda run: run["seed"] == 0 and {"flagged_turns": 1},
        lambda run: run["seed"] == 20 and {"ending": "step_cap"},
        lambda run: run["length"] == 10 and {"ending": "incomplete"},
        lambda run: run["seed"] == 7 and {"ending": "failed", "quality": None},
    ]
    for fault in faults:

        def rule(run, fault=fault):
            faulty = run["spec"] == "batched:max_tokens=2000" and fault(run)
            return (good_from(run, "batched", 2000) or {}) | (faulty or {})

        advice = World(rule).advise()
        assert advice.choice.series in ("batched:max_tokens=3000", "batched:max_tokens=4000")
        assert "batched:max_tokens=2000" not in [row.series for row in advice.frontier]


def test_a_live_sweep_is_advised_on_from_its_stored_runs_alone():
    def rule(run):
        return (good_from(run, "trimming", 4000) or {}) | {"cost_usd": None}

    world = World(rule, ("trimming:max_tokens=2000", "trimming:max_tokens=4000"), "live")
    advice = world.advise()
    assert world.steps == [] and not advice.confirmed
    assert advice.choice.series == "trimming:max_tokens=4000"
    assert all(said in world.text for said in ("stored runs only", "Not confirmed", "input tokens"))


def test_users_code_is_left_out_of_the_search():
    world = World(lambda run: run["spec"] == "mine.py:cut" and {"quality": 1}, ("mine.py:cut",))
    assert world.advise().choice is None
    assert all(Spec("mine.py:cut") not in step.specs for step in world.steps)
    assert "might spend money: mine.py:cut" in world.text


class Logs(World):
    """Six traces, on which a configuration costs its budget and forgets nothing, but for `rule`."""

    def __init__(self, rule, count=6):
        self.rule, self.steps = rule, []
        digests = tuple(f"t{n:02}" for n in range(count))
        spec = ReplaySpec(
            traces=[{"name": f"{digest}.json", "digest": digest} for digest in digests]
        )
        fixed = ("", "", ["baseline"], 0, "", False, datetime(2026, 1, 1))
        sweep = Sweep("id", "", Status.DONE, "", spec, {"code": code_versions()}, *fixed)
        self.results = Results(sweep, self.fetch(Step("", (), None, Cases(traces=digests))), None)

    def fetch(self, step):
        specs = dict.fromkeys(["baseline", *map(str, step.specs)])
        return [self.replay(spec, trace) for spec in specs for trace in step.cases.traces]

    def replay(self, spec, trace):
        name, _, budget = spec.partition(":max_tokens=")
        run = {
            "kind": Replay(ReplaySpec()),
            "spec": spec,
            "strategy": name,
            "trace": trace,
            "turns": 100,
        }
        run |= {"max_tokens": int(budget) if budget else None, "trace_name": f"{trace}.json"}
        run |= {"needs": 100, "needs_kept": 100, "needs_in_context": 100, "rereads": 0}
        run |= {"quotes": 10, "quotes_kept": 10, "cost_usd": int(budget or 50_000)}
        run |= self.rule(run) or {}
        extra = {"input_tokens": run["cost_usd"], "history_tokens": 40_000 - int(trace[1:])}
        return priced_run(
            **run, **extra, cost_with_rereads_usd=run["cost_usd"] + 900 * run["rereads"]
        )

    def advise(self, floor=None, max_rereads=None):
        advice = advise(self.results, BUDGETS, floor, self.fetch, max_rereads)
        self.text = " ".join([words.headline(advice), *words.reasons(advice, "")])
        return advice


def thrashing(run):
    """All re-read at small budgets, `masking` least; so the cost with re-reads falls at first."""
    budget = run["max_tokens"]
    if budget and (budget < 8000 or run["strategy"] != "masking"):
        return {"rereads": 10 if budget >= 4000 else 30, "quotes_kept": 5}
    return budget and {"rereads": int(budget < 16_000)}


def test_logs_are_ranked_by_cost_with_rereads_and_the_cheaper_looking_are_named():
    world = Logs(thrashing)
    advice = world.advise()
    assert advice.choice.series == "masking:max_tokens=8000"
    assert "No floor was given, so it is a retention of 0.95" in world.text
    assert "only looks cheaper" in world.text and "50.0% of 30 quotes" in world.text
    assert all(row[COST] < 8000 < row[COST_WITH_REREADS] for row in advice.cheaper)


def test_by_default_ids_in_view_do_not_make_up_for_many_rereads():
    def rule(run):
        return run["max_tokens"] and {"rereads": 6 if run["max_tokens"] < 16_000 else 5}

    world = Logs(rule)
    assert world.advise(0.95).choice.max_tokens < 16_000
    assert world.advise().choice.max_tokens == 16_000
    assert "so it is a retention of 0.95 and at most 5 re-reads per 100 turns." in world.text


def test_a_limit_on_rereads_is_a_second_floor():
    world = Logs(thrashing)
    assert world.advise(max_rereads=0.5).choice.series == "masking:max_tokens=16000"
    assert "holds at most 0.5 re-reads per 100 turns." in world.text
    assert "masking:max_tokens=8000 is cheaper" in world.text
    world.advise(0.9, 0.5)
    assert "a retention of 0.9 and at most 0.5 re-reads" in world.text
    with pytest.raises(InputError, match="is for replays"):
        advise(World(lambda run: None).results, BUDGETS, 0.9, None, max_rereads=1)


def test_it_leads_with_all_the_logs_and_names_the_one_that_lost_most():
    lost = {"t00": 4, "t02": 8}
    world = Logs(lambda run: run["max_tokens"] and {"needs_kept": 100 - lost.get(run["trace"], 0)})
    advice = world.advise()
    assert (advice.overall.row[RETENTION], advice.choice[RETENTION]) == (0.98, 1)
    assert advice.overall.worst.trace_name == "t02.json"
    assert words.reasons(advice, "")[0].startswith("On all 6 traces, its retention is 0.980")


def test_a_choice_must_hold_on_the_logs_that_neither_half_had():
    def rule(run):
        small = run["max_tokens"] and run["max_tokens"] < 8000
        return small and int(run["trace"][1:]) % 4 > 1 and {"needs_kept": 0}

    world = Logs(rule, count=44)
    assert world.advise().verdict == "keep_everything"
    assert "over all 44 traces, retention 0.500 is under 0.95" in world.text
