"""Python's cycle collector, set for our own processes and never for a program that imports us."""

import gc


def collect_rarely() -> None:
    """Imports and runs make many objects that last, which it would search again and again."""
    gc.set_threshold(20_000)
