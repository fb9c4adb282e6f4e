"""Helpers that read fields from providers' JSON, where any field may be missing or mistyped."""

import math
import re
from functools import lru_cache
from typing import Any


def first(record: dict[str, Any], *keys: str) -> Any:
    """The value of the first of the keys that has one."""
    for key in keys:
        if (value := record.get(key)) is not None:
            return value
    return None


def dig(value: Any, *keys: str) -> Any:
    """A nested value, or None where the path ends early."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def snake_cased(record: Any) -> dict[str, Any]:
    """A record with its keys in snake case, and without the nulls that Python clients add."""
    if not isinstance(record, dict):
        return {}
    return {_snake_case(key): value for key, value in record.items() if value is not None}


@lru_cache(maxsize=1024)
def _snake_case(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()


def amount(*values: Any) -> float | None:
    """The first of the values that is a valid count or price."""
    for value in values:
        if value is None:
            continue
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            continue
        if math.isfinite(number) and 0 <= number < 1e15 and not isinstance(value, bool):
            return number
    return None


def count(*values: Any) -> int | None:
    """The first of the values that is a valid count."""
    number = amount(*values)
    return None if number is None else int(number)
