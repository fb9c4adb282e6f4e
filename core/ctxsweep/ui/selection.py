"""What the user is looking at, as one value. The URL is its only home."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

Query = Mapping[str, Sequence[str]]
Changes = Mapping[str, object]
"""By the names in the URL: a value, a list of them, or None for the default."""

HOW_IT_IS_READ = (
    *("figure", "facts", "forgotten", "monthly", "min_quality", "max_rereads"),
    "snippet",
)
"""The settings that change how results are shown, and not what is run."""
_OF_A_RUN = ("trial", "fix", "seed", "turn")
_OF_A_SWEEP = ("via", "snippet", *_OF_A_RUN)
_LAPSES_WITH = {
    "sweep": (*_OF_A_SWEEP, "curve", "reference", "series", "length", "trace"),
    **dict.fromkeys(("data", "traces", "scenario"), ("curve", "reference", "length", "trace")),
    "lengths": ("length",),
    **dict.fromkeys(("series", "trial", "fix", "length", "trace", "seed"), ("turn",)),
}
"""For each name, the choices that no longer hold once it has changed."""
SLIDERS = "sweep"
"""The value of `via` for a sweep that the Sweep page's sliders made."""


@dataclass(frozen=True)
class Selection:
    """Everything that a page shows. A field that is None leaves the choice to the page."""

    sweep: str | None = None
    """The id of the stored sweep, of any kind, whose runs are shown."""
    via: str | None = None
    """`SLIDERS` if `settings` describe the sweep, even one not yet run. Else it was picked."""
    traces: str | None = None
    """The id of a sweep that holds the logs to replay."""
    curve: tuple[str, ...] | None = None
    """The configurations to compare, by their labels in the catalogue."""
    series: str | None = None
    """The configuration in bold."""
    reference: tuple[str, ...] | None = None
    """What differences are taken from: one for each kind of run on the page."""
    length: int | None = None
    trace: str | None = None
    """The name of a log or a task."""
    seed: int | None = None
    turn: int | None = None
    trial: str | None = None
    """A sweep made from `sweep` to try the configuration `fix`, which Inspect shows instead."""
    fix: str | None = None
    price: str | None = None
    settings: Query = field(default_factory=dict)
    """Every other control. Strategies and scenarios bring their own, so the names are open."""

    @classmethod
    def from_query(cls, query: Query) -> "Selection":
        settings = {name: tuple(texts) for name, texts in query.items() if texts}
        values: dict[str, Any] = {}
        for name in _FIELDS & settings.keys():
            texts = settings.pop(name)
            if name in ("curve", "reference"):
                values[name] = tuple(filter(None, texts))
            elif name in ("length", "seed", "turn"):
                values[name] = int(texts[-1][:18]) if texts[-1].isdecimal() else None
            else:
                values[name] = texts[-1] or None
        return cls(**values, settings=settings)

    @property
    def query(self) -> dict[str, list[str]]:
        own = {name: value for name, value in vars(self).items() if name != "settings"}
        return _as_query(own | dict(self.settings))

    def changed(self, changes: Changes) -> "Selection":
        before, after = self.query, _as_query(changes)
        different = [name for name in changes if before.get(name) != after.get(name)]
        gone = {*changes, *(lapsed for name in different for lapsed in _LAPSES_WITH.get(name, ()))}
        return self.from_query({n: texts for n, texts in before.items() if n not in gone} | after)

    def on(self, page: str) -> "Selection":
        """The selection as a link to that page carries it. Sliders work their own sweep out."""
        if page == "sweep" and self.via == SLIDERS:
            return replace(self.changed(dict.fromkeys(("via", *_OF_A_RUN))), sweep=None)
        return self if page == "inspect" else replace(self, trial=None, fix=None, turn=None)

    def without_sweep(self, sweep_id: str) -> "Selection":
        """The selection with no mention of a sweep that is gone."""
        named = {"sweep": self.sweep, "traces": self.traces, "trial": self.trial}
        return self.changed({name: None for name, value in named.items() if value == sweep_id})


_FIELDS = {own.name for own in fields(Selection)} - {"settings"}


def _as_query(values: Changes) -> dict[str, list[str]]:
    """An empty list is written as an empty text, which tells it from the default."""

    def texts(value: object) -> list[str]:
        items = value if isinstance(value, list | tuple) else [value]
        return [str(item).lower() if isinstance(item, bool) else str(item) for item in items]

    return {name: texts(value) or [""] for name, value in values.items() if value is not None}
