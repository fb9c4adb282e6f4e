"""Turns counted here, brought into line with the usage that a provider reported for the log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import median

from ctxsweep.logs.trace import Call, Request, Trace
from ctxsweep.pricing.cache_rules import cache_rule
from ctxsweep.runs.billed_calls import has_cache_marks
from ctxsweep.runs.records import Turn
from ctxsweep.runtime.history.counters import AUTO, auto_counter, make_counter
from ctxsweep.runtime.history.estimate import PLAUSIBLE_SCALES
from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import has_thinking
from ctxsweep.runtime.history.tokens import TokenCounter

_LEAST_GROWTH = 200
"""Between prompts closer than this, a slope would mostly measure the framing of messages."""


@dataclass(frozen=True)
class UsageFit:
    """A linear estimate of billed tokens from counted ones.

    Billed tokens from counted ones. The overhead is what the log lacks, such as tool schemas.
    """

    scale: float = 1.0
    overhead: float = 0.0

    def prompt(self, counted: int) -> int:
        return round(self.scale * counted + self.overhead)


def counter_for(trace: Trace, name: str = AUTO) -> TokenCounter:
    """The counter to replay a trace with. `auto` is corrected by the trace's recorded usage."""
    counter = make_counter(name)
    fit = fit_to_usage(trace, counter) if name == AUTO else None
    return auto_counter(fit.scale) if fit else counter


def with_output_usage(trace: Trace) -> Trace:
    """Give each reply with thinking its output tokens, as a live one has, so that it is counted."""
    messages = list(trace.messages)
    for position, call in trace.calls.items():
        if call.output_tokens and has_thinking(messages[position]):
            tokens = call.output_tokens
            usage = {"input_tokens": 0, "output_tokens": tokens, "total_tokens": tokens}
            messages[position] = messages[position].model_copy(update={"usage_metadata": usage})
    return replace(trace, messages=messages)


def fit_to_usage(trace: Trace, counter: TokenCounter) -> UsageFit | None:
    """Fit counted tokens to the trace's usage, alike for all strategies. None without usage."""
    calls = [(at, call) for at, call in sorted(trace.calls.items()) if at and call.input_tokens]
    if not calls:
        return None
    history, schemas = History(trace.messages, counter), counter.schemas(trace.tools)
    approximate = cache(lambda: History(trace.messages, make_counter("approximate")))
    pairs = []
    for position, call in calls:
        sent = history.tokens(0, position)
        if call.request and call.request.tokens:  # The agent sent only this much of its history.
            sent = round(sent * call.request.tokens / approximate().tokens(0, position))
        pairs.append((sent + schemas, call.input_tokens or 0))
    return fit_tokens(pairs, schemas, history.tokens(0, history.system_count))


def calibrate(
    turns: Sequence[Turn], trace: Trace, loop_turns: Sequence[Turn], fit: UsageFit | None
) -> None:
    """Change the turns in place, to what the provider would have billed."""
    never_cached = _never_cached(trace)
    hour_shares = _hour_write_shares(trace.calls)
    after_a_reread = False
    for turn in [*turns, *loop_turns]:
        before = turns[turn.turn - 2] if turn.turn > 1 else None
        call = _call(trace.calls, turn)
        turn.model = call.model if call.model != trace.model else None
        turn.timestamp, turn.service_tier, turn.speed = (
            call.timestamp,
            call.service_tier,
            call.speed,
        )
        turn.hour_write_share = hour_shares.get(turn.position, 0)
        if fit:
            _scale(fit, turn, call)
        # The call after a re-read follows it at once: the pause and the miss came before both.
        if not after_a_reread:
            _follow_the_recorded_cache(fit, turn, before, trace.calls)
            if never_cached or turn.cold is not False:
                turn.cold = _is_cold_for_any_strategy(call, None if never_cached else turn.cold)
        if never_cached:
            turn.reported_cache_read_tokens = turn.reported_cache_write_tokens = 0
        after_a_reread = turn.fetched_tokens > 0


def _hour_write_shares(calls: Mapping[int, Call]) -> dict[int, float]:
    """The share of each call's cache writes that is kept for an hour.

    A call that wrote nothing would have written as the one before it did.
    """
    shares, share = {}, 0.0
    for position, call in sorted(calls.items()):
        if call.cache_write_tokens:
            share = (call.cache_write_1h_tokens or 0) / call.cache_write_tokens
        shares[position] = share
    return shares


