"""A connection on which the browser can fall behind the server."""

from contextlib import contextmanager

from streamlit.proto.ForwardMsg_pb2 import ForwardMsg


class SlowLine:
    """It stalls once a page with the text `stalls_after` has been drawn to its end.

    Any sooner, and the browser might lack the timer that asks for the next page.
    """

    def __init__(self, page, stalls_after):
        self._page, self._stalls_after = page, stalls_after
        self._socket, self._sent, self._held = None, [], None
        page.route_web_socket("**/stream", self._connect)

    @contextmanager
    def a_page_behind(self):
        """Inside, the server has drawn that page again, and the browser has not seen it."""
        for _ in range(600):
            if _has_drawn(self._held or [], self._stalls_after):
                break
            self._page.wait_for_timeout(100)
        assert _has_drawn(self._held or [], self._stalls_after)
        yield
        while self._held:
            self._socket.send(self._held.pop(0))
        self._held = self._stalls_after = None

    def _connect(self, socket):
        self._socket = socket
        socket.connect_to_server().on_message(self._pass_on)

    def _pass_on(self, frame):
        if self._held is not None:
            self._held.append(frame)
            return
        self._sent.append(frame)
        if self._stalls_after and _has_drawn(self._sent, self._stalls_after):
            self._held = []
        self._socket.send(frame)


def _has_drawn(frames, text):
    first = next((i for i, frame in enumerate(frames) if text.encode() in frame), len(frames))
    return any(
        message.HasField("script_finished")
        and message.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY
        for message in map(ForwardMsg.FromString, frames[first:])
    )
