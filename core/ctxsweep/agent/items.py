"""The record of one graded question."""

from dataclasses import dataclass


@dataclass(slots=True)
class Item:
    """A graded item of a scenario, or a need of a trace (whose `kind` is `need`)."""

    kind: str
    question: str
    answer: str
    correct: bool
    """Answered right; for a need, in view."""
    turn: int | None
    """The turn that needed it; None if the run never got there."""
    given: str | None = None
    fact: str = ""
    """The text that must be in view to answer it, word for word."""
    in_context: bool | None = None
    dropped_turn: int | None = None
    """For a lost need: the turn from which it was out of view."""
