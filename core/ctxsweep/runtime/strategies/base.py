"""What a strategy is: frozen parameters and one function."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from langchain_core.messages import BaseMessage
from pydantic import Field, field_validator, model_validator

from ctxsweep.runtime.budgets import parse_budgets
from ctxsweep.runtime.errors import brief
from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import note
from ctxsweep.runtime.parameters import Parameters
from ctxsweep.runtime.records import RunEnded, SweepPaused
from ctxsweep.runtime.strategies.clearing import ClearedHistory, first_unseen
from ctxsweep.runtime.strategies.essentials import Essentials
from ctxsweep.runtime.strategies.fitting import Cutter, Stubs, ids_of, indices_of, pinned
from ctxsweep.runtime.strategies.recall import recall_tool
from ctxsweep.runtime.strategies.shortening import shortest
from ctxsweep.runtime.strategies.tools import ThreadTool

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

View = list[BaseMessage]
State = dict[str, Any]
"""Plain JSON values, for one conversation. It names messages by id, never by position."""

MAX_BUDGET = 10_000_000
AXES = ("max_tokens", "size")
"""The parameters that `--max-tokens` and `--window` sweep over."""
_ESSENTIAL_SHARE = 0.5
"""The most of the room that plans, answers, skills and `keep_tools` may take together."""

MaxTokens = Annotated[
    int, Field(ge=1, le=MAX_BUDGET, description="The most tokens that a prompt may have.")
]
PinTask = Annotated[bool, Field(description="Always keep the first and the latest human message.")]
KeepShare = Annotated[
    float,
    Field(
        ge=0,
        le=0.9,
        description="The share of the room that recent messages fill after a cut. "
        "A smaller share makes cuts rarer.",
    ),
]


@dataclass
class Spending:
    """What a strategy has used on its own calls during one turn."""

    input_tokens: int = 0
    output_tokens: int = 0
    embedding_tokens: int = 0
    fallback: str | None = None
    """Which call failed, and what was done in its place."""


@dataclass
class Context:
    """What the adapter lends to a strategy for one conversation."""

    model: "BaseChatModel | None" = None
    """A real model to write summaries with; None offline."""
    spending: Spending = field(default_factory=Spending)
    cache: dict[str, Any] = field(default_factory=dict)
    """For speed only: it may be empty on any turn, and must not change a view."""
    drops_views: bool = False
    """Whether each view is only read, and is dropped before the history grows."""

    def whole(self, history: History) -> View:
        """All of the history as a view. To copy it on every turn would take quadratic time."""
        return history.lent() if self.drops_views else history[:]

    def notes(self, text: str, message_id: str) -> View:
        """A written message: the same object from turn to turn, so that it is counted once."""
        known = self.cache.get("note")
        if known is None or (known.id, known.content) != (message_id, text):
            known = self.cache["note"] = note(text, message_id)
        return [known]

    def fall_back(self, error: Exception, what: str) -> None:
        """Go on after a failed call, unless it was meant to stop a live run."""
        if isinstance(error, RunEnded | SweepPaused):
            raise error
        self.spending.fallback = f"{what} ({type(error).__name__}: {brief(error)})"
        logging.getLogger("ctxsweep").warning(self.spending.fallback)


class Strategy(Parameters):
    """Subclass this, declare parameters as fields, and write `apply`."""

    name: ClassVar[str] = ""
    summary: ClassVar[str] = ""
    """One sentence for help texts."""

    @field_validator("max_tokens", mode="before", check_fields=False)
    @classmethod
    def _in_thousands(cls, value: Any) -> Any:
        """`32k` is a budget in a spec too."""
        is_short = isinstance(value, str) and value.lower().endswith("k") and "," not in value
        return parse_budgets(value)[0] if is_short else value

    def apply(self, history: History, state: State, context: Context) -> tuple[View, State]:
        """Make this turn's view. `state` is `{}` on the first turn.

        Change neither the messages nor `state` in place. A shortened copy of a message keeps the
        id of its original; a message that the strategy writes takes an id of its own.
        """
        raise NotImplementedError

    def apply_before_another(
        self, history: History, state: State, context: Context
    ) -> tuple[View, State]:
        """`apply`, in a chain where a later part has a budget and should be left work to do."""
        return self.apply(history, state, context)

    def resolved(self) -> Self:
        """Load what the parameters name. It is called once the spec is known to be allowed to."""
        return self

    def narrowed(self, budget: Callable[[int], int]) -> Self:
        """This strategy, with `budget(max_tokens)` in place of its `max_tokens`."""
        asked = self.axis("max_tokens")
        return self.model_copy(update={"max_tokens": budget(asked)}) if asked else self

    def as_middleware(self, model: "BaseChatModel | None") -> Any:
        """The `AgentMiddleware` that ships in this strategy's place, if it is one already."""
        return None

    @property
    def added_tools(self) -> tuple[ThreadTool, ...]:
        """What the agent is given beside its own tools. Every adapter offers and bills them."""
        return ()

    @property
    def cap(self) -> int | None:
        """The size that views promise not to pass. A trigger is not a cap."""
        return None

    @property
    def deletes(self) -> bool:
        """Whether the view replaces the state, so that the next history is this view and more."""
        return False

    @property
    def keeps_text(self) -> bool:
        """Whether the state quotes messages, and must go when the app removes or edits one."""
        return False

    @property
    def repairs_views(self) -> bool:
        """Whether its views get pins, answers and role order put right. Users' own do not."""
        return True

    @property
    def counter_name(self) -> str | None:
        """The token counter to fit views with, where it is not the run's."""
        return None

    @property
    def embedding_model(self) -> str | None:
        """The paid model that `Spending.embedding_tokens` is priced at."""
        return None

    @property
    def label(self) -> str:
        """The name without parameters."""
        return self.name

    @property
    def spec(self) -> str:
        """The shortest text that parses back to this strategy, with its axes spelled out."""
        changed = self.changed()
        shown = [
            f"{name}={str(value).lower() if isinstance(value, bool) else value}"
            for name, value in self
            if name in AXES or name in changed
        ]
        return f"{self.label}:{','.join(shown)}" if shown else self.label

    def axis(self, name: str) -> int | None:
        """The value of `max_tokens` or `size`, if the strategy has it."""
        value = getattr(self, name, None)
        return value if isinstance(value, int) else None

    def identity(self) -> dict[str, Any]:
        """All that decides the views, apart from this package's code. It keys stored runs."""
        return {"name": self.label, **self.model_dump(mode="json")}


