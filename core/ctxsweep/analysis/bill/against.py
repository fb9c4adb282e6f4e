"""How a bill changed from older logs to newer ones, and whether the two can be compared."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from statistics import fmean

from ctxsweep.analysis.bill.bill import Bill, ConversationBill
from ctxsweep.analysis.bill.parts import Part
from ctxsweep.pricing.prices import Rates

FEWEST_CONVERSATIONS = 5
_MOST_LENGTH_RATIO = 1.5
_LEAST_OVERLAP = 0.8


class Mismatch(Enum):
    """A reason why a change in the bill may not come from a change to the agent."""

    TOO_FEW = auto()
    LENGTHS = auto()
    MODELS = auto()
    PRICES = auto()
    TOOLS = auto()
    BASIS = auto()


@dataclass(frozen=True)
class Change:
    """A mean cost in the old logs and in the new, with a 95% interval for the difference."""

    old: float
    new: float
    margin: float | None
    """Half the interval's width. None if either side has a single conversation."""
    ratio_interval: tuple[float, float] | None = None
    """The 95% interval for `new / old`. None also if either is zero."""

    @property
    def usd(self) -> float:
        return self.new - self.old

    @property
    def interval(self) -> tuple[float, float] | None:
        return None if self.margin is None else (self.usd - self.margin, self.usd + self.margin)


@dataclass(frozen=True)
class Comparison:
    """The changes from an old bill to a new one. Under the key None is the whole bill."""

    old: Bill
    new: Bill
    per_conversation: dict[Part | None, Change]
    per_call: dict[Part | None, Change]
    mismatches: list[Mismatch]


def compare_bills(old: Bill, new: Bill) -> Comparison:
    def changes(*, per_call: bool) -> dict[Part | None, Change]:
        return {part: _change(old, new, part, per_call) for part in (None, *Part)}

    mismatches = list(_mismatches(old, new))
    return Comparison(old, new, changes(per_call=False), changes(per_call=True), mismatches)


def mean_turns(bill: Bill) -> float:
    return fmean(len(conversation.turns) for conversation in bill.conversations)


def _change(old: Bill, new: Bill, part: Part | None, per_call: bool) -> Change:
    """The change in one part. The conversation is the unit, since its calls are not independent."""
    sides = (old.conversations, new.conversations)
    means, variances = zip(*(_mean(side, part, per_call) for side in sides), strict=True)
    sizes = list(map(len, sides))
    if min(sizes) < 2:
        return Change(means[0], means[1], None)
    ratio_interval = None
    if min(means) > 0:
        # On the scale of logarithms, so that no bound says a cost fell by more than all of it.
        relative = [variance / mean**2 for variance, mean in zip(variances, means, strict=True)]
        ratio, factor = means[1] / means[0], math.exp(_welch_margin(relative, sizes))
        ratio_interval = (ratio / factor, ratio * factor)
    return Change(means[0], means[1], _welch_margin(variances, sizes), ratio_interval)


def _welch_margin(variances: Sequence[float], sizes: Sequence[int]) -> float:
    """Half the width of Welch's 95% interval for a difference, from the variances of two means."""
    # Imported here since SciPy is slow to load, and a bill without a comparison does not need it.
    from scipy.special import stdtrit

    spread = sum(v**2 / (size - 1) for v, size in zip(variances, sizes, strict=True))
    if not spread:
        return 0.0
    return float(stdtrit(sum(variances) ** 2 / spread, 0.975)) * math.sqrt(sum(variances))


def _mean(
    conversations: Sequence[ConversationBill], part: Part | None, per_call: bool
) -> tuple[float, float]:
    """The mean cost, and the variance of that mean (of a ratio, for the cost per call)."""
    costs = [each.parts[part] if part else each.usd for each in conversations]
    weights = [len(each.calls) if per_call else 1 for each in conversations]
    mean, count = sum(costs) / sum(weights), len(conversations)
    squares = sum((cost - mean * weight) ** 2 for cost, weight in zip(costs, weights, strict=True))
    return mean, squares * count / max(count - 1, 1) / sum(weights) ** 2


def _mismatches(old: Bill, new: Bill) -> Iterator[Mismatch]:
    if min(len(old.conversations), len(new.conversations)) < FEWEST_CONVERSATIONS:
        yield Mismatch.TOO_FEW
    shorter, longer = sorted(map(mean_turns, (old, new)))
    if longer > _MOST_LENGTH_RATIO * shorter:
        yield Mismatch.LENGTHS
    if _overlap(_models(old), _models(new)) < _LEAST_OVERLAP:
        yield Mismatch.MODELS
    elif _overlap(_rates(old), _rates(new)) < _LEAST_OVERLAP:
        yield Mismatch.PRICES
    # The mix of tools varies with the tasks, so only a mostly different one counts.
    if old.tools and new.tools and _overlap(_tools(old), _tools(new)) < 0.5:
        yield Mismatch.TOOLS
    if old.basis != new.basis:
        yield Mismatch.BASIS


def _models(bill: Bill) -> list[object]:
    guessed = bill.guessed_prices
    turns = [call.billed for each in bill.conversations for call in each.turns]
    return [call.model if call.model in guessed else call.price.name for call in turns]


def _rates(bill: Bill) -> list[Rates]:
    return [call.billed.price.rates for each in bill.conversations for call in each.turns]


def _tools(bill: Bill) -> list[str]:
    return [cost.tool for cost in bill.tools for _ in range(cost.calls)]


def _overlap(old: Sequence[object], new: Sequence[object]) -> float:
    """How alike two mixes are: 1 for the same shares of each item, 0 for nothing in common."""
    before, after = Counter(old), Counter(new)
    return sum(min(before[item] / len(old), after[item] / len(new)) for item in before)
