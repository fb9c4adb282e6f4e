from benchmarks.speed.histories import long_history
from benchmarks.speed.plain_script import trimmed
from benchmarks.speed.ratio import Ratio, seconds, side_by_side
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.runtime.strategies.viewer import Viewer, recorded_views


def measure(folder):
    messages = long_history(2000)

    def ours():
        viewer = Viewer(parse_strategy("trimming:max_tokens=4000"))
        return [viewing.view for _, viewing in recorded_views(messages, viewer)]

    def library():
        return [trimmed(messages[:i], 4000) for i, m in enumerate(messages) if m.type == "ai"]

    assert ours() == library(), "the two did not make the same views"
    times = side_by_side(lambda: seconds(library), lambda: seconds(ours), rounds=3)
    what = "`trim_messages` on the whole history / `trimming`, over 2,000 messages"
    yield Ratio(what, *times, "s", at_least=10)
