"""The period to fetch: from `--since`, such as `7d`, or from an address, such as `14d..7d`."""

import re
from datetime import UTC, datetime, timedelta

from ctxsweep.runtime.errors import InputError, brief

DEFAULT_SINCE = "7d"
LONGEST_PERIOD = timedelta(days=400)
"""LangSmith answers no query over a longer one."""
_LENGTH = re.compile(r"(\d{1,6}) *(h|hours?|d|days?|w|weeks?)", re.IGNORECASE)
_UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}


def start_of(since: str, now: datetime) -> datetime:
    """When the period starts. A date or time with no zone is in UTC."""
    if length := _LENGTH.fullmatch(since.strip()):
        period = int(length[1]) * _UNITS[length[2][0].lower()]
    else:
        try:
            start = datetime.fromisoformat(since.strip())
        except ValueError:
            raise InputError(
                f"the period `{brief(since)}` should be a length such as 12h, 7d or 2w, "
                "or a date such as 2026-12-01"
            ) from None
        period = now - (start if start.tzinfo else start.replace(tzinfo=UTC))
    if not timedelta(0) < period <= LONGEST_PERIOD:
        raise InputError(
            f"the period `{brief(since)}` must start within the last {LONGEST_PERIOD.days} days"
        )
    return now - period


def range_of(period: str, now: datetime) -> tuple[datetime, datetime | None]:
    """The start and the end of `FROM..TO`. The end is None where `TO` is left out."""
    since, _, until = period.partition("..")
    start, end = start_of(since, now), start_of(until, now) if until.strip() else None
    if end and end <= start:
        raise InputError(f"the period `{brief(period)}` must start before it ends, as in 14d..7d")
    return start, end