class Capped(Strategy):
    """A strategy whose `max_tokens` is a cap."""

    max_tokens: MaxTokens = 4000
    pin_task: PinTask = True
    recall: bool = Field(False, description="Give the agent a tool that reads cut messages back.")
    keep_tools: str = Field(
        "", description="Tools whose calls and results survive a cut, written as `a|b`."
    )
    drop_tools: str = Field(
        "", description="Tools whose results are cut first and never kept, written as `a|b`."
    )
    _asked: int | None = None

    @model_validator(mode="after")
    def _keeps_or_drops(self) -> Self:
        if both := _names(self.keep_tools) & _names(self.drop_tools):
            raise ValueError(f"{min(both)} is in both keep_tools and drop_tools")
        return self

    @property
    def added_tools(self) -> tuple[ThreadTool, ...]:
        return (recall_tool(self.asked_tokens // 4),) if self.recall else ()

    @property
    def cap(self) -> int:
        return self.max_tokens

    @property
    def asked_tokens(self) -> int:
        """`max_tokens` before any narrowing. What lasts from turn to turn is sized by this."""
        return self._asked or self.max_tokens

    def narrowed(self, budget: Callable[[int], int]) -> Self:
        narrowed = super().narrowed(budget)
        narrowed._asked = self.asked_tokens
        return narrowed

    def identity(self) -> dict[str, Any]:
        """Without empty lists of tools, so that runs paid for before those existed are reused."""
        unset = [name for name in ("keep_tools", "drop_tools") if not getattr(self, name)]
        return {key: value for key, value in super().identity().items() if key not in unset}

    def pins(self, history: History) -> list[int]:
        return pinned(history, task=self.pin_task)

    def cutter(self, history: History, state: State, context: Context) -> Cutter:
        """A cutter that holds and clears what the last cut did, so that the cached prefix lasts."""
        cutter = self._cutter(history, history.index_of(state.get("cleared")) or 0, context)
        return cutter.holding(indices_of(history, state.get("held", [])))

    def cutter_for_a_cut(self, history: History, context: Context) -> tuple[Cutter, State]:
        """A cutter that holds what is essential now, and the state from which to make it again."""
        until = first_unseen(history) if self.drop_tools else 0
        cutter = self._cutter(history, until, context)
        if "essentials" not in context.cache:
            tools = _names(self.keep_tools), _names(self.drop_tools)
            context.cache["essentials"] = Essentials(*tools)
        state: State = {"cleared": history[until].id} if until else {}
        if candidates := list(context.cache["essentials"].ranked(history)):
            newest = history[history.block_starts[-1] :]
            room = cutter.room - sum(history.counter.measure(shortest(m)) for m in newest)
            held, _ = cutter.select(candidates, max(room, 0) * _ESSENTIAL_SHARE)
            cutter, state["held"] = cutter.holding(held), ids_of(history, held)
        return cutter, state

    def _cutter(self, history: History, until: int, context: Context) -> Cutter:
        """A cutter over the history, with the results of `drop_tools` cleared before `until`."""
        cache = context.cache
        if "stubs" not in cache:
            cache["stubs"] = Stubs(history, handles=self.recall)
        if until:
            if "cleared" not in cache or cache["cleared"].until > until:
                cache["cleared"] = ClearedHistory(history, _names(self.drop_tools), cache["stubs"])
            history = cache["cleared"]
            cache["cleared"].follow(until)
        return Cutter(history, self.pins(history), self.max_tokens, cache["stubs"])


def _names(tools: str) -> set[str]:
    return {name.strip() for name in tools.split("|")} - {""}
