"""Replays for tests, through the same plan and job as a sweep's."""

from dataclasses import asdict

import pandas as pd

from ctxsweep.logs.trace import Trace
from ctxsweep.pricing.cost import price_turns
from ctxsweep.runs.replay import replay
from ctxsweep.runs.spec import ReplaySpec
from ctxsweep.sweeps.plan import make_plan


def replayed(spec, trace, **settings):
    """`trace` may be a list of messages."""
    trace = trace if isinstance(trace, Trace) else Trace("test", trace)
    *_, job = make_plan(ReplaySpec(strategies=spec, **settings), [trace], trusted=True).jobs()
    return replay(job)


def priced(turns, price, **options):
    return price_turns(pd.DataFrame(map(asdict, turns)), price, **options)
