"""The traces to replay: the sample, uploads, a path on the server, or an earlier replay's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from ctxsweep.logs.formats.known import FORMAT_NAMES
from ctxsweep.logs.overview import overview
from ctxsweep.logs.read import read_paths, read_uploads
from ctxsweep.logs.sample import sample_trace
from ctxsweep.logs.services.fetch import is_service
from ctxsweep.logs.trace import SAMPLE_NAME, Reading, ReadOptions, Trace
from ctxsweep.runs.fingerprint import digest_of
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.counters import AUTO
from ctxsweep.sweeps.store.sweeps import Sweep
from ctxsweep.ui import data
from ctxsweep.ui.controls import following
from ctxsweep.ui.guard import current_access
from ctxsweep.ui.navigation import change, selection
from ctxsweep.ui.replay.reading import reading_controls
from ctxsweep.ui.text import plain

_MOST_ERRORS_SHOWN = 5
_MOST_VISITORS_FILES = 12
_FETCHED = "fetched_logs"
_GIVEN_AS, _NOT_STORED = "logs_given_as", "not stored"
"""In the session: the id of the sweep that stored what the uploader or the path holds."""


@dataclass(frozen=True)
class Logs:
    reading: Reading
    source: Sweep | None = None
    """The stored sweep that they were read from."""
    is_sample: bool = False


def chosen_logs() -> Logs:
    """Those that the URL names, unless others were given just now and are not yet stored."""
    access = current_access()
    limit = access.upload_bytes
    uploads = st.file_uploader(
        "Your agent's logs",
        accept_multiple_files=True,
        max_upload_size=None if limit is None else -(-limit // 2**20),
        key="uploads",
        on_change=_note_new_logs,
        help=f"The formats read are {FORMAT_NAMES}. Others cannot see your logs unless the owner "
        "publishes them.",
    )
    path = ""
    if access.is_owner:
        path = st.text_input(
            "Or a path, LangSmith or Langfuse",
            key="path",
            placeholder="logs/, langsmith://PROJECT or langfuse://",
            on_change=_note_new_logs,
            help="A file or folder on this machine, or a tracing service. The keys come from the "
            "server's environment: LANGSMITH_API_KEY, or LANGFUSE_PUBLIC_KEY and "
            "LANGFUSE_SECRET_KEY. The period is under Reading options.",
        )
    choices = reading_controls(access.is_owner, _note_new_logs)
    paths = tuple(filter(None, [path.strip().strip("\"'"), choices.database]))
    given_as = st.session_state.get(_GIVEN_AS)
    linked = None if given_as == _NOT_STORED and (uploads or paths) else selection().traces
    _stored_logs_control(linked)
    if (uploads or paths) and given_as in (_NOT_STORED, linked or _NOT_STORED):
        options = choices.options
        if uploads:
            reading = _read_uploads(uploads, limit, options)
        else:
            reading = (_fetch if any(map(is_service, paths)) else _read_paths)(paths, options)
        warnings = choices.notices + reading.warnings
        return Logs(replace(reading, warnings=warnings, settings=choices.settings))
    if linked:
        sweep = data.get_sweep(linked)
        if sweep.kind.tasks:
            traces = data.baseline_of(sweep)
            return Logs(Reading(traces, files=[trace.name for trace in traces]), sweep)
        if not sweep.kind.traces:
            raise InputError("That sweep holds no logs to replay.")
        traces = _stored_traces(sweep, sweep.id, sweep.protocol)
        # A stored trace has only its name, which is its file's with `#2` or ` (2)` after it.
        names = [re.sub(r"(#[^#]*)?( \(\d+\))?$", "", trace.name, count=1) for trace in traces]
        return Logs(Reading(traces, files=names), sweep)
    return Logs(Reading([_sample()], files=[SAMPLE_NAME]), is_sample=True)


def link_logs(logs: Logs, sweep: Sweep) -> None:
    """A URL cannot hold logs, so once they are stored it names the sweep that has them."""
    if logs.is_sample or logs.source:
        return
    given_as = st.session_state[_GIVEN_AS]
    # A folder can gain files while the page is open.
    if given_as == _NOT_STORED or data.get_sweep(given_as).trace_names != sweep.trace_names:
        st.session_state[_GIVEN_AS] = sweep.id
        change({"traces": sweep.id})
        st.rerun()


def show_reading(reading: Reading) -> None:
    for error in reading.errors[:_MOST_ERRORS_SHOWN]:
        st.error(plain(error), icon=":material/error:")
    if reading.traces and reading.files != [SAMPLE_NAME]:
        held = [(trace.digest, trace.name, trace.format) for trace in reading.traces]
        lines = _described(reading, digest_of([held, reading.found]))
        st.caption(":material/fact_check: " + " ".join(map(plain, lines)))
    if notes := reading.errors[_MOST_ERRORS_SHOWN:] + reading.warnings:
        title = f"Warnings from reading ({len(notes):,})"
        with st.expander(title, icon=":material/warning:"):
            st.text("\n".join(notes))


@st.cache_resource(max_entries=16, show_spinner=False)
def _described(_reading: Reading, digest: str) -> list[str]:
    """It reads all the text, which is too slow for each move of a slider."""
    return overview(_reading)


def _note_new_logs() -> None:
    st.session_state[_GIVEN_AS] = _NOT_STORED
    st.session_state.pop(_FETCHED, None)


def _stored_logs_control(linked: str | None) -> None:
    """Each set of logs once, under the first sweep that stored it."""
    sweeps = [s for s in data.visible_sweeps() if s.kind.traces and not s.is_trial]
    sweeps = [s for s in sweeps if s.id == linked or set(s.trace_names) != {_sample().digest}]
    sweeps.sort(key=lambda sweep: sweep.id == linked)  # The last of each set stands for it.
    by_logs = {frozenset(sweep.trace_names): sweep for sweep in sweeps}
    titles = {
        s.id: f"{_logs_in(s)} · {s.created_at:%b %d %H:%M} · {s.id[:6]}" for s in by_logs.values()
    }
    if linked and linked not in titles:
        titles[linked] = "Those in the link"

    def instead_of_those_given(_: str | None) -> dict[str, object]:
        st.session_state.pop(_GIVEN_AS, None)
        return {"trace": None}

    if titles:
        st.selectbox(
            "Or earlier logs",
            list(titles),
            index=None,
            format_func=titles.__getitem__,
            placeholder="Choose",
            help="Clear it to go back to the sample.",
            **following("traces", linked, instead_of_those_given),
        )


def _logs_in(sweep: Sweep) -> str:
    first, *others = sweep.trace_names.values()
    return first + f" and {len(others):,} more" * bool(others)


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


def _fetch(paths: tuple[str, ...], options: ReadOptions) -> Reading:
    """A fetch is slow and rate-limited, so it is kept until the owner changes what is asked for."""
    if st.session_state.get(_FETCHED, [None])[0] != (paths, options):
        status = st.empty()

        def show(text: str) -> None:
            status.caption(text)

        st.session_state[_FETCHED] = ((paths, options), read_paths(paths, options, show))
        status.empty()
    reading: Reading = st.session_state[_FETCHED][1]
    return reading


@st.cache_resource(ttl=30, max_entries=2, show_spinner="Reading")
def _read_paths(paths: tuple[str, ...], options: ReadOptions) -> Reading:
    return read_paths(paths, options)


@st.cache_resource(max_entries=4, show_spinner=False)
def _stored_traces(_sweep: Sweep, sweep_id: str, protocol: str) -> list[Trace]:
    only_traces: dict[str, Any] = {"strategies": (), "live": None, "counter": AUTO}
    return list(data.replan(_sweep, only_traces).traces.values())


@st.cache_resource(show_spinner=False)
def _sample() -> Trace:
    return sample_trace()
