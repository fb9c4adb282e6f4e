"""No visitor reads what is neither published nor their own, whatever was cached or offered."""

import json
import random
from contextlib import suppress
from dataclasses import replace

import pytest
import streamlit as st
from starlette.applications import Starlette
from starlette.testclient import TestClient

from ctxsweep.analysis.summary import of_series
from ctxsweep.logs.trace import Trace
from ctxsweep.report.exports import publishing
from ctxsweep.report.exports.bundle import load_bundle
from ctxsweep.report.exports.export import export_text
from ctxsweep.report.exports.importing import import_bundle
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps import launch, manage
from ctxsweep.sweeps.store import schema
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import list_sweeps, sweep_with_id
from ctxsweep.ui import data, downloads, guard
from ctxsweep.ui.hosting import limits, sessions, sign_ins
from ctxsweep.ui.hosting.rates import Rate
from ctxsweep.ui.server import app_options
from tests.histories import conversation, exchange
from tests.report.exports.samples import OWN_CODE
from tests.stored_sweeps import small_plan, swept

NOT_HERE = "it is private, or it was deleted"


def log(turns):
    """Its number of turns tells it from every other."""
    steps = [exchange(f"c{step}", f"secret {turns}") for step in range(turns)]
    return Trace(f"log {turns}", conversation(*steps))


class Person:
    """A browser with one session. Inside `with`, pages' functions act for it."""

    acting = None

    def __init__(self, name):
        self.cookie, self.session = name * 32, {}
        self.browser = sessions.Browser(sessions.id_of(self.cookie), sessions.id_of(self.cookie))

    def __enter__(self):
        Person.acting, st.session_state = self, self.session

    def __exit__(self, *fault):
        Person.acting = None

    def sign_in(self):
        sign_ins.sign_in_by_password(self.browser.id, "the password")

    def run(self, plan, source=None):
        with self:
            sweep = data.start(plan, source)
            if job := launch.running(sweep.id):
                job.thread.join()
            return data.get_sweep(sweep.id)

    def upload(self, turns):
        return self.run(small_plan([log(turns)], strategies=()))

    def derive(self, sweep, budget=900):
        with self:
            plan = data.replan(sweep, {"strategies": ["trimming"], "max_tokens": budget})
        return self.run(plan, sweep)

    def offer(self, sweep):
        """The address of a download on a page that has read the sweep."""
        with self:
            self.session[guard.SWEEPS_READ] = set()
            text = export_text(data.store(), data.get_sweep(sweep.id), "json")
            downloads.download("JSON", f"{sweep.id}.json", lambda: text)
        ticket = self.session["_offers"][f"download_{sweep.id}.json"].ticket
        return f"/{downloads.DOWNLOADS}/{ticket}"

    def fetch(self, address):
        app = Starlette(routes=app_options()["routes"])
        return TestClient(app, cookies={sessions.cookie_name(False): self.cookie}).get(address)


@pytest.fixture(autouse=True)
def _hosted(monkeypatch):
    monkeypatch.setenv(sign_ins.PASSWORD, "the password")
    monkeypatch.setattr(sessions, "is_served", lambda: True)
    monkeypatch.setattr(limits, "_places", {})
    monkeypatch.setattr(guard, "_launches", Rate(60, 300, 600))
    monkeypatch.setattr(st, "session_state", {})
    for module in (guard, downloads):
        monkeypatch.setattr(module, "current_viewer", lambda: Person.acting.browser)


@pytest.fixture
def owner():
    person = Person("o")
    person.sign_in()
    return person


def exported(folder, turns):
    elsewhere = Store(folder / "elsewhere.duckdb")
    return load_bundle(elsewhere, swept(elsewhere, [log(turns)], strategies=()).sweep)


def turns_read(person, sweep):
    with person:
        results = data.results_of(sweep)
        return len(data.deltas_of(results, of_series(results.runs, "baseline")))


