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

from ctxsweep.ui.selection import Changes, Selection

_PAGES = {
    "sweep": "tune",
    "compare": "compare_arrows",
    "costs": "payments",
    "replay": "replay",
    "inspect": "troubleshoot",
    "advise": "lightbulb",
    "memory": "neurology",
    "share": "share",
}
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


def open_page() -> StreamlitPage:
    """Reads the URL and draws the top bar. Streamlit's own bar would drop the selection."""
    pages = {
        name: st.Page(_FOLDER / f"{name}.py", title=name.title(), url_path=name) for name in _PAGES
    }
    # Links go to /sweep, since a link to the default page is copied with the current one's path.
    home = st.Page(_FOLDER / "sweep.py", title="Sweep", url_path="home", default=True)
    page = st.navigation([home, *pages.values()], position="hidden")
    asked = _in_url()
    visit = st.session_state[VISIT] = _Visit(pages, page.url_path or "sweep", asked, asked)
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
    """For a user's action on this page."""
    visit = _visit()
    changed = visit.shown.changed(changes)
    if visit.page == "sweep" and changes.keys() & changed.settings.keys() - {"figure"}:
        # The sliders say again which curve is bold.
        changed = replace(changed, series=None, length=None)
    visit.asked = visit.shown = changed.on(visit.page)
    st.query_params.from_dict(visit.asked.query)


def redraw() -> NoReturn:
    """For a fragment on a timer, whose request can have left the browser before a change."""
    if _in_url() != _visit().asked:
        st.query_params.from_dict(_visit().asked.query)
    st.rerun()


def link_to(page: str, label: str, target: Selection | None = None, **changes: object) -> None:
    query = (target or selection()).changed(changes).on(page).query
    st.page_link(_visit().pages[page], label=label, query_params=query)


def go_to(page: str, **changes: object) -> NoReturn:
    """As a link would. `st.switch_page` makes two entries in the history, and so spoils Back."""
    address = json.dumps(f"{page}?{_encoded(selection().changed(changes).on(page))}")
    script = f"history.pushState(null, '', {address}); dispatchEvent(new PopStateEvent('popstate'))"
    st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
    st.stop()


def address_of(target: Selection) -> str:
    """Of the Sweep page, whole, to be copied."""
    return urljoin(st.context.url or "/", f"./?{_encoded(target)}")


def _in_url() -> Selection:
    return Selection.from_query({name: st.query_params.get_all(name) for name in st.query_params})


def _encoded(target: Selection) -> str:
    return urlencode(target.query, doseq=True)


def _visit() -> _Visit:
    visit: _Visit = st.session_state[VISIT]
    return visit


def _draw_bar(visit: _Visit) -> None:
    """Each link in the place of the last."""
    for name, place in visit.bar.items():
        visit.bar[name] = place.page_link(
            visit.pages[name],
            label=f"**{name.title()}**" if name == visit.page else name.title(),
            icon=f":material/{_PAGES[name]}:",
            query_params=visit.shown.on(name).query,
        )