def _never_cached(trace: Trace) -> bool:
    """Whether the log never used the cache, so that a cold call is not billed as a write."""
    calls = trace.calls.values()
    usage = [(c.cache_read_tokens, c.cache_write_tokens) for c in calls if c.input_tokens]
    needs_marks = cache_rule(trace.model or "").needs_marks
    if usage and needs_marks and not has_cache_marks(trace):
        return not any(read or written for read, written in usage)
    if usage:
        return len(usage) > 1 and set(usage) == {(0, 0)}
    asked = {call.request and call.request.asks_for_cache for call in calls}
    return asked == {False} and needs_marks


def _is_cold_for_any_strategy(call: Call, recorded: bool | None) -> bool | None:
    """Whether a call would miss the cache whatever its history. None leaves it to the clock.

    A changed system prompt always misses. A miss from the agent's own cut goes with that cut.
    """
    request = call.request or Request()
    if request.system_change or request.tools_change:
        return True
    return None if request.history_edited else recorded


def fit_tokens(
    pairs: Sequence[tuple[int, int]], schema_tokens: int, system_tokens: int
) -> UsageFit:
    """A line through (counted, billed) pairs, in the order of the calls.

    It is made from medians, so that a stray call does not move it.
    """
    lowest, highest = PLAUSIBLE_SCALES
    half = max(len(pairs) // 2, 1)
    slopes = [
        (later[1] - earlier[1]) / (later[0] - earlier[0])
        for earlier, later in zip(pairs, pairs[half:], strict=False)
        if later[0] - earlier[0] >= _LEAST_GROWTH
    ]
    plausible = [slope for slope in slopes if lowest <= slope <= highest]
    if plausible and 2 * len(plausible) >= len(slopes):
        scale = median(plausible)
    else:
        # Too few calls, or an agent that cut its own history, which it had not yet done at first.
        pairs = pairs[:1]
        is_complete = schema_tokens and system_tokens
        scale = min(pairs[0][1] / pairs[0][0], highest) if is_complete else 1.0
    overhead = median(billed - scale * counted for counted, billed in pairs)
    # Providers send schemas in a shorter form than their JSON, which makes the overhead negative.
    if overhead >= -scale * schema_tokens and scale >= lowest:
        return UsageFit(scale, overhead)
    return UsageFit(max(median(billed / counted for counted, billed in pairs), lowest))


def _scale(fit: UsageFit, turn: Turn, call: Call) -> None:
    turn.input_tokens = fit.prompt(turn.input_tokens)
    turn.shared_tokens = fit.prompt(turn.shared_tokens)
    turn.opening_tokens = fit.prompt(turn.opening_tokens or 0)
    turn.entry_tokens = turn.entry_tokens and fit.prompt(turn.entry_tokens)
    if not turn.fetched_tokens:
        # No strategy changes the reply, and only the provider knows its hidden reasoning.
        turn.output_tokens = call.output_tokens or round(fit.scale * turn.output_tokens)
        turn.output_estimated = bool(call.input_tokens) and call.output_tokens is None
    turn.strategy_input_tokens = round(fit.scale * turn.strategy_input_tokens)
    turn.strategy_output_tokens = round(fit.scale * turn.strategy_output_tokens)


def _follow_the_recorded_cache(
    fit: UsageFit | None, turn: Turn, before: Turn | None, calls: Mapping[int, Call]
) -> None:
    call = _call(calls, turn)
    read = call.cache_read_tokens
    started = _call(calls, before).timestamp if before else None
    if started is not None and call.timestamp is not None:
        turn.idle_seconds = max(call.timestamp - started, 0)
    if fit and before is None:
        # Other conversations may have left the system prompt and the schemas in the cache.
        opening = fit.prompt(turn.schema_tokens + turn.system_tokens)
        cached = min(read or 0, opening, turn.input_tokens)
        turn.shared_tokens = turn.opening_tokens = turn.entry_tokens = cached
    elif fit and before and read is not None:
        cacheable = _call(calls, before).input_tokens or fit.prompt(_whole_prompt(before))
        turn.cold = read < min(cacheable, call.input_tokens or cacheable) / 2


def _call(calls: Mapping[int, Call], turn: Turn) -> Call:
    return calls.get(turn.position) or Call()


def _whole_prompt(turn: Turn) -> int:
    return turn.history_tokens + turn.schema_tokens
