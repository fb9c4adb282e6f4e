import json

import pytest

from ctxsweep.agent.scenarios.support.tickets import make_queue
from ctxsweep.cli.main import main
from ctxsweep.runs.play import play, simulated
from tests.plays import job_for, played


def test_it_runs_from_the_command_line_and_has_no_memory_axis(tmp_path, capsys):
    command = ["sweep", "--scenario", "support", "--db", str(tmp_path / "results.duckdb")]
    assert main([*command, "--memory", "store"]) == 2
    assert "no memory axis" in capsys.readouterr().err
    command += ["--reader", "perfect"]
    flags = ["--lengths=0", "--seeds=1", "--reader=perfect", "--workers=1", "--json"]
    assert main([*command, *flags]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert {row["quality"] for row in rows} == {1}
    assert all(row["sound"] and row["peak_tokens"] < 4000 for row in rows)


@pytest.mark.parametrize(
    "strategy", ["window:size=1", "trimming:max_tokens=600", "selective", "summary:max_tokens=1500"]
)
def test_forgetting_is_free(strategy):
    run = played("support", strategy, 5)
    last = run.recorder.turns[-1]
    assert (run.ending, last.turn) == ("done", run.instance.baseline_turns)
    assert [item.correct for item in run.items] == [True] * 32
    assert last.view_tokens < 0.6 * last.history_tokens


def test_a_figure_taken_out_of_the_view_is_missing_from_the_answer():
    job, hidden = job_for("support"), make_queue(0, 0)[3].details[0].line

    def hiding(instance, recorder):
        respond = simulated(job, job.reader)(instance, recorder)
        return lambda view: respond(
            [m.model_copy(update={"content": m.text.replace(hidden, "")}) for m in view]
        )

    run = play(job, hiding)
    (missed,) = [item for item in run.items if not item.correct]
    assert (missed.fact, missed.given) == (hidden, None)
    assert any(hidden in m["content"] for m in run.recorder.transcript.view(missed.turn))


def test_documents_that_never_fit_are_read_again_once_and_no_more():
    run = played("support", "langchain-editing:max_tokens=1,keep=0")
    assert run.ending == "done"
    assert 3 * 8 < len(run.recorder.turns) <= 4 * 8
    assert not all(item.correct for item in run.items)


def test_the_same_tickets_are_graded_at_every_length():
    longest = make_queue(500, 1)
    assert [ticket for ticket in longest if ticket.graded] == make_queue(0, 1)
    assert len({ticket.id for ticket in longest}) == 508
