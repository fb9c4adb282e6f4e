from ctxsweep.analysis.results import load_results
from ctxsweep.report.advice_report import stored_advice
from ctxsweep.report.evaluation import quality_verdict
from ctxsweep.report.headline import headline
from ctxsweep.sweeps.store.sweeps import list_sweeps
from tests.runs.evaluation.agents import BUDGET, Reader, agent_with, evaluated, tasks


def test_a_note_that_holds_for_several_strategies_is_given_once_and_names_them_all(store):
    report = evaluated(own_tasks=tasks, max_tokens=[BUDGET, BUDGET + 10, 8000, 9000])
    few, uncut = report.notes
    assert "too few tasks (2)" in few and f"={BUDGET} and trimming:max_tokens={BUDGET + 10}" in few
    assert uncut.startswith("trimming:max_tokens=8000 and trimming:max_tokens=9000 never cut")
    rows = load_results(store, list_sweeps(store)[0]).rows[1:]
    assert [row.notes for row in rows] == [(few,), (few,), (uncut,), (uncut,)]
    assert list(map(quality_verdict, rows)) == ["too few tasks"] * 2 + ["never cut"] * 2


def test_advice_from_too_few_tasks_opens_with_that_doubt(store):
    own_tasks = [tasks[-1], tasks[-1] | {"name": "again"}]
    evaluated(lambda strategy: agent_with(strategy, Reader(usage=False)), own_tasks)
    results = load_results(store, list_sweeps(store)[0])
    advice = stored_advice(store, results)
    assert advice.recommendation.verdict == "use"
    assert quality_verdict(results.rows[1]) == "too few tasks"
    assert "only with care" in advice.headline and "too few tasks (2)" in advice.headline


def test_a_cut_is_noticed_where_the_model_always_reports_the_same_usage(store):
    evaluated(own_tasks=tasks[-1:], max_tokens=[BUDGET, 8000])
    results = load_results(store, list_sweeps(store)[0])
    _, cutting, idle = (row.series for row in results.rows)
    assert "cuts nothing" not in headline(results.runs, cutting)
    assert "cuts nothing" in headline(results.runs, idle)
    finalists = stored_advice(store, results).recommendation.finalists
    assert [finalist.row.series for finalist in finalists if not finalist.cuts] == [idle]
