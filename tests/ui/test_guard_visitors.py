import threading
import zlib
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest
from streamlit.testing.v1 import AppTest

from ctxsweep.agent.models.readers import Reader
from ctxsweep.agent.scenarios.registry import available_scenarios
from ctxsweep.runs.spec import LiveSpec, SimulationSpec
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps import launch
from ctxsweep.sweeps.launch import begin
from ctxsweep.sweeps.plan import make_plan
from ctxsweep.sweeps.store.sweeps import OWNER, list_sweeps
from ctxsweep.ui import guard
from ctxsweep.ui.hosting import limits
from ctxsweep.ui.hosting.rates import Rate
from tests.pages import act_as
from tests.report.exports.samples import OWN_CODE, trace
from tests.stored_sweeps import small_plan


@pytest.fixture(autouse=True)
def _as_a_visitor(monkeypatch):
    act_as("visitor", monkeypatch)
    monkeypatch.setattr(limits, "_places", {})
    monkeypatch.setattr(launch, "_running", {})
    monkeypatch.setattr(guard, "_launches", Rate(60, 300, 600))


def refusal(store, plan):
    with pytest.raises(InputError) as raised:
        guard.check_launch(store, plan)
    return str(raised.value)


@pytest.mark.parametrize("scenario", available_scenarios())
def test_each_scenarios_default_sweep_is_allowed(store, scenario):
    plan = make_plan(SimulationSpec(scenario=scenario))
    guard.check_launch(store, plan)
    assert [digest for _, digest in limits._places] == [plan.digest]