@pytest.mark.parametrize("as_copy", [False, True])
def test_a_sweep_published_again_never_shows_the_log_stored_meanwhile(
    store, owner, tmp_path, as_copy
):
    (tmp_path / "mine.py").write_text(OWN_CODE)
    visitor, bundle = Person("v"), exported(tmp_path, 3)
    own = swept(store, [log(3)], strategies=f"{tmp_path}/mine.py:keep").sweep if as_copy else None
    public = publishing.publish(store, own or import_bundle(store, bundle).sweep)
    assert public.id.startswith("p") == as_copy
    with visitor:
        before = data.results_of(public).runs
    turns = turns_read(visitor, public)

    (manage.unpublish if as_copy else manage.delete)(store, own or public)
    private = owner.upload(9)
    public = publishing.publish(store, own or import_bundle(store, bundle).sweep)
    assert turns_read(visitor, public) == turns < turns_read(owner, private)
    with owner:
        assert not {run.id for run in before} & {run.id for run in data.results_of(private).runs}
    with visitor, pytest.raises(InputError, match="no longer stored"):
        data.turns_of(before)


def test_what_a_visitor_ran_is_the_owners_once_they_sign_in(store):
    newcomer, other = Person("n"), Person("v")
    sweep, others = newcomer.upload(3), other.upload(4)
    newcomer.sign_in()
    with newcomer:
        assert [listed.id for listed in data.visible_sweeps()] == [sweep.id]
    assert publishing.publish(store, sweep_with_id(store, sweep.id)).published
    assert sweep_with_id(store, others.id).owner == other.browser.id


def test_a_download_is_checked_when_it_is_fetched_and_says_why_not(store, owner):
    sweep, visitor = owner.upload(3), Person("v")
    address = owner.offer(sweep)
    answer = owner.fetch(address)
    assert "secret 3" in answer.text and answer.headers["cache-control"] == "no-store"
    assert "only in the browser" in Person("").fetch(address).text

    publishing.publish(store, sweep)
    theirs = visitor.offer(sweep)
    assert visitor.fetch(theirs).status_code == 200
    manage.unpublish(store, sweep)
    sign_ins.sign_out(owner.browser.id)
    assert NOT_HERE in visitor.fetch(theirs).text
    assert "You have signed out" in owner.fetch(address).text
    with owner, pytest.raises(InputError, match=NOT_HERE):
        data.check_again()
    owner.session.clear()
    assert "was closed" in owner.fetch(address).text


@pytest.mark.parametrize("withdraw", [manage.unpublish, manage.delete])
def test_what_a_visitor_made_from_a_sweep_goes_with_it(store, owner, withdraw):
    visitor, sweep = Person("v"), publishing.publish(store, owner.upload(3))
    made = visitor.derive(visitor.derive(sweep), 800)
    own = visitor.derive(visitor.upload(4))
    address = visitor.offer(made)
    withdraw(store, sweep)
    assert NOT_HERE in visitor.fetch(address).text
    assert sweep_with_id(store, made.id) is None
    with visitor:
        assert [s.trace_names for s in data.visible_sweeps()] == [own.trace_names] * 2


def test_an_import_says_that_it_unpublishes_and_what_was_made_from_the_old_one_stays_shut(
    store, tmp_path
):
    visitor, first, other = Person("v"), exported(tmp_path, 3), exported(tmp_path, 4)
    made = visitor.derive(publishing.publish(store, import_bundle(store, first).sweep))
    same_sweep = replace(other.sweep, id=first.sweep.id, created_at=first.sweep.created_at)
    imported = import_bundle(store, replace(other, sweep=same_sweep))
    assert "updated, and no longer published" in imported.words
    publishing.publish(store, imported.sweep)
    with visitor, pytest.raises(InputError, match=NOT_HERE):
        data.get_sweep(made.id)


