from ctxsweep.analysis.results import load_results
from ctxsweep.report.evaluation import quality_verdict
from ctxsweep.sweeps.store.sweeps import list_sweeps
from tests.runs.evaluation.agents import BUDGET, evaluated, tasks


def test_a_note_that_holds_for_several_strategies_is_given_once_and_names_them_all(store):
    report = evaluated(own_tasks=tasks, max_tokens=[BUDGET, BUDGET + 10, 8000, 9000])
    few, uncut = report.notes
    assert "too few tasks (2)" in few and f"={BUDGET} and trimming:max_tokens={BUDGET + 10}" in few
    assert uncut.startswith("trimming:max_tokens=8000 and trimming:max_tokens=9000 never cut")
    rows = load_results(store, list_sweeps(store)[0]).rows[1:]
    assert [row.notes for row in rows] == [(few,), (few,), (uncut,), (uncut,)]
    assert list(map(quality_verdict, rows)) == ["too few tasks"] * 2 + ["never cut"] * 2
