"""Only a browser that has the token or the password is the owner."""

import subprocess
import tomllib
from importlib.metadata import version
from queue import Queue

import pytest
from packaging.requirements import Requirement
from packaging.version import Version
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import HTMLResponse
from starlette.routing import Route
from starlette.testclient import TestClient

from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.launch import begin
from ctxsweep.sweeps.store.sweeps import OWNER, list_sweeps
from ctxsweep.ui import guard, server
from ctxsweep.ui.hosting import rates, sessions, sign_ins
from ctxsweep.ui.hosting.gate import Gate
from tests.histories import ROOT
from tests.stored_sweeps import small_plan

LOCAL = {"Host": "localhost:8501", "Origin": "http://localhost:8501"}


@pytest.fixture(autouse=True)
def _served(monkeypatch):
    monkeypatch.setattr(sessions.runtime, "exists", lambda: True)


@pytest.fixture
def client():
    """A browser that has opened the bare address."""
    routes = [Route("/{path:path}", lambda request: HTMLResponse("a page"))]
    opened = TestClient(Starlette(routes=routes, middleware=[Middleware(Gate)]))
    opened.get("/")
    return opened


def viewer(client, headers=LOCAL):
    return sessions.browser_of(headers, dict(client.cookies))


def open_link(client):
    return client.get(f"/?token={sign_ins.owner_token()}", follow_redirects=False)


def restart():
    sign_ins._token_in.cache_clear()


def test_a_request_that_looks_local_is_a_visitors(client):
    assert not viewer(client).is_owner
    assert not sessions.browser_of(LOCAL, {}).is_owner


def test_the_link_signs_a_browser_in_across_restarts_until_it_signs_out(client):
    cookie = open_link(client).headers["set-cookie"]
    assert "Max-Age=31536000" in cookie and sign_ins.owner_token() not in cookie
    restart()
    assert viewer(client).is_owner
    assert "frame-ancestors 'self'" in client.get("/").headers["content-security-policy"]
    sign_ins.sign_out(viewer(client).id)
    assert not viewer(client).is_owner


@pytest.mark.parametrize("is_right", [True, False])
@pytest.mark.parametrize(
    ("address", "ends_at"),
    [
        ("/?token={}", "/"),
        ("/base/costs?pin=a&token={}&pin=b", "/base/costs?pin=a&pin=b"),
        ("//elsewhere.invalid?token={}", "/elsewhere.invalid"),
    ],
)
def test_a_token_leaves_the_address_and_only_the_right_one_signs_in(
    client, address, ends_at, is_right
):
    token = sign_ins.owner_token() if is_right else "é"
    assert client.get(f"http://testserver{address.format(token)}").url == (
        f"http://testserver{ends_at}"
    )
    assert viewer(client).is_owner == is_right


def test_the_link_replaces_a_visitors_cookie_and_keeps_their_sweeps(client, store):
    before = viewer(client)
    begin(store, small_plan(lengths=0, seeds=1), owner=before.id).run(workers=1)
    open_link(client)
    signed_in = viewer(client)
    assert (before.is_owner, signed_in.is_owner) == (False, True)
    assert [sweep.owner for sweep in list_sweeps(store)] == [OWNER]
    open_link(client)
    assert viewer(client) == signed_in


def test_a_page_on_another_port_cannot_use_the_owners_cookie(client):
    open_link(client)
    assert not viewer(client, LOCAL | {"Origin": "http://localhost:3000"}).is_owner
    proxied = LOCAL | {"Host": "127.0.0.1:9000", "X-Forwarded-Host": LOCAL["Host"]}
    assert viewer(client, proxied).is_owner


@pytest.mark.parametrize(
    "spoil", [lambda f: f.unlink(), lambda f: f.chmod(0o644), lambda f: f.write_text("")]
)
def test_a_token_that_is_lost_or_was_readable_is_replaced_and_its_sign_ins_end(
    client, store, spoil
):
    open_link(client)
    signed_in, old, file = viewer(client), sign_ins.owner_token(), store.sidecar / "owner" / "token"
    spoil(file)
    restart()
    assert len(old) == len(sign_ins.owner_token()) and sign_ins.owner_token() != old
    assert file.stat().st_mode & 0o777 == 0o600
    assert not signed_in.is_owner


def test_git_ignores_the_token_in_any_repository(client, tmp_path):
    open_link(client)
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    listed = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=tmp_path)
    assert listed == b""


def test_the_owner_link_is_printed_and_opened(monkeypatch, capsys):
    opened = Queue()
    monkeypatch.setenv("BROWSER", "any")
    monkeypatch.setattr(server.webbrowser, "open", opened.put)
    server.announce()
    link = opened.get(timeout=30)
    assert link.endswith(f"/?token={sign_ins.owner_token()}") and link in capsys.readouterr().out


def test_no_later_streamlit_is_allowed_than_the_one_that_is_tested():
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (allowed,) = (need.specifier for need in map(Requirement, needs) if need.name == "streamlit")
    tested = Version(version("streamlit"))
    assert tested in allowed and f"{tested.major}.{tested.minor + 1}" not in allowed


def test_a_servers_thread_with_no_session_is_nobody():
    first, second = guard.current_access(), guard.current_access()
    assert not first.is_owner and first.owner != second.owner


@pytest.fixture
def clock(monkeypatch):
    """With a password set, and nobody having tried it."""
    now = [1000.0]
    monkeypatch.setattr(rates, "monotonic", lambda: now[0])
    monkeypatch.setattr(sign_ins, "time", lambda: now[0])
    tries = sign_ins._tries
    monkeypatch.setattr(sign_ins, "_tries", rates.Rate(tries.each, tries.overall, tries.seconds))
    monkeypatch.setenv(sign_ins.PASSWORD, "contraseña")
    return now


def answer(browser_id, password):
    try:
        sign_ins.sign_in_by_password(browser_id, password)
    except InputError as error:
        return str(error)
    return "in"


def test_tries_are_limited_for_each_browser_and_for_all(clock):
    assert all("not the owner's" in answer("a", "guess") for _ in range(5))
    assert "too many" in answer("a", "contraseña")
    assert answer("owner", "contraseña") == "in"
    assert all("not the owner's" in answer(f"new {n}", "guess") for n in range(15))
    assert "too many" in answer("newest", "contraseña")
    assert sign_ins.is_signed_in("owner") and not sign_ins.is_signed_in("newest")
    clock[0] += 601
    assert answer("a", "contraseña") == "in"


def test_a_sign_in_ends_with_time_or_with_the_password(clock, monkeypatch):
    sign_ins.sign_in_by_password("early", "contraseña")
    clock[0] += sign_ins.PASSWORD_SECONDS
    sign_ins.sign_in_by_password("late", "contraseña")
    assert (sign_ins.is_signed_in("early"), sign_ins.is_signed_in("late")) == (False, True)
    monkeypatch.setenv(sign_ins.PASSWORD, "")
    assert not sign_ins.is_signed_in("late")
    assert "no owner's password" in answer("anyone", "")


def test_the_checkout_and_the_installed_command_have_the_same_closed_settings():
    paths = (".streamlit/config.toml", "core/ctxsweep/ui/streamlit.toml")
    checkout, installed = (tomllib.loads((ROOT / path).read_text()) for path in paths)
    assert checkout == installed
    assert checkout["server"]["address"] == "127.0.0.1"
    assert checkout["browser"]["gatherUsageStats"] is False
