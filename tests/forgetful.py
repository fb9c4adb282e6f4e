"""Short traces on which `window:size=2` has to re-read once, and never."""

from ctxsweep.logs.trace import Trace
from tests.histories import conversation, exchange

LINE = "def total(items): return sum(items)"
FILE = f"import math\n{LINE}\nprint(total)"


def step(name, result="ok", **args):
    return exchange(name, result, name=name, args=args or {"all": True})


FORGETS = conversation(
    step("read", FILE),
    step("find", "the order AB-1234 left"),
    step("wait"),
    step("edit", old=LINE, order="AB-1234"),
    step("done"),
)
REMEMBERS = conversation(step("read", FILE), step("edit", old=LINE), step("done"))
TRACES = [Trace("forgets", FORGETS), Trace("remembers", REMEMBERS)]
