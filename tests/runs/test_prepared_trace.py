from dataclasses import replace

from ctxsweep.runs.prepared_trace import kept_traces, prepared_trace
from ctxsweep.runs.work import run_offline
from tests.diagnosed import late_need
from tests.stored_sweeps import small_plan


def test_runs_share_the_work_on_a_trace_and_give_the_same_results():
    plan = small_plan([late_need(between=12)], strategies=("workset", "masking"), max_tokens=800)

    def outcome(job):
        result = run_offline(job)
        return result.views, result.missed, [turn.input_tokens for turn in result.closed_loop]

    alone = [kept_traces.cache_clear() or outcome(job) for job in plan.jobs()]
    kept_traces.cache_clear()
    assert [outcome(job) for job in plan.jobs()] == alone
    assert kept_traces.cache_info().misses == 1


def test_users_code_never_gets_the_shared_messages():
    job = next(small_plan([late_need()]).jobs())
    own = replace(job, configuration=replace(job.configuration, spec="mine.py:cut"))
    assert prepared_trace(job).trace is prepared_trace(job).trace is not prepared_trace(own).trace
