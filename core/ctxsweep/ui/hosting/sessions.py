"""Who is behind the current Streamlit session."""

import hashlib
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from weakref import WeakValueDictionary

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from ctxsweep.ui.hosting.locality import is_hosted, is_local
from ctxsweep.ui.hosting.sign_in import is_signed_in

_KEY = "_ctxsweep_viewer"


@dataclass(frozen=True)
class Browser:
    token: str
    """Stands for one browser, or for one session where the host passes no cookies."""
    is_local: bool

    @property
    def is_owner(self) -> bool:
        return (self.is_local and not is_hosted()) or is_signed_in(self.token)


_by_session: WeakValueDictionary[str, Browser] = WeakValueDictionary()


def cookie_name(secure: bool) -> str:
    # With the prefix, no neighbouring subdomain can plant a value that it knows.
    return "__Host-ctxsweep" if secure else "ctxsweep"


def current_viewer() -> Browser:
    # With no server, as under Streamlit's AppTest, the caller is a program on this machine.
    is_served = runtime.exists() and not st.get_option("global.appTest")
    context = get_script_run_ctx(suppress_warning=True)
    if context is None:
        # A server's other threads, such as a download's, act for nobody.
        return Browser(secrets.token_hex(16) if is_served else "visitor", not is_served)
    if _KEY not in st.session_state:
        headers, cookies = (st.context.headers, st.context.cookies) if is_served else ({}, {})
        local = not is_served or is_local(st.get_option("server.address"), headers)
        viewer = Browser(_token(headers, cookies), local)
        st.session_state[_KEY] = _by_session[context.session_id] = viewer
    known: Browser = st.session_state[_KEY]
    return known


def viewer_of(session_id: str) -> Browser | None:
    return _by_session.get(session_id)


def clear_session() -> None:
    """Of all but who it is."""
    for key in [key for key in st.session_state if key != _KEY]:
        del st.session_state[key]


def _token(headers: Mapping[str, str], cookies: Mapping[str, str]) -> str:
    """Hashed, so that the results file holds nothing that a browser could present."""
    cookie = cookies.get(cookie_name(headers.get("Origin", "").startswith("https:")), "")
    secret = cookie if len(cookie) >= 32 else secrets.token_hex(16)
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:32]
