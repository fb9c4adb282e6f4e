import pytest

from ctxsweep.runtime.strategies import archive

CHUNKS = ["the harbour is closed", "the pier is open", "the harbour pilot", "the tide", "the wind"]


@pytest.fixture
def index():
    index = archive.KeywordIndex()
    index.add(CHUNKS)
    return index


def test_a_small_index_is_searched_for_every_term(index):
    found = index.search("the harbour pilot", 10)
    assert found[:2] == [2, 0] and len(found) == len(CHUNKS)


def test_a_large_index_is_searched_for_the_rarest_terms_only(index, monkeypatch):
    monkeypatch.setattr(archive, "_MOST_MATCHES", 4)
    assert index.search("the harbour pilot", 10) == [2, 0]


def test_common_terms_are_searched_for_when_no_other_is_in_the_index(index, monkeypatch):
    monkeypatch.setattr(archive, "_MOST_MATCHES", 1)
    assert sorted(index.search("harbour is zebra", 10)) == [0, 1, 2]
    assert index.search("zebra", 10) == []
