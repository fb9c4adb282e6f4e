import os

import pytest

from ctxsweep.agent.documents import folder, formats
from ctxsweep.agent.documents.folder import read_folder
from ctxsweep.runtime.errors import InputError
from tests.agent.documents.files import folder_of, pdf_of

TEXT = "Café “Sol”\n\nIt opens at nine and\ncloses at five.\n"
PARAGRAPHS = ["Café “Sol”", "It opens at nine and closes at five."]


def read(tmp_path, files):
    notices = []
    return read_folder(folder_of(tmp_path, files), notices), notices


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_however_it_was_saved(tmp_path, encoding, newline):
    documents, notices = read(tmp_path, {"a.TXT": TEXT.replace("\n", newline).encode(encoding)})
    assert documents == [PARAGRAPHS]
    assert ["Windows-1252" in notice for notice in notices] == [True] * (encoding == "cp1252")


def test_markdown_keeps_its_headings_lists_and_tables_apart(tmp_path):
    lines = ["# Hours", "open daily", "- nine", "- five", "| a | b |", "| 1 | 2 |"]
    assert read(tmp_path, {"a.md": "\n".join(lines)})[0] == [lines]


def test_html_is_what_a_browser_shows(tmp_path):
    page = (
        "<!doctype html><meta charset=koi8-r><style>p {}</style><nav>Home</nav><h1>Мир &amp; co"
        "</h1>"
        "<p>It <b>op</b>ens\nat nine.<script>x()</script><!-- no --><p hidden>Unseen</p>"
        "<table><tr><td>Fee<td>12</table>" + "<div>" * 2000 + "Deep"
    )
    documents, notices = read(tmp_path, {"a.html": page.encode("koi8-r")})
    assert (documents, notices) == ([["Мир & co", "It opens at nine.", "Fee 12", "Deep"]], [])


@pytest.mark.parametrize("password", [None, ""])
def test_a_pdf_is_unwrapped_and_its_blank_pages_are_named(tmp_path, password):
    pdf = pdf_of(["The har-", "bour opens", "at nine."], [], ["Fees vary."], password=password)
    documents, notices = read(tmp_path, {"a.pdf": pdf})
    assert documents == [["The harbour opens at nine.", "Fees vary."]]
    assert notices == [f"{tmp_path / 'a.pdf'}: no text on 1 of its 3 pages"]


def test_whatever_is_skipped_is_named(tmp_path):
    skipped = {"b.docx": "x", "empty.md": "", "scan.pdf": pdf_of([]), ".notes.txt": "x"}
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.txt")
    documents, notices = read(tmp_path, {"deep/a.txt": TEXT, ".git/b.txt": "x", **skipped})
    assert documents == [PARAGRAPHS]
    for name in [*skipped, ".git", "loop", "pipe.txt"]:
        assert name in " ".join(notices)


def test_the_file_of_questions_is_no_document(tmp_path):
    folder_of(tmp_path, {"a.txt": TEXT, "q.txt": "question,answer"})
    assert read_folder(tmp_path, [], tmp_path / "q.txt") == [PARAGRAPHS]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "there is no text, Markdown, HTML or PDF document"),
        ({"a.docx": "x"}, r"to read; skipped a\.docx"),
        ({"a.txt": b"\x89PNG\x00\x00\x00\x01\x81"}, r"a\.txt: this is not text"),
        ({"a.pdf": pdf_of(["x"])[:200]}, r"a\.pdf: this PDF cannot be read"),
        ({"a.pdf": pdf_of(["x"], password="secret")}, r"a\.pdf: this PDF needs a password"),
    ],
)
def test_bad_folders_are_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, files)


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="gone: there is no such file or folder"):
        read_folder(tmp_path / "gone", [])


@pytest.mark.parametrize(
    ("module", "limit"),
    [
        (folder, "MAX_FILES"),
        (folder, "MAX_FILE_BYTES"),
        (folder, "MAX_CHARACTERS"),
        (formats, "MAX_PDF_PAGES"),
    ],
)
def test_each_limit_is_enforced(tmp_path, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(InputError, match="the limit of"):
        read(tmp_path, {"a.txt": TEXT, "b.pdf": pdf_of(["x"], ["y"])})
