"""Downloads, made and checked when they are fetched.

Streamlit's own are served to anyone who has their address, and cannot say why one is refused.
"""

import mimetypes
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote
from weakref import WeakValueDictionary

import streamlit as st
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, Response

from ctxsweep.report.exports.bundle import Redaction
from ctxsweep.runtime.errors import InputError
from ctxsweep.ui import data
from ctxsweep.ui.guard import SWEEPS_READ, access_of
from ctxsweep.ui.hosting.sessions import Browser, current_viewer

DOWNLOADS = "_download"
"""The part of a download's address before its ticket."""
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


@dataclass(frozen=True)
class _Offer:
    """A download that a page has offered to one browser."""

    ticket: str
    viewer: Browser
    to_owner: bool
    sweep_ids: tuple[str, ...]
    file_name: str
    text: Callable[[], str]


_offers: WeakValueDictionary[str, _Offer] = WeakValueDictionary()
"""Each is held by its session, and goes with it."""


def download(
    label: str,
    file_name: str,
    text: Callable[[], str],
    *,
    of: Sequence[str] | None = None,
    key: str = "",
    **look: Any,
) -> None:
    """Draw a download button.

    `of` lists the ids of the sweeps that the file draws on. By default, these are all the sweeps
    that the page has read.
    """
    key, viewer = f"download_{key or file_name}", current_viewer()
    held: dict[str, _Offer] = st.session_state.setdefault("_offers", {})
    ticket = held[key].ticket if key in held else secrets.token_urlsafe(24)
    sweep_ids = tuple(st.session_state.get(SWEEPS_READ, ()) if of is None else of)
    offer = _Offer(ticket, viewer, viewer.is_owner, sweep_ids, file_name, text)
    _offers[ticket] = held[key] = offer
    st.link_button(label, f"{DOWNLOADS}/{ticket}", key=key, icon=":material/download:", **look)


def respond(request: HTTPConnection) -> Response:
    """The answer to a request for a download: the file, or the reason for refusing it."""
    try:
        offer = _allowed(_offers.get(request.path_params["ticket"]), request)
        body = offer.text().encode(errors="replace")
    except InputError as error:
        return PlainTextResponse(f"No download. {Redaction().text(str(error))}", 403, _HEADERS)
    saved_as = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(offer.file_name, '')}"}
    kind = mimetypes.guess_type(offer.file_name)[0] or "text/plain"
    return Response(body, headers=_HEADERS | saved_as, media_type=kind)


def _allowed(offer: _Offer | None, request: HTTPConnection) -> _Offer:
    if offer is None:
        raise InputError("The page that offered it was closed, or signed out. Open it again.")
    if not offer.viewer.sent(request.cookies):
        raise InputError("This address works only in the browser that it was offered to.")
    access = access_of(offer.viewer)
    if offer.to_owner and not access.is_owner:
        raise InputError("You have signed out since its page was drawn. Reload that page.")
    for sweep_id in offer.sweep_ids:
        data.readable(access, sweep_id)
    return offer
