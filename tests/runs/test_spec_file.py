import pytest

from ctxsweep.logs.read import read_paths
from ctxsweep.logs.trace import SAMPLE_NAME
from ctxsweep.runs.spec import ReplaySpec, SimulationSpec, spec_as_json, spec_from_json
from ctxsweep.runs.spec_file import read_spec_file, spec_as_toml
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.plan import make_plan
from tests.logs.logs import CHAT, lines, reply, user

SPEC = SimulationSpec(
    strategies=("window:unit=rounds",), lengths=(0, 5), options={"language": "es"}
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_written_spec_reads_back_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "sweep.toml"
    path.write_text(spec_as_toml(SPEC), encoding=encoding, newline="\r\n")
    assert SimulationSpec(**read_spec_file(path).values) == SPEC


def test_a_replay_names_its_paths_from_where_the_file_is(tmp_path):
    path = tmp_path / "replay.toml"
    path.write_text("fail-under = 0.9\n" + spec_as_toml(ReplaySpec(), ["logs/a.json"]))
    file = read_spec_file(path)
    assert (file.paths, file.fail_under) == ([tmp_path / "logs/a.json"], 0.9)
    assert "lengths" not in file.values


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seeds = ", "not TOML"),
        ("budget = 3", "unknown parameter 'budget'"),
        ("max_tokens = [0]", "max_tokens should be greater than or equal to 1"),
        ("version = 3", "reads versions 1 and 2"),
        ("fail_under = 90", "from 0 to 1"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, text, cause):
    path = tmp_path / "bad.toml"
    path.write_text(text)
    with pytest.raises(InputError, match=f"bad.toml: .*{cause}"):
        read_spec_file(path)


def test_a_replay_names_its_files_and_not_its_traces(tmp_path):
    (tmp_path / "two.jsonl").write_bytes(lines(CHAT, [user("Hi"), reply()]))
    reading, path = read_paths([tmp_path / "two.jsonl"]), tmp_path / "replay.toml"
    path.write_text(spec_as_toml(SPEC, reading.files))
    assert read_paths(read_spec_file(path).paths).traces == reading.traces
    path.write_text(spec_as_toml(SPEC, [SAMPLE_NAME]))
    assert (read_spec_file(path).paths, read_spec_file(path).sample) == ([], True)


def test_code_and_readers_are_looked_for_beside_the_file(tmp_path, monkeypatch):
    (folder := tmp_path / "ci").mkdir()
    (folder / "mine.py").write_text("def last(messages):\n    return messages[-1:]\n")
    (folder / "mine.json").write_text('{"points": [{"tokens": 1, "accuracy": 1}]}')
    path = folder / "sweep.toml"
    path.write_text('strategies = ["masking+mine.py:last"]\nreader = "mine.json"')
    monkeypatch.chdir(tmp_path)
    plan = make_plan(SimulationSpec(**read_spec_file(path).values), trusted=True)
    assert (plan.inputs.reader.name, plan.spec.strategies[-1]) == (
        "mine",
        f"masking+{folder}/mine.py:last",
    )


@pytest.mark.parametrize(
    ("text", "shapes"),
    [
        ("", "mixed"),
        ("version = 2", "mixed"),
        ("version = 1", "original"),
        ('version = 1\nscenario = "chat:shapes=mixed"', "mixed"),
        ('version = 1\noptions = {shapes = "mixed"}', "mixed"),
    ],
)
def test_a_file_of_version_1_keeps_the_shapes_that_it_meant(tmp_path, text, shapes):
    (tmp_path / "sweep.toml").write_text(text)
    plan = make_plan(SimulationSpec(**read_spec_file(tmp_path / "sweep.toml").values))
    assert plan.inputs.scenario.shapes == shapes
    assert make_plan(spec_from_json(spec_as_json(plan.spec))).inputs.scenario.shapes == shapes


def test_a_stored_spec_that_names_no_counter_was_run_with_the_approximate_one():
    stored = spec_as_json(SPEC)
    assert stored.pop("counter") == "auto"
    assert spec_from_json(stored).counter == "approximate"
