"""Why a call did not read from the cache what it had sent before."""

from enum import StrEnum

from ctxsweep.logs.trace import Request
from ctxsweep.pricing.cache_rules import CacheRule
from ctxsweep.runs.billed_calls import BilledCall


class Cause(StrEnum):
    """Why a call missed the cache."""

    NOT_CACHED = "not_cached"
    MODEL_CHANGED = "model_changed"
    TOOLS_CHANGED = "tools_changed"
    SYSTEM_PROMPT_CHANGED = "system_prompt_changed"
    EXPIRED = "expired"
    HISTORY_EDITED = "history_edited"
    UNKNOWN = "unknown"


def miss_causes(
    billed: BilledCall, previous: BilledCall | None, rule: CacheRule, *, has_expired: bool
) -> tuple[Cause, ...]:
    """Everything that the log shows to be in the cache's way, the most far-reaching first."""
    request = billed.call.request or Request()
    found = {
        Cause.NOT_CACHED: _is_not_cached(billed, rule),
        Cause.MODEL_CHANGED: previous and _model_changed(previous, billed),
        Cause.TOOLS_CHANGED: request.tools_change,
        Cause.SYSTEM_PROMPT_CHANGED: request.system_change,
        Cause.EXPIRED: has_expired,
        Cause.HISTORY_EDITED: request.history_edited,
    }
    causes = tuple(cause for cause, applies in found.items() if applies)
    # A prompt that shrank has lost something, though the log does not say what.
    has_shrunk = previous and billed.usage.input < previous.usage.input
    return (*causes, Cause.UNKNOWN) if has_shrunk and not billed.call.request else causes


def _is_not_cached(billed: BilledCall, rule: CacheRule) -> bool:
    usage, request = billed.usage, billed.call.request or Request()
    if not rule.needs_marks or usage.cache_read or usage.cache_write or request.asks_for_cache:
        return False
    # A marked prompt that is long enough is always read or written, so two zeros mean no mark.
    has_zeros = usage.cache_read == usage.cache_write == 0 and usage.input >= rule.shortest
    return has_zeros or request.asks_for_cache is False


def _model_changed(previous: BilledCall, billed: BilledCall) -> bool:
    """A change of speed empties the cache, as a change of model does."""
    before, now = previous.call, billed.call
    is_known = bool(before.model and now.model)
    return is_known and (before.model, before.speed) != (now.model, now.speed)
