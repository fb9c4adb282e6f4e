"""The viewers of recent conversations, kept so that earlier turns' work is not repeated."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.history.growth import Digests
from ctxsweep.runtime.strategies.base import Strategy, View
from ctxsweep.runtime.strategies.providers import Provider
from ctxsweep.runtime.strategies.viewer import Viewer

_MOST_VIEWERS = 64


@dataclass
class CachedViewer:
    """One conversation's viewer, with the digests of its stored messages."""

    viewer: Viewer
    digests: Digests = field(default_factory=Digests)
    contents: list[Any] = field(default_factory=list)
    """To tell a message that was edited in place, which still equals itself."""


class ViewerCache:
    """The most recently used viewers of one strategy. It serves any number of threads at once."""

    def __init__(self, strategy: Strategy, counter: str) -> None:
        self._strategy, self._counter = strategy, counter
        self._viewers: OrderedDict[tuple[str | None, int, Provider], CachedViewer] = OrderedDict()
        self._lock = threading.Lock()

    @contextmanager
    def borrow(self, stored: View, model: Any, provider: Provider) -> Iterator[CachedViewer]:
        """A conversation's viewer, for this caller alone. It is dropped if the block raises."""
        # The key only finds a viewer, which checks for itself that the messages have grown.
        key = (stored[0].id if stored else None, id(model), provider)
        with self._lock:
            cached = self._viewers.pop(key, None)
        contents = [message.content for message in stored]
        if cached is None or contents[: len(cached.contents)] != cached.contents:
            counter = make_counter(self._counter, model)
            cached = CachedViewer(Viewer(self._strategy, counter, model, provider))
        cached.contents = contents
        cached.digests.follow(stored)
        yield cached
        with self._lock:
            self._viewers[key] = cached
            if len(self._viewers) > _MOST_VIEWERS:
                self._viewers.popitem(last=False)
