"""A connection on which the browser can fall behind the server."""

from contextlib import contextmanager

from streamlit.proto.ForwardMsg_pb2 import ForwardMsg


class SlowLine:
    def __init__(self, page):
        self._page, self._socket, self._held = page, None, None
        page.route_web_socket("**/stream", self._connect)

    @contextmanager
    def behind_until(self, text):
        """Inside, the server has drawn a page with this text, and the browser has not seen it."""
        self._held = held = []
        for _ in range(600):
            if _has_drawn(held, text):
                break
            self._page.wait_for_timeout(100)
        assert _has_drawn(held, text)
        yield
        while held:
            self._socket.send(held.pop(0))
        self._held = None

    def _connect(self, socket):
        self._socket = socket
        socket.connect_to_server().on_message(
            lambda frame: socket.send(frame) if self._held is None else self._held.append(frame)
        )


def _has_drawn(frames, text):
    first = next((i for i, frame in enumerate(frames) if text.encode() in frame), len(frames))
    return any(ForwardMsg.FromString(frame).HasField("script_finished") for frame in frames[first:])
