"""The controls for how logs are read."""

from collections.abc import Callable
from dataclasses import dataclass

import streamlit as st

from ctxsweep.logs.period import DEFAULT_SINCE
from ctxsweep.logs.read import MAX_SUPPLIED_BYTES, read_options
from ctxsweep.logs.trace import LogSettings, ReadOptions


@dataclass(frozen=True)
class ReadingChoices:
    """What the reading options hold."""

    settings: LogSettings
    files: dict[str, bytes]
    """The system prompt and the tool schemas, by the names in `settings`."""

    def options(self, notices: list[str]) -> ReadOptions:
        """The options for a reader. What is doubtful about the files is added to `notices`."""
        return read_options(self.settings, self.files.__getitem__, notices)


def reading_controls(is_owner: bool, on_change: Callable[[], None]) -> ReadingChoices:
    hint = "They apply to the logs that you add next, and to those that you added last."
    if not st.toggle("Reading options", key="reading_options", help=hint):
        return ReadingChoices(LogSettings(), {})
    since, (left, right) = "", st.columns(2)
    prompt, tools = (
        place.file_uploader(
            label,
            max_upload_size=MAX_SUPPLIED_BYTES // 10**6,
            key=key,
            on_change=on_change,
            help=hint,
        )
        for place, label, key, hint in (
            (left, "System prompt", "system_prompt", "A text file, for logs that lack the prompt."),
            (right, "Tool schemas", "tool_schemas", "A JSON list, for logs that lack the schemas."),
        )
    )
    limit = left.number_input(
        "Most conversations to read",
        min_value=1,
        value=None,
        key="log_limit",
        placeholder="all",
        on_change=on_change,
        help="From larger logs, a random sample is read. The same logs give the same sample.",
    )
    if is_owner:
        since = right.text_input(
            "Period to fetch",
            key="since",
            placeholder=DEFAULT_SINCE,
            on_change=on_change,
            help="For LangSmith and Langfuse: a length such as 12h, 7d or 2w, or a start date.",
        )
    settings = LogSettings(
        system_prompt=prompt.name if prompt else None,
        tools=tools.name if tools else None,
        limit=limit,
        since=since.strip() or None,
    )
    return ReadingChoices(settings, {f.name: f.getvalue() for f in (prompt, tools) if f})
