"""Every message and every view of a run, in space that grows with the messages alone."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Self

Edit = list[int | list[int]]
"""A view as references and `[start, length]` stretches of the previous view."""


@dataclass
class Transcript:
    """Messages are OpenAI chat dicts. A reference `i >= 0` is `messages[i]`, `~k` `derived[k]`."""

    messages: list[dict[str, Any]] = field(default_factory=list)
    threads: list[str] = field(default_factory=list)
    """The thread of each message."""
    derived: list[dict[str, Any]] = field(default_factory=list)
    """Messages that only a view held."""
    sources: list[int | None] = field(default_factory=list)
    """For each derived message, the one that it is an edited copy of; None for a note."""
    edits: list[Edit] = field(default_factory=list)

    def message(self, reference: int) -> dict[str, Any]:
        return self.messages[reference] if reference >= 0 else self.derived[~reference]

    def references(self) -> Iterator[list[int]]:
        """Each turn's view, as references."""
        view: list[int] = []
        for edit in self.edits:
            view = apply_edit(view, edit)
            yield view

    def view(self, turn: int) -> list[dict[str, Any]]:
        """The view of a turn, counted from 1."""
        return [self.message(ref) for ref in next(islice(self.references(), turn - 1, None))]

    def pack(self) -> tuple[bytes, bytes]:
        """The history and the views apart, since runs on one trace share the first."""
        views = {"derived": self.derived, "sources": self.sources, "edits": self.edits}
        return _pack({"messages": self.messages, "threads": self.threads}), _pack(views)

    @classmethod
    def unpack(cls, history: bytes, views: bytes) -> Self:
        if not history:
            return cls()
        return cls(**json.loads(zlib.decompress(history)), **json.loads(zlib.decompress(views)))


def _pack(data: dict[str, Any]) -> bytes:
    return zlib.compress(json.dumps(data, separators=(",", ":"), default=str).encode(), 1)


def apply_edit(previous: list[int], edit: Edit) -> list[int]:
    view: list[int] = []
    for step in edit:
        view += [step] if isinstance(step, int) else previous[step[0] : step[0] + step[1]]
    return view


def edit_between(previous: list[int], view: list[int]) -> Edit:
    if previous and view[: len(previous)] == previous:
        return [[0, len(previous)], *view[len(previous) :]]
    # A written message can stand in a view more than once. The first place is the one cached.
    places = {reference: place for place, reference in reversed(list(enumerate(previous)))}
    edit: Edit = []
    for reference in view:
        last = edit[-1] if edit else None
        if isinstance(last, list) and previous[sum(last) : sum(last) + 1] == [reference]:
            last[1] += 1
        else:
            edit.append([places[reference], 1] if reference in places else reference)
    return edit
