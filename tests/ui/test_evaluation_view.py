from ctxsweep.sweeps import launch
from ctxsweep.sweeps.store.sweeps import list_sweeps
from tests.pages import downloaded, link, opened, text_of
from tests.runs.evaluation.agents import BUDGET, evaluated, tasks

TRIMMED = f"trimming:max_tokens={BUDGET}"


def test_every_page_shows_an_evaluation_and_none_runs_it(store):
    report = evaluated(own_tasks=tasks * 2, max_tokens=[BUDGET, 9000], max_cost=0.0215)
    assert report.status == "paused"
    pages = {
        name: opened(name, sweep=report.id, series=TRIMMED, trace="page 1")
        for name in ("sweep", "compare", "costs", "inspect", "share")
    }
    for name, page in pages.items():
        assert not page.exception and not page.error, name
        assert "evaluated" in text_of(page), name
        assert "Resume" not in [button.label for button in page.button], name
    assert f"resume='{report.id}'" in text_of(pages["sweep"])
    assert text_of(pages["sweep"]).count("never cut") == 1 and "never cut" in text_of(
        pages["compare"]
    )
    assert f"page 1,{TRIMMED},0.0,worse than" in downloaded(pages["sweep"], "Download as CSV")
    assert "-0.500" in pages["compare"].table[0].value.iloc[0, 1].replace("\\", "")
    assert "first differs from the baseline on turn 5" in text_of(pages["inspect"])
    assert "The prompt lacked code-1" in text_of(pages["inspect"]).replace("\u2060", "")
    assert [sweep.status for sweep in list_sweeps(store)] == ["paused"]

    assert link(pages["sweep"], "Replay the baseline") == f"/sweep?traces={report.id}&data=logs"
    assert not opened("sweep", traces=report.id, data="logs").exception
    replay, _ = (sweep for sweep in list_sweeps(store) if not sweep.advises_on)
    assert "page 1" in replay.trace_names.values() and replay.id != report.id
    for job in launch.all_running():
        job.thread.join()
