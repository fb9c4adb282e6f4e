"""What a chat model's client, or one of its replies, tells of the provider behind it."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any
from urllib.parse import urlsplit

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableWithFallbacks

from ctxsweep.runtime.strategies.providers import Provider

# Bedrock refuses a cache mark for these.
_UNCACHED_ON_BEDROCK = re.compile(r"claude-(v2|instant|3-(haiku|sonnet|opus)|3-5-sonnet)")
_OPENAI_CLIENTS = ("openai-chat", "azure-openai-chat")


class MarkForm(Enum):
    """The form in which a client takes Claude's cache marks."""

    ANTHROPIC = auto()
    """`ChatAnthropic`, and its variants for Bedrock and Vertex."""
    BEDROCK = auto()
    """`ChatBedrock`."""
    CONVERSE = auto()
    """`ChatBedrockConverse`."""
    GATEWAY = auto()
    """`ChatOpenRouter` and `ChatLiteLLM`."""
    OPENAI = auto()
    """`ChatOpenAI`, pointed at a gateway."""
    RESULTS_ONLY = auto()
    """Several clients that share one view. OpenAI's drops a mark on a tool result, and no other."""


@dataclass(frozen=True)
class Destination:
    """Where a view is sent: the provider's rules, and the form of any cache marks."""

    provider: Provider
    marks: MarkForm | None


def destination_of(model: Any, reply: BaseMessage | None = None) -> Destination:
    """The destination of calls to `model`, with its fallbacks.

    A `reply` from another model counts for more, since `model` may only write the summaries.
    """
    clients = clients_of(model)
    said = reply.response_metadata if reply else {}
    kind, name = said.get("model_provider"), str(said.get("model_name") or said.get("model") or "")
    if kind and not any(_may_have_replied(client, kind, name) for client in clients):
        return _destination(kind, name)
    each = list(map(_destination_of_client, clients))
    provider = Provider.strictest([destination.provider for destination in each])
    forms = {destination.marks for destination in each}
    if len(forms) == 1:
        return Destination(provider, forms.pop())
    tolerate_marks = all(
        destination.marks not in (None, MarkForm.BEDROCK) or _kind_of(client) in _OPENAI_CLIENTS
        for client, destination in zip(clients, each, strict=True)
    )
    return Destination(provider, MarkForm.RESULTS_ONLY if tolerate_marks else None)


def clients_of(model: Any) -> list[Any]:
    """The model, or each of its alternatives if it was made with `with_fallbacks`."""
    inner = model
    while inner is not None and not isinstance(inner, RunnableWithFallbacks):
        inner = vars(inner).get("bound")
    if inner is None:
        return [model]
    return [client for runnable in inner.runnables for client in clients_of(runnable)]


def setting(model: Any, name: str) -> Any:
    """A setting that is bound or given to the model, under any wrappers for retries and tools."""
    while model is not None:
        for place in ("kwargs", "model_kwargs"):
            given = getattr(model, place, None)
            if isinstance(given, dict) and name in given:
                return given[name]
        if (inner := vars(model).get("bound")) is None:
            break
        model = inner
    return getattr(model, name, None)


def _destination(kind: str, name: str) -> Destination:
    """What follows from the kind of client and the model's name alone."""
    is_anthropic, name = kind.startswith("anthropic"), name.lower()
    is_claude = is_anthropic or "claude" in name or ("bedrock" in kind and "anthropic" in name)
    provider = replace(
        Provider.named(name),
        is_claude=is_claude,
        takes_later_system=False,
        needs_turns=not is_anthropic,
    )
    return Destination(provider, _mark_form(kind, name) if is_claude else None)


def _mark_form(kind: str, name: str) -> MarkForm | None:
    if "bedrock" in kind and _UNCACHED_ON_BEDROCK.search(name):
        return None
    if kind.startswith("anthropic"):
        return MarkForm.ANTHROPIC
    if "bedrock" in kind:
        return MarkForm.CONVERSE if "converse" in kind else MarkForm.BEDROCK
    if "openai" in kind:
        return MarkForm.OPENAI
    return MarkForm.GATEWAY if "openrouter" in kind or "litellm" in kind else None


def _destination_of_client(client: Any) -> Destination:
    names, kind = _names_of(client), _kind_of(client)
    if "bedrock" in kind:  # An inference profile's id does not name its model.
        names.append(str(setting(client, "provider")))
    named = _destination(kind, " ".join(names))
    fields = setting(client, "additional_model_request_fields") or {}
    thinking = setting(client, "thinking") or fields.get("thinking")
    mode = thinking.get("type") if isinstance(thinking, dict) else None
    profile = setting(client, "profile") or {}
    provider = replace(
        named.provider,
        thinks_manually=mode == "enabled" if mode else named.provider.thinks_manually,
        # `ChatBedrock` raises on a later system message, whatever the model allows.
        takes_later_system=bool(profile.get("mid_conversation_system_messages"))
        and named.marks is not MarkForm.BEDROCK,
        needs_turns=named.provider.needs_turns and not _is_openai_itself(client),
    )
    return Destination(provider, named.marks)


def _may_have_replied(client: Any, kind: str, name: str) -> bool:
    if client is None:
        return False
    if name:
        return name.startswith(tuple(_names_of(client)))
    return (kind == "anthropic") == _kind_of(client).startswith("anthropic")


def _kind_of(client: Any) -> str:
    if setting(client, "beta_use_converse_api"):
        return "bedrock_converse"
    return str(setting(client, "_llm_type"))


def _names_of(client: Any) -> list[str]:
    names = (setting(client, key) for key in ("model_name", "model_id", "model", "base_model_id"))
    return [name for name in names if name and isinstance(name, str)]


def _is_openai_itself(client: Any) -> bool:
    """Whether it calls OpenAI. The same client reaches local servers, which are stricter."""
    url = getattr(setting(client, "root_client"), "base_url", "")
    return urlsplit(str(url)).hostname == "api.openai.com"
