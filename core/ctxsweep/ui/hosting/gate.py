"""The middleware that guards what Streamlit serves beside the pages, where no page's script runs.

It also gives each browser its cookie, and signs in a browser that opens the owner link.
"""

from dataclasses import fields
from urllib.parse import quote, urlencode

from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.runtime.scriptrunner import ScriptRunContext

from ctxsweep.runtime.errors import InputError
from ctxsweep.ui.hosting import sign_ins
from ctxsweep.ui.hosting.rates import Rate
from ctxsweep.ui.hosting.sessions import cookie_name, id_of, new_cookie, note_new_cookie, viewer_of

UPLOAD_BYTES = 5 * 2**20
"""The most that one file from a visitor may hold."""

# The developer menu is hidden, but the server would still answer it: with file names from git.
_FOR_DEVELOPERS = ("load_git_info", "clear_cache", "set_run_on_save")
_METRICS = "/_stcore/metrics"
_CLOSED = (_METRICS, "/_stcore/agent/")
_UPLOADS = "/_stcore/upload_file/"
_FORM_BYTES = 2**16
# Should markup ever get through, it still cannot make a browser fetch an image from elsewhere.
_POLICY = "img-src 'self' data: blob:; media-src 'self' data: blob:; object-src 'none'"

_uploaded = Rate(each=10 * UPLOAD_BYTES, overall=40 * UPLOAD_BYTES, seconds=600)


class Gate:
    """ASGI middleware, in front of all of Streamlit's routes."""

    guarded: Starlette | None = None
    """The application that it stands in front of, once that has started."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] == "lifespan":
            Gate.guarded = scope["app"]
        elif scope["type"] == "websocket":
            receive = _without_developer_requests(receive)
        else:
            request = HTTPConnection(scope)
            send = _with_page_headers(request, send)
            if any(path in scope["path"] for path in _CLOSED):
                app = PlainTextResponse("Not Found", 404)
            elif "token" in request.query_params:
                app = await run_in_threadpool(_open_owner_link, request)
            elif scope["method"] == "PUT" and _UPLOADS in scope["path"]:
                receive = _within_upload_limits(request, receive)
        await app(scope, receive, send)


def check_attached() -> None:
    """Raise unless the gate is in place, and Streamlit's private parts are as it expects them."""
    if Gate.guarded is None:
        raise InputError(
            "The access guard is not attached, so the dashboard will not run. Start it with "
            "`ctxsweep dashboard` or `streamlit run streamlit_app.py`."
        )
    paths = [getattr(route, "path", "") for route in Gate.guarded.routes]
    routes = (_METRICS, _UPLOADS + "{session_id}/{file_id}")
    missing = [route for route in routes if not any(path.endswith(route) for path in paths)]
    missing += [name for name in _FOR_DEVELOPERS if name not in BackMsg.DESCRIPTOR.fields_by_name]
    if "session_id" not in {field.name for field in fields(ScriptRunContext)}:
        missing.append("session_id")
    if missing:
        raise InputError(
            f"The access guard cannot attach to this version of Streamlit, which has no "
            f"{', '.join(missing)}. Install ctxsweep again to get a version that it supports."
        )


def _open_owner_link(request: HTTPConnection) -> Response:
    """Redirect to the same address without the token, and sign in if the token is right."""
    others = [pair for pair in request.query_params.multi_items() if pair[0] != "token"]
    # Relative, so that it is right behind any proxy and cannot lead to another site.
    address = f"./{quote(request.scope['path'].rpartition('/')[2])}"
    if others:
        address += f"?{urlencode(others)}"
    response = RedirectResponse(address, 303, {"Cache-Control": "no-store"})
    if sign_ins.is_owner_token(request.query_params["token"]):
        cookie = _cookie_of(request)
        earlier_id = id_of(cookie)
        if not sign_ins.is_signed_in(earlier_id):
            # Whoever knew or planted the visitor's cookie must not become the owner with it.
            cookie = new_cookie()
            note_new_cookie(earlier_id)
        sign_ins.sign_in_by_link(id_of(cookie), earlier_id)
        lasting = f"{_cookie_header(request, cookie)}; Max-Age={sign_ins.LINK_SECONDS}"
        response.headers.append("Set-Cookie", lasting)
    return response


def _is_secure(request: HTTPConnection) -> bool:
    scheme: str = request.headers.get("x-forwarded-proto", request.scope["scheme"])
    return scheme.startswith("https")


def _cookie_of(request: HTTPConnection) -> str:
    return request.cookies.get(cookie_name(_is_secure(request)), "")


def _cookie_header(request: HTTPConnection, cookie: str) -> str:
    secure = _is_secure(request)
    header = f"{cookie_name(secure)}={cookie}; Path=/; HttpOnly; SameSite=Lax"
    return f"{header}; Secure" if secure else header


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


def _with_page_headers(request: HTTPConnection, send: Send) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            if headers.get("content-type", "").startswith("text/html"):
                _add_page_headers(request, headers)
        await send(message)

    return sending


def _add_page_headers(request: HTTPConnection, headers: MutableHeaders) -> None:
    cookie, policy = _cookie_of(request), _POLICY
    if not cookie:
        headers.append("Set-Cookie", _cookie_header(request, new_cookie()))
    elif sign_ins.is_signed_in(id_of(cookie)):
        # No other site may put the owner's pages in a frame and steer the clicks.
        policy += "; frame-ancestors 'self'"
    headers["Content-Security-Policy"] = policy
    headers["Cache-Control"] = "no-store"


def _within_upload_limits(request: HTTPConnection, receive: Receive) -> Receive:
    """Hold a visitor's upload to their limits while it arrives.

    Streamlit holds an upload in memory before a page sees it, with one limit for everyone.
    """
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
            if not _uploaded.take(viewer.id, blocks * _FORM_BYTES):
                raise HTTPException(429, "Visitors have uploaded too much just now")
            charged += blocks * _FORM_BYTES
        return message

    return counting
