"""Who is looking, and what they may do. Every page and every action goes through here."""

import logging
import threading
import time
from dataclasses import dataclass

import streamlit as st

from ctxsweep.report.exports.bundle import Redaction
from ctxsweep.runtime.errors import InputError, StoreError, UserError
from ctxsweep.sweeps.plan import Plan
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import OWNER
from ctxsweep.ui.hosting import limits
from ctxsweep.ui.hosting.gate import UPLOAD_BYTES, check_attached
from ctxsweep.ui.hosting.limits import take_place
from ctxsweep.ui.hosting.rates import Rate
from ctxsweep.ui.hosting.sessions import Browser, clear_session, current_viewer, is_served
from ctxsweep.ui.navigation import VISIT, link_to
from ctxsweep.ui.text import plain

WAIT_SECONDS = 30
SWEEPS_READ = "_sweeps_read"
"""In the session: the ids of the sweeps that the page has read since it began."""
_launches = Rate(each=60, overall=300, seconds=600)
_exports = Rate(each=20, overall=60, seconds=600)
_log = logging.getLogger("ctxsweep")


@dataclass(frozen=True)
class Access:
    """What one person may do at this moment."""

    is_owner: bool
    owner: str
    """What their sweeps are stored under: `OWNER`, or a visitor's browser id."""
    upload_bytes: int | None = None
    """The most that one of their uploads may hold; None for the readers' own limit."""


def current_access() -> Access:
    return access_of(current_viewer())


def access_of(viewer: Browser) -> Access:
    """The browser's access now. Ask again for each read, since it can sign out in another tab."""
    return Access(True, OWNER) if viewer.is_owner else Access(False, viewer.id, UPLOAD_BYTES)


def on_start() -> None:
    """Publish the exports in `published/`, and delete visitors' old sweeps."""
    from ctxsweep.report.exports.publishing import load_folder

    store = Store()
    for fault in load_folder(store):
        _log.warning("skipped %s", fault)
    _evict_every_hour(store)


def _evict_every_hour(store: Store) -> None:
    """Without this, uploads would outlast their day on a host where nobody starts a sweep."""
    timer = threading.Timer(3600, _evict_every_hour, [store])
    timer.daemon = True
    timer.start()
    try:
        limits.evict(store)
    except StoreError as error:
        _log.warning("%s", error)


def admit() -> None:
    """Prepare the session for a page, and tell a visitor how to become the owner."""
    if is_served():
        check_attached()
    if current_viewer().has_new_cookie:
        st.html("<script>location.reload()</script>", unsafe_allow_javascript=True)
        st.stop()
    st.session_state[SWEEPS_READ] = set()
    if current_access().is_owner:
        st.session_state["_was_owner"] = True
        return
    if st.session_state.get("_was_owner"):
        # Signed out, here or in another tab: the owner's uploads, chats and keys go too.
        clear_session(but=(VISIT, SWEEPS_READ))
    with st.container(horizontal=True, vertical_alignment="center", key="visitor_note"):
        note = "You are a visitor. If this dashboard is yours, open the owner link."
        st.caption(note, width="content")
        link_to("share", ":small[:primary[Sign in]]")


def require_owner(action: str) -> None:
    if not current_access().is_owner:
        raise InputError(f"Only this dashboard's owner can {action}.")


def check_launch(store: Store, plan: Plan, *, counts: bool = True) -> None:
    """Raise unless the viewer may run this plan. Call it before a sweep is stored or resumed.

    Where visitors' sweeps have taken every place, it waits a while for one. With `counts`, the
    launch is one of those that a visitor may make in ten minutes.
    """
    access = current_access()
    if access.is_owner:
        return
    if action := limits.owners_part(plan):
        require_owner(action)
    limits.check_size(plan)
    _wait_for_place(access.owner, plan)
    if counts and not _launches.take(access.owner):
        raise InputError("Visitors have started too many sweeps just now. Try in a few minutes.")
    limits.evict(store)
    limits.check_disk(store)


def check_export(access: Access) -> None:
    if not access.is_owner and not _exports.take(access.owner):
        raise InputError("Visitors have made too many exports just now. Try in a few minutes.")


def show_fault(error: Exception) -> bool:
    """Show an error on the page. Returns False to leave the owner an unexpected one's traceback."""
    is_owner = current_access().is_owner
    if isinstance(error, UserError) and is_owner:
        text = str(error)
    elif isinstance(error, InputError):
        text = Redaction().text(str(error))
    elif is_owner:
        return False
    else:
        _log.error("a visitor's page failed: %s", error)
        text = "Something went wrong on the server. Its log has the details, for the owner."
    st.error(plain(text), icon=":material/error:")
    return True


def _wait_for_place(visitor: str, plan: Plan) -> None:
    if take_place(visitor, plan.digest):
        return
    deadline = time.monotonic() + WAIT_SECONDS
    with st.spinner("Waiting for other sweeps to finish"):
        while not take_place(visitor, plan.digest):
            if time.monotonic() > deadline:
                raise InputError("This host is busy with visitors' sweeps. Try in a minute.")
            time.sleep(0.2)
            current_access()  # It reads the session, which is where a newer run stops this one.
