"""Adding newly read logs to those that were read before."""

from dataclasses import replace
from itertools import count

from ctxsweep.logs.trace import Reading, Trace


def combined(old: Reading, new: Reading) -> Reading:
    """Both readings as one. A conversation that is read again, or has grown, is there once."""
    by_name, digests = {trace.name: trace for trace in old.traces}, {t.digest for t in old.traces}
    for trace in (trace for trace in new.traces if trace.digest not in digests):
        name = trace.name
        if name in by_name and not _continues(trace, by_name[name]):
            name = next(n for n in (f"{name} ({copy})" for copy in count(2)) if n not in by_name)
        by_name[name] = replace(trace, name=name)

    def still_true(notes: list[str]) -> list[str]:
        """Each note starts with its file, and says nothing of a file that was read again."""
        again = tuple(f"{file}{mark}" for file in new.files for mark in ":,")
        return [note for note in notes if not note.startswith(again)]

    return replace(
        new,
        traces=list(by_name.values()),
        files=list(dict.fromkeys(old.files + new.files)),
        errors=list(dict.fromkeys(still_true(old.errors) + new.errors)),
        warnings=list(dict.fromkeys(still_true(old.warnings) + new.warnings)),
    )


def _continues(trace: Trace, earlier: Trace) -> bool:
    texts, earlier_texts = ([m.text for m in own.messages] for own in (trace, earlier))
    return texts[: len(earlier_texts)] == earlier_texts
