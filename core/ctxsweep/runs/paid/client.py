"""The client for a model named by `--model`, at any provider."""

import asyncio
import contextvars
import os
import re
import threading
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import parse_qsl

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from pydantic import ValidationError

from ctxsweep.runs.paid.deadline import Deadline, shared_loop
from ctxsweep.runs.paid.faults import Fault, fault_of
from ctxsweep.runs.paid.keys import Keys
from ctxsweep.runs.spec import LiveSpec
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.records import SweepPaused

GRACE_SECONDS = 30.0
"""How long a stopped sweep still waits for a reply that it is paying for."""
_LIMITS = frozenset({"max_tokens", "max_completion_tokens"})
_SETTING = re.compile(r"\b(temperature|max_tokens|max_completion_tokens)\b")
_UNSUPPORTED = re.compile(
    r"unsupported|not support|not permitted|unrecognized|unknown|deprecated|extra_forbidden", re.I
)
_NO_TOOLS_WHILE_REASONING = re.compile(r"gpt-(5\.6|6-sol)")
"""On Chat Completions, these take function tools only with `reasoning_effort="none"`."""


def provider_of(live: LiveSpec) -> tuple[str, str]:
    """The provider and its name for the model. At a URL, `llama3.1:8b` names no provider."""
    prefix, _, name = live.model.partition(":")
    is_provider = not live.base_url and prefix != "ft" and re.fullmatch(r"[a-z_]+", prefix)
    if name and (is_provider or prefix in ("openai", "azure_openai")):
        return prefix, name
    return "openai", live.model


def endpoint_of(live: LiveSpec) -> str | None:
    """The server's URL, or None for the provider's own."""
    if live.base_url or provider_of(live)[0] != "openai":
        return live.base_url
    return os.environ.get("OPENAI_API_BASE") or os.environ.get("OPENAI_BASE_URL")


class Client:
    """Sends single calls to a model, and drops any setting that its server refuses."""

    def __init__(self, live: LiveSpec, keys: Keys, stop: threading.Event | None = None) -> None:
        self.keys, self._live, self._stop = keys, live, stop or threading.Event()
        self._refused: frozenset[str] = frozenset()
        self._lock = threading.Lock()
        self.model = self._build()

    def send(
        self, messages: Sequence[BaseMessage], options: Mapping[str, Any], seconds: float
    ) -> AIMessage:
        """Make one call, or raise `Fault`. `options` are `tools`, `tool_choice` and `stop`."""
        while True:
            model = self.model
            call = _call(model, messages, self._options(options))
            # In an empty context, so that the caller's callbacks do not count the call twice.
            reply = contextvars.Context().run(asyncio.run_coroutine_threadsafe, call, shared_loop())
            try:
                return Deadline(seconds, self._stop, GRACE_SECONDS).result_of(reply)
            except SweepPaused:
                raise
            except Exception as error:
                if unreadable := _with_unreadable_call(error):
                    return unreadable
                fault = fault_of(error, self.keys)
                if not self._adapt(model, fault, error):
                    raise fault from None
            finally:
                reply.cancel()  # This closes the connection, so that the server can stop too.

    def _options(self, asked: Mapping[str, Any]) -> dict[str, Any]:
        provider, name = provider_of(self._live)
        is_chat = "openai" in provider and not getattr(self.model, "use_responses_api", None)
        if is_chat and asked.get("tools") and _NO_TOOLS_WHILE_REASONING.search(name):
            return {**asked, "reasoning_effort": "none"}
        return dict(asked)

    def _adapt(self, used: BaseChatModel, fault: Fault, error: Exception) -> bool:
        """Leave out a setting that the server has no use for, but never the last output limit."""
        named = _SETTING.search(str(error))
        # Anthropic's client refuses a temperature by itself, before it sends anything.
        is_refusal = fault.kind == "rejected_view" or isinstance(error, ValueError)
        if not (is_refusal and named and _UNSUPPORTED.search(str(error))):
            return False
        with self._lock:
            if used is self.model:
                if named[1] in self._refused or self._refused | {named[1]} >= _LIMITS:
                    return False
                self._refused |= {named[1]}
                self.model = self._build()
        return True

    def _build(self) -> BaseChatModel:
        from langchain.chat_models import init_chat_model

        provider, name = provider_of(self._live)
        settings = self._settings(provider)
        try:
            model: BaseChatModel = init_chat_model(name, model_provider=provider, **settings)
        except Exception as error:  # A missing package, key or setting: each has its own type.
            reason = " ".join(self.keys.without_any(str(error)).split())[:400]
            raise InputError(f"the model {self._live.model!r} cannot be set up: {reason}") from None
        return model

    def _settings(self, provider: str) -> dict[str, Any]:
        live, key = self._live, self.keys.typed
        limit = "num_predict" if provider == "ollama" else "max_tokens"
        settings: dict[str, Any] = {limit: live.max_output_tokens, "max_retries": 0}
        if "temperature" not in self._refused:
            settings["temperature"] = 0
        url, _, query = (live.base_url or "").partition("?")
        if provider == "openai":
            key = key or os.environ.get("OPENAI_API_KEY", "").strip()
            if endpoint_of(live):
                # Local servers need no key, but the client does.
                key = key or "none"
                settings |= {"use_responses_api": False, "default_query": dict(parse_qsl(query))}
                settings |= {"base_url": url} if url else {}
                # The client renames this limit, and many servers know only its old name.
                if "max_tokens" not in self._refused:
                    settings["extra_body"] = {"max_tokens": live.max_output_tokens}
                if "max_completion_tokens" in self._refused:
                    del settings["max_tokens"]
            elif not key:
                raise InputError(
                    f"no key for {live.model}: set OPENAI_API_KEY, give another server's base URL, "
                    "or write provider:model"
                )
            elif _NO_TOOLS_WHILE_REASONING.search(live.model):
                settings["use_responses_api"] = True  # There it can reason and call tools.
        elif url:
            settings["azure_endpoint"] = url
            settings |= {"api_version": query.partition("=")[2]} if query else {}
        if key and not (key.isascii() and key.isprintable()):
            raise InputError("the key contains an invalid character: copy it again")
        return settings | ({"api_key": key} if key else {})


async def _call(
    model: BaseChatModel, messages: Sequence[BaseMessage], options: dict[str, Any]
) -> AIMessage:
    stop, tools = options.pop("stop", None), options.pop("tools", None)
    bound = model.bind_tools(tools, **options) if tools else model
    return await bound.ainvoke(list(messages), stop=stop)


def _with_unreadable_call(error: Exception) -> AIMessage | None:
    """A stand-in for a reply that LangChain rejects since a call's arguments are no object."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        if first["loc"][:1] in (("tool_calls",), ("invalid_tool_calls",)):
            call = {"name": "a tool", "args": str(first["input"]), "id": None, "error": None}
            return AIMessage("", invalid_tool_calls=[call])
    return None
