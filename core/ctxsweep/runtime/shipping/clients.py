"""What a chat model's client, or one of its replies, tells of the provider behind it."""

from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from langchain_core.messages import BaseMessage

from ctxsweep.runtime.strategies.providers import Provider


def provider_of(model: Any, reply: BaseMessage | None = None) -> Provider:
    """A `reply` counts for more, since the model may be one that only writes summaries."""
    said = reply.response_metadata if reply else {}
    name, replied_as = _name_of(model), str(said.get("model_name") or said.get("model") or "")
    if said.get("model_provider") and not (name and replied_as.startswith(name)):
        is_claude = said["model_provider"] == "anthropic"
        if model is None or replied_as or is_claude != is_anthropic(model):
            named = Provider.named(replied_as)
            return replace(
                named, is_claude=is_claude, takes_later_system=False, needs_turns=not is_claude
            )
    named, thinking = Provider.named(name), setting(model, "thinking")
    mode = thinking.get("type") if isinstance(thinking, dict) else None
    return Provider(
        is_claude=is_anthropic(model),
        thinks_manually=mode == "enabled" if mode else named.thinks_manually,
        takes_later_system=bool(
            (setting(model, "profile") or {}).get("mid_conversation_system_messages")
        ),
        needs_turns=not (is_anthropic(model) or _is_openai_itself(model)),
    )


def is_anthropic(model: Any) -> bool:
    return str(setting(model, "_llm_type")).startswith("anthropic")


def setting(model: Any, name: str) -> Any:
    """As it is bound to the model, or given to it, under any wrappers for retries and tools."""
    while model is not None:
        for place in ("kwargs", "model_kwargs"):
            given = getattr(model, place, None)
            if isinstance(given, dict) and name in given:
                return given[name]
        if (inner := vars(model).get("bound")) is None:
            break
        model = inner
    return getattr(model, name, None)


def _name_of(model: Any) -> str:
    names = (setting(model, name) for name in ("model_name", "model_id", "model"))
    return next((name for name in names if isinstance(name, str)), "")


def _is_openai_itself(model: Any) -> bool:
    """The same client also reaches local servers, whose chat templates are strict."""
    url = getattr(setting(model, "root_client"), "base_url", "")
    return urlsplit(str(url)).hostname == "api.openai.com"
