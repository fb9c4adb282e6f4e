from dataclasses import replace

from ctxsweep.analysis.diagnosis_presence import MessageStatus
from ctxsweep.report.charts import presence as chart
from tests.diagnosed import late_need, opened, replayed, simulated


def named(figure):
    return {trace.name: trace for trace in figure.data if trace.name}


def test_the_map_has_a_row_for_each_message_and_marks_the_miss_on_its_row():
    figure = chart.presence_map(*replayed("window:size=2,unit=exchanges", late_need()))
    cells, marks = figure.data[0].z, named(figure)
    assert cells.shape == (14, 7) and cells[3][6] == MessageStatus.GONE
    assert [
        (*marks[n].x, *marks[n].y) for n in ("the task", "first seen", "needed, but missed")
    ] == [*((1, 2), (2, 4), (7, 4))]
    assert "summarised" not in marks and figure.layout.annotations[0].text == "replayed"


def test_decisions_are_marked_and_a_question_stays_text():
    run = simulated("trimming:max_tokens=2000")[0]
    items = [replace(item, question="<a href='x'>") for item in run.items]
    marks = named(chart.presence_map(*opened(replace(run, items=items))))
    assert list(marks["agent decides"].y) == [3]
    assert all(
        "&lt;a href" in text and "<a" not in text for text in marks["needed, but missed"].hovertext
    )


def test_a_run_too_long_to_draw_is_sampled(monkeypatch):
    monkeypatch.setattr(chart, "MOST_ROWS", 5)
    monkeypatch.setattr(chart, "MOST_COLUMNS", 4)
    heatmap = chart.presence_map(*replayed("baseline", late_need())).data[0]
    assert (heatmap.z.shape, heatmap.dy, heatmap.dx) == ((5, 4), 3, 2)
