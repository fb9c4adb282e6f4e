"""`recommend` on made-up runs whose best answer is known."""

import pytest

from ctxsweep.analysis.advice.recommendation import is_improvement, recommend
from ctxsweep.analysis.floor import Floor
from ctxsweep.analysis.summary import of_series
from ctxsweep.runs.measures.measure import QUALITY, REREADS, RETENTION
from ctxsweep.runtime.errors import InputError
from tests.analysis.advice.worlds import Logs, Seeds

SMALL, LARGE = "batched:max_tokens=20000", "workset:max_tokens=40000"


def managed(today, **more):
    figures = {"today_cost_usd": today, "today_managed_share": 1, "today_recorded_share": 1}
    return lambda run: run["spec"] == "baseline" and figures | more


def test_the_cheapest_that_holds_the_floors_is_used_and_its_saving_is_said_plainly():
    logs = Logs(lambda run: {"rereads": {SMALL: 6, LARGE: 3}.get(run["spec"], 0)}, [SMALL, LARGE])
    found = recommend(logs.runs)
    assert (found.verdict, found.choice.row.series, found.confirmed) == ("use", LARGE, True)
    assert logs.text(found).startswith(
        "Use workset with max_tokens=40000. It would have cut this bill by 15% (give or take under "
        "1 point): $7,300,000 a month at 1,000 conversations. The agent would have had to fetch "
        "something again on 3 turns in 100."
    )
    assert (
        "only recommended if it keeps at least 95% of the values that the agent used later and "
        "needs a re-read on at most 5% of the turns."
    ) in logs.text(found)
    assert "passed over: it needs a re-read on 6% of the turns." in logs.text(found)
    assert [other.row.series for other in found.passed_over] == [SMALL]
    for floors in ([Floor(RETENTION, 0.95)], [Floor(REREADS, 6)]):
        assert recommend(logs.runs, floors).choice.row.series == SMALL


def test_a_near_miss_is_not_rounded_up_to_the_threshold():
    logs = Logs(lambda run: {"needs": 10_000, "needs_kept": 9499}, [SMALL])
    assert "which keeps 94.9% of the values" in logs.text(recommend(logs.runs))


def test_where_even_the_baseline_misses_the_threshold_it_says_so_and_what_to_do():
    seeds = Seeds(lambda run: run["spec"] == SMALL and {"quality": 0.8}, [SMALL])
    assert (
        "which has a quality of 0.8. Even keeping everything only has a quality of 0.5. Try other"
    ) in seeds.text(recommend(seeds.runs, [Floor(QUALITY, 0.95)]))


@pytest.mark.parametrize(
    ("baseline", "strategy", "threshold", "verdict"),
    [
        (0.7, 0.7, 0.7, "use"),
        (0.7, 0.69, 0.7, "keep_everything"),
        (2 / 3, 2 / 3, 0.666, "use"),
        (1, 0.95, 0.95, "use"),
        (1, 0.94, 0.95, "keep_everything"),
        (0, 0, 0.95, "nothing_meets_floor"),
    ],
)
def test_by_default_a_strategy_need_not_do_better_than_the_baseline(
    baseline, strategy, threshold, verdict
):
    seeds = Seeds(lambda run: {"quality": strategy if run["spec"] == SMALL else baseline}, [SMALL])
    found = recommend(seeds.runs)
    assert (found.floors, found.verdict) == ((Floor(QUALITY, threshold),), verdict)


def test_a_baseline_that_ends_early_does_not_lower_the_default_threshold():
    seeds = Seeds(lambda run: run["spec"] == "baseline" and {"ending": "step_cap"}, [SMALL])
    assert recommend(seeds.runs).floors == (Floor(QUALITY, 0.95),)


def test_a_saving_that_varies_has_its_interval():
    logs = Logs(lambda run: run["spec"] == SMALL and {"cost_usd": 5000 * run["number"]}, [SMALL])
    assert "by 75% (55% to 95%)" in logs.text(recommend(logs.runs))


def test_the_saving_is_from_today_and_not_from_keeping_everything():
    found = recommend(Logs(managed(25_000), [SMALL]).runs)
    assert (found.verdict, found.today.mean, found.today.basis) == ("use", 25_000, "recorded")
    assert found.saving.mean == pytest.approx(0.2)


def test_side_calls_go_on_and_a_logs_own_rates_apply():
    sides = recommend(Logs(managed(25_000, today_side_cost_usd=2500), [SMALL]).runs)
    assert sides.saving.mean == pytest.approx(0.1)
    discounted = recommend(Logs(managed(12_500, today_price_factor=0.5), [SMALL]).runs)
    assert discounted.saving.mean == pytest.approx(0.2)


def test_every_figure_of_the_advice_is_at_the_logs_own_rates():
    def rule(run):
        if run["spec"] == "baseline":
            today = {"today_cost_usd": 25_000, "today_recorded_share": 1}
            return today | {"today_price_factor": 0.5, "cost_shipped_usd": 30_000}
        return None

    logs = Logs(rule, [SMALL])
    found = recommend(logs.runs)
    assert (found.saving.mean, found.choice.caching_share) == pytest.approx((0.6, 0.4))
    assert f"With {SMALL} it costs $10,000" in logs.text(found)


