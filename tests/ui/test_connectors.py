"""The owner can fetch logs from a tracing service on the dashboard, and visitors cannot."""

from urllib.parse import quote

import pytest

from ctxsweep.sweeps import launch
from tests.logs.tracing_servers import KEY, LangSmith, calls_of_thread, connected
from tests.pages import act_as, text_of
from tests.release.surfaces import browser


@pytest.fixture
def visit(store, monkeypatch):
    monkeypatch.setattr("ctxsweep.ui.sweep.search.can_search", lambda results: False)
    monkeypatch.setattr("ctxsweep.ui.sweep.starting.AUTOMATIC_TURNS", 0)
    with browser() as visiting:
        yield visiting
    launch.interrupt_all()


def test_the_owner_fetches_once_and_again_for_another_period(visit, monkeypatch):
    calls = [*calls_of_thread("a"), *calls_of_thread("b", days_ago=(9, 9, 9))]
    with connected(LangSmith(calls), monkeypatch) as service:
        page = visit("/?data=logs")
        page.text_input(key="path").set_value(service.address).run()
        assert "Read 1 conversation" in text_of(page)
        service.requests.clear()
        page.toggle(key="reading_options").set_value(True).run()
        assert service.requests == []
        page.text_input(key="since").set_value("2w").run()
        assert "Read 2 conversations" in text_of(page)
        assert KEY not in text_of(page)


def test_a_visitor_has_no_way_to_name_a_service(visit, monkeypatch):
    act_as("visitor", monkeypatch)
    with connected(LangSmith(calls_of_thread("a")), monkeypatch) as service:
        page = visit(f"/?data=logs&path={quote(service.address)}")
        page.session_state["path"] = service.address
        page.toggle(key="reading_options").set_value(True).run()
        assert {"path", "since"}.isdisjoint(box.key for box in page.text_input)
        assert service.requests == []
