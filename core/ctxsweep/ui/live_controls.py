"""The choice of a real model, and what is shown before it is paid for.

None of these controls lives in the URL: a link must not be able to aim a key at a server.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import streamlit as st

from ctxsweep.runs.fingerprint import digest_of
from ctxsweep.runs.spec import LiveSpec
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.plan import Plan
from ctxsweep.sweeps.store.sweeps import Sweep
from ctxsweep.ui.guard import current_access, require_owner
from ctxsweep.ui.live_fields import key_field, limit_fields, model_fields, reader_saver
from ctxsweep.ui.text import plain

if TYPE_CHECKING:
    from ctxsweep.sweeps.live_check import LiveCheckResult
    from ctxsweep.sweeps.live_estimate import Forecast

_MARKS = {
    "ok": ":green[:material/check:]",
    "warning": ":orange[:material/warning:]",
    "failed": ":red[:material/close:]",
}


@dataclass(frozen=True)
class LiveChoice:
    spec: LiveSpec
    api_key: str | None = field(repr=False)


def live_controls(replay: bool) -> LiveChoice | None:
    """None for an offline sweep, and always for a visitor."""
    if not current_access().is_owner:
        return None
    model = st.text_input(
        "Real model",
        key="live_model",
        placeholder="None, so nothing is spent",
        help="A name such as `gpt-5.4-mini`, or LangChain's `provider:model`. Nothing is spent "
        "until you press a button.",
    )
    if not model.strip():
        return None
    st.caption("The cost estimate and the Start button are where the chart was.")
    values = {"model": model} | model_fields(replay)
    api_key = key_field("live")
    values |= limit_fields("live", LiveSpec(model="default"))
    if not replay:
        reader_saver()
    choice = LiveChoice(LiveSpec.checked(values, "This model cannot be used"), api_key)
    st.session_state["live_choice"] = choice
    return choice


def live_preview(plan: Plan, choice: LiveChoice) -> bool:
    """True once the user has pressed the button that starts the sweep."""
    from ctxsweep.sweeps.live_check import check, prepare
    from ctxsweep.sweeps.live_estimate import describe

    require_owner("use a real model")
    settings = digest_of([plan.digest, choice.spec.model_dump()])
    try:
        expected = _estimate(plan, settings)
    except InputError as error:
        st.error(plain(error))
        return False
    checks: dict[str, LiveCheckResult] = st.session_state.setdefault("live_checks", {})
    asked = digest_of([settings, choice.api_key])
    with st.container(border=True):
        st.markdown(f"**{plan.size:,} live runs on {plain(choice.spec.model)}**")
        summary, buttons = st.container(), st.container(horizontal=True)
        try:
            if buttons.button(
                "Check the model", help="Makes up to three calls, which count towards the cap."
            ):
                with st.spinner("Trying the model"):
                    checks[asked] = check(plan, expected, choice.api_key)
            checked = checks.get(asked)
            passed = checked is not None and checked.failure is None
            start = buttons.container(width="content")
            unchecked = not passed and buttons.checkbox(
                "Start without checking", key="live_unchecked"
            )
            pressed = start.button(
                "Start", type="primary", key="live_start", disabled=not (passed or unchecked)
            )
            if pressed:
                prepare(plan, choice.api_key)
        except InputError as error:
            checked, pressed = None, False
            st.error(plain(error))
        lines = describe(plan, expected, checked.seconds_per_call if checked else None)
        summary.markdown("\n".join(f"- {plain(line)}" for line in lines))
        for finding in checked.findings if checked else []:
            summary.markdown(
                f"{_MARKS[finding.level]} **{finding.subject}**: {plain(finding.text)}"
            )
    return pressed


def resume_controls(sweep: Sweep) -> tuple[dict[str, Any], str | None]:
    """For a stopped live sweep: changes to its `SweepSpec`, and the key to go on with."""
    live, prefix = sweep.spec.live, f"resume_{sweep.id}"
    if not (live and current_access().is_owner):
        return {}, None
    with st.expander("Limits and key", expanded=True):
        with st.container(horizontal=True):
            limits = limit_fields(prefix, live)
        api_key = key_field(prefix) or _key_typed_for(live)
    return {"live": live.model_dump() | limits}, api_key


def _key_typed_for(live: LiveSpec) -> str | None:
    choice: LiveChoice | None = st.session_state.get("live_choice")
    is_same = choice and (choice.spec.model, choice.spec.base_url) == (live.model, live.base_url)
    return choice.api_key if choice and is_same else None


@st.cache_resource(max_entries=32, show_spinner="Estimating the cost, offline")
def _estimate(_plan: Plan, settings: str) -> "Forecast":
    from ctxsweep.sweeps.live_estimate import estimate

    return estimate(_plan)
