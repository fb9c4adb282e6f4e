"""The connectors, with the vendors' own SDKs, against local servers."""

import json
import sys
from datetime import UTC, datetime

import pytest

from ctxsweep import InputError
from ctxsweep.logs.period import start_of
from ctxsweep.logs.read import read_paths
from ctxsweep.logs.trace import ReadOptions
from tests.logs.logs import checked, counts, texts
from tests.logs.test_rebuild import conversation, wording
from tests.logs.tracing_servers import (
    KEY,
    Langfuse,
    LangfuseWithoutSessions,
    LangSmith,
    Refusal,
    calls_of_thread,
    connected,
)


@pytest.fixture(params=[LangSmith, Langfuse, LangfuseWithoutSessions])
def service(request, monkeypatch):
    calls = [
        *calls_of_thread("a"),
        *calls_of_thread("b", days_ago=(40, 20, 2)),
        *calls_of_thread("c", threaded=False),
        *calls_of_thread("old", days_ago=(10, 10, 10)),
    ]
    with connected(request.param(calls), monkeypatch) as running:
        yield running


def fetched(service, progress=lambda _: None, **options):
    reading = read_paths([service.address], ReadOptions(**options), progress)
    assert KEY not in repr(reading)
    return reading


def asks_for_messages(query):
    return "INPUTS" in query.get("selects", []) or ",io," in query.get("fields", "")


def refuse(status, when=lambda number, query: True):
    def interfere(number, query):
        if when(number, query):
            raise Refusal(status)

    return interfere


def test_the_periods_conversations_are_fetched_whole_over_every_page(service):
    shown = []
    reading = checked(fetched(service, shown.append))
    assert sorted(map(texts, reading.traces)) == [wording(conversation(name)) for name in "abc"]
    for trace in reading.traces:
        usage = [(call.input_tokens, call.cache_read_tokens) for call in trace.calls.values()]
        assert usage == [(tokens, 40) for tokens in range(101, 112, 2)]
        assert all(call.timestamp for call in trace.calls.values())
        assert trace.model == "claude-sonnet-4-5"
    assert (reading.warnings, reading.strict_failure()) == ([], None)
    assert reading.files == [service.address]
    assert "Fetched 0 of 18 model calls" in shown


def test_since_sets_the_period_and_limit_the_conversations(service):
    assert counts(checked(fetched(service, since="2w")))[:2] == (4, 24)
    service.requests.clear()
    reading = checked(fetched(service, limit=1))
    assert counts(reading)[:2] == (1, 6)
    assert "a seeded sample of its 3 conversations" in reading.warnings[0]
    # Six calls on two pages, and the empty page between them.
    assert sum(map(asks_for_messages, service.requests)) == 3
    assert fetched(service, limit=1).traces[0].digest == reading.traces[0].digest


@pytest.mark.parametrize(
    ("period", "names", "left_out"),
    [("5d..", "ac", True), ("30d..5d", ["old"], True), ("50d..", [*"abc", "old"], False)],
)
def test_a_period_in_the_address_gives_the_conversations_that_lie_within_it(
    service, period, names, left_out
):
    address = f"{service.address}/{period}".replace(":///", "://")
    reading = checked(read_paths([address], ReadOptions(since="1h")))
    assert sorted(map(texts, reading.traces)) == sorted(wording(conversation(n)) for n in names)
    assert [warning.endswith("were left out: 1") for warning in reading.warnings] == (
        [True] if left_out else []
    )
    assert reading.files == [address]


@pytest.mark.parametrize(
    ("period", "message"),
    [
        ("5d..9d", "must start before it ends"),
        ("25d..15d", "no conversation lies wholly within"),
        ("9d..8d", "it has no model calls since"),
        ("..7d", "should be a length"),
    ],
)
def test_a_period_that_gives_nothing_is_explained(service, period, message):
    assert message in read_paths([f"{service.address}/{period}"]).unread[0]


def test_a_bill_compares_two_periods_of_one_project(service, ctxsweep):
    new, old = (f"{service.address}/{period}" for period in ("5d..", "15d..5d"))
    bill = json.loads(ctxsweep("bill", new, "--against", old, "--json").out)
    assert (bill["traces"], bill["against"]["traces"]) == (2, 1)


