import tomllib

import pytest

from ctxsweep.runtime.errors import InputError
from ctxsweep.ui import guard
from ctxsweep.ui.hosting import rates, sessions
from tests.histories import ROOT

DIRECT = {"Host": "localhost:8501", "Origin": "http://localhost:8501"}


@pytest.mark.parametrize("host", ["localhost:8501", "127.0.0.1:8501", "[::1]:8501", "LOCALHOST"])
@pytest.mark.parametrize("address", ["127.0.0.1", "localhost", "::1"])
def test_a_browser_on_this_machine_is_local(address, host):
    assert sessions.is_local(address, {"Host": host, "Origin": f"http://{host}"})


@pytest.mark.parametrize("address", [None, "", "0.0.0.0", "::", "192.0.2.1", "unix:///run/s"])
def test_nobody_is_local_on_a_server_that_others_can_reach(address):
    assert not sessions.is_local(address, DIRECT)


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Host": "localhost:8501"},
        *(DIRECT | {name: "127.0.0.1"} for name in ("X-Forwarded-For", "Forwarded", "X-Real-Ip")),
        *(DIRECT | {name: ""} for name in ("X-Forwarded-Host", "x-forwarded-proto", "Via")),
        *(DIRECT | {"Origin": o} for o in ("https://a.invalid", "http://localhost:3000", "null")),
        *({"Host": h, "Origin": f"http://{h}"} for h in ("localhost.invalid", "192.0.2.1", "[")),
    ],
)
def test_a_forwarded_or_foreign_request_is_not_local(headers):
    assert not sessions.is_local("127.0.0.1", headers)


def test_nobody_is_the_owner_when_hosted_or_on_community_cloud(monkeypatch, tmp_path):
    monkeypatch.delenv("CTXSWEEP_HOSTED", raising=False)
    assert guard.current_access().is_owner
    monkeypatch.setenv("CTXSWEEP_HOSTED", "0")
    assert not guard.current_access().is_owner
    monkeypatch.delenv("CTXSWEEP_HOSTED")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sessions, "_COMMUNITY_CLOUD", tmp_path.resolve().parent)
    assert not guard.current_access().is_owner


def test_a_servers_thread_with_no_session_is_nobody(monkeypatch):
    monkeypatch.setattr(sessions.runtime, "exists", lambda: True)
    first, second = guard.current_access(), guard.current_access()
    assert not first.is_owner and first.owner != second.owner


@pytest.fixture
def clock(monkeypatch):
    """With a password set, and nobody having tried it."""
    now = [1000.0]
    for module in (rates, sessions):
        monkeypatch.setattr(module, "monotonic", lambda: now[0])
    tries = sessions._tries
    monkeypatch.setattr(sessions, "_tries", rates.Rate(tries.each, tries.overall, tries.seconds))
    monkeypatch.setattr(sessions, "_signed_in", {})
    monkeypatch.setenv(sessions.PASSWORD, "contraseña")
    return now


def answer(token, password):
    try:
        sessions.sign_in(token, password)
    except InputError as error:
        return str(error)
    return "in"


def test_tries_are_limited_for_each_browser_and_for_all(clock):
    assert all("not the owner's" in answer("a", "guess") for _ in range(5))
    assert "too many" in answer("a", "contraseña")
    assert answer("owner", "contraseña") == "in"
    assert all("not the owner's" in answer(f"new {n}", "guess") for n in range(15))
    assert "too many" in answer("newest", "contraseña")
    assert sessions.is_signed_in("owner") and not sessions.is_signed_in("newest")
    clock[0] += 601
    assert answer("a", "contraseña") == "in"


def test_a_sign_in_ends_with_time_or_with_the_password(clock, monkeypatch):
    sessions.sign_in("early", "contraseña")
    clock[0] += sessions.SIGN_IN_SECONDS
    sessions.sign_in("late", "contraseña")
    assert (sessions.is_signed_in("early"), sessions.is_signed_in("late")) == (False, True)
    monkeypatch.setenv(sessions.PASSWORD, "")
    assert not sessions.is_signed_in("late")
    assert "no owner's password" in answer("anyone", "")


def test_the_checkout_and_the_installed_command_have_the_same_closed_settings():
    paths = (".streamlit/config.toml", "core/ctxsweep/ui/streamlit.toml")
    checkout, installed = (tomllib.loads((ROOT / path).read_text()) for path in paths)
    assert checkout == installed
    assert checkout["server"]["address"] == "127.0.0.1"
    assert checkout["browser"]["gatherUsageStats"] is False