def test_the_owner_is_told_where_withdrawn_logs_still_are(store, owner):
    sweep = publishing.publish(store, owner.upload(3))
    other = publishing.publish(store, owner.derive(sweep))
    manage.unpublish(store, sweep)
    assert publishing.withdraw(store, sweep) == f"Its logs are still published in {other.id}."
    manage.delete(store, other)
    assert publishing.withdraw(store, other).endswith(f"stored, privately, in {sweep.id}.")


def test_an_upgrade_ties_visitors_earlier_sweeps_to_the_owners_logs(store, monkeypatch):
    with monkeypatch.context() as release:
        release.setattr(schema, "MIGRATIONS", schema.MIGRATIONS[:1])
        with store.writing() as connection:
            for name, whose, digest in (("log", "", "a"), ("made", "v", "a"), ("own", "v", "b")):
                connection.execute(
                    "INSERT INTO sweeps VALUES (?, '', 'replayed', 'done', '', ?, '{}', '', '', "
                    "[], 0, ?, false, false, '2026-01-01')",
                    [name, json.dumps({"traces": [{"name": "n", "digest": digest}]}), whose],
                )
    sources = {sweep.id: sweep.source for sweep in list_sweeps(store)}
    assert sources == {"log": None, "made": "log", "own": None}


def test_in_any_order_of_events_a_visitor_reads_only_what_is_published_or_theirs(
    store, owner, tmp_path
):
    """The account of who may read which log is kept here, apart from the store."""
    chance, visitor = random.Random(1), Person("v")
    bundles = {turns: exported(tmp_path, turns) for turns in (2, 3)}
    sweeps, log_of, owners, published, uploaded = {}, {}, set(), set(), set()
    held, addresses, outcomes = {}, {}, set()

    def stored(sweep, turns):
        sweeps[sweep.id], log_of[sweep.id] = sweep, turns
        return sweep.id

    def happen(event, turns):
        among = published if event in ("unpublish", "derive") else owners
        chosen = chance.choice([s for s in sweeps.values() if s.id in among] or [None])
        if event == "import":
            turns = chance.choice(list(bundles))
            owners.add(stored(import_bundle(store, bundles[turns]).sweep, turns))
        elif event == "upload":
            owner.sign_in()
            owners.add(stored(owner.upload(turns), turns))
        elif event == "visitor uploads":
            uploaded.add(stored(visitor.upload(turns), turns))
        elif event == "sign out":
            sign_ins.sign_out(owner.browser.id)
        elif chosen and event == "derive":
            stored(visitor.derive(chosen, 900 + turns), log_of[chosen.id])
        elif chosen:
            getattr(publishing if event == "publish" else manage, event)(store, chosen)
            (published.add if event == "publish" else published.discard)(chosen.id)
            owners.difference_update([chosen.id] * (event == "delete"))

    def logs_read(person, sweep):
        """By every way in, the old ones included."""
        key = (person, sweep.id)
        if key in addresses and (answer := person.fetch(addresses[key])).is_success:
            yield from (int(trace["name"].split()[1]) for trace in answer.json()["spec"]["traces"])
        with person, suppress(InputError):
            person.session[guard.SWEEPS_READ] = {sweep.id}
            yield from data.turns_of(held.get(key, [])).groupby("run_id").size()
        with suppress(InputError):
            yield turns_read(person, sweep)
            with person:
                held[key] = data.results_of(sweep).runs
            addresses[key] = addresses.get(key) or person.offer(sweep)

    events = ["import", "publish"] * 2 + ["unpublish", "delete", "upload", "derive"]
    events = [*events, "sign out", "visitor uploads"] * 2
    for step, event in enumerate(chance.sample(events, len(events))):
        happen(event, step + 4)
        for person, own in ((visitor, uploaded), (owner, set())):
            for sweep in sweeps.values():
                read = set(logs_read(person, sweep))
                if not person.browser.is_owner:
                    assert read <= {log_of[sweep_id] for sweep_id in published | own}, event
                    assert read == {log_of[sweep.id]} or sweep.id not in published | own, event
                    outcomes.add(bool(read))
    assert outcomes == {False, True}