def test_a_rate_limit_is_waited_for(service):
    service.interfere = refuse(429, lambda number, _: number % 5 != 0)
    shown = []
    reading = checked(fetched(service, shown.append))
    assert (counts(reading)[:2], reading.warnings) == ((3, 18), [])
    assert "Waiting 0 s for the rate limit" in shown


def test_a_refused_key_is_not_retried_or_shown(service, monkeypatch):
    name = "LANGSMITH_API_KEY" if isinstance(service, LangSmith) else "LANGFUSE_SECRET_KEY"
    monkeypatch.setenv(name, "wrong-secret")
    (error,) = fetched(service).unread
    assert "refused the key" in error
    assert name in error
    assert "wrong-secret" not in error
    assert len(service.requests) == 1


def test_a_missing_key_is_named_before_any_request(service, monkeypatch):
    for name in ("LANGSMITH_API_KEY", "LANGCHAIN_API_KEY", "LANGFUSE_SECRET_KEY"):
        monkeypatch.delenv(name, raising=False)
    assert ": set LANG" in fetched(service).unread[0]
    assert service.requests == []


def test_an_empty_period_says_so(service):
    assert "it has no model calls since" in fetched(service, since="1h").unread[0]


@pytest.mark.parametrize(
    ("status", "cause"), [(429, "rate limit"), (503, "HTTP status 503"), (404, "lacks the API")]
)
def test_a_failing_server_is_named(service, status, cause):
    service.interfere = refuse(status)
    (error,) = fetched(service).unread
    assert "127.0.0.1" in error
    assert cause in error


def test_a_fetch_that_breaks_off_keeps_what_came_and_fails_strict(service):
    service.interfere = refuse(500, lambda _, q: asks_for_messages(q) and q.get("cursor") == "3")
    reading = checked(fetched(service))
    assert reading.traces
    assert "incomplete: 10 of 18 model calls are missing" in reading.strict_failure()


def test_calls_that_are_listed_but_not_sent_are_missed(service):
    def expire(_, query):
        if asks_for_messages(query):
            service.calls = [call for call in service.calls if call["id"] != "a-11"]

    service.interfere = expire
    assert "1 of 18 model calls are missing" in fetched(service).strict_failure()


def test_threads_that_lack_their_earlier_calls_fail_strict(service):
    service.interfere = refuse(400, lambda _, q: "filter" in q and not asks_for_messages(q))
    assert "lack their calls from before the period" in fetched(service).strict_failure()


@pytest.mark.parametrize(
    ("kind", "address", "message"),
    [
        (LangSmith, "langsmith://other", "has no project named `other`"),
        (LangSmith, "langsmith://", "name the project"),
        (LangSmith, f"langsmith://{KEY}@other", "put the key in LANGSMITH_API_KEY"),
        (Langfuse, f"langfuse://pk:{KEY}@host", "with nothing after it"),
    ],
)
def test_a_wrong_address_is_explained_without_its_key(kind, address, message, monkeypatch):
    with connected(kind([]), monkeypatch):
        (error,) = read_paths([address]).unread
    assert message in error
    assert KEY not in error


def test_a_missing_sdk_names_the_extra(monkeypatch):
    with connected(Langfuse([]), monkeypatch):
        monkeypatch.setitem(sys.modules, "langfuse.api", None)
        assert "pip install 'ctxsweep[langfuse]'" in read_paths(["langfuse://"]).unread[0]


NOW = datetime(2026, 12, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    "since", ["14d", "2w", "336H", " 14 days", "2026-12-01", "2026-12-01T02:00+02:00"]
)
def test_a_period_is_a_length_or_a_date(since):
    assert start_of(since, NOW) == datetime(2026, 12, 1, tzinfo=UTC)


@pytest.mark.parametrize("since", ["7", "3m", "0d", "401d", "999999w", "2027-01-01", "01/02/2026"])
def test_other_periods_are_refused(since):
    with pytest.raises(InputError, match="the period"):
        start_of(since, NOW)
