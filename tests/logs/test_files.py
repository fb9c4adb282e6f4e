import os

import pytest

from ctxsweep.logs import files
from ctxsweep.runtime.errors import InputError

TEXT = "Café “Sol”\nopens at nine.\n"
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "utf-32-be"]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_is_the_same_in_every_unicode_form(newline):
    saved, notices = TEXT.replace("\n", newline), []
    for data in [*map(saved.encode, UNICODE), f"\ufeff{saved}".encode("utf-16-be")]:
        assert files.decode(data, "f") == files.decode_prose(data, "f", notices) == TEXT
    assert notices == []


def test_only_prose_may_be_in_an_older_encoding():
    notices = []
    assert files.decode_prose(TEXT.encode("cp1252"), "f", notices) == TEXT
    assert files.decode_prose("Мир".encode("koi8-r"), "f", notices, "koi8-r") == "Мир"
    assert files.decode_prose(b"", "f", notices) == ""
    assert notices == ["f: not UTF-8, so it was read as Windows-1252"]
    with pytest.raises(InputError, match="f, line 1: this is not UTF-8 text"):
        files.decode(TEXT.encode("cp1252"), "f")
    with pytest.raises(InputError, match="f: this is not text"):
        files.decode_prose(b"\x89PNG\x00\x00\x00\x01\x81", "f", notices)


def test_a_read_stops_at_its_limit(tmp_path):
    (path := tmp_path / "f").write_bytes(b"12345")
    assert files.read_bytes(path, 5) == b"12345"
    with pytest.raises(InputError, match="larger than the limit of 4 bytes"):
        files.read_bytes(path, 4)
    with path.open("rb") as stream, pytest.raises(InputError, match="limit of 4 bytes"):
        list(files.pieces_within(stream, path, 4))


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    files.write_whole(path := tmp_path / "new" / "f", b"first")
    with pytest.raises(OSError), files.replacing(path, path.with_name("draft")) as draft:
        draft.write_bytes(b"sec")
        raise OSError
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"first"]


def test_a_walk_names_what_it_leaves_out(tmp_path):
    for name in ("b", "a/c", ".git/d"):
        files.write_whole(tmp_path / name, b"")
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    found = [(path.name, why) for path, why in files.walk(tmp_path, pytest.fail)]
    hidden, special = files.LeftOut
    assert found == [
        (".git", hidden),
        ("b", None),
        ("loop", special),
        ("pipe", special),
        ("c", None),
    ]
