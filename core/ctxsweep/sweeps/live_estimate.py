"""What a live sweep will take, from a rehearsal with the simulated model. It makes no call."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from ctxsweep.pricing.usage import Usage
from ctxsweep.runs.fingerprint import digest_of
from ctxsweep.runs.job import Job
from ctxsweep.runs.live.as_reader import batches, play_perfectly
from ctxsweep.runs.live.caller import price_of
from ctxsweep.runs.live.on_trace import samples
from ctxsweep.runs.paid.spending import dollars
from ctxsweep.runs.records import Turn
from ctxsweep.runs.replay import replay
from ctxsweep.runtime.history.counters import AUTO, make_counter
from ctxsweep.runtime.history.messages import to_openai
from ctxsweep.sweeps.plan import Plan

ASSUMED_SECONDS = 3.0
"""For a call, until the check has timed one."""
_MOST_REHEARSED = 60
_ANSWER_TOKENS = 20
_BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class Forecast:
    """The calls, tokens and cost that a live sweep is expected to take."""

    calls: int
    input_tokens: int
    output_tokens: int
    peak_tokens: int
    cost_usd: float | None
    """Without caching; None with no price."""

    def seconds(self, plan: Plan, per_call: float | None) -> float:
        assert plan.spec.live
        at_once = min(plan.spec.live.concurrency, plan.size)
        return self.calls * (per_call or ASSUMED_SECONDS) / at_once


def estimate(plan: Plan) -> Forecast:
    price = price_of(plan.spec)
    # Jobs come seed by seed, and one seed stands for the others.
    jobs = list(islice(plan.jobs(), plan.size // max(len(plan.kind.seeds), 1)))
    if len(jobs) > _MOST_REHEARSED:
        jobs = random.Random(0).sample(jobs, _MOST_REHEARSED)
    calls = list({request: usage for job in jobs for request, usage in _calls(job)}.values())
    scale = plan.size / len(jobs)
    return Forecast(
        calls=round(scale * len(calls)),
        input_tokens=round(scale * sum(call.input for call in calls)),
        output_tokens=round(scale * sum(call.output or 0 for call in calls)),
        peak_tokens=max((call.input for call in calls), default=0),
        cost_usd=scale * sum(call.cost(price) for call in calls) if price else None,
    )


def describe(plan: Plan, expected: Forecast, per_call: float | None = None) -> list[str]:
    """The forecast in sentences, for the terminal and the page."""
    live, price = plan.spec.live, price_of(plan.spec)
    assert live
    cost = "no price is known"
    caps = [f"{live.max_total_tokens:,} tokens"] if live.max_total_tokens else []
    # The last call is only sent if its bound still fits.
    bound = Usage(_BYTES_PER_TOKEN * expected.peak_tokens, live.max_output_tokens)
    tokens = expected.input_tokens + expected.output_tokens + bound.total
    short = tokens > (live.max_total_tokens or tokens)
    if price and expected.cost_usd is not None:
        cost = f"{dollars(expected.cost_usd)} at the prices of {price.name}, before caching"
        caps.insert(0, dollars(live.max_cost))
        short |= expected.cost_usd + bound.cost(price) > live.max_cost
    seconds = expected.seconds(plan, per_call)
    time = f"{max(seconds, 1):.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
    pace = f"{per_call:.1f} s a call, as timed" if per_call else f"{ASSUMED_SECONDS:.0f} s a call"
    lines = [
        f"About {expected.calls:,} calls, {expected.input_tokens:,} tokens in and "
        f"{expected.output_tokens:,} out: {cost}.",
        f"About {time}, at {pace}, {live.concurrency} at a time.",
        f"The cap is {' and '.join(caps)}.",
    ]
    if short:
        lines[-1] += " Expect the sweep to pause there; it can then be resumed."
    if live.mode == "agent" and not plan.traces:
        lines.append("A real agent may take more turns than the simulated one, up to three times.")
    return lines


def _calls(job: Job) -> Iterator[tuple[object, Usage]]:
    """Each call, under a name that is equal for calls that are paid for once."""
    live = job.sweep.live
    assert live
    if job.sweep.counter == "model":
        job = replace(job, sweep=job.sweep.model_copy(update={"counter": AUTO}))
    counter = make_counter()
    if job.trace:
        replayed = replay(job)
        for sample in samples(job, replayed):
            prompt = counter.total(sample.view) + counter.schemas(sample.tools)
            request = digest_of([*map(to_openai, sample.view), *sample.tools])
            yield request, Usage(prompt, replayed.turns[sample.turn - 1].output_tokens)
        return
    played = play_perfectly(job)
    yield from _strategy_calls(job, played.recorder.turns)
    if live.mode == "reader":
        for batch in batches(played, live.batch):
            usage = Usage(counter.total(batch.prompt), _ANSWER_TOKENS * len(batch.items))
            yield digest_of(batch.prompt[0].content), usage
    else:
        for turn in played.recorder.turns:
            yield (job.key, turn.turn), Usage(turn.input_tokens, turn.output_tokens)


def _strategy_calls(job: Job, turns: list[Turn]) -> Iterator[tuple[object, Usage]]:
    for turn in turns:
        if turn.strategy_input_tokens:
            usage = Usage(turn.strategy_input_tokens, turn.strategy_output_tokens)
            yield (job.key, turn.turn, "strategy"), usage
