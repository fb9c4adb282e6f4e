"""The Share page: signing in, the stored sweeps, and what may be done with each."""

import threading
from dataclasses import replace
from functools import partial

import streamlit as st

from ctxsweep.analysis.floor import Floor
from ctxsweep.report.exports import publishing
from ctxsweep.report.exports.export import export_text
from ctxsweep.report.exports.importing import import_bundle
from ctxsweep.report.exports.json_parsing import read_export
from ctxsweep.report.names import sweep_title
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps import launch, manage
from ctxsweep.sweeps.store.sweeps import Status, Sweep
from ctxsweep.ui import data
from ctxsweep.ui.downloads import download
from ctxsweep.ui.guard import Access, check_export, current_access, require_owner, show_fault
from ctxsweep.ui.hosting import sign_ins
from ctxsweep.ui.hosting.sessions import current_viewer
from ctxsweep.ui.navigation import address_of, link_to, selection, settle
from ctxsweep.ui.progress import finished_runs
from ctxsweep.ui.selection import HOW_IT_IS_READ, Selection
from ctxsweep.ui.text import plain
from ctxsweep.ui.thresholds import chosen_floors
from ctxsweep.ui.widgets import price_control, stop_with_nothing

_PAGE_SIZE = 10
_EXPORTS = {
    "html": ("HTML", "A report with interactive charts, in one file that opens offline."),
    "csv": ("CSV", "The figures, one row for each configuration and length."),
    "json": ("JSON", "The whole sweep, with all its text, for `ctxsweep import` or `published/`."),
}
_one_export_at_a_time = threading.Lock()


def show_sweeps() -> None:
    access, sweeps = current_access(), data.visible_sweeps()
    by_id = {sweep.id: sweep for sweep in sweeps}
    _forget_deleted()
    if not sweeps:
        state = "run" if access.is_owner else "published"
        stop_with_nothing(f"Nothing has been {state} yet. The Sweep page runs a first sweep.")
    copies = {s.id: by_id[id_] for s in sweeps if (id_ := manage.copy_id(s)) in by_id}
    sweeps = [sweep for sweep in sweeps if sweep not in copies.values()]
    listed = {sweep.id for sweep in data.listed_sweeps()} | copies.keys() | {selection().sweep}
    unlisted = sum(sweep.id not in listed for sweep in sweeps)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        with st.container(width=320):
            price_control()
        label = f"Also list what sliders and searches tried ({unlisted:,})"
        if not (unlisted and st.toggle(label, key="share_unlisted")):
            sweeps = [sweep for sweep in sweeps if sweep.id in listed]
    sweeps.sort(key=lambda s: (not (s.published or s.id in copies), s.is_trial, not s.name))
    sweeps.sort(key=lambda sweep: not _is_selected(sweep, copies.get(sweep.id, sweep)))
    shown = st.session_state.get("share_shown", _PAGE_SIZE)
    for sweep in sweeps[:shown]:
        _card(sweep, copies.get(sweep.id, sweep), access)
    if len(sweeps) > shown:
        more = partial(st.session_state.update, share_shown=shown + 2 * _PAGE_SIZE)
        st.button(f"Show more ({len(sweeps) - shown:,} left)", on_click=more)


def _forget_deleted() -> None:
    """Take sweeps that are gone out of the selection, and so out of the top bar's links."""
    shown = selection()
    for sweep_id in filter(None, (shown.sweep, shown.traces)):
        try:
            data.get_sweep(sweep_id)
        except InputError:
            settle(**vars(selection().without_sweep(sweep_id)))


def show_import() -> None:
    st.markdown("**Import a sweep**")
    key = f"import_{st.session_state.get('imports', 0)}"
    st.file_uploader(
        "A JSON export",
        type=["json", "gz"],
        key=key,
        on_change=_import,
        args=(key,),
        label_visibility="collapsed",
    )
    st.caption(
        "Upload a JSON export. It stays private until you publish it. If your host wipes its disk "
        "on a restart, commit the export to `published/`, and it is loaded at each start."
    )


