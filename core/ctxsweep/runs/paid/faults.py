"""Classifying the errors of model calls, whichever provider raised them."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from langchain_core.exceptions import ContextOverflowError

from ctxsweep.runs.paid.keys import Keys
from ctxsweep.runtime.shipping.overflow import OVERFLOW_WORDING

FaultKind = Literal[
    "context_overflow", "rejected_view", "key", "credit", "model", "tools", "busy", "outage"
]

ADVICE: dict[FaultKind, str] = {
    "key": "Set the provider's key in the environment: OPENAI_API_KEY for any OpenAI-compatible "
    "server",
    "credit": "The account is out of credit",
    "model": "Check the model's name, and that the base URL ends as the server expects, usually in "
    "/v1. Another provider's model is written provider:model",
    "tools": "Turn on the server's tool calling, or sweep with --live reader, which needs none",
    "outage": "Check that the server is running and can be reached",
}

_WORDINGS: tuple[tuple[FaultKind, str], ...] = (
    ("credit", r"insufficient_quota|credit balance|insufficient (credits|balance)"),
    ("context_overflow", OVERFLOW_WORDING),
    ("tools", r"not support (tool|function)|support tool use|enable-auto-tool-choice|--jinja"),
    ("key", r"api[ _]key.{0,20}(not valid|invalid)|(invalid|incorrect)[ _]api[ _]key"),
    ("model", r"model_not_found|(invalid|unknown|not a valid) model|server is pinned to"),
)
_STATUSES: dict[int, FaultKind] = {
    400: "rejected_view",
    401: "key",
    402: "credit",
    403: "key",
    404: "model",
    405: "model",
    422: "rejected_view",
    429: "busy",
}
_LONGEST_TEXT = 300


class Fault(Exception):
    """A failed model call. Its message never contains a key."""

    def __init__(
        self, kind: FaultKind, text: str, *, billable: bool = False, wait: float | None = None
    ) -> None:
        super().__init__(text)
        self.kind = kind
        self.billable = billable
        """Whether the provider may have done the work, and charged for it."""
        self.wait = wait
        """The seconds that `Retry-After` asks for."""

    @property
    def is_temporary(self) -> bool:
        return self.kind in ("outage", "busy")

    @property
    def is_caused_by_view(self) -> bool:
        return self.kind in ("context_overflow", "rejected_view")

    @property
    def with_advice(self) -> str:
        return ". ".join(filter(None, [str(self).rstrip("."), ADVICE.get(self.kind)]))


def fault_of(error: Exception, keys: Keys) -> Fault:
    if isinstance(error, TimeoutError):
        return Fault("outage", "no whole reply came before the deadline", billable=True)
    status, said = _status(error), f"{error} {getattr(error, 'body', None) or ''}"
    worded = next((kind for kind, words in _WORDINGS if re.search(words, said, re.I)), None)
    if isinstance(error, ContextOverflowError):
        worded = "context_overflow"
    kind = worded or _STATUSES.get(status or 0, "outage")
    unreached = any(
        isinstance(cause, ConnectionRefusedError) or type(cause).__name__.startswith("ConnectE")
        for cause in _causes(error)
    )
    if status:
        opening = f"the server answered {status}"
    else:
        opening = "the server cannot be reached" if unreached else "the reply could not be read"
    detail = " ".join(keys.without_any(_message(error)).split())[:_LONGEST_TEXT]
    # A gateway that gave up waiting says nothing of the model behind it.
    billable = status in (408, 504, 524) or not (status or worded or unreached)
    return Fault(kind, f"{opening}: {detail}", billable=billable, wait=_retry_after(error))


def _body(error: Exception) -> dict[str, Any]:
    """The error's JSON body. With status 200 it is the argument of a `ValueError`."""
    candidates = (getattr(error, "body", None), *error.args)
    return next((body for body in candidates if isinstance(body, dict)), {})


def _message(error: Exception) -> str:
    return str(_body(error).get("message") or error or type(error).__name__)


def _status(error: Exception) -> int | None:
    response = getattr(error, "response", None)
    candidates = [getattr(source, "status_code", None) for source in (error, response)]
    candidates += [getattr(error, "code", None), _body(error).get("code")]
    return next((code for code in candidates if isinstance(code, int) and 400 <= code < 600), None)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _retry_after(error: Exception) -> float | None:
    headers = getattr(getattr(error, "response", None), "headers", None) or {}
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) * unit):
                return max(seconds, 0.0)
    with suppress(KeyError, ValueError):
        return max(parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(), 0.0)
    return None
