from dataclasses import replace

from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from ctxsweep.sweeps.manage import rename
from tests.diagnosed import late_need
from tests.stored_sweeps import swept

HOSTILE = "<img src=x> @team [a](http://b) ``` | \\| **c** #1"


def rendered(outcome):
    assert outcome.code == 0, outcome.err
    html = MarkdownIt("commonmark").enable("table").render(outcome.out)
    return BeautifulSoup(html, "html.parser")


def table(page, number):
    header, *rows = (
        [cell.text for cell in row.select("th,td")]
        for row in page.select("table")[number].select("tr")
    )
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def logs(*sizes):
    return [replace(late_need(between=size), name=f"{size}.json") for size in sizes]


def test_it_has_the_answer_the_table_and_the_change(store, ctxsweep, tmp_path):
    swept(store, logs(1, 2), strategies=("window:size=8", "batched"), price="gpt-4o-mini")
    ctxsweep("export", "latest", "--out", tmp_path / "main.json.gz")
    rows = swept(
        store, logs(1, 9), strategies=("window:size=8", "window:size=40"), price="gpt-4o"
    ).rows
    page = rendered(
        ctxsweep("export", "latest", "--format=md", "--against", tmp_path / "main.json.gz")
    )
    assert table(page, 0)["window:size=8"]["cost"] == f"${rows[1].as_json()['cost_usd']:.4f}"
    change = table(page, 1)
    assert list(change) == ["baseline", "window:size=8"]
    assert (change["window:size=8"]["retention"], change["baseline"]["retention"]) == (
        "-0.500 worse",
        "same",
    )
    assert all(said in page.text for said in ("replayed", "differ in their logs.", "Gone: batched"))
    assert "Keep everything" in page.text and not page.select("pre")
    assert len(ctxsweep("list", "--json").json) == 2


def test_users_text_stays_text(store, ctxsweep):
    spec = "selective:read_tool=<b>a|`x`|\\|@me,write_tool=```+ledger:max_tokens=600"
    rename(
        store, swept(store, logs(9), strategies=spec, price="flat:input=1,output=1").sweep, HOSTILE
    )
    page = rendered(ctxsweep("export", "latest", "--format=md"))
    assert page.h2.code.text == HOSTILE and spec in table(page, 0)
    assert not page.select("img, a, b")
    snippet, command = (block.text for block in page.select("pre"))
    assert "ctxsweep.middleware(" in snippet and spec in command
    for code in page.select("code"):
        code.decompose()
    assert "@" not in page.text


def test_what_cannot_be_compared_is_refused(store, ctxsweep, tmp_path):
    swept(store, lengths=0, seeds=1)
    for name in ("sweep.json", "report.md"):
        ctxsweep("export", "latest", "--out", tmp_path / name)
    swept(store, logs(1))
    for form, name, cause in (
        ("md", "sweep.json", "another kind of sweep (simulated)"),
        ("md", "report.md", "export --format json"),
        ("csv", "sweep.json", "--against goes with --format md"),
    ):
        outcome = ctxsweep("export", "latest", "--format", form, "--against", tmp_path / name)
        assert (outcome.code, outcome.out) == (2, "") and cause in outcome.err
