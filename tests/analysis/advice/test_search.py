"""The search, in made-up worlds whose best answer is known."""

import pytest

from ctxsweep.analysis.advice.recommendation import recommend
from ctxsweep.analysis.advice.search import SLIDING_STRATEGIES, STRATEGIES, Search, can_search
from ctxsweep.analysis.floor import Floor
from ctxsweep.report.advice_report import AdviceReport
from ctxsweep.runs.measures.measure import QUALITY, REREADS
from ctxsweep.runtime.budgets import stops_between
from ctxsweep.runtime.strategies.base import Capped
from ctxsweep.runtime.strategies.registry import builtin_strategies
from tests.analysis.advice.worlds import BUDGETS, Logs, Seeds

FLOORS = [Floor(QUALITY, 0.9)]


def good_from(run, name, budget):
    return run["strategy"] == name and run["max_tokens"] >= budget and {"quality": 0.95}


def asked(world):
    return {str(spec) for step in world.steps for spec in step.specs}


def thrashing(name, budget):
    """Every strategy re-reads too much, but for this one from this budget on."""

    def rule(run):
        own = run["max_tokens"]
        is_enough = not own or (run["strategy"] == name and own >= budget)
        return {"rereads": 0 if is_enough else 7 + 4000 // own}

    return rule


def test_it_tries_every_strategy_that_has_a_budget():
    capped = {name for name, kind in builtin_strategies().items() if issubclass(kind, Capped)}
    assert {*STRATEGIES, *SLIDING_STRATEGIES} == capped


@pytest.mark.parametrize("budget", [2000, 6000, 12_000, 32_000])
@pytest.mark.parametrize("name", ["workset", "masking"])
def test_it_finds_what_a_full_grid_finds_in_fewer_runs(name, budget):
    logs = Logs(thrashing(name, budget), count=12)
    found = logs.search()
    grid = [f"{each}:max_tokens={n}" for each in STRATEGIES for n in stops_between(2000, 40_000)]
    full = logs.run(grid, logs.kind.cells())
    assert found.choice.row.series == recommend(full).choice.row.series
    assert (found.verdict, found.confirmed, found.choice.row.runs) == ("use", True, 12)
    assert sum(len(step.specs) * len(step.cells) for step in logs.steps) < len(full) / 3
    assert logs.shares == sorted(logs.shares) and logs.shares[-1] < 1


def test_a_dear_strategy_that_has_lost_nothing_is_tried_at_smaller_budgets():
    def rule(run):
        if run["strategy"] == "batched":
            return {"cost_usd": min(3 * run["max_tokens"], 49_000)}
        return thrashing("workset", 16_000)(run)

    assert Logs(rule).search().choice.row.series == "batched:max_tokens=2000"


def test_a_budget_that_cuts_so_often_that_it_costs_more_than_the_baseline_is_raised():
    def rule(run):
        dear = {16_000: 80_000, 24_000: 52_000, 32_000: 45_000}
        return run["max_tokens"] and {"cost_usd": dear.get(run["max_tokens"], 90_000)}

    assert Logs(rule).search().choice.row.max_tokens == 32_000


def test_a_finalist_that_was_only_lucky_on_the_first_conversations_gives_way():
    def rule(run):
        costs = {"ledger": 40_000 if run["number"] % 2 else 20_000, "batched": 20_100}
        cost = costs.get(run["strategy"], 45_000) if run["max_tokens"] == 16_000 else 49_000
        return run["max_tokens"] and {"cost_usd": cost}

    assert Logs(rule).search().choice.row.series == "batched:max_tokens=16000"


def test_one_strategy_at_a_likely_budget_gives_the_first_answer():
    logs = Logs()
    search = Search(logs.results, BUDGETS)
    search.take(logs.run(search.step.specs, search.step.cells))
    assert search.recommendation.choice.row.series == "workset:max_tokens=16000" and search.step
    # It rests on three of the six conversations, which is no reason to ask for more logs.
    assert AdviceReport(logs.results, search.recommendation, provisional=True).cautions == []


def test_only_the_finalists_run_on_all_of_many_conversations():
    logs = Logs(thrashing("masking", 6000), count=200)
    logs.search()
    assert [len(step.cells) for step in logs.steps] == [8] * (len(logs.steps) - 1) + [200]


def test_a_limit_on_rereads_moves_the_budget_up():
    logs = Logs(lambda run: run["max_tokens"] and {"rereads": int(run["max_tokens"] < 16_000)})
    assert logs.search([Floor(REREADS, 0.5)]).choice.row.max_tokens == 16_000


def test_a_choice_must_hold_on_the_conversations_that_the_search_did_not_use():
    def rule(run):
        is_small = run["max_tokens"] and run["max_tokens"] < 4000
        return is_small and run["number"] % 2 and {"needs_kept": 0}

    found = Logs(rule).search()
    assert (found.verdict, found.choice.row.max_tokens) == ("use", 4000)
    assert "retention 0.500 is under 0.95" in found.passed_over[0].failure


def test_a_simulation_is_confirmed_on_new_seeds():
    seeds = Seeds(lambda run: good_from(run, "masking", 6000))
    found = seeds.search(FLOORS)
    assert (found.verdict, found.choice.row.series) == ("use", "masking:max_tokens=6000")
    assert found.confirmed and {run.seed for run in found.held_out} == set(range(5, 20))
    assert found.pays_from == 10


def test_keeping_everything_and_nothing_at_all_are_answers():
    whole = Seeds(lambda run: run["spec"] == "baseline" and {"quality": 1.0}).search(FLOORS)
    assert (whole.verdict, whole.choice.row.series) == ("keep_everything", "baseline")
    nothing = Seeds(lambda run: None).search(FLOORS)
    assert (nothing.verdict, nothing.choice) == ("nothing_meets_floor", None)


def test_luck_on_the_first_seeds_is_not_confirmed():
    seeds = Seeds(lambda run: run["max_tokens"] and run["seed"] < 5 and {"quality": 1.0})
    found = seeds.search(FLOORS)
    assert (found.verdict, found.choice) == ("not_confirmed", None)


@pytest.mark.parametrize(
    "fault",
    [
        lambda run: run["seed"] == 0 and {"flagged_turns": 1},
        lambda run: run["seed"] == 19 and {"ending": "step_cap"},
        lambda run: run["length"] == 10 and {"ending": "incomplete"},
        lambda run: run["seed"] == 7 and {"ending": "failed", "quality": None},
    ],
)
def test_a_fault_anywhere_rules_a_configuration_out(fault):
    def rule(run):
        faulty = run["spec"] == "batched:max_tokens=2000" and fault(run)
        return (good_from(run, "batched", 2000) or {}) | (faulty or {})

    found = Seeds(rule).search(FLOORS)
    assert found.choice.row.series == "batched:max_tokens=3000"
    assert "batched:max_tokens=2000" not in [row.series for row in found.frontier]


def test_on_logs_it_takes_the_same_steps_whatever_else_the_sweep_holds():
    def rule(run):
        return run["spec"] in ("window", "masking:max_tokens=32000") and {"cost_usd": 100}

    alone, beside = Logs(rule), Logs(rule, ["window", "masking:max_tokens=32000"])
    assert alone.search().choice.row.series == beside.search().choice.row.series
    assert alone.steps == beside.steps


def test_the_best_of_a_sweep_that_other_code_made_is_run_again():
    logs = Logs(lambda run: run["spec"] == "window" and {"cost_usd": 100}, ["window"])
    logs.results.sweep.conditions["code"] = {"source": "older"}
    assert logs.search().choice.row.series == "window" and "window" in asked(logs)


def test_the_best_of_a_simulation_competes():
    cheap = {"quality": 1, "cost_usd": 100, "input_tokens": 100}
    seeds = Seeds(lambda run: run["spec"] == "window" and cheap, ["window"])
    assert seeds.search(FLOORS).choice.row.series == "window"


def test_it_never_runs_what_might_spend_money():
    seeds = Seeds(lambda run: run["spec"] == "mine.py:cut" and {"quality": 1}, ["mine.py:cut"])
    seeds.search(FLOORS)
    assert "mine.py:cut" not in asked(seeds)
    assert not can_search(Seeds(lambda run: None, live={"model": "m"}).results)
