"""The logs to replay: the sample, those given earlier, and any that are being added to them.

A URL cannot hold logs, so new ones are stored with a sweep at once, and `traces` names that sweep.
"""

import re
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NoReturn

import streamlit as st

from ctxsweep.logs.formats.known import FORMAT_NAMES
from ctxsweep.logs.overview import overview
from ctxsweep.logs.read import read_paths, read_uploads
from ctxsweep.logs.sample import sample_traces
from ctxsweep.logs.trace import SAMPLE_NAME, Reading, Trace
from ctxsweep.report.names import data_title
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.counters import AUTO
from ctxsweep.runtime.wording import counted
from ctxsweep.sweeps.job_order import JobOrder
from ctxsweep.sweeps.plan import Plan
from ctxsweep.sweeps.store.sweeps import Sweep
from ctxsweep.ui import data
from ctxsweep.ui.controls import following
from ctxsweep.ui.guard import current_access, require_owner
from ctxsweep.ui.navigation import mistakes, reopen, selection, settle
from ctxsweep.ui.sweep.combining import combined
from ctxsweep.ui.sweep.reading_options import ReadingChoices, reading_controls
from ctxsweep.ui.text import plain

_MOST_VISITORS_FILES = 12
_MOST_ERRORS_SHOWN = 5
_ADDITION = "added_logs"
"""In the session, the last `_Addition`. It is also the key of the message about it."""


@dataclass(frozen=True)
class Logs:
    """The conversations to replay, and where they came from."""

    reading: Reading
    source: Sweep | None = None
    """The stored sweep that holds them."""
    is_sample: bool = False
    is_new: bool = False
    """Whether they were given just now, and must be passed to `store_logs`."""


@dataclass
class _Addition:
    """Files or a path that the user gave. It is read again if the reading options change."""

    added_to: str | None
    """The id of the sweep that held the logs before."""
    uploads: list[tuple[str, bytes]] = field(default_factory=list)
    path: str = field(default="", repr=False)
    stored_as: str | None = None
    is_pending: bool = True
    """True until it is stored or refused, so that an interrupted run of the page loses nothing."""


def chosen_logs() -> Logs:
    """Draw the controls for adding logs, and say what has been read."""
    logs = _stored_logs(selection().traces)
    if logs.is_sample:
        st.markdown(
            "These are **made-up sample logs** of a coding agent, shown until you add your own. "
            "The **baseline** keeps the whole history."
        )
    summary, row = st.container(), st.container(horizontal=True, key="about_logs", gap="small")
    title = "Add your logs" if logs.is_sample else "Add more logs, or switch to others"
    with row.expander(title, logs.is_sample, type="compact", icon=":material/upload:"):
        choices = _adding_controls()
    addition: _Addition | None = st.session_state.get(_ADDITION)
    if addition and addition.is_pending:
        try:
            logs = _with_addition(addition, choices)
        except InputError as error:
            mistakes()[_ADDITION] = str(error)
            addition.is_pending = False
    if mistake := mistakes().get(_ADDITION):
        st.error(plain(mistake), icon=":material/error:")
    if not logs.is_sample:
        traces = logs.reading.traces
        lines = _overview(Reading(traces), tuple(trace.digest for trace in traces))
        summary.caption(plain(" ".join(lines)))
        with row:
            _show_notes(logs.reading)
    return logs


def store_logs(logs: Logs, plan: Plan, order: JobOrder) -> NoReturn:
    """Store new logs with their first sweep, and show the page again with that in its URL."""
    addition: _Addition = st.session_state[_ADDITION]
    try:
        sweep = data.sweep_of(plan)
        if sweep is None or sweep.is_trial or sweep.source or not data.is_own(sweep):
            sweep = data.start(plan, None, job_order=order)
        data.note_reading(sweep, logs.reading)
    except InputError as error:
        mistakes()[_ADDITION] = f"These logs were not added. {error}"
        addition.is_pending = False
        st.rerun()
    addition.stored_as, addition.is_pending = sweep.id, False
    reopen({"traces": sweep.id})


def earlier_logs() -> list[Sweep]:
    """For each set of logs but the sample, the sweep that first stored it. Newest first."""
    sample = {trace.digest for trace in _sample()}
    sweeps = [s for s in data.visible_sweeps() if s.kind.traces and not s.is_trial]
    by_logs = {frozenset(s.trace_names): s for s in sweeps if not s.trace_names.keys() <= sample}
    return list(by_logs.values())


