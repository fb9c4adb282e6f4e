"""The bill of the logs that a stored sweep replayed."""

from collections.abc import Iterable, Mapping
from datetime import UTC

from ctxsweep.analysis.bill.bill import Bill, bill_of
from ctxsweep.logs.trace import Trace
from ctxsweep.pricing.price_list import PriceList
from ctxsweep.runtime.history.counters import AUTO, ESTIMATES
from ctxsweep.sweeps.store.blobs import get_traces
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import Sweep


def price_list_of(sweep: Sweep, price: str | None = None) -> PriceList:
    """How a sweep is priced. It holds the sweep's date, so the costs never change later."""
    date = sweep.created_at.replace(tzinfo=UTC).timestamp()
    return PriceList(price or sweep.spec.own_price, date, sweep.spec.default_price)


def has_bill(sweep: Sweep) -> bool:
    """Whether the sweep replayed logs offline. A live replay is priced at the live model."""
    return bool(sweep.kind.traces) and not sweep.spec.live


def stored_bill(store: Store, sweep: Sweep, price: str | None = None) -> Bill | None:
    if not has_bill(sweep):
        return None
    traces = stored_traces(store, [trace.digest for trace in sweep.kind.traces])
    return bill_of(list(traces.values()), price_list_of(sweep, price), counter_of(sweep))


def counter_of(sweep: Sweep) -> str:
    """The counter for a sweep's bill. Showing it must not load a tokenizer that another named."""
    return sweep.spec.counter if sweep.local or sweep.spec.counter in ESTIMATES else AUTO


def stored_traces(
    store: Store, digests: Iterable[str], names: Mapping[str, str] | None = None
) -> dict[str, Trace]:
    """The traces by digest, in the order given, with the `names` that a sweep has for them."""
    wanted, names = list(digests), names or {}
    contents = get_traces(store, wanted)
    return {
        digest: Trace.from_content(contents[digest], names.get(digest, "")) for digest in wanted
    }
