"""The one way to a real model: saved replies first, then the cap, the call and its retries."""

import json
import secrets
import threading
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from ctxsweep.pricing.usage import Usage, reported_usage
from ctxsweep.runs.live.client import Client
from ctxsweep.runs.live.faults import Fault, Keys
from ctxsweep.runs.live.journal import Budget, Entry, Journal
from ctxsweep.runs.live.retries import Retries
from ctxsweep.runs.live.usage import most_usage, price_of
from ctxsweep.runs.spec import SweepSpec
from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.history.messages import text_of
from ctxsweep.runtime.records import SweepPaused


class NoRoomToReply(Exception):
    """The output limit was used up before the reply began, as a reasoning model's can be."""


def hit_output_limit(reply: AIMessage) -> bool:
    reasons = (reply.response_metadata.get(f"{name}_reason") for name in ("finish", "stop", "done"))
    return any(str(reason).lower() in ("length", "max_tokens") for reason in reasons)


class Account:
    """Shared by all the threads of a sweep."""

    def __init__(
        self,
        spec: SweepSpec,
        api_key: str | None,
        journal: Journal,
        stop: threading.Event,
        attempts: int = 6,
    ) -> None:
        assert spec.live
        keys = Keys(api_key)
        keys.check_absent(spec.live)
        self.live, self.price, self.journal = spec.live, price_of(spec), journal
        self.client = Client(spec.live, keys, stop)
        self.retries = Retries(spec.live.deadline, stop, attempts)
        self._budget, self._stop = Budget(spec.live, journal), stop
        self._asking: dict[str, threading.Lock] = {}

    def reply(
        self, request: str, payer: str, messages: Sequence[BaseMessage], options: Mapping[str, Any]
    ) -> AIMessage:
        """Calls with the same `request` are paid for once, even when they come at the same time."""
        with self._asking.setdefault(request, threading.Lock()):
            if self.journal.reply_to(request) is None:
                self.retries.run(lambda left: self._pay(request, payer, messages, options, left))
            return AIMessage.model_validate(deepcopy(self.journal.reply_to(request)))

    def _pay(
        self,
        request: str,
        payer: str,
        messages: Sequence[BaseMessage],
        options: Mapping[str, Any],
        seconds: float,
    ) -> None:
        tools, counter = options.get("tools", ()), make_counter()
        most = most_usage(messages, tools, self.live.max_output_tokens, self.price)
        estimate = counter.total(messages) + counter.schemas(tools)
        sent = Entry(
            secrets.token_hex(8), request, payer, "sent", most.total, self._cost(most), estimate
        )
        refused = replace(sent, state="refused", tokens=0, usd=0.0)
        with self._budget.holding(sent):
            if self._stop.is_set():
                self.journal.write(refused)
                raise SweepPaused("stopped")
            try:
                reply = self.client.send(messages, options, seconds)
            except Fault as fault:
                if not fault.billable:
                    self.journal.write(refused)
                raise
            usage = reported_usage(reply)
            charged = replace(usage, output=usage.output or most.output) if usage else most
            begun = text_of(reply).strip() or reply.tool_calls or reply.invalid_tool_calls
            saved = self._to_save(reply, usage) if begun or not hit_output_limit(reply) else None
            answered = replace(sent, state="answered", usage=usage, reply=saved)
            self.journal.write(replace(answered, tokens=charged.total, usd=self._cost(charged)))
        if saved is None:
            raise NoRoomToReply(
                f"the model used all its {most.output} output tokens before it began to reply. "
                "Raise --max-output-tokens"
            )

    def _cost(self, usage: Usage) -> float:
        return usage.cost(self.price) if self.price else 0.0

    def _to_save(self, reply: AIMessage, usage: Usage | None) -> dict[str, Any]:
        values = reply.model_dump(exclude={"id"} if usage else {"id", "usage_metadata"})
        return dict(json.loads(self.client.keys.without_known(json.dumps(values, default=str))))
