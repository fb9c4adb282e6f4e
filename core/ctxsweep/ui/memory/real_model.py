"""The real model that the dashboard's owner may chat with, under the caps of a live sweep."""

import secrets
import threading
from typing import TYPE_CHECKING

import streamlit as st

from ctxsweep.runs.paid.journal import Journal
from ctxsweep.runs.spec import LiveSpec, SweepSpec
from ctxsweep.ui.guard import current_access, require_owner
from ctxsweep.ui.live_controls import LiveChoice
from ctxsweep.ui.live_fields import key_field, limit_fields

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel


def model_controls() -> LiveChoice | None:
    """None of them is in the URL: a link must not be able to aim a key at a server."""
    if not current_access().is_owner:
        return None
    model = st.text_input(
        "Real model",
        key="chat_model",
        placeholder="none: stay offline",
        help="Such as `gpt-5.4-mini`, or `provider:model`. It replies, and maintains the store.",
    )
    if not model.strip():
        return None
    base_url = st.text_input("Base URL", key="chat_url", placeholder="the provider's own")
    api_key = key_field("chat")
    values = {"model": model, "base_url": base_url} | limit_fields("chat", LiveSpec(model="any"))
    return LiveChoice(LiveSpec.checked(values, "This model cannot be used"), api_key)


def real_model(choice: LiveChoice) -> "BaseChatModel":
    require_owner("use a real model")
    from ctxsweep.runs.live.caller import ModelCaller
    from ctxsweep.runs.live.model import LiveModel

    spec = SweepSpec(live=choice.spec)
    caller = ModelCaller(spec, choice.api_key, _journal(), threading.Event(), attempts=2)
    # A payer of its own, so that the same message sent twice is answered twice.
    return LiveModel(caller=caller, payer=secrets.token_hex(8), cache=False)


def spent() -> str:
    journal = _journal()
    priced = f", \\${journal.usd:.4f}" if journal.usd else ""
    return f"This browser tab has used {journal.tokens:,} tokens{priced}."


def _journal() -> Journal:
    journal: Journal = st.session_state.setdefault("chat_journal", Journal())
    return journal
