"""The traces to replay: the sample, uploads, a path on the server, or an earlier replay's."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from ctxsweep.errors import InputError
from ctxsweep.history.counters import approximation_warning
from ctxsweep.store.sweeps import Sweep
from ctxsweep.traces.formats.known import FORMAT_NAMES
from ctxsweep.traces.overview import overview
from ctxsweep.traces.read import read_paths, read_uploads
from ctxsweep.traces.sample import sample_trace
from ctxsweep.traces.trace import SAMPLE_NAME, Reading, ReadOptions, Trace
from ctxsweep.ui import data
from ctxsweep.ui.guard import current_access
from ctxsweep.ui.replay.reading import reading_controls
from ctxsweep.ui.text import plain

_MOST_ERRORS_SHOWN = 5
_MOST_VISITORS_FILES = 12


def chosen_traces() -> tuple[Reading, bool]:
    """The reading, and whether it is the sample's."""
    access = current_access()
    limit = access.upload_bytes
    uploads = st.file_uploader(
        "Your agent's logs",
        accept_multiple_files=True,
        max_upload_size=None if limit is None else -(-limit // 2**20),
        key="uploads",
        on_change=_forget_link,
        help=f"The formats read are {FORMAT_NAMES}. Others cannot see your logs unless the owner "
        "publishes them.",
    )
    path = ""
    if access.is_owner:
        path = st.text_input(
            "Or a file or folder on this machine", key="path", on_change=_forget_link
        )
    choices = reading_controls(access.is_owner, _forget_link)
    paths = tuple(filter(None, [path.strip().strip("\"'"), choices.database]))
    if uploads or paths:
        options = choices.options
        reading = _read_uploads(uploads, limit, options) if uploads else _read_paths(paths, options)
        warnings = choices.notices + reading.warnings
        return replace(reading, warnings=warnings, settings=choices.settings), False
    if linked := st.query_params.get("traces"):
        st.button("Back to the sample", on_click=_forget_link, type="tertiary")
        sweep = data.get_sweep(linked)
        traces = _stored_traces(sweep, sweep.id, sweep.protocol)
        # A stored trace has only its name, which is its file's with `#2` or ` (2)` after it.
        names = [re.sub(r"(#[^#]*)?( \(\d+\))?$", "", trace.name, count=1) for trace in traces]
        return Reading(traces, files=names), False
    return Reading([_sample()], files=[SAMPLE_NAME]), True


def show_reading(reading: Reading) -> None:
    for error in reading.errors[:_MOST_ERRORS_SHOWN]:
        st.error(plain(error), icon=":material/error:")
    if reading.traces and reading.files != [SAMPLE_NAME]:
        st.info("  \n".join(map(plain, overview(reading))), icon=":material/fact_check:")
    far_off = ((trace.name, approximation_warning(trace.messages)) for trace in reading.traces)
    if first := next(((name, why) for name, why in far_off if why), None):
        st.warning(plain(f"{first[0]}: {first[1]}"))
    if notes := reading.errors[_MOST_ERRORS_SHOWN:] + reading.warnings:
        title = f"Warnings from reading ({len(notes):,})"
        with st.expander(title, icon=":material/warning:"):
            st.text("\n".join(notes))


def _forget_link() -> None:
    st.query_params.pop("traces", None)


def _read_uploads(
    uploads: Sequence[UploadedFile], limit: int | None, options: ReadOptions
) -> Reading:
    """Kept in the session, never in a cache that sessions share."""
    if limit is not None and len(uploads) > _MOST_VISITORS_FILES:
        raise InputError(f"A visitor may replay at most {_MOST_VISITORS_FILES} files at a time.")
    asked = ([upload.file_id for upload in uploads], options)
    if st.session_state.get("reading", [None])[0] != asked:
        with st.spinner("Reading"):
            named = ((upload.name, upload.getvalue()) for upload in uploads)
            st.session_state["reading"] = (asked, read_uploads(named, limit, options))
    reading: Reading = st.session_state["reading"][1]
    return reading


@st.cache_resource(ttl=30, max_entries=2, show_spinner="Reading")
def _read_paths(paths: tuple[str, ...], options: ReadOptions) -> Reading:
    return read_paths(paths, options)


@st.cache_resource(max_entries=4, show_spinner=False)
def _stored_traces(_sweep: Sweep, sweep_id: str, protocol: str) -> list[Trace]:
    only_traces: dict[str, Any] = {"strategies": (), "live": None, "counter": "approximate"}
    return list(data.replan(_sweep, only_traces).traces.values())


@st.cache_resource(show_spinner=False)
def _sample() -> Trace:
    return sample_trace()
