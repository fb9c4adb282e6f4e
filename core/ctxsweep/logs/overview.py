"""A summary of what was read, for the user to check."""

from collections import Counter

from ctxsweep.logs.trace import Call, Reading
from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.history.messages import calls_of, role_of
from ctxsweep.runtime.wording import counted, some_of

_MOST_MODELS = 5


def overview(reading: Reading) -> list[str]:
    """The summary of a reading, as lines of plain text."""
    traces = reading.traces
    turns = [
        (trace, message, trace.calls.get(at, Call()))
        for trace in traces
        for at, message in enumerate(trace.messages)
        if at >= max(trace.carried, 1) and role_of(message) == "assistant"
    ]
    tool_calls = sum(len(calls_of(message)) for _, message, _ in turns)
    sampled = f" (a seeded sample of {reading.found:,})" if reading.found else ""
    formats = ", ".join(sorted({trace.format for trace in traces} - {""}))
    formats = formats and f" as {formats}"
    lines = [
        f"Read {counted(len(traces), 'conversation')}{sampled}{formats}: "
        f"{counted(len(turns), 'model call')}, {counted(tool_calls, 'tool call')}."
    ]
    models = Counter(call.model or trace.model or "not named" for trace, _, call in turns)
    listed = [f"{model} ({counted(number, 'call')})" for model, number in models.most_common()]
    lines.append(f"Models: {some_of(listed, _MOST_MODELS)}.")
    side_calls = [side for trace in traces for side in trace.side_calls]
    if side_calls:
        summaries = sum(side.purpose == "summary" for side in side_calls)
        lines.append(
            f"Side calls, which count in the bill and are not replayed: {len(side_calls):,} "
            f"({summaries:,} for summaries)."
        )
    calls = [call for _, _, call in turns] + [side.call for side in side_calls]
    billed = [call for call in calls if call.input_tokens]
    if billed:
        prompts = sum(call.input_tokens or 0 for call in billed)
        replies = sum(call.output_tokens or 0 for call in billed)
        line = f"Tokens recorded, on {len(billed):,} of the calls: {prompts:,} in, {replies:,} out."
        if guessed := sum(call.output_tokens is None for call in billed):
            line += (
                f" The output of {counted(guessed, 'call')} has no true count, and is estimated."
            )
        lines.append(line)
    else:
        counter = make_counter()
        size = sum(counter.total(trace.messages) for trace in traces)
        lines.append(f"Tokens: none are recorded. The messages hold an estimated {size:,}.")
    if twins := len(traces) - len({trace.digest for trace in traces}):
        lines.append(
            f"Alike in every word and figure, and so replayed once: {counted(twins, 'repeat')}."
        )
    if reading.errors:
        lines.append(f"Skipped: {counted(len(reading.errors), 'file')} that could not be read.")
    return lines