def test_keys_downloads_code_and_files_are_the_owners(store, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(OWN_CODE)
    monkeypatch.setenv("CTXSWEEP_STRATEGIES", f"offered={tmp_path}/mine.py:keep")
    plan = small_plan()
    downloading = replace(plan, spec=plan.spec.model_copy(update={"counter": "tiktoken"}))
    own_files = plan.inputs.scenario.model_copy(update={"corpus": str(tmp_path)})
    for cause, refused in (
        ("real model", small_plan(live=LiveSpec(model="gpt-4o"))),
        ("token counter", downloading),
        ("not built in", small_plan(strategies=f"{tmp_path}/mine.py:keep")),
        ("not built in", small_plan(strategies="masking+offered")),
        (
            "reader",
            replace(plan, inputs=replace(plan.inputs, reader=Reader("perfect", ((1, 0.5),)))),
        ),
        ("a file", small_plan(strategies="trimming:token_counter=approximate")),
        ("a file", replace(plan, inputs=replace(plan.inputs, scenario=own_files))),
    ):
        assert cause in refusal(store, refused)
    act_as("owner", monkeypatch)
    guard.check_launch(store, downloading)


def test_a_large_grid_or_trace_is_refused(store):
    for cause, plan in (
        ("402 runs", small_plan(seeds=201, lengths=0)),
        ("101 as its length", small_plan(lengths=101)),
        ("turns", small_plan(seeds=70, lengths=100)),
        ("bytes of logs", small_plan([trace("x" * 900_000)])),
        ("bytes to replay", small_plan([trace("x" * 300_000)], max_tokens=range(1, 40))),
    ):
        assert cause in refusal(store, plan)
    assert not store.path.exists()


def test_a_new_session_does_not_renew_the_overall_rate(store, monkeypatch):
    monkeypatch.setattr(guard, "_launches", Rate(each=2, overall=3, seconds=600))
    for token, is_allowed in zip("aaabc", (True, True, False, True, False), strict=True):
        monkeypatch.setattr(guard, "current_access", lambda t=token: guard.Access(False, t))
        if is_allowed:
            guard.check_launch(store, small_plan())
        else:
            assert "too many sweeps" in refusal(store, small_plan())


def test_requests_made_together_share_the_places():
    together, got = threading.Barrier(10), []

    def ask(token):
        got.append(limits.take_place(token, "plan"))
        together.wait()

    threads = [threading.Thread(target=ask, args=(str(n),)) for n in range(10)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert got.count(True) == limits.OVERALL
    assert limits.take_place("later", "plan")


def running(**are_ahead):
    """The visitor's sweeps, by digest. The list that is returned names those that are stopped."""
    interrupted = []
    for digest, is_ahead in are_ahead.items():
        assert limits.take_place("visitor", digest)
        runner = SimpleNamespace(
            sweep=SimpleNamespace(owner="visitor", digest=digest),
            is_ahead=is_ahead,
            interrupt=lambda d=digest: interrupted.append(d),
        )
        launch._running[digest] = SimpleNamespace(runner=runner)
    return interrupted


def test_work_ahead_of_a_slider_makes_way_at_once():
    interrupted = running(asked=False, ahead=True)
    assert (limits.take_place("visitor", "third"), interrupted) == (False, ["ahead"])


def test_a_visitor_waits_for_their_own_sweeps_and_a_slow_one_makes_way(store, monkeypatch):
    interrupted = running(first=False, second=False)
    monkeypatch.setattr(guard, "WAIT_SECONDS", 0)
    assert ("busy" in refusal(store, small_plan()), interrupted) == (True, [])
    assert limits.take_place("another", "first")
    monkeypatch.setattr(limits, "PATIENCE_SECONDS", 0)
    assert (limits.take_place("visitor", "third"), interrupted) == (False, ["first"])
    del launch._running["first"]
    assert limits.take_place("visitor", "third")


@pytest.mark.parametrize(
    ("limit", "value", "left"),
    [
        ("KEPT_EACH", 1, ["b2", "a1"]),
        ("KEPT_OVERALL", 1, ["b2"]),
        ("KEPT_FOR", timedelta(0), []),
        ("KEPT_BYTES", None, ["b2", "b1"]),
    ],
)
def test_visitors_oldest_sweeps_make_room_and_the_owners_stay(
    store, monkeypatch, limit, value, left
):
    for name, owner in (("owner's", OWNER), ("a1", "a"), ("b1", "b"), ("b2", "b")):
        begin(store, small_plan([trace(name)]), name=name, owner=owner).run(workers=1)
    two_newest = limits._size(store, list_sweeps(store)[:2])
    monkeypatch.setattr(limits, limit, two_newest if value is None else value)
    guard.check_launch(store, small_plan())
    assert [sweep.name for sweep in list_sweeps(store)] == [*left, "owner's"]


def test_a_visitors_searches_do_not_push_their_logs_out(store, monkeypatch):
    logs = begin(store, small_plan([trace("upload")]), owner="a").run(workers=1)
    for _ in range(2):
        search = begin(store, small_plan([trace("upload")]), owner="a", advises_on=logs.id)
        search = search.run(workers=1)
    monkeypatch.setattr(limits, "KEPT_EACH", 1)
    limits.evict(store)
    assert [sweep.id for sweep in list_sweeps(store)] == [search.id, logs.id]


def test_an_upload_is_erased_from_the_file_with_its_last_sweep(store, monkeypatch):
    upload, other = trace("upload"), trace("other")
    for logs, budget in ((upload, 1000), (upload, 2000), (other, 1000)):
        begin(store, small_plan([logs], max_tokens=[budget]), owner="a").run(workers=1)
    stored, file = zlib.compress(upload.content, 1), store.path.stat().st_ino
    monkeypatch.setattr(limits, "KEPT_EACH", 2)
    limits.evict(store)
    assert (len(list_sweeps(store)), store.path.stat().st_ino) == (2, file)
    assert stored in store.path.read_bytes()
    monkeypatch.setattr(limits, "KEPT_EACH", 1)
    limits.evict(store)
    assert len(list_sweeps(store)) == 1
    assert stored not in store.path.read_bytes()


def test_old_sweeps_expire_although_nobody_starts_another(store, monkeypatch):
    begin(store, small_plan(), owner="a").run(workers=1)
    timers = []
    monkeypatch.setattr(threading.Timer, "start", lambda timer: timers.append(timer))
    guard._evict_every_hour(store)
    assert len(list_sweeps(store)) == 1
    monkeypatch.setattr(limits, "KEPT_FOR", timedelta(0))
    timers[0].function(*timers[0].args)
    assert (list_sweeps(store), len(timers)) == ([], 2)


def test_the_last_of_the_disk_is_the_owners(store, monkeypatch):
    monkeypatch.setattr(limits, "FREE_BYTES", 2**70)
    assert "short of disk space" in refusal(store, small_plan())


def test_a_visitor_is_told_of_faults_without_the_servers_paths():
    def script():
        from ctxsweep.runtime.errors import InputError, StoreError
        from ctxsweep.ui.guard import show_fault

        for kind in (InputError, StoreError, KeyError):
            assert show_fault(kind("cannot read /srv/private/file"))

    app = AppTest.from_function(script, default_timeout=60).run()
    told = [error.value for error in app.error]
    assert (len(told), told[0], list(app.exception)) == (3, "cannot read file", [])
    assert "private" not in "".join(told)


@pytest.mark.parametrize(("scenario", "length"), [("support", 100), ("chat", 0), ("report", 100)])
def test_the_limit_on_turns_counts_the_scenarios_own(scenario, length, monkeypatch):
    plan = make_plan(SimulationSpec(scenario=scenario, strategies=(), lengths=length, seeds=2))
    turns = 2 * len(plan.configurations) * plan.inputs.scenario.build(length, 0).baseline_turns
    monkeypatch.setattr(limits, "MAX_TURNS", turns - 1)
    with pytest.raises(InputError, match=f"has {turns:,} turns"):
        limits.check_size(plan)