def show_news() -> None:
    """Show the outcome of the last action."""
    if news := st.session_state.pop("share_news", None):
        st.info(plain(news))
    if fault := st.session_state.pop("share_fault", None):
        st.error(plain(fault), icon=":material/error:")


def _is_selected(sweep: Sweep, public: Sweep) -> bool:
    return selection().sweep in (sweep.id, public.id)


def _as_seen(sweep: Sweep, public: Sweep) -> Selection:
    """The published form of what they were looking at, and nothing else of their selection."""
    seen = selection()
    if not _is_selected(sweep, public):
        return Selection(public.id, price=seen.price)
    renamed = dict(zip(sweep.series, public.series, strict=False))
    series = renamed.get(seen.series or "", seen.series)
    shown = Selection(
        public.id, series=series, length=seen.length, trace=seen.trace, price=seen.price
    )
    return shown.changed({name: seen.settings.get(name) for name in HOW_IT_IS_READ})


def _card(sweep: Sweep, public: Sweep, access: Access) -> None:
    """`public` is the form in which visitors see it, or would."""
    is_selected, seen = _is_selected(sweep, public), _as_seen(sweep, public)
    bold = selection().series if is_selected else None
    floors = chosen_floors(sweep.kind) if is_selected else None
    badges = [f":blue-badge[{plain(sweep.evidence)}]"]
    badges.append(":green-badge[published]" if public.published else ":gray-badge[private]")
    if status := _status(sweep):
        badges.append(f":orange-badge[{status}]")
    if sweep.imported and access.is_owner:
        badges.append(":gray-badge[imported]")
    if is_selected:
        badges.append(":violet-badge[open now]")
    facts = [sweep_title(replace(sweep, name=""))] if sweep.name else []
    facts += [f"{sweep.planned:,} runs" if sweep.status == Status.DONE else finished_runs(sweep)]
    facts += [f"{sweep.created_at:%Y-%m-%d %H:%M} UTC", f"id {sweep.id}"]
    if public.id != sweep.id:
        facts.append(f"published as {public.id}")
    with st.container(border=True, key=f"card_{sweep.id}", gap="xsmall"):
        st.markdown(f"**{plain(sweep_title(sweep))}** &nbsp; {' '.join(badges)}")
        st.caption(plain(" · ".join(facts)))
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            link_to("sweep", ":primary[**Open**]", seen)
            link_to("costs", ":primary[**Costs**]", seen)
            for form, (label, meaning) in _EXPORTS.items():
                export = partial(_export, access, sweep.id, form, seen.price, bold, floors)
                download(label, f"sweep-{sweep.id}.{form}", export, of=[sweep.id], help=meaning)
            if access.is_owner:
                _owners_buttons(sweep, public.published)
        if public.published:
            st.caption("Anyone who opens this link sees what you see:")
            st.code(address_of(seen), None, wrap_lines=True)


def _status(sweep: Sweep) -> str | None:
    """A word for a sweep that is running or was stopped. Background work needs none."""
    job = launch.running(sweep.id)
    if sweep.status == Status.INTERRUPTED:
        return "failed" if sweep.message else None
    return None if sweep.status == Status.DONE or (job and job.runner.is_ahead) else sweep.status


def _owners_buttons(sweep: Sweep, is_published: bool) -> None:
    if st.button("Rename", key=f"name_{sweep.id}", icon=":material/edit:"):
        _ask_name(sweep)
    if is_published:
        icon = ":material/lock:"
        st.button(
            "Unpublish", f"unpublish_{sweep.id}", on_click=_unpublish, args=[sweep], icon=icon
        )
    elif st.button("Publish", key=f"publish_{sweep.id}", icon=":material/public:"):
        _ask_to_publish(sweep)
    if st.button("Delete", key=f"delete_{sweep.id}", icon=":material/delete:"):
        _ask_to_delete(sweep)


