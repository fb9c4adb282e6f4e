import json

import pytest

from ctxsweep.agent.models.readers import (
    Point,
    Reader,
    ReaderFile,
    available_readers,
    load_reader,
    save_reader,
)
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.reading_curve import points_of

CURVE = ReaderFile(points=(Point(tokens=4000, accuracy=0.5), Point(tokens=1000, accuracy=0.9)))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CTXSWEEP_READERS", str(tmp_path))
    return tmp_path


def test_accuracy_is_interpolated_in_log_tokens_and_flat_past_the_ends():
    reader = Reader("r", ((1000, 0.9), (4000, 0.5)))
    accuracies = [reader.accuracy(tokens) for tokens in (1, 1000, 2000, 4000, 10**6)]
    assert accuracies == pytest.approx([0.9, 0.9, 0.7, 0.5, 0.5])


def test_a_built_in_reader_goes_by_its_models_name_too():
    assert load_reader("GPT-4o").name == "nolima-gpt-4o"
    with pytest.raises(InputError, match=r"unknown reader 'mine'.*perfect"):
        load_reader("mine")


def test_a_saved_reader_is_offered_and_loaded_by_name(folder):
    assert save_reader("../My Model", CURVE).parent == folder
    (name,) = [name for name in available_readers() if "my-model" in name]
    assert name == "my-model"
    assert load_reader("My Model").points == ((1000, 0.9), (4000, 0.5))


def test_a_path_needs_trust():
    path = str(save_reader("mine", CURVE))
    assert load_reader(path, trusted=True).accuracy(1000) == 0.9
    with pytest.raises(InputError, match="command line"):
        load_reader(path)


@pytest.mark.parametrize("name", ["perfect", "mine", "", "///", "x" * 300])
def test_saving_replaces_nothing_and_needs_a_name(name):
    save_reader("mine", CURVE)
    with pytest.raises(InputError):
        save_reader(name, CURVE)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_read(folder, encoding):
    (folder / "mine.json").write_text(CURVE.model_dump_json(indent=1), encoding, newline="\r\n")
    assert load_reader("mine").accuracy(4000) == 0.5


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "not JSON"),
        ([], "a JSON object"),
        ({"points": []}, "points"),
        ({"points": [{"tokens": 10, "accuracy": 85}]}, "accuracy .* not 85"),
        ({"points": [{"tokens": 10, "accuracy": 1}] * 2}, "same tokens"),
        ({"version": 2, "points": [{"tokens": 10, "accuracy": 1}]}, "version"),
    ],
)
def test_a_bad_file_is_explained_and_breaks_no_page(folder, content, message):
    (folder / "bad.json").write_text(content if isinstance(content, str) else json.dumps(content))
    assert "bad" not in available_readers()
    with pytest.raises(InputError, match=message):
        load_reader("bad")


def test_sizes_with_too_few_answers_join_their_neighbours():
    answers = [(500, True)] * 10 + [(2000, False)] * 10 + [(8000, True)] * 20 + [(16000, False)] * 5
    points = [(point.tokens, point.accuracy, point.answers) for point in points_of(answers)]
    assert points == [(1000, 0.5, 20), (9190, 0.8, 25)]