def test_an_agent_that_does_as_well_today_keeps_its_way():
    logs = Logs(managed(19_000), [SMALL])
    found = recommend(logs.runs)
    assert (found.verdict, found.choice, found.saving.mean) == ("keep_today", None, 0)
    assert "would have cost 5% more" in logs.text(found)


def test_cuts_that_cost_more_than_they_save_are_to_be_dropped():
    logs = Logs(managed(100_000), ["trimming:max_tokens=60000"])
    found = recommend(logs.runs)
    assert (found.verdict, found.saving.mean) == ("keep_everything", 0.5)
    assert "context window holds 40,000 tokens" in logs.text(found)


def test_a_strategy_that_costs_more_than_keeping_everything_is_never_offered():
    found = recommend(Logs(stored=["trimming:max_tokens=60000"]).runs)
    assert (found.verdict, found.choice.row.series) == ("keep_everything", "baseline")


def test_a_bill_above_the_model_does_not_make_a_saving():
    def rule(run):
        if run["spec"] == "baseline":
            return {"today_cost_usd": 53_000, "today_recorded_share": 1}
        return {"cost_usd": 50_000 + (-900, 800)[run["number"] % 2]}

    assert recommend(Logs(rule, [SMALL]).runs).verdict == "no_clear_winner"


@pytest.mark.parametrize("count", [1, 2])
def test_too_few_conversations_give_no_clear_winner(count):
    def rule(run):
        return run["spec"] == SMALL and {"cost_usd": 20_000 + 9000 * run["number"]}

    found = recommend(Logs(rule, [SMALL], count).runs)
    assert (found.verdict, found.choice.row.series) == ("no_clear_winner", SMALL)
    assert not found.confirmed


def test_what_is_dearer_on_the_held_out_conversations_is_not_to_be_used():
    def rule(run):
        return run["spec"] == SMALL and {"cost_usd": 50_100 if run["number"] % 2 else 10_000}

    found = recommend(Logs(rule, [SMALL], count=16).runs)
    assert found.saving.low > 0
    assert (found.verdict, found.confirmed) == ("no_clear_winner", False)


def test_of_two_that_tie_the_one_with_fewer_rereads_is_used():
    def rule(run):
        wobble = {"cost_with_rereads_usd": 20_000 + (500, -400)[run["number"] % 2]}
        return {SMALL: {"rereads": 4, "cost_with_rereads_usd": 20_000}, LARGE: wobble}.get(
            run["spec"]
        )

    found = recommend(Logs(rule, [SMALL, LARGE]).runs)
    assert (found.verdict, found.choice.row.series, found.tie.row.series) == ("use", LARGE, SMALL)


def test_logs_that_reuse_nothing_cannot_vouch_for_a_strategy():
    nothing = dict.fromkeys(["needs", "needs_kept", "needs_in_context", "quotes", "quotes_kept"], 0)
    logs = Logs(lambda run: nothing, [SMALL])
    assert recommend(logs.runs).verdict == "no_clear_winner"
    assert "cannot show what the agent would forget" in logs.text(recommend(logs.runs))
    with pytest.raises(InputError, match="retention is not measurable"):
        recommend(logs.runs, [Floor(RETENTION, 0.9)])


def test_runs_that_are_still_coming_in_are_compared_on_the_same_conversations():
    logs = Logs(stored=[SMALL, LARGE])
    partial = [run for run in logs.runs if run.series != SMALL or run.trace == "t00"]
    assert recommend(partial).choice.row.series == LARGE
    assert recommend(of_series(logs.runs, SMALL)) is None


def test_with_no_price_the_cost_is_in_tokens():
    def rule(run):
        return {"cost_usd": None, "quality": 0.5 if run["spec"] == "baseline" else 1}

    seeds = Seeds(rule, [SMALL], live={"model": "m"})
    found = recommend(seeds.runs, [Floor(QUALITY, 0.9)])
    assert (found.verdict, found.confirmed) == ("use", False)
    assert "cut the input tokens by 51%" in seeds.text(found)


@pytest.mark.parametrize(
    ("before", "after", "is_better"),
    [
        ({"rereads": 18, "needs_kept": 90}, {"rereads": 25, "cost_usd": 1}, False),
        ({"rereads": 18}, {"rereads": 9}, True),
        ({"rereads": 6}, {"rereads": 5}, True),
        ({"rereads": 1}, {"rereads": 0}, False),
        ({}, {"cost_usd": 1}, True),
        ({}, {"cost_usd": 1, "flagged_turns": 1}, False),
    ],
)
def test_a_change_is_judged_by_the_floors_first_and_then_by_cost(before, after, is_better):
    runs = Logs(lambda run: {SMALL: before, LARGE: after}.get(run["spec"]), [SMALL, LARGE]).runs
    assert is_improvement(of_series(runs, LARGE), of_series(runs, SMALL)) == is_better
