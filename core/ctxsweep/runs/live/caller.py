"""Making a live sweep's calls: a saved reply if there is one, and otherwise a paid call."""

import json
import threading
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from ctxsweep.pricing.prices import Price, find_price, parse_price
from ctxsweep.pricing.usage import Usage, reported_usage
from ctxsweep.runs.live.replies import hit_output_limit
from ctxsweep.runs.paid.client import Client
from ctxsweep.runs.paid.faults import Fault
from ctxsweep.runs.paid.journal import Journal
from ctxsweep.runs.paid.keys import Keys
from ctxsweep.runs.paid.retries import CircuitBreaker, Retries
from ctxsweep.runs.paid.spending import PlannedCall, SpendingLimit, bytes_sent, prompt_bound
from ctxsweep.runs.spec import SweepSpec
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.history.messages import text_of
from ctxsweep.runtime.records import SweepPaused


class NoRoomToReply(Exception):
    """The model used up its output limit, usually on reasoning, before it began to reply."""


class ModelCaller:
    """Calls a live sweep's model under its spending limit. All the sweep's threads share one."""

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
        self.breaker = CircuitBreaker()
        self._limit, self._stop = SpendingLimit(spec.live, self.price, journal), stop
        self._asking: dict[str, threading.Lock] = {}

    def reply(
        self, request: str, payer: str, messages: Sequence[BaseMessage], options: Mapping[str, Any]
    ) -> AIMessage:
        """The model's reply. Calls with the same `request` are paid for only once."""
        with self._asking.setdefault(request, threading.Lock()):
            if self.journal.reply_to(request) is None:
                tools, counter = options.get("tools", ()), make_counter()
                call = PlannedCall(
                    payer=payer,
                    model=self.live.model,
                    prompt_bound=prompt_bound(sum(map(bytes_sent, messages)), tools),
                    output_limit=self.live.max_output_tokens,
                    request=request,
                    estimated_input=counter.total(messages) + counter.schemas(tools),
                )
                self.retries.run(lambda seconds: self._send(call, messages, options, seconds))
            return AIMessage.model_validate(deepcopy(self.journal.reply_to(request)))

    def _send(
        self,
        call: PlannedCall,
        messages: Sequence[BaseMessage],
        options: Mapping[str, Any],
        seconds: float,
    ) -> None:
        booking = self._limit.book(call, self._check_not_stopped)
        try:
            reply = self.client.send(messages, options, seconds)
            usage, booked = reported_usage(reply), booking.usage
            charged = replace(usage, output=usage.output or booked.output) if usage else booked
            begun = text_of(reply).strip() or reply.tool_calls or reply.invalid_tool_calls
            saved = self._to_save(reply, usage) if begun or not hit_output_limit(reply) else None
            self._limit.settle(booking, usage, charged, saved)
        except Fault as fault:
            if not fault.billable:
                self._limit.refund(booking)
            raise
        finally:
            self._limit.release(booking)
        if saved is None:
            raise NoRoomToReply(
                f"the model used all its {call.output_limit} output tokens before it began to "
                "reply. Raise --max-output-tokens"
            )

    def _check_not_stopped(self) -> None:
        if self._stop.is_set():
            raise SweepPaused("stopped")

    def _to_save(self, reply: AIMessage, usage: Usage | None) -> dict[str, Any]:
        values = reply.model_dump(exclude={"id"} if usage else {"id", "usage_metadata"})
        return dict(json.loads(self.client.keys.without_known(json.dumps(values, default=str))))


def price_of(spec: SweepSpec) -> Price | None:
    """The price of a live sweep's calls. It may be unknown only if there is a cap in tokens."""
    assert spec.live
    named = spec.live.price or spec.price
    price = parse_price(named) if named else find_price(spec.live.model)
    if price is None and spec.live.max_total_tokens is None:
        raise InputError(
            f"no price is known for {spec.live.model!r}, so its spending cannot be capped. Give a "
            "price (--price mine:input=0.5,output=1.5, in dollars per million tokens) or a cap in "
            "tokens (--max-total-tokens)"
        )
    return price
