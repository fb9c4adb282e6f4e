"""Facts in plain words, beside figures. `tests/release` holds the default to the old runs."""

from collections import Counter

import pytest

from ctxsweep.agent.answers import shape_of
from ctxsweep.agent.models.readers import load_reader
from ctxsweep.agent.scenarios.document_tools import pattern
from ctxsweep.agent.scenarios.report.wording import ENGLISH
from ctxsweep.agent.scenarios.shapes import COLOURS, NAMES, REASONS
from ctxsweep.runs.measures.values import values_in
from ctxsweep.runs.play import play, simulated
from tests.pages import opened, table_with
from tests.plays import job_for, played

MIXED = {
    "report:shapes=mixed,middle=20,early=20": {},
    "report:shapes=mixed,middle=20,early=20,language=es": {},
    "chat:shapes=mixed": {"memory": "store"},
    "support:shapes=mixed": {},
}


@pytest.mark.parametrize("scenario", MIXED)
def test_each_kind_of_item_is_half_words_and_all_can_be_answered(scenario):
    run = played(scenario, length=3, **MIXED[scenario])
    assert run.ending == "done" and all(item.correct for item in run.items)
    counts = Counter((item.kind, shape_of(item)) for item in run.items if shape_of(item))
    assert all(counts[kind, "words"] == counts[kind, "figures"] for kind, _ in counts)
    for item in filter(shape_of, run.items):
        assert bool(values_in(item.answer)) == (shape_of(item) == "figures")


@pytest.mark.parametrize("scenario", MIXED)
def test_a_misreading_is_wrong_and_has_the_facts_shape(scenario, tmp_path):
    (tmp_path / "blind.json").write_text('{"points": [{"tokens": 1, "accuracy": 0}]}')
    job = job_for(scenario, **MIXED[scenario])
    blind = load_reader(str(tmp_path / "blind.json"), trusted=True)
    for item in filter(shape_of, play(job, simulated(job, blind)).items):
        given = item.given.rpartition(": ")[2]
        assert not item.correct and "None" not in given and "unknown" not in given
        assert any(map(str.isdigit, given)) == (shape_of(item) == "figures")


def test_irrelevant_documents_hold_every_shape_too():
    run = played("report:shapes=mixed", length=12)
    facts = pattern(ENGLISH.fact).findall("\n".join(m.text for m in run.recorder.messages))
    decoys = {value for topic, _, value in facts if topic not in ENGLISH.subtopics}
    assert all(decoys & set(words) for words in (COLOURS, NAMES, REASONS))
    assert any(map(str.isdigit, decoys))


@pytest.mark.parametrize("scenario", MIXED)
def test_the_same_items_are_graded_at_every_length(scenario):
    short, long = (played(scenario, length=n, **MIXED[scenario]).items for n in (0, 4))
    assert [(i.question, i.answer) for i in short] == [(i.question, i.answer) for i in long]


SWEEP = ("sweep", "--mix=0,100,0", "--lengths=6", "--seeds=2", "--reader=perfect")
DIGITS_ONLY = """
def digits_only(messages):
    for message in messages[:-1]:
        if message.type == "tool" and "For " in message.text:
            lines = message.text.splitlines()
            kept = [line for line in lines if not line.startswith("For ") or line[-2].isdigit()]
            message.content = "\\n".join(kept)
    return messages
"""


def test_a_strategy_that_keeps_only_figures_is_found_out(ctxsweep, tmp_path):
    (tmp_path / "mine.py").write_text(DIGITS_ONLY)
    flags = (*SWEEP, f"--strategy={tmp_path}/mine.py:digits_only")
    assert ctxsweep(*flags, "--shapes=original", "--json").json["rows"][1]["quality"] == 1
    assert "on words" not in ctxsweep("show", "latest").out

    swept = ctxsweep(*flags, "--json").json
    keys = ("quality", "quality_figures", "quality_words")
    assert [[row[key] for key in keys] for row in swept["rows"]] == [[1, 1, 1], [0.5, 1, 0]]
    assert "on figures  on words" in ctxsweep("show", "latest").out
    page = opened("", sweep=swept["id"], facts="words")
    assert page.selectbox(key="facts").value == "words"
    assert list(table_with(opened("compare"), "on words")["on words"]) == [1, 0]

    ctxsweep("export", "latest", f"--out={tmp_path}/sweep.json")
    other = f"--db={tmp_path}/other.duckdb"
    ctxsweep("import", tmp_path / "sweep.json", other)
    assert ctxsweep("show", "latest", other, "--json").json["rows"][1]["quality_words"] == 0
