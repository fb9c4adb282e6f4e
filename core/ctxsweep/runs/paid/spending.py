"""The spending limit, through which every paid call is booked and then settled.

A call is sent only if its booking fits under the caps beside the worst that the calls in progress
can still cost. However many calls run at once, only the last one sent can then pass a cap.
"""

import json
import secrets
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from langchain_core.messages import BaseMessage

from ctxsweep.pricing.prices import Price, find_price
from ctxsweep.pricing.usage import Usage
from ctxsweep.runs.paid.journal import Entry, Journal
from ctxsweep.runs.spec import AgentSpec, LiveSpec
from ctxsweep.runtime.history.messages import to_openai
from ctxsweep.runtime.records import SweepPaused

_FRAMING_TOKENS = 100
_TOOL_PROMPT_TOKENS = 600
"""Providers put a prompt of their own before tool schemas."""
_ENDLESS_REPLY = 10**12
"""The length assumed for a reply that has no known limit."""


class CapReached(SweepPaused):
    """The next call does not fit under a cap."""


@dataclass(frozen=True)
class PlannedCall:
    """What is known of a model call before it is sent."""

    payer: str
    model: str
    prompt_bound: int
    output_limit: int | None
    request: str = ""
    estimated_input: int = 0
    step: str | None = None
    """The graph step that makes the call, as a path. A step's calls may depend on each other."""

    def may_depend_on(self, other: "PlannedCall") -> bool:
        if self.payer != other.payer or self.step is None or other.step is None:
            return False
        return self.step.startswith(other.step) or other.step.startswith(self.step)


@dataclass(frozen=True, eq=False)
class Booking:
    """A call in progress, with the usage that it is booked at."""

    call: PlannedCall
    usage: Usage
    entry: Entry


@dataclass
class _Observed:
    """What a model's replies have shown so far."""

    replies: int = 0
    longest_reply: int = 0
    hidden_input: int = 0
    """Input that no prompt shows, such as the results of a provider's own tools."""
    passed_its_limits: bool = False


