"""Who is behind a session: the person at this machine, the owner by password, or a visitor."""

import hashlib
import hmac
import os
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from time import monotonic
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from ctxsweep.runtime.errors import InputError
from ctxsweep.ui.hosting.rates import Rate

_FORWARDED = ("forwarded", "via", "x-forwarded-", "x-real-ip", "x-original-", "cf-connecting-ip")
# Community Cloud's checkout. Its proxy reaches the app over loopback, as a local browser would.
_COMMUNITY_CLOUD = "/mount/src"


def setting(name: str) -> str:
    """From the environment, else from Streamlit's secrets; empty if it is in neither."""
    if value := os.environ.get(name):
        return value
    return str(st.secrets.get(name, "")) if st.secrets.load_if_toml_exists() else ""


def is_hosted() -> bool:
    """Whether the server is meant for others, so that nobody is the owner without a password."""
    return bool(setting("CTXSWEEP_HOSTED")) or Path.cwd().is_relative_to(_COMMUNITY_CLOUD)


def is_local(address: str | None, headers: Mapping[str, str]) -> bool:
    """`address` is the one that the server is bound to, and `headers` are the WebSocket's."""
    headers = {name.lower(): value for name, value in headers.items()}
    if not is_loopback(address) or any(name.startswith(_FORWARDED) for name in headers):
        return False
    try:
        host, origin = urlsplit(f"//{headers.get('host', '')}"), urlsplit(headers.get("origin", ""))
    except ValueError:
        return False
    # A proxy may rewrite Host and add nothing, and Streamlit lets in pages from other local ports.
    return is_loopback(host.hostname) and origin.netloc.lower() == host.netloc.lower()


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


PASSWORD = "CTXSWEEP_OWNER_PASSWORD"
SIGN_IN_SECONDS = 12 * 3600

_tries = Rate(each=5, overall=20, seconds=600)
_signed_in: dict[str, tuple[float, bytes]] = {}


def has_password() -> bool:
    return bool(setting(PASSWORD))


def sign_in(token: str, given: str) -> None:
    if not has_password():
        raise InputError("This dashboard has no owner's password.")
    # Taken before the comparison, so that tries made at the same moment all count.
    if not _tries.take(token):
        raise InputError("There have been too many wrong passwords. Try again in ten minutes.")
    if not hmac.compare_digest(_digest(given), _digest(setting(PASSWORD))):
        raise InputError("That is not the owner's password.")
    _tries.forget(token)
    _signed_in[token] = (monotonic() + SIGN_IN_SECONDS, _digest(given))


def sign_out(token: str) -> None:
    _signed_in.pop(token, None)


def is_signed_in(token: str) -> bool:
    """A change of password signs everyone out."""
    until, given = _signed_in.get(token, (0.0, b""))
    return monotonic() < until and hmac.compare_digest(given, _digest(setting(PASSWORD)))


def _digest(password: str) -> bytes:
    """Of one length, so that the time of a comparison does not tell the password's."""
    return hashlib.sha256(password.encode(errors="backslashreplace")).digest()


_KEY = "_ctxsweep_viewer"


@dataclass(frozen=True)
class Browser:
    token: str
    """Stands for one browser, or for one session where the host passes no cookies."""
    is_local: bool
    has_cookie: bool = False

    def sent(self, cookies: Mapping[str, str]) -> bool:
        """Whether a request with these cookies can be from this browser."""
        given = (cookies.get(cookie_name(secure), "") for secure in (False, True))
        return not self.has_cookie or self.token in map(_token, given)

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
        cookie = cookies.get(cookie_name(headers.get("Origin", "").startswith("https:")), "")
        has_cookie = len(cookie) >= 32
        viewer = Browser(_token(cookie if has_cookie else secrets.token_hex(16)), local, has_cookie)
        st.session_state[_KEY] = _by_session[context.session_id] = viewer
    known: Browser = st.session_state[_KEY]
    return known


def viewer_of(session_id: str) -> Browser | None:
    return _by_session.get(session_id)


def clear_session(but: Sequence[str]) -> None:
    """Who it is stays too."""
    for key in [key for key in st.session_state if key not in (_KEY, *but)]:
        del st.session_state[key]


def _token(secret: str) -> str:
    """Hashed, so that the results file holds nothing that a browser could present."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:32]