def _adding_controls() -> ReadingChoices:
    access, (files, others) = current_access(), st.columns(2)
    # A new key empties the uploader, once its files have been taken.
    key, limit = f"uploads_{st.session_state.get('uploads_taken', 0)}", access.upload_bytes
    files.file_uploader(
        "Upload log files",
        accept_multiple_files=True,
        max_upload_size=None if limit is None else -(-limit // 2**20),
        key=key,
        on_change=partial(_take_uploads, key),
        help=f"The formats that can be read are {FORMAT_NAMES}. Nobody else can see your logs "
        "unless the dashboard's owner publishes them.",
    )
    if access.is_owner:
        others.text_input(
            "Or read a folder, LangSmith or Langfuse",
            key="path",
            placeholder="logs/, langsmith://PROJECT or langfuse://",
            on_change=partial(_take_path, "path"),
            help="A file or folder on this machine, or a tracing service. The keys come from the "
            "server's environment: LANGSMITH_API_KEY, or LANGFUSE_PUBLIC_KEY and "
            "LANGFUSE_SECRET_KEY. The period to fetch is under Reading options.",
        )
    with others:
        _earlier_logs_control()
    choices = reading_controls(access.is_owner, _read_again)
    if access.is_owner and st.session_state["reading_options"]:
        st.text_input(
            "Or read a PostgresSaver's database",
            type="password",
            key="database",
            autocomplete="off",
            placeholder="postgresql://user:password@host/name",
            on_change=partial(_take_path, "database"),
            help="The database is only read. Its password is neither stored nor exported.",
        )
    return choices


def _take_uploads(key: str) -> None:
    if uploads := [(upload.name, upload.getvalue()) for upload in st.session_state[key] or ()]:
        st.session_state["uploads_taken"] = st.session_state.get("uploads_taken", 0) + 1
        st.session_state[_ADDITION] = _Addition(selection().traces, uploads)


def _take_path(key: str) -> None:
    if path := st.session_state[key].strip().strip("\"'"):
        st.session_state[_ADDITION] = _Addition(selection().traces, path=path)


def _read_again() -> None:
    addition: _Addition | None = st.session_state.get(_ADDITION)
    if addition and selection().traces in (addition.stored_as, addition.added_to):
        addition.is_pending = True


def _earlier_logs_control() -> None:
    linked = selection().traces
    titles = {
        sweep.id: f"{sweep.name or data_title(sweep)} · {sweep.created_at:%b %d %H:%M:%S} UTC"
        for sweep in earlier_logs()
    }
    if linked and linked not in titles:
        titles[linked] = data_title(data.get_sweep(linked))
    if titles:
        st.selectbox(
            "Logs in use",
            list(titles),
            index=None,
            format_func=titles.__getitem__,
            placeholder="The made-up sample",
            help="New logs are added to these. Clear this field to start again from none.",
            **following("traces", linked),
        )


def _with_addition(addition: _Addition, choices: ReadingChoices) -> Logs:
    notices: list[str] = []
    options, limit = choices.options(notices), current_access().upload_bytes
    if limit is not None and len(addition.uploads) > _MOST_VISITORS_FILES:
        raise InputError(f"A visitor may add at most {_MOST_VISITORS_FILES} files at a time.")
    status = st.empty()

    def show(text: str) -> None:
        status.caption(plain(text))

    show("Reading the logs")
    if addition.path:
        require_owner("read a path")
        new = read_paths([addition.path], options, show)
    else:
        new = read_uploads(addition.uploads, limit, options)
    status.empty()
    if not new.traces:
        causes = " ".join(f"{why.rstrip('.')}." for why in new.errors[:_MOST_ERRORS_SHOWN])
        raise InputError(f"Nothing was added. {causes}")
    if new.found:
        notices.append(
            f"A random sample of {len(new.traces):,} of {new.found:,} conversations was read."
        )
    new = replace(new, warnings=notices + new.warnings, settings=choices.settings)
    old = _stored_logs(addition.added_to)
    # Someone else's logs, or an evaluation's runs, are not theirs to add to.
    if old.source and old.source.kind.traces and data.is_own(old.source) and not old.source.source:
        new = combined(old.reading, new)
    return Logs(new, is_new=True)


def _stored_logs(sweep_id: str | None) -> Logs:
    if sweep_id is None:
        return Logs(Reading(_sample(), files=[SAMPLE_NAME]), is_sample=True)
    try:
        sweep = data.get_sweep(sweep_id)
    except InputError:
        settle(traces=None)  # So that the top bar is a way out.
        raise
    if sweep.kind.tasks:
        traces = data.baseline_of(sweep)
        return Logs(Reading(traces, files=[trace.name for trace in traces]), sweep)
    if not sweep.kind.traces:
        raise InputError("That sweep is a simulation, so it has no logs to replay.")
    traces = _stored_traces(sweep, sweep.id, sweep.protocol)
    # A stored trace has only its name, which is its file's with `#2` or ` (2)` after it.
    files = [re.sub(r"(#[^#]*)?( \(\d+\))?$", "", trace.name, count=1) for trace in traces]
    reading = Reading(traces, files=files)
    if data.is_own(sweep):  # The notes can name the server's folders.
        reading = replace(reading, errors=sweep.skipped_files, warnings=sweep.reading_warnings)
    return Logs(reading, sweep)


def _show_notes(reading: Reading) -> None:
    found = {"skipped file": reading.errors, "warning": reading.warnings}
    if title := " and ".join(counted(len(notes), noun) for noun, notes in found.items() if notes):
        with st.expander(f":orange[{title}]", type="compact", icon=":material/warning:"):
            st.text("\n".join(reading.errors + reading.warnings))


@st.cache_resource(max_entries=16, show_spinner=False)
def _overview(_reading: Reading, digests: tuple[str, ...]) -> list[str]:
    """It reads all the text, which is too slow for each move of a slider."""
    return overview(_reading)


@st.cache_resource(max_entries=4, show_spinner=False)
def _stored_traces(_sweep: Sweep, sweep_id: str, protocol: str) -> list[Trace]:
    only_traces: dict[str, Any] = {"strategies": (), "live": None, "counter": AUTO}
    return list(data.replan(_sweep, only_traces).traces.values())


@st.cache_resource(show_spinner=False)
def _sample() -> list[Trace]:
    return sample_traces()
