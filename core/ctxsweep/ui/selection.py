"""What the user is looking at, as one value. The URL is its only home."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

Query = Mapping[str, Sequence[str]]
Changes = Mapping[str, object]
"""By the names in the URL: a value, a list of them, or None for the default."""

REPLAY_CONTROLS = ("strategies", "replay_budgets", "replay_window")
_OF_A_RUN = ("trial", "fix", "seed", "turn")
OF_ITS_RESULTS = ("find", "snippet", "turns_of", "turns_at")
_OF_A_SWEEP = ("via", "curve", *OF_ITS_RESULTS, *_OF_A_RUN)
_LAPSES_WITH = {
    "sweep": (*_OF_A_SWEEP, "series", "reference", "length", "trace"),
    **dict.fromkeys(("series", "trial", "fix", "length", "trace", "seed"), ("turn",)),
    **dict.fromkeys(("min_quality", "max_rereads"), ("find",)),
}
"""What no longer holds once something else has changed."""


@dataclass(frozen=True)
class Selection:
    """None leaves the choice to the page."""

    sweep: str | None = None
    """The id of the stored sweep, of any kind, whose runs are shown."""
    via: str | None = None
    """The page whose `settings` made that sweep; None if it was picked from the list."""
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
        """As it goes to a page. One that makes its sweep from settings is given those instead."""
        own = self
        if page != "replay" and self.explores_logs:
            own = self.changed(dict.fromkeys(REPLAY_CONTROLS))
        if page == "replay" or (page == "sweep" and not self._is_shown_as_stored):
            return replace(own.changed(dict.fromkeys(_OF_A_SWEEP)), sweep=None)
        return own if page == "inspect" else replace(own, trial=None, fix=None, turn=None)

    @property
    def _is_shown_as_stored(self) -> bool:
        """On the Sweep page: one picked from the list, or the Replay page's of their own logs."""
        return bool(self.sweep and (not self.via or (self.via == "replay" and self.traces)))

    @property
    def explores_logs(self) -> bool:
        """Whether the Sweep page's sliders made the sweep from logs. They then set Replay's too."""
        return self.via == "sweep" and self.settings.get("data") == ("logs",)


_FIELDS = {own.name for own in fields(Selection)} - {"settings"}


def _as_query(values: Changes) -> dict[str, list[str]]:
    """An empty list is written as an empty text, which tells it from the default."""

    def texts(value: object) -> list[str]:
        items = value if isinstance(value, list | tuple) else [value]
        return [str(item).lower() if isinstance(item, bool) else str(item) for item in items]

    return {name: texts(value) or [""] for name, value in values.items() if value is not None}
