"""The controls for how logs are read."""

from dataclasses import dataclass

import streamlit as st
from streamlit.runtime.state import WidgetCallback

from ctxsweep.logs.period import DEFAULT_SINCE
from ctxsweep.logs.read import MAX_SUPPLIED_BYTES, read_options
from ctxsweep.logs.trace import LogSettings, ReadOptions


@dataclass(frozen=True)
class ReadingChoices:
    settings: LogSettings
    options: ReadOptions
    notices: list[str]
    database: str
    """A URL. Only the owner can give one."""


def reading_controls(is_owner: bool, on_change: WidgetCallback) -> ReadingChoices:
    hint = "A system prompt, tool schemas, a sample of a large export"
    if is_owner:
        hint += ", a period, a database"
    if not st.toggle("Reading options", key="reading_options", help=f"{hint}."):
        return ReadingChoices(LogSettings(), ReadOptions(), [], "")
    database = since = ""
    if is_owner:
        since = st.text_input(
            "Period to fetch",
            key="since",
            placeholder=DEFAULT_SINCE,
            on_change=on_change,
            help="For LangSmith and Langfuse: a length such as 12h, 7d or 2w, or a start date.",
        )
        database = st.text_input(
            "A PostgresSaver's URL",
            type="password",
            key="database",
            autocomplete="off",
            placeholder="postgresql://user:password@host/name",
            on_change=on_change,
            help="It is only read. The password is neither stored nor exported.",
        )
    prompt, tools = (
        st.file_uploader(
            label,
            max_upload_size=MAX_SUPPLIED_BYTES // 10**6,
            key=key,
            on_change=on_change,
            help=hint,
        )
        for label, key, hint in (
            ("System prompt", "system_prompt", "A text file, for conversations that lack one."),
            ("Tool schemas", "tool_schemas", "A JSON list, for conversations that lack them."),
        )
    )
    limit = st.number_input(
        "At most so many conversations",
        min_value=1,
        value=None,
        key="log_limit",
        placeholder="all",
        on_change=on_change,
        help="A seeded sample: the same logs give the same one.",
    )
    uploads = {upload.name: upload.getvalue() for upload in (prompt, tools) if upload}
    settings = LogSettings(
        system_prompt=prompt.name if prompt else None,
        tools=tools.name if tools else None,
        limit=limit,
        since=since.strip() or None,
    )
    notices: list[str] = []
    options = read_options(settings, uploads.__getitem__, notices)
    return ReadingChoices(settings, options, notices, database.strip())
