"""The search and its confirmation, in made-up worlds whose best answer is known."""

from datetime import datetime
from itertools import product

from ctxsweep.advice import words
from ctxsweep.advice.advisor import advise
from ctxsweep.advice.growth import BudgetRange
from ctxsweep.advice.search import Cases, Step
from ctxsweep.runs.fingerprint import code_versions
from ctxsweep.runs.spec import SweepSpec
from ctxsweep.store.sweeps import Status, Sweep
from ctxsweep.strategies.spec import Spec
from ctxsweep.sweep.results import Results
from tests.priced import priced_run

BUDGETS = BudgetRange(500, {"tool": 1.0}, 100, 40_000, None, 2000, 40_000)
LENGTHS, SEEDS = (0, 10, 50), range(3)


class World:
    """Every configuration scores 0.5 and costs its budget in dollars, but for what `rule` says."""

    def __init__(self, rule, stored=(), evidence="simulated", code=None):
        self.rule, self.steps = rule, []
        live = {"model": "m"} if evidence == "live" else None
        spec = SweepSpec(seeds=len(SEEDS), lengths=LENGTHS, live=live)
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
    assert "Passed over trimming:max_tokens=2000: its quality was 0.500" in world.text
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
