"""Chooses the older reads and writes that stay whole."""

from collections import defaultdict
from collections.abc import Iterator

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.strategies.builtin.workset.survey import Origin

_IN_USE, _IN_HAND = 0.8, 1.5
"""The use from which a thing may stay, and from which the first may take twice the room."""
_LEAST_FRESH = 0.3
_STUB_TOKENS = 25


def in_use(history: History, sources: list[Origin], shown: set[int], tokens: float) -> set[int]:
    """Messages that are not yet shown. A result brings its call, but not the call's others."""
    kept: set[int] = set()
    for _, index, use in sorted(_worths(sources), reverse=True):
        if index in shown or index in kept:
            continue
        block, added, size = history.block_at(index), {index}, history.counter(history[index])
        if block.start not in kept:
            sizes = {i: history.counter(history[i]) for i in block}
            added |= {block.start, *(i for i in block if sizes[i] <= 2 * _STUB_TOKENS)}
            size = sum(sizes[i] if i in added else _STUB_TOKENS for i in block)
        if size <= tokens * (2 if use >= _IN_HAND and not kept else 1):
            tokens -= size
            kept |= added
    return kept


def _worths(sources: list[Origin]) -> Iterator[tuple[float, int, float]]:
    """A text is worth less for each of its lines that a later one on the same thing repeats."""
    later: dict[str, set[str]] = defaultdict(set)
    for source in reversed(sources):
        if (step := source.step) is None or source.use < _IN_USE:
            continue
        lines = source.text.pieces
        fresh = set(lines).difference(*(later[subject] for subject in step.subjects))
        share = sum(map(len, fresh)) / max(sum(map(len, lines)), 1)
        for subject in step.subjects:
            later[subject].update(lines)
        is_read = len(source.text.text) > 2 * len(step.arguments.text) and not source.failed
        is_write = source.is_arguments and len(step.written) == 1
        if (is_read or is_write) and share >= _LEAST_FRESH:
            yield share * source.use / source.age**0.4, source.index, source.use
