import os
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor

import pytest

from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.workers import default_workers, shared_workers, stop_workers


def test_every_thread_gets_the_same_warm_worker_and_a_dead_one_is_replaced():
    def worker_seen_by_a_new_thread():
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(lambda: shared_workers(1).submit(os.getpid).result()).result()

    try:
        first = worker_seen_by_a_new_thread()
        assert worker_seen_by_a_new_thread() == first != os.getpid()
        with pytest.raises(BrokenExecutor):
            shared_workers(1).submit(os._exit, 9).result()
        assert worker_seen_by_a_new_thread() != first
    finally:
        stop_workers()


def test_a_bad_count_in_the_environment_is_named(monkeypatch):
    monkeypatch.setenv("CTXSWEEP_WORKERS", "many")
    with pytest.raises(InputError, match="CTXSWEEP_WORKERS"):
        default_workers()
