"""Which browser is behind a session, as told by the cookie that the gate gave it."""

import hashlib
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

import streamlit as st
from streamlit import config, runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from ctxsweep.ui.hosting import sign_ins

_KEY = "_ctxsweep_viewer"


@dataclass
class Browser:
    """One browser, or one session where the host passes no cookies."""

    id: str
    cookie_id: str | None = None
    """`id_of` its cookie, if it sent one."""
    has_new_cookie: bool = False
    """It has opened the owner link in another tab since this session began."""

    @property
    def is_owner(self) -> bool:
        return not is_served() or sign_ins.is_signed_in(self.id)

    def sent(self, cookies: Mapping[str, str]) -> bool:
        """Whether a request with these cookies can be from this browser."""
        given = [id_of(cookies.get(cookie_name(secure), "")) for secure in (False, True)]
        return self.cookie_id is None or self.cookie_id in given


_by_session: WeakValueDictionary[str, Browser] = WeakValueDictionary()


def is_served() -> bool:
    """False where a program runs the pages in its own process, as Streamlit's AppTest does."""
    return runtime.exists() and not config.get_option("global.appTest")


def cookie_name(secure: bool) -> str:
    # Browsers share cookies between ports, so each dashboard has a name of its own.
    name = f"ctxsweep-{id_of(sign_ins.owner_token())[:8]}"
    # With the prefix, no neighbouring subdomain can plant a value that it knows.
    return f"__Host-{name}" if secure else name


def new_cookie() -> str:
    return secrets.token_hex(24)


def id_of(cookie: str) -> str:
    """A hash, so that the results file holds nothing that a browser could present."""
    return hashlib.sha256(cookie.encode(errors="replace")).hexdigest()[:32]


def browser_of(headers: Mapping[str, str], cookies: Mapping[str, str]) -> Browser:
    """The browser that opened a WebSocket with these headers and cookies."""
    origin = headers.get("Origin", "")
    cookie = cookies.get(cookie_name(origin.startswith("https:")), "")
    if len(cookie) < 32:
        return Browser(id_of(new_cookie()))
    # A page on another local port can connect too, with our cookie. It counts as someone else.
    is_own_page = urlsplit(origin).netloc in (headers.get("Host"), headers.get("X-Forwarded-Host"))
    return Browser(id_of(cookie if is_own_page else f"{cookie} {origin}"), id_of(cookie))


def current_viewer() -> Browser:
    context = get_script_run_ctx(suppress_warning=True)
    if context is None:
        # A server's other threads, such as a download's, act for nobody.
        return Browser(id_of(new_cookie()) if is_served() else "visitor")
    if _KEY not in st.session_state:
        browser = Browser(id_of(new_cookie()))
        if is_served():
            browser = browser_of(st.context.headers, st.context.cookies)
        st.session_state[_KEY] = _by_session[context.session_id] = browser
    known: Browser = st.session_state[_KEY]
    return known


def viewer_of(session_id: str) -> Browser | None:
    return _by_session.get(session_id)


def note_new_cookie(earlier_id: str) -> None:
    """Tell the browser's open tabs that the cookie which they connected with was replaced."""
    for reference in _by_session.valuerefs():
        if (browser := reference()) and browser.id == earlier_id:
            browser.has_new_cookie = True


def clear_session(but: Sequence[str]) -> None:
    """Empty the session's state, except for those keys and for whose session it is."""
    for key in [key for key in st.session_state if key not in (_KEY, *but)]:
        del st.session_state[key]
