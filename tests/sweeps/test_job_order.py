import threading
from types import SimpleNamespace

from ctxsweep.analysis.results import load_results
from ctxsweep.runs.work import run_offline
from ctxsweep.runtime.records import Ending
from ctxsweep.sweeps import launch, runner
from ctxsweep.sweeps.job_order import JobOrder
from ctxsweep.sweeps.store.sweeps import Status
from tests.diagnosed import late_need
from tests.stored_sweeps import small_plan, wait_until

BUDGETS = (500, 1000, 2000, 4000)


def plan():
    return small_plan([late_need()], strategies=("trimming", "batched"), max_tokens=BUDGETS)


def test_what_is_asked_for_comes_first_then_the_nearest_and_a_move_changes_that(store, monkeypatch):
    own, order = launch.begin(store, plan()), []
    own.job_order = JobOrder("batched:max_tokens=4000", 4000, lambda: True)

    def work(job):
        order.append(job.configuration.spec.replace(":max_tokens=", " "))
        if len(order) == 4:
            own.job_order.spec, own.job_order.budget = "trimming:max_tokens=500", 500
        return run_offline(job)

    monkeypatch.setattr(runner, "run_offline", work)
    assert own.run().status == Status.DONE
    assert order == [
        *("batched 4000", "baseline", "trimming 4000", "batched 2000"),
        *("trimming 500", "batched 500", "trimming 1000", "batched 1000", "trimming 2000"),
    ]


def test_a_runner_is_ahead_only_once_what_its_agenda_asks_for_is_done(store, monkeypatch):
    own, were_ahead = launch.begin(store, plan()), []
    assert not own.is_ahead
    own.job_order = JobOrder("batched:max_tokens=4000", 4000, lambda: True)

    def work(job):
        were_ahead.append(own.is_ahead)
        return run_offline(job)

    monkeypatch.setattr(runner, "run_offline", work)
    own.run()
    assert were_ahead == [False] * 2 + [True] * 7


def test_work_ahead_waits_for_others_but_what_is_asked_for_is_stored_at_once(store, monkeypatch):
    monkeypatch.setattr(runner, "SAVE_SECONDS", 1000)
    own, free = launch.begin(store, plan()), threading.Event()
    own.job_order = JobOrder("batched:max_tokens=1000", 1000, free.is_set)
    launch.start(own)
    wait_until(lambda: own.progress.finished)
    early = load_results(store, own.sweep)
    assert [row.series for row in early.rows] == ["baseline", "batched:max_tokens=1000"]
    assert launch.nobody_waits()
    free.set()
    wait_until(lambda: not launch.running(own.sweep.id))
    grown = load_results(store, own.sweep, earlier=early.runs)
    assert len(grown.rows) == 9 and grown.rows == load_results(store, own.sweep).rows
    assert grown.runs[0] is early.runs[0]


def test_work_ahead_leaves_a_worker_free():
    job_order = JobOrder("baseline", 1000, lambda: True)
    job_order.fill(job for job in plan().jobs() if job.configuration.max_tokens)
    jobs = job_order.jobs(workers=3)
    first, second, third = next(jobs), next(jobs), next(jobs)
    assert first and second and third is None
    job_order.finished([first.result(Ending.DONE)])
    assert next(jobs)


def test_work_ahead_lets_the_page_draw_first(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 100)
    monkeypatch.setattr("ctxsweep.sweeps.job_order.time", clock)
    job_order = JobOrder("baseline", 1000, lambda: True)
    job_order.fill(plan().jobs())
    jobs = job_order.jobs(workers=2)
    assert job_order.finished([next(jobs).result(Ending.DONE)])
    assert next(jobs) is None
    clock.monotonic = lambda: 101
    assert next(jobs)
