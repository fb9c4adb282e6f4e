"""The traces to replay: the sample, uploads, a path on the server, or an earlier replay's."""

import re
from collections.abc import Sequence
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from ctxsweep.errors import InputError
from ctxsweep.history.counters import approximation_warning
from ctxsweep.store.sweeps import Sweep
from ctxsweep.traces.read import read_paths, read_upload
from ctxsweep.traces.sample import sample_trace
from ctxsweep.traces.trace import SAMPLE_NAME, Reading, Trace
from ctxsweep.ui import data
from ctxsweep.ui.guard import current_access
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
        help="OpenAI, Anthropic, Claude Code, Codex, pi, LangChain, a LangGraph checkpoint file, "
        "SWE-agent, ATIF or Inspect. Others cannot see them unless the owner publishes them.",
    )
    path = ""
    if access.is_owner:
        path = st.text_input(
            "Or a file or folder on this machine", key="path", on_change=_forget_link
        )
    if uploads:
        return _read_uploads(uploads, limit), False
    if path := path.strip().strip("\"'"):
        return _read_path(path), False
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
    far_off = [(trace.name, approximation_warning(trace.messages)) for trace in reading.traces]
    if first := next(((name, why) for name, why in far_off if why), None):
        st.warning(plain(f"{first[0]}: {first[1]}"))
    notes = reading.errors[_MOST_ERRORS_SHOWN:] + reading.warnings
    if repeats := len(reading.traces) - len({trace.digest for trace in reading.traces}):
        notes.append(f"{repeats} of the conversations repeat another, and are counted once")
    if notes:
        with st.expander(f"Warnings from reading ({len(notes):,})", icon=":material/warning:"):
            st.text("\n".join(notes))


def _forget_link() -> None:
    st.query_params.pop("traces", None)


def _read_uploads(uploads: Sequence[UploadedFile], limit: int | None) -> Reading:
    """Kept in the session, never in a cache that sessions share."""
    if limit is not None and len(uploads) > _MOST_VISITORS_FILES:
        raise InputError(f"A visitor may replay at most {_MOST_VISITORS_FILES} files at a time.")
    before: dict[str, Reading] = st.session_state.get("readings", {})
    readings = st.session_state["readings"] = {
        upload.file_id: before.get(upload.file_id)
        or read_upload(upload.name, upload.getvalue(), limit)
        for upload in uploads
    }
    return Reading.joined(readings.values())


@st.cache_resource(ttl=30, max_entries=2, show_spinner="Reading")
def _read_path(path: str) -> Reading:
    return read_paths([path])


@st.cache_resource(max_entries=4, show_spinner=False)
def _stored_traces(_sweep: Sweep, sweep_id: str, protocol: str) -> list[Trace]:
    only_traces: dict[str, Any] = {"strategies": (), "live": None, "counter": "approximate"}
    return list(data.replan(_sweep, only_traces).traces.values())


@st.cache_resource(show_spinner=False)
def _sample() -> Trace:
    return sample_trace()
