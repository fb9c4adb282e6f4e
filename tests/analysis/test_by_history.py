import pytest

from ctxsweep.analysis.by_history import by_history, needs_by_turn
from ctxsweep.analysis.results import load_turns
from ctxsweep.logs.sample import sample_trace
from ctxsweep.runs.measures.measure import COST, NEEDS, RETENTION
from ctxsweep.sweeps.store.runs import item_frame, load_run
from tests.stored_sweeps import swept


def test_the_bands_pool_to_the_rows_own_figures(store):
    results = swept(store, [sample_trace()], max_tokens=3000)
    runs = results.runs
    needs = {runs[0].trace: needs_by_turn(load_run(store, runs[0].key))}
    lost = item_frame(store, [run.id for run in runs])
    bands = by_history(runs, load_turns(store, runs), lost, needs)
    assert results.rows[1][RETENTION] < 1
    for row in results.rows:
        own = bands[bands["series"] == row.series]
        assert own["needs"].sum() == row[NEEDS]
        assert 1 - own["lost"].sum() / row[NEEDS] == pytest.approx(row[RETENTION])
        assert (own["cost_usd"] * own["turns"]).sum() == pytest.approx(row[COST])
