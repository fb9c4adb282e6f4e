"""95% intervals: by Student's t, and for a check's scores by what suits passes and failures."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from scipy.special import stdtrit

_Z = 1.959964
_NO_SPREAD = 1e-9


@dataclass(frozen=True)
class Estimate:
    """A mean with its 95% interval.

    The bounds are None for a single value, and the mean too for none.
    """

    mean: float | None
    low: float | None
    high: float | None
    count: int

    @property
    def is_clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)

    def within(self, least: float, most: float) -> "Estimate":
        """The estimate with its bounds clipped to a range that the true mean cannot leave."""
        if self.low is None or self.high is None:
            return self
        return replace(self, low=max(self.low, least), high=min(self.high, most))


def estimate(values: Iterable[float]) -> Estimate:
    """The mean with Student's t interval. Missing values (NaN) are left out."""
    known = [float(value) for value in values if not math.isnan(value)]
    count = len(known)
    mean = math.fsum(known) / count if known else None
    if mean is None or count == 1:
        return Estimate(mean, None, None, count)
    variance = math.fsum((value - mean) ** 2 for value in known) / (count - 1)
    margin = float(stdtrit(count - 1, 0.975)) * math.sqrt(variance / count)
    return Estimate(mean, mean - margin, mean + margin, count)


def ratio_estimate(parts: Sequence[float], wholes: Sequence[float]) -> Estimate:
    """The sum of the parts over the sum of the wholes, so that large cases weigh more.

    The interval is the ratio estimator's: Student's t on each case's distance from the ratio.
    """
    if not (total := math.fsum(wholes)):
        return Estimate(None, None, None, len(wholes))
    ratio, mean_whole = math.fsum(parts) / total, total / len(wholes)
    cases = zip(parts, wholes, strict=True)
    return estimate(ratio + (part - ratio * whole) / mean_whole for part, whole in cases)


def share_estimate(values: Sequence[float], *, signed: bool = False) -> Estimate:
    """The mean and interval of scores from 0 to 1 or, if `signed`, of their differences.

    Student's t would call five passes out of five certain. So where scores are whole or all
    equal, the interval is Wilson's, and for differences Bonett and Price's: as if one more task
    had been won, and one more lost.
    """
    plain = estimate(values)
    if plain.mean is None or plain.low is None or plain.high is None:
        return plain
    low, high, count = plain.low, plain.high, plain.count
    if high - low < _NO_SPREAD or all(value == round(value) for value in values):
        if signed:
            centre = math.fsum(values) / (count + 2)
            squares = (math.fsum(value**2 for value in values) + 2) / (count + 2)
            margin = _Z * math.sqrt((squares - centre**2) / (count + 2))
        else:
            centre = (plain.mean * count + _Z**2 / 2) / (count + _Z**2)
            spread = count * plain.mean * (1 - plain.mean) + _Z**2 / 4
            margin = _Z * math.sqrt(spread) / (count + _Z**2)
        low, high = min(centre - margin, plain.mean), max(centre + margin, plain.mean)
    return Estimate(plain.mean, low, high, count).within(-1.0 if signed else 0.0, 1.0)


def count_for(margin: float, differences: Sequence[float]) -> int:
    """About how many differences like these would bring `share_estimate` within ± `margin`."""
    count = len(differences)
    mean, squares = (math.fsum(d**power for d in differences) / count for power in (1, 2))
    variance = squares - mean**2
    # The margin is z √(variance / n + 2 / n²), solved for n.
    room = (margin / _Z) ** 2
    return max(math.ceil((variance + math.sqrt(variance**2 + 8 * room)) / (2 * room)), count + 1)