@st.dialog("Name this sweep")
def _ask_name(sweep: Sweep) -> None:
    require_owner("name a sweep")
    with st.form("naming", border=False):
        name = st.text_input("Name", sweep.name, max_chars=manage.MAX_NAME)
        if st.form_submit_button("Save", type="primary"):
            manage.rename(data.store(), sweep, name)
            st.rerun()


@st.dialog("Publish this sweep?")
def _ask_to_publish(sweep: Sweep) -> None:
    require_owner("publish a sweep")
    st.text(sweep_title(sweep))
    st.warning(f"Every visitor will be able to read and download {sweep.kind.stored_text}.")
    if names := list(sweep.trace_names.values()):
        more = [f"and {len(names) - _PAGE_SIZE:,} more"] if len(names) > _PAGE_SIZE else []
        st.text("\n".join(names[:_PAGE_SIZE] + more))
    st.caption(
        "Folder names and server addresses are removed from its settings, but not from that text."
    )
    if st.button("Publish it", type="primary"):
        order = data.stop_background_work(sweep)
        publishing.publish(data.store(), data.get_sweep(sweep.id))
        if order:
            data.start_in(data.get_sweep(sweep.id), data.replan(sweep), job_order=order)
        st.rerun()


@st.dialog("Delete this sweep?")
def _ask_to_delete(sweep: Sweep) -> None:
    require_owner("delete a sweep")
    st.text(sweep_title(sweep))
    paid = " These runs were paid for, so export them first." if sweep.kind.spends else ""
    st.warning(f"Its runs and logs are erased too, unless another stored sweep uses them.{paid}")
    if st.button("Delete it", type="primary"):
        data.stop_background_work(sweep)
        manage.delete(data.store(), sweep)
        st.session_state["share_news"] = publishing.withdraw(data.store(), sweep)
        st.rerun()


def _unpublish(sweep: Sweep) -> None:
    require_owner("unpublish a sweep")
    manage.unpublish(data.store(), sweep)
    st.session_state["share_news"] = publishing.withdraw(data.store(), sweep)


def _import(key: str) -> None:
    require_owner("import a sweep")
    if upload := st.session_state.get(key):
        # A new key empties the uploader.
        st.session_state["imports"] = st.session_state.get("imports", 0) + 1
        try:
            imported = import_bundle(data.store(), read_export(upload.name, upload.getvalue()))
        except InputError as error:
            st.session_state["share_fault"] = str(error)
        else:
            st.session_state["share_news"] = f"Sweep {imported.words}."


def _export(
    access: Access,
    sweep_id: str,
    form: str,
    price: str | None,
    bold: str | None,
    floors: tuple[Floor, ...] | None,
) -> str:
    check_export(access)
    sweep = data.readable(access, sweep_id)
    with _one_export_at_a_time:
        return export_text(data.store(), sweep, form, price, bold=bold, floors=floors)


def show_sign_in() -> None:
    browser_id = current_viewer().id
    if current_access().is_owner:
        st.markdown("**You are signed in as the owner**")
        st.button("Sign out", on_click=sign_ins.sign_out, args=(browser_id,))
        return
    st.markdown("**Sign in as the owner**")
    st.caption(
        "Open the owner link, which the dashboard printed in its terminal or log when it started. "
        "A visitor's sweeps are private, and are kept for a day. Yours stay when you sign in."
    )
    if not sign_ins.has_password():
        return
    with st.form("sign_in", clear_on_submit=True, border=False):
        given = st.text_input("Password", type="password", autocomplete="current-password")
        is_given = st.form_submit_button("Sign in", type="primary")
    if is_given:
        try:
            sign_ins.sign_in_by_password(browser_id, given)
            st.rerun()
        except InputError as error:
            show_fault(error)
