"""The messages that a cut chooses from. They are bounded, so a cut takes a bounded time."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.strategies.builtin.workset.traits import Action, Text, Traits

_AGES_PER_BUDGET = 32
_LIFE_OF_A_USE = 8
_LEAST_REWRITTEN = 0.7
"""A write replaces a read of the same thing if it is at least this share of its length."""


@dataclass(frozen=True)
class Origin:
    """A message's text, or the arguments of one of its calls."""

    index: int
    role: str
    text: Text
    step: Action | None
    """The call that it is, or answers."""
    age: float
    """From 1 up. It grows with the tokens that came after, since those bring the next cut."""
    use: float
    """How often and how lately calls have named what its call is about. One call now gives 1."""
    failed: bool

    @property
    def is_arguments(self) -> bool:
        return self.step is not None and self.text is self.step.arguments

    @property
    def subject(self) -> str:
        return self.step.subjects[0] if self.step else f"{self.role} messages"


def survey(history: History, traits: dict[int, Traits], budget: int) -> list[Origin]:
    """The sources in whole blocks of `traits`, in order, but for those that are superseded."""
    unit = budget / _AGES_PER_BUDGET
    ages = {index: 1 + history.tokens(index + 1) / unit for index in traits}
    uses: dict[str, float] = defaultdict(float)
    for index, own in traits.items():
        for subject in (subject for step in own.steps for subject in step.subjects):
            uses[subject] += math.exp(-ages[index] / _LIFE_OF_A_USE)
    sources = []
    for index, own in traits.items():
        asked = traits[history.block_at(index).start].steps if own.role == "tool" else []
        answered = next((step for step in asked if step.id == own.answers), None)
        for text, step in [(own.said, answered), *((step.arguments, step) for step in own.steps)]:
            use = max(uses[subject] for subject in step.subjects) if step else 0
            sources.append(Origin(index, own.role, text, step, ages[index], use, own.failed))
    return list(_current(reversed(sources)))[::-1]


def _current(newest_first: Iterable[Origin]) -> Iterator[Origin]:
    """Without the results of calls that were made again, and what was written over since."""
    asked: set[object] = set()
    written: dict[tuple[str, ...], int] = defaultdict(int)
    for source in newest_first:
        step = source.step
        if step and source.is_arguments:
            # An edit has two texts, the old and the new. A write has one.
            # Both it and the read must be in lines: a remark on a record does not replace that.
            if len(step.written) == 1 and "\n" in step.written[0]:
                written[step.subjects] = max(written[step.subjects], len(step.written[0]))
        elif step:
            is_read = not step.written and "\n" in source.text.text
            is_rewritten = written[step.subjects] > _LEAST_REWRITTEN * len(source.text.text)
            is_stale = step.key in asked or (is_read and is_rewritten)
            if step.key and not source.failed:
                asked.add(step.key)
            if is_stale:
                continue
        yield source
