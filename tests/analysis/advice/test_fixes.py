from dataclasses import replace

import pytest

from ctxsweep.analysis.advice.fixes import Fix, Remedy, is_free, judge, propose, trial_changes
from ctxsweep.analysis.floor import floors_for
from ctxsweep.analysis.results import load_results
from ctxsweep.report.fixes import ACTIONS, trial_in_words
from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.strategies.spec import Spec
from ctxsweep.sweeps.launch import begin, replan
from ctxsweep.sweeps.store.runs import load_run
from tests.diagnosed import late_need, opened, replayed, simulated
from tests.stored_sweeps import swept


def proposed(run, presence, findings):
    return [fix.series for fix in propose(findings[0], run, presence)]


@pytest.mark.parametrize(
    ("strategy", "settings", "first"),
    [
        ("trimming:max_tokens=1500,pin_task=false", {}, "trimming:max_tokens=1500"),
        ("selective+window:size=4,pin_task=false", {}, "selective+window:size=4"),
        ("trimming:max_tokens=1500,keep=first", {}, "trimming:max_tokens=1500"),
        ("trimming-recipe:max_tokens=1500", {}, "trimming:max_tokens=1500"),
        ("baseline", {"context_limit": 3000}, "ledger:max_tokens=1500"),
    ],
)
def test_the_first_fix_lets_a_run_that_ended_early_finish(strategy, settings, first):
    assert proposed(*simulated(strategy, **settings))[0] == first
    assert simulated(first, **settings)[0].ending == "done"


def test_the_wider_budget_does_reach_back_to_the_lost_value():
    trace = late_need()
    wider = proposed(*replayed("trimming:max_tokens=500", trace))[-1]
    assert wider.startswith("trimming:") and replayed(wider, trace)[2] == []


def test_facts_left_in_another_thread_call_for_a_store():
    forgetful = simulated("baseline", 0, scenario="chat", memory="thread")
    assert proposed(*forgetful) == ["baseline [memory=store]"]


def test_a_misreading_is_answered_by_a_smaller_view_unless_it_was_small():
    reader = "nolima-gpt-4o-mini"
    assert proposed(*simulated("trimming", reader=reader)) == ["trimming:max_tokens=2000"]
    assert proposed(*simulated("trimming:max_tokens=1500", reader=reader)) == []


@pytest.mark.parametrize("spec", ["retrieval:embeddings=openai:m", "mine.py:cut", "window+mine"])
def test_what_might_spend_money_is_never_run_again(spec, store):
    assert not is_free(Spec(spec))
    run, presence, findings = simulated("trimming:max_tokens=2000")
    run = replace(run, spec=spec)
    (fix,) = propose(findings[0], run, presence)
    sweep = swept(store, lengths=0, seeds=1).sweep
    assert trial_changes(sweep, run, fix)["strategies"] == ["ledger:max_tokens=2000"]
    with pytest.raises(InputError, match="spend money"):
        trial_changes(replace(sweep, spec=SimulationSpec(live={"model": "m"})), run, fix)


@pytest.mark.parametrize(
    ("spec", "helped", "words"),
    [
        ("window:size=40", True, "fixes 1 of these 1. The share of values kept goes from 0% to 1"),
        (
            "window:size=6",
            False,
            "It did not help. A configuration is only recommended if it keeps",
        ),
        ("trimming:max_tokens=200,keep=first", False, "not safe to use"),
    ],
)
def test_a_trial_says_whether_the_fix_helped(store, spec, helped, words):
    results = swept(store, [late_need(), late_need(between=6)], strategies="window:size=4")
    chosen = results.runs[1]
    run, _, findings = opened(load_run(store, chosen.key))
    plan = replan(
        store, results.sweep, trial_changes(results.sweep, run, Fix(None, Spec(spec), None))
    )
    _, before, after = load_results(store, begin(store, plan).run()).runs
    outcome = judge(findings[0], load_run(store, after.key), [before], [after])
    assert outcome.helped == helped and words in trial_in_words(outcome)


def test_a_change_that_keeps_more_values_but_needs_more_rereads_did_not_help(store):
    before = swept(store, [late_need()], strategies="window:size=4").runs[1]
    run, _, findings = opened(load_run(store, before.key))
    after = replace(before, needs_kept=before.needs, rereads=before.rereads + 1)
    trial = judge(findings[0], run, [before], [after])
    assert not trial.helped
    assert "It did not help" in trial_in_words(trial) and "14.3 to 28.6" in trial_in_words(trial)


def test_a_dearer_change_did_not_help_if_the_users_thresholds_were_already_met(store):
    strategies, price = ("window:size=4", "window:size=40"), "flat:input=1,output=1"
    _, before, after = swept(store, [late_need()], strategies=strategies, price=price).runs
    finding, fixed = opened(load_run(store, before.key))[2][0], load_run(store, after.key)
    assert judge(finding, fixed, [before], [after]).helped
    trial = judge(finding, fixed, [before], [after], floors_for(before.kind, 0, 50))
    assert not trial.helped and "cost no more" in trial_in_words(trial)


def test_every_remedy_has_a_sentence():
    assert set(ACTIONS) == set(Remedy)


def test_a_trial_includes_the_inspected_seed(store):
    sweep = swept(store, lengths=0, seeds=1).sweep
    sweep = replace(sweep, spec=SimulationSpec(first_seed=10, seeds=30))
    run, fix = simulated("baseline")[0], Fix(None, Spec("trimming"), None)
    trials = [trial_changes(sweep, replace(run, seed=seed), fix) for seed in (10, 39)]
    assert [(trial["first_seed"], trial["seeds"]) for trial in trials] == [(10, 5), (35, 5)]
