"""Facts in plain words, and their even mix with figures.

A strategy that looks for ids and figures can pass a test made of those alone.
"""

import random

COLOURS = ("teal", "ochre", "crimson", "indigo", "maroon", "olive", "amber", "violet")
NAMES = ("Amaia", "Beatriz", "Dagny", "Farah", "Hana", "Leonor", "Marta", "Teresa")
REASONS = (
    *("damp", "theft", "haste", "neglect"),
    *("bad packing", "late delivery", "short measure", "rough handling"),
)


def in_words(count: int, rng: random.Random) -> list[bool]:
    """Which of so many facts are in plain words: half of them, and an odd one by chance."""
    first = rng.randrange(2)
    return rng.sample([number % 2 == first for number in range(count)], count)
