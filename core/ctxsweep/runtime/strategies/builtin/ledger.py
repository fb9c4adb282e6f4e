from typing import Self

from pydantic import Field, model_validator

from ctxsweep.runtime.strategies.base import KeepShare
from ctxsweep.runtime.strategies.notes.ranking import Priorities
from ctxsweep.runtime.strategies.notes.strategy import NoteStrategy, Shares

_MOST_KEPT = 0.9


class Ledger(NoteStrategy):
    """The newest messages and a large note, with no older message kept whole."""

    name = "ledger"
    summary = "Cuts rarely and deeply, and quotes in one note the lines likely to be needed again."
    # Lines without values would always fill the note, which costs more than the re-reads they save.
    priorities = Priorities(line=0, value_alone=0.6)
    most_statement_tokens = 400

    keep_share: KeepShare = 0.1
    note_share: float = Field(
        0.48, ge=0, le=_MOST_KEPT, description="How much of the room the note may take."
    )

    @model_validator(mode="after")
    def _leaves_room_to_grow(self) -> Self:
        if round(self.keep_share + self.note_share, 6) > _MOST_KEPT:
            raise ValueError(f"keep_share and note_share add up to more than {_MOST_KEPT}")
        return self

    @property
    def shares(self) -> Shares:
        return Shares(recent=self.keep_share, older=self.note_share)
