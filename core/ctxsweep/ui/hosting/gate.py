"""Guards what Streamlit serves beside the pages, where no page's script runs."""

import secrets

import streamlit as st
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.proto.BackMsg_pb2 import BackMsg

from ctxsweep.ui.hosting.rates import Rate
from ctxsweep.ui.hosting.sessions import cookie_name, is_hosted, is_loopback, viewer_of

UPLOAD_BYTES = 5 * 2**20
"""The most that one file from a visitor may hold."""
DOWNLOADS = "_download"

# The developer menu is hidden, but the server would still answer it: with file names from git.
_FOR_DEVELOPERS = ("load_git_info", "clear_cache", "set_run_on_save")
_CLOSED = ("/_stcore/metrics", "/_stcore/agent/")
_UPLOADS = "/_stcore/upload_file/"
_FORM_BYTES = 2**16
# Should markup ever get through, it still cannot make a browser fetch an image from elsewhere.
_POLICY = "img-src 'self' data: blob:; media-src 'self' data: blob:; object-src 'none'"

_uploaded = Rate(each=10 * UPLOAD_BYTES, overall=40 * UPLOAD_BYTES, seconds=600)


class Gate:
    """ASGI middleware."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] == "websocket":
            receive = _without_developer_requests(receive)
        elif scope["type"] == "http":
            send = _with_headers(HTTPConnection(scope), send)
            if any(path in scope["path"] for path in _CLOSED):
                app = PlainTextResponse("Not Found", 404)
            elif f"/{DOWNLOADS}/" in scope["path"]:
                from ctxsweep.ui.downloads import respond  # It imports all that pages do.

                app = await run_in_threadpool(respond, HTTPConnection(scope))
            elif scope["method"] == "PUT" and _UPLOADS in scope["path"]:
                receive = _within_upload_limits(HTTPConnection(scope), receive)
        await app(scope, receive, send)


def _without_developer_requests(receive: Receive) -> Receive:
    async def filtered() -> Message:
        while True:
            message = await receive()
            try:
                kind = BackMsg.FromString(message.get("bytes") or b"").WhichOneof("type")
            except DecodeError:
                return message
            if kind not in _FOR_DEVELOPERS:
                return message

    return filtered


def _with_headers(request: HTTPConnection, send: Send) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            if headers.get("content-type", "").startswith("text/html"):
                _add_page_headers(request, headers)
        await send(message)

    return sending


def _add_page_headers(request: HTTPConnection, headers: MutableHeaders) -> None:
    # A local dashboard takes its viewer for the owner, so no other site may put it in a frame.
    is_personal = is_loopback(st.get_option("server.address")) and not is_hosted()
    headers["Content-Security-Policy"] = _POLICY + "; frame-ancestors 'self'" * is_personal
    secure = request.headers.get("x-forwarded-proto", request.scope["scheme"]) == "https"
    if cookie_name(secure) not in request.cookies:
        cookie = f"{cookie_name(secure)}={secrets.token_hex(24)}; Path=/; HttpOnly; SameSite=Lax"
        headers.append("Set-Cookie", cookie + "; Secure" * secure)
        headers["Cache-Control"] = "private, no-cache"


def _within_upload_limits(request: HTTPConnection, receive: Receive) -> Receive:
    """Streamlit holds an upload in memory before a page sees it, with one limit for everyone."""
    viewer = viewer_of(request.scope["path"].rpartition(_UPLOADS)[2].partition("/")[0])
    if viewer and viewer.is_owner:
        return receive
    size = charged = 0

    async def counting() -> Message:
        nonlocal size, charged
        message = await receive()
        size += len(message.get("body", b""))
        if viewer is None or size > UPLOAD_BYTES + _FORM_BYTES:
            raise HTTPException(413, "This file is past a visitor's limit")
        if size > charged:
            # In whole blocks, so that many tiny files count too.
            blocks = -((charged - size) // _FORM_BYTES)
            if not _uploaded.take(viewer.token, blocks * _FORM_BYTES):
                raise HTTPException(429, "Visitors have uploaded too much just now")
            charged += blocks * _FORM_BYTES
        return message

    return counting