class SpendingLimit:
    """The caps in dollars and tokens that all runs of a sweep share."""

    def __init__(self, caps: LiveSpec | AgentSpec, price: Price | None, journal: Journal) -> None:
        """With no `price`, each model is charged at its list price."""
        self.caps, self.journal, self._price = caps, journal, price
        self.served_as: dict[str, str] = {}
        """The model behind each deployment name, as its replies give it."""
        self.unpriced: list[str] = []
        self.waited_for: set[str] = set()
        """The models without an output limit whose calls have made others wait."""
        self._observed: dict[str, _Observed] = defaultdict(_Observed)
        self._open: list[Booking] = []
        self._waiting: list[PlannedCall] = []
        self._changed = threading.Condition()

    @property
    def token_cap(self) -> int | None:
        if self.unpriced and isinstance(self.caps, AgentSpec):
            return self.caps.token_cap
        return self.caps.max_total_tokens

    def price_of(self, model: str) -> Price | None:
        return self._price or find_price(self.served_as.get(model, model))

    def book(
        self, call: PlannedCall, check_wanted: Callable[[], None], *, can_wait: bool = True
    ) -> Booking:
        """Wait for room and write the call in the journal, or raise `CapReached`.

        `check_wanted` raises if the call is no longer wanted after the wait.
        """
        with self._changed:
            if not self.price_of(call.model) and call.model not in self.unpriced:
                self.unpriced.append(call.model)
            self._waiting.append(call)
            try:
                self._changed.wait_for(lambda: not (can_wait and self._must_wait(call)))
            finally:
                self._waiting.remove(call)
            check_wanted()
            usage = self._booked_usage(call)
            tokens, usd = usage.total, self._cost(call, usage)
            if reason := self._shortfall(tokens, usd):
                raise CapReached(reason)
            name = secrets.token_hex(8)
            entry = Entry(name, call.request, call.payer, "sent", tokens, usd, call.estimated_input)
            self.journal.write(entry)
            self._open.append(booking := Booking(call, usage, entry))
            return booking

    def settle(
        self,
        booking: Booking,
        reported: Usage | None,
        charged: Usage,
        reply: dict[str, Any] | None = None,
    ) -> None:
        """Record an answered call. `charged` is `reported`, with any missing count filled in."""
        call = booking.call
        answered = replace(booking.entry, state="answered", usage=reported, reply=reply)
        with self._changed:
            self._observe(booking, reported)
            self.release(booking)
            usd = self._cost(call, charged)
            self.journal.write(replace(answered, tokens=charged.total, usd=usd))

    def refund(self, booking: Booking) -> None:
        """Record a call that failed before the provider did any work."""
        with self._changed:
            self.release(booking)
            self.journal.write(replace(booking.entry, state="refused", tokens=0, usd=0.0))

    def release(self, booking: Booking) -> None:
        """Stop waiting for a call. Unless it was settled or refunded, its booking stays counted."""
        with self._changed:
            if booking in self._open:
                self._open.remove(booking)
            self._changed.notify_all()

    def _must_wait(self, call: PlannedCall) -> bool:
        awaited = [booking.call for booking in self._open]
        if any(map(call.may_depend_on, awaited)):
            # A call that is held up by a waiting one would never finish.
            awaited = [own for own in awaited if not any(map(own.may_depend_on, self._waiting))]
        if not awaited:
            return False
        usage = self._booked_usage(call)
        tokens, usd = usage.total, self._cost(call, usage)
        for booking in self._open:
            worst = self._worst_usage(booking)
            tokens += worst.total - booking.entry.tokens
            usd += self._cost(booking.call, worst) - booking.entry.usd
        if self._shortfall(tokens, usd) is None:
            return False
        self.waited_for.update(
            own.model
            for own in awaited
            if self._observed[own.model].replies and not own.output_limit
        )
        return True

    def _booked_usage(self, call: PlannedCall) -> Usage:
        seen, price = self._observed[call.model], self.price_of(call.model)
        output = call.output_limit or self.caps.max_output_tokens
        if seen.passed_its_limits or not call.output_limit:
            output = max(output, seen.longest_reply)
        prompt = call.prompt_bound + seen.hidden_input
        writing_costs_more = price and price.rates.cache_write > price.rates.input
        return Usage(prompt, output, cache_write=prompt if writing_costs_more else None)

    def _worst_usage(self, booking: Booking) -> Usage:
        """The most that a call can take. Limits are trusted once a reply has kept within them."""
        seen = self._observed[booking.call.model]
        is_trusted = seen.replies and not seen.passed_its_limits
        output = self._longest_allowed(booking.call) if is_trusted else _ENDLESS_REPLY
        return replace(booking.usage, output=max(output, booking.usage.output or 0))

    def _longest_allowed(self, call: PlannedCall) -> int:
        model = self.served_as.get(call.model, call.model)
        return call.output_limit or _published_output_limit(model) or _ENDLESS_REPLY

    def _observe(self, booking: Booking, reported: Usage | None) -> None:
        call, seen = booking.call, self._observed[booking.call.model]
        seen.replies += 1
        if reported is None:
            return
        output = reported.output or 0
        prompt = reported.total - output
        seen.longest_reply = max(seen.longest_reply, output)
        seen.hidden_input = max(seen.hidden_input, prompt - call.prompt_bound)
        is_longer = output > (call.output_limit or self.caps.max_output_tokens)
        if seen.hidden_input or (is_longer and output > self._longest_allowed(call)):
            seen.passed_its_limits = True

    def _cost(self, call: PlannedCall, usage: Usage) -> float:
        price = self.price_of(call.model)
        return usage.cost(price) if price else 0.0

    def _shortfall(self, tokens: int, usd: float) -> str | None:
        """Why so much more cannot be spent, or None if it can."""
        used, max_cost = self.journal, self.caps.max_cost
        if used.usd + usd > max_cost:
            return (
                f"the cap of {dollars(max_cost)} is reached: {dollars(used.usd)} is used, and "
                f"the next call could cost {dollars(usd)}. Raise it with --max-cost"
            )
        if self.token_cap and used.tokens + tokens > self.token_cap:
            return (
                f"the cap of {self.token_cap:,} tokens is reached: {used.tokens:,} are used, and "
                f"the next call could take {tokens:,}. Raise it with --max-total-tokens"
            )
        return None


def bytes_sent(part: Any) -> int:
    """The size of a message or a tool schema as JSON."""
    record = to_openai(part) if isinstance(part, BaseMessage) else part
    return len(json.dumps([record], ensure_ascii=False, default=str).encode(errors="replace"))


def prompt_bound(message_bytes: int, tools: Sequence[Any]) -> int:
    """The most tokens that a prompt can have. No tokenizer makes more than one token of a byte."""
    tool_tokens = _TOOL_PROMPT_TOKENS + sum(map(bytes_sent, tools)) if tools else 0
    return message_bytes + tool_tokens + _FRAMING_TOKENS


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.995 or round(amount, 2) == amount else f"${amount:.4f}"


@cache
def _published_output_limit(model: str) -> int | None:
    """The longest reply of an OpenAI model, from LangChain's offline profile of it."""
    from langchain_openai import ChatOpenAI

    profile = ChatOpenAI(model=model, api_key=lambda: "unused").profile
    return (profile or {}).get("max_output_tokens")
