"""Steps a strategy through a recording, and can branch off from it."""

from langchain_core.messages import BaseMessage

from ctxsweep.strategies.base import State
from ctxsweep.strategies.viewer import Viewer, Viewing


class Playhead:
    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self._held: list[BaseMessage] = []
        self._state: State = {}

    def add(self, message: BaseMessage) -> None:
        self._held.append(message)

    def view(self) -> Viewing:
        viewing = self._viewer.view(self._held, self._state)
        self._state = viewing.state
        if self._viewer.strategy.deletes and viewing.view != self._held:
            self._held = list(viewing.view)
        return viewing

    def fork(self) -> "Playhead":
        fork = Playhead(Viewer(self._viewer.strategy, self._viewer.counter))
        fork._held, fork._state = list(self._held), self._state
        return fork

    def warm_up(self) -> None:
        """Make a view and throw it away, so that a fork is not billed for rebuilding its caches."""
        self._viewer.view(self._held, self._state)
