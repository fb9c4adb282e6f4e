"""The pages, and every way from one selection to the next. A page's name is its URL.

Only a user's action writes the URL, and writes it once: each write is an entry in the history.
"""

import json
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import urlencode, urljoin

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.navigation.page import StreamlitPage
from streamlit.runtime.scriptrunner import ScriptRunContext, get_script_run_ctx

from ctxsweep.ui.selection import SLIDERS, Changes, Selection

PAGES = {
    "sweep": "tune",
    "costs": "payments",
    "compare": "compare_arrows",
    "inspect": "troubleshoot",
    "memory": "neurology",
    "share": "share",
}
"""Each page's name, and its icon."""
_ALSO_SWEEP = ("replay", "advise")
"""The addresses of pages that earlier releases had."""
_FOLDER = Path(str(files("ctxsweep.pages")))
VISIT = "_visit"


@dataclass
class _Visit:
    """One run of a page. It is made anew from the URL each time."""

    pages: dict[str, StreamlitPage]
    page: str
    asked: Selection
    shown: Selection
    """With what the page chose where the URL was silent. Links and changes start from this."""
    bar: dict[str, DeltaGenerator] = field(default_factory=dict)
    mistakes: dict[str, str] = field(default_factory=dict)
    """By a field's key, why what was typed into it was refused. Kept until the URL changes."""
    is_reopening: bool = False
    """Whether the next run must show `asked`, whatever URL its request carries."""
    rerun_in: ScriptRunContext | None = None
    """The context in which the page asked to be run again."""


def open_page() -> StreamlitPage:
    """Reads the URL and draws the top bar. Streamlit's own bar would drop the selection."""
    pages = {
        name: st.Page(_FOLDER / f"{name}.py", title=name.title(), url_path=name) for name in PAGES
    }
    # Links go to /sweep, since a link to the default page is copied with the current one's path.
    home = st.Page(_FOLDER / "sweep.py", title="Sweep", url_path="home", default=True)
    earlier = [st.Page(_FOLDER / "sweep.py", title="Sweep", url_path=old) for old in _ALSO_SWEEP]
    page = st.navigation([home, *pages.values(), *earlier], position="hidden")
    name, last = page.url_path if page.url_path in PAGES else "sweep", st.session_state.get(VISIT)
    if last and last.is_reopening and last.page == name:
        _restore_url(last)
    asked = _in_url()
    visit = _Visit(pages, name, asked, asked)
    if last and (last.page, last.asked) == (name, asked):
        visit.mistakes = last.mistakes
    st.session_state[VISIT] = visit
    bar = st.container(horizontal=True, gap="xxsmall", key="top_bar")
    visit.bar = dict.fromkeys(pages, bar)
    _draw_bar(visit)
    return page


def selection() -> Selection:
    return _visit().shown


def settle(**chosen: Any) -> None:
    """Tell the links what the page shows. The URL stays as it is."""
    visit = _visit()
    if (shown := replace(visit.shown, **chosen)) != visit.shown:
        visit.shown = shown
        _draw_bar(visit)


def change(changes: Changes) -> None:
    """Write a user's action on this page to the URL."""
    visit = _visit()
    changed = visit.shown.changed(changes)
    if visit.page == "sweep" and changed.via == SLIDERS and "series" not in changes:
        # The sliders say which curve is bold, so the URL need not.
        changed = replace(changed, series=None)
    visit.asked = visit.shown = changed.on(visit.page)
    visit.mistakes = {}
    st.query_params.from_dict(visit.asked.query)


def mistakes() -> dict[str, str]:
    """By a field's key, the message about what was last typed into it."""
    return _visit().mistakes


def redraw() -> NoReturn:
    """Rerun the page from a timer, whose request may have left the browser before a change."""
    _restore_url(_visit())
    _rerun()


def reopen(changes: Changes) -> NoReturn:
    """Make a change in the middle of a page's run, and run the page again with it.

    Streamlit merges a timer's waiting request into that run, with the URL from before the change.
    """
    change(changes)
    _visit().is_reopening = True
    _rerun()


def is_own_rerun() -> bool:
    """In a callback, whether the page itself asked for this run. A user's action has a new context.

    Any widget's value that comes with such a run is from a timer's request that was merged into it.
    """
    return _visit().rerun_in is get_script_run_ctx()


def link_to(page: str, label: str, target: Selection | None = None, **changes: object) -> None:
    query = (target or selection()).changed(changes).on(page).query
    st.page_link(_visit().pages[page], label=label, query_params=query)


def go_to(page: str, **changes: object) -> NoReturn:
    """Open a page as a link would. `st.switch_page` would add two entries to the history."""
    address = json.dumps(f"{page}?{_encoded(selection().changed(changes).on(page))}")
    script = f"history.pushState(null, '', {address}); dispatchEvent(new PopStateEvent('popstate'))"
    st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
    st.stop()


def address_of(target: Selection) -> str:
    """The full address of the Sweep page with that selection, to be copied."""
    return urljoin(st.context.url or "/", f"./?{_encoded(target)}")


def _rerun() -> NoReturn:
    _visit().rerun_in = get_script_run_ctx()
    st.rerun()


def _in_url() -> Selection:
    return Selection.from_query({name: st.query_params.get_all(name) for name in st.query_params})


def _restore_url(visit: _Visit) -> None:
    if _in_url() != visit.asked:
        st.query_params.from_dict(visit.asked.query)


def _encoded(target: Selection) -> str:
    return urlencode(target.query, doseq=True)


def _visit() -> _Visit:
    visit: _Visit = st.session_state[VISIT]
    return visit


def _draw_bar(visit: _Visit) -> None:
    """Draw the top bar, with each link in the place of its last version."""
    for name, place in visit.bar.items():
        visit.bar[name] = place.page_link(
            visit.pages[name],
            label=f"**{name.title()}**" if name == visit.page else name.title(),
            icon=f":material/{PAGES[name]}:",
            query_params=visit.shown.on(name).query,
        )
