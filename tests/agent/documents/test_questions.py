import pytest

from ctxsweep.agent.documents.questions import read_questions
from ctxsweep.runtime.errors import InputError
from tests.agent.documents.files import folder_of

PAIRS = [("Open, today?", "no"), ("Which agent?", "007"), ("¿Qué versión?", "1.10")]
ROWS = '"Open, today?",no\nWhich agent?,007\n¿Qué versión?,1.10\n'
ENTRIES = "".join(f"- question: {q}\n  answer: {a}\n" for q, a in PAIRS)


def read(tmp_path, name, content, notices=None):
    return read_questions(
        folder_of(tmp_path, {name: content}) / name, [] if notices is None else notices
    )


def table(header, row):
    return header + "".join(row.format(*pair) for pair in PAIRS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.csv", "question,answer\n" + ROWS),
        ("q.csv", ROWS),
        ("q.csv", "Our quiz,\n\nQuestion , Expected answer\n\n" + ROWS + ",\n# the end\n"),
        ("q.csv", table("sep=;\r\nPregunta;Respuesta;\r\n", "{};{};\r\n").encode("cp1252")),
        ("q.txt", table("id\tanswer\tquestion\n", "1\t{1}\t{0}\n").encode("utf-16")),
        ("q.csv", table("\ufeffq,a\n", '"{}", "=""{}"""\n')),
        ("q.yaml", ENTRIES),
        ("q.yaml", f"```yaml\n{ENTRIES}```\n"),
        ("q.csv", "```\n" + ROWS.replace("007", "\x1b[32m007\x1b[0m") + "```"),
        ("q.YML", "title: Quiz\ntags: [a]\nquestions:\n" + ENTRIES),
        ("q.yaml", table("# Quiz\n", "{}: {}\n")),
        ("q.yaml", table("questions:\n", "  {}: {}\n")),
        ("q.yaml", table("", "- {}: {}\n")),
        ("q.yaml", table("", "---\nQ: >\n  {}\nanswers: [{}]\n") + "---\n"),
        ("q.yaml", table("", "id{1}:\n  question: {0}\n  answer: {1}\n")),
        ("q.json", table("[", '{{"question": "{}", "answer": "{}"}},')[:-1] + "]"),
    ],
)
def test_questions_as_people_save_them(tmp_path, name, content):
    assert [(q.text, q.answer) for q in read(tmp_path, name, content)] == PAIRS


def test_a_repeat_is_skipped_aloud(tmp_path):
    notices = []
    assert len(read(tmp_path, "q.csv", ROWS + "which agent?,007\n", notices)) == 3
    assert notices == [f"{tmp_path / 'q.csv'}, line 4: skipped a repeat of 'which agent?'"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.csv", "", "there are no questions"),
        ("q.yaml", "# nothing\n", "there are no questions"),
        ("q.csv", "name,age\nAna,3\n", "line 1: expected a header"),
        ("q.csv", 'q,a\n"Two\nlines?",x\nWho?,\n', "line 4: the answer is missing"),
        ("q.csv", "q,a\nHow many?,1,200\n", "line 2: 3 values for 2 columns"),
        ("q.csv", 'q,a\nWho?,"Ana\nWhen?,May\n', "line 2: a quotation mark is never closed"),
        ("q.csv", "q,a\nWho?,Ana\nWho?,Eva\n", "line 3: 'Who?' was asked before"),
        ("q.csv", "q,a\nWho?," + "x" * 501, "line 2: the answer is past the limit"),
        ("q.csv", "q,a\n" + "".join(f"{n}?,x\n" for n in range(1001)), "limit of 1,000"),
        ("q.csv", "x" * 2_000_001, "limit of 2 MB"),
        ("q.xlsx", b"PK\x03\x04", "Save the sheet as CSV"),
        ("q.yaml", "- question: Who?\n  answer: a: b\n", "line 2: this is not valid YAML"),
        ("q.yaml", "- question: Who?\n  answer: [a, b]\n", "line 2: expected one piece of text"),
        ("q.yaml", "- question: Who?\n", "line 1: the answer is missing"),
        ("q.yaml", "- Who?\n", "line 1: expected `question:`"),
        ("q.yaml", "q: Who?\na: Ana\nq: When?\na: May\n", "line 1: q is given twice"),
        ("q.yaml", "- question: Which ticket?\n  answer: #12\n", "line 1: the answer is missing"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_are_refused_with_file_place_and_cause(tmp_path, name, content, message):
    with pytest.raises(InputError) as refusal:
        read(tmp_path, name, content)
    assert str(refusal.value).startswith(str(tmp_path / name))
    assert message in str(refusal.value)
