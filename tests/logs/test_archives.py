"""Zip and tar archives are read as folders."""

import gzip
import io
import tarfile
import zipfile

import pytest

from ctxsweep.logs.read import read_paths, read_upload
from tests.logs.logs import checked, lines, read, refusal, reply, user


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(members, mode="w:gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        link = tarfile.TarInfo("link.json")
        link.type, link.linkname = tarfile.SYMTYPE, "missing.json"
        archive.addfile(link)
        for name, data in members.items():
            member = tarfile.TarInfo(f"./{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def log(text):
    return lines([user(text), reply()])


archive_kinds = pytest.mark.parametrize(
    "pack", [zipped, tarred, lambda members: tarred(members, "w")], ids=["zip", "tar.gz", "tar"]
)
MEMBERS = {
    "runs/a.json": log("a"),
    "runs/b.jsonl.gz": gzip.compress(log("b")),
    "runs/broken.json": b"{oops",
    "runs/notes.md": b"# Notes",
    "__MACOSX/runs/._a.json": b"\x00\x05",
}


@archive_kinds
def test_an_archive_is_read_as_a_folder(pack, tmp_path):
    (tmp_path / "logs.tgz").write_bytes(pack(MEMBERS))
    upload = read_upload("logs.tgz", pack(MEMBERS))
    for reading in (upload, read_paths([tmp_path]), read_paths([tmp_path / "logs.tgz"])):
        assert [trace.name for trace in reading.traces] == ["runs/a.json", "runs/b.jsonl.gz"]
        assert (reading.files, reading.unread) == (["logs.tgz"], [])
        (error,) = reading.errors
        assert "logs.tgz/runs/broken.json, line 1" in error
        assert reading.passed_over[0].endswith("not logs: runs/notes.md")
    assert [path.name for path in tmp_path.iterdir()] == ["logs.tgz"]


@archive_kinds
@pytest.mark.parametrize("inner", [bytes, gzip.compress])
def test_the_size_limit_is_for_all_members_together(pack, inner):
    data = pack({f"{n}.json": inner(log(str(n) * 20_000)) for n in range(3)})
    assert len(checked(read_upload("log", data, max_bytes=80_000)).traces) == 3
    assert "larger than the limit of 50,000 bytes" in refusal(data, max_bytes=50_000)


def test_many_tiny_values_are_refused_however_they_are_spread():
    members = {f"{n}.json": b"[" + b'{"abcdefgh":1},' * 300_000 for n in range(3)}
    assert "far more JSON values" in refusal(zipped(members))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (zipped({}), "there are no logs in this archive"),
        (tarred({"a.png": b"\x89PNG"}), "there are no logs in this archive"),
        (zipped({"a.json": log("a")})[:-30], "the archive is damaged"),
        (tarred({"a.json": log("a" * 3000)}, "w")[:2000], "the archive is damaged"),
        (zipped({"a.json": log("a")}, zipfile.ZIP_BZIP2), "Unpack it first"),
        (zipped({"inner.zip": zipped({"a.json": log("a")})}), "inside an archive"),
        (zipped({"[Content_Types].xml": b"<Types/>"}), "an office document and not a log"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_archive_that_gives_nothing_says_why(data, message):
    assert message in refusal(data)


def test_a_zip_with_a_folder_called_samples_is_not_an_inspect_log():
    assert len(read(zipped({"samples/a.json": log("a")})).traces) == 1
