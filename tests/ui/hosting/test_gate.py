import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import HTMLResponse
from starlette.routing import Route
from starlette.testclient import TestClient
from streamlit.proto.BackMsg_pb2 import BackMsg

from ctxsweep.runtime.errors import InputError
from ctxsweep.ui import guard, server
from ctxsweep.ui.hosting import gate
from ctxsweep.ui.hosting.rates import Rate
from ctxsweep.ui.hosting.sessions import Browser


@pytest.fixture
def client(monkeypatch):
    async def anything(request):
        return HTMLResponse(str(len(await request.body())))

    viewers = {name: Browser(name) for name in ("owner", "a", "b", "c")}
    monkeypatch.setattr(Browser, "is_owner", property(lambda browser: browser.id == "owner"))
    monkeypatch.setattr(gate, "viewer_of", viewers.get)
    routes = [Route("/{path:path}", anything, methods=["GET", "PUT"])]
    return TestClient(Starlette(routes=routes, middleware=[Middleware(gate.Gate)]))


def upload(client, session, size):
    # In pieces, so that it states no length.
    pieces = (b"x" * (size // 4) for _ in range(4))
    return client.put(f"/base/_stcore/upload_file/{session}/file", content=pieces).status_code


def test_only_the_owner_can_upload_a_large_file(client):
    large = gate.UPLOAD_BYTES + 2**20
    assert [upload(client, who, large) for who in ("owner", "a", "unknown")] == [200, 413, 413]


def test_uploads_are_limited_for_each_visitor_and_for_all(client, monkeypatch):
    monkeypatch.setattr(gate, "_uploaded", Rate(each=2 * 2**20, overall=3 * 2**20, seconds=600))
    statuses = [upload(client, who, 2**20) for who in ("a", "a", "a", "b", "c", "owner")]
    assert statuses == [200, 200, 429, 200, 429, 200]


def test_a_browser_gets_one_cookie_that_scripts_cannot_read(client):
    assert "HttpOnly; SameSite=Lax" in client.get("/").headers["set-cookie"]
    assert "set-cookie" not in client.get("/share").headers
    secure = client.get("/", headers={"X-Forwarded-Proto": "https"}).headers["set-cookie"]
    assert secure.startswith("__Host-ctxsweep") and secure.endswith("; Secure")


@pytest.mark.parametrize(
    ("middleware", "cause"),
    [([], "is not attached"), ([Middleware(gate.Gate)], "has no /_stcore/upload_file/")],
)
def test_the_server_does_not_start_if_the_gate_cannot_attach(monkeypatch, middleware, cause):
    monkeypatch.setattr(gate.Gate, "guarded", None)
    routes = [Route(path, print) for path in ("/_stcore/metrics", "/_stcore/uploads/{file_id}")]
    app = Starlette(routes=routes, middleware=middleware, lifespan=server.lifespan)
    with pytest.raises(InputError, match=cause), TestClient(app):
        pass


def test_no_page_is_served_without_the_gate(monkeypatch):
    monkeypatch.setattr(gate.Gate, "guarded", None)
    monkeypatch.setattr(guard, "is_served", lambda: True)
    with pytest.raises(InputError, match="is not attached"):
        guard.admit()


def test_the_developer_menus_requests_never_reach_streamlit():
    sent = [BackMsg(load_git_info=True), BackMsg(clear_cache=True), BackMsg(stop_script=True)]
    reached = []

    async def receive():
        return {"type": "websocket.receive", "bytes": sent.pop(0).SerializeToString()}

    async def app(scope, receive, send):
        reached.append(BackMsg.FromString((await receive())["bytes"]))

    # Not in this thread, where the browser tests may have left an event loop running.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, gate.Gate(app)({"type": "websocket"}, receive, None)).result()
    assert reached == [BackMsg(stop_script=True)]
