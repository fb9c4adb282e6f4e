"""Python's cycle collector, set for our own processes and never for a program that imports us."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_RARELY = 20_000
_AS_A_LAST_RESORT = 1_000_000


def collect_rarely() -> None:
    """Imports and runs make many objects that last, which it would search again and again."""
    gc.set_threshold(_RARELY)


@contextmanager
def collecting_afterwards() -> Iterator[None]:
    """For work that keeps what it makes until it ends. Users' code may still make cycles."""
    is_ours = gc.get_threshold()[0] == _RARELY
    if is_ours:
        gc.set_threshold(_AS_A_LAST_RESORT)
    try:
        yield
    finally:
        if is_ours:
            collect_rarely()
