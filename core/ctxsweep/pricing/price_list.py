"""Which price applies to each call of a log."""

import time
from dataclasses import dataclass, field

from ctxsweep.pricing.prices import DEFAULT_PRICE, Price, Terms, find_price, parse_price


@dataclass(frozen=True)
class PriceList:
    """The choices that fix what a log costs, so that it costs the same whenever it is priced."""

    chosen: str | None = None
    """The text of `--price`, which replaces every call's own model."""
    date: float = field(default_factory=time.time)
    """When a call without a time is taken to have been made, in seconds since the epoch."""
    default: str = DEFAULT_PRICE
    """Stands in for a model with no known price."""

    def price(self, terms: Terms, *models: str | None) -> Price:
        """The chosen price, or that of the first of the models that has one, or the default."""
        if terms.time is None:
            terms = Terms(self.date, terms.service_tier, terms.speed)
        if self.chosen:
            return parse_price(self.chosen, terms)
        known = (find_price(model, terms) for model in models if model)
        return next(filter(None, known), None) or parse_price(self.default, terms)

    def is_guess(self, model: str | None) -> bool:
        """Whether another model's price has to stand in for this one's."""
        return not self.chosen and not (model and find_price(model))
