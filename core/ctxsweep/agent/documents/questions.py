"""A user's questions and answers, from CSV or YAML. Every value stays the text that was typed."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from ctxsweep.agent.documents.passages import tidy
from ctxsweep.logs.files import decode_prose, read_bytes
from ctxsweep.runtime.errors import InputError

MAX_QUESTIONS = 1000
MAX_BYTES = 2_000_000
MAX_CHARACTERS = 500
"""Of a question or an answer."""
_FIELDS = {
    "question": "question questions q query prompt input userinput pregunta preguntas",
    "answer": "answer answers a expected expectedanswer expectedoutput correctanswer groundtruth "
    "reference output respuesta respuestas",
    "evidence": "evidence quote evidencia cita",
}
_DELIMITERS = ",;\t|"
_Record = tuple[int, dict[str, str]]
"""A line's number, and the values that start there."""
_Rows = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Question:
    """One of the user's questions, with its expected answer."""

    place: str
    """The file and the line, for messages."""
    text: str
    answer: str
    evidence: str = ""
    """Words from the documents that answer it, where the user gave them."""


def read_questions(path: Path, notices: list[str]) -> list[Question]:
    data = read_bytes(path, MAX_BYTES)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path}: this is a workbook or an archive. Save the sheet as CSV")
    read = _yaml_records if path.suffix.lower() in (".yaml", ".yml", ".json") else _csv_records
    text = decode_prose(data, path, notices)
    # Pasted from a chat, it may still have its code fence.
    text = re.sub(r"\A```\w*$|^```\s*\Z", "", text, flags=re.MULTILINE)
    questions: dict[str, Question] = {}
    for line, values in read(text, path):
        question = _checked(f"{path}, line {line}", values)
        first = questions.setdefault(question.text.casefold(), question)
        if first.answer.casefold() != question.answer.casefold():
            cause = f"{question.text!r} was asked before, with the answer {first.answer!r}"
            raise InputError(f"{question.place}: {cause}")
        if first is not question:
            notices.append(f"{question.place}: skipped a repeat of {question.text!r}")
        if len(questions) > MAX_QUESTIONS:
            raise InputError(f"{path}: it has more than the limit of {MAX_QUESTIONS:,} questions")
    if not questions:
        raise InputError(f"{path}: there are no questions in it")
    return list(questions.values())


def _checked(place: str, values: dict[str, str]) -> Question:
    text, answer, evidence = (tidy(values.get(field, "")) for field in _FIELDS)
    for field, value in (("question", text), ("answer", answer)):
        if not value:
            raise InputError(f"{place}: the {field} is missing")
        if len(value) > MAX_CHARACTERS:
            raise InputError(
                f"{place}: the {field} is past the limit of {MAX_CHARACTERS} characters"
            )
    return Question(place, text, answer, evidence)


def _find_fields(names: Sequence[str]) -> dict[str, int]:
    """Where each field is among `names`. Of several names for one, the plainest wins."""
    bare = [re.sub(r"\(.*\)|[\W_]", "", name.casefold()) for name in names]
    return {
        field: bare.index(present[0])
        for field, known in _FIELDS.items()
        if (present := [name for name in known.split() if name in bare])
    }


def _csv_records(text: str, path: Path) -> Iterator[_Record]:
    rows, fields, width = _table(text, path)
    for line, cells in rows:
        if any(map(str.strip, cells[width:])):
            cause = (
                f"{len(cells)} values for {width} columns. Quote a value that holds the separator"
            )
            raise InputError(f"{path}, line {line}: {cause}")
        is_comment = cells[0].startswith("#") and not any(cells[1:])
        if not is_comment and _find_fields(cells) != fields:
            # A spreadsheet is told to keep 007 as text with ="007".
            cells = [re.sub(r'^="(.*)"$', r"\1", cell) for cell in cells]
            yield line, {field: cells[at] for field, at in fields.items() if at < len(cells)}


def _table(text: str, path: Path) -> tuple[_Rows, dict[str, int], int]:
    """The rows under the header, the fields' columns, and how many columns there are."""
    tables = [list(_rows(text, delimiter, path)) for delimiter in _DELIMITERS]
    for rows in tables:
        for at, (_, cells) in enumerate(rows):
            if {"question", "answer"} <= (fields := _find_fields(cells)).keys():
                return _closed(rows[at + 1 :], text, path), fields, len(cells)
    for rows in tables:
        # With no header, the first row must be plain to see as a question.
        if not rows or (len(rows[0][1]) == 2 and rows[0][1][0].rstrip().endswith(("?", "？"))):
            return _closed(rows, text, path), {"question": 0, "answer": 1}, 2
    line, cells = tables[0][0]
    cause = f"expected a header with the columns question and answer, not {','.join(cells)[:80]!r}"
    raise InputError(f"{path}, line {line}: {cause}")


def _rows(text: str, delimiter: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    parser, line = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in parser:
            if any(map(str.strip, cells)):
                yield line, cells
            line = parser.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: this is not CSV: {error}") from None


def _closed(rows: _Rows, text: str, path: Path) -> _Rows:
    """The rows, after checking that no open quote has swallowed the ones after it."""
    if rows and "\n" in rows[-1][1][-1].strip():
        rest = "\n".join(text.split("\n")[rows[-1][0] - 1 :])
        if rest.count('"') % 2:
            raise InputError(f"{path}, line {rows[-1][0]}: a quotation mark is never closed")
    return rows


def _yaml_records(text: str, path: Path) -> Iterator[_Record]:
    try:
        # Nodes, not values: they keep `no` and `1.10` as typed, and know their lines.
        roots = list(yaml.compose_all(text, yaml.BaseLoader))
    except yaml.MarkedYAMLError as error:
        place = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{place}: this is not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{path}: this is not YAML that holds a list of questions") from None
    for root in roots:
        for entry in _entries(root):
            yield from _records(entry, path)


def _entries(root: yaml.Node) -> list[yaml.Node]:
    """The list of questions, at the top or under a key, or else the root itself."""
    if isinstance(root, yaml.MappingNode):
        for key, value in root.value:
            names_them = isinstance(key.value, str) and "question" in _find_fields([key.value])
            if names_them and not isinstance(value, yaml.ScalarNode):
                return list(value.value) if isinstance(value, yaml.SequenceNode) else [value]
        lists = [
            value.value
            for _, value in root.value
            if isinstance(value, yaml.SequenceNode)
            if any(isinstance(entry, yaml.MappingNode) for entry in value.value)
        ]
        return [entry for entries in lists for entry in entries] or [root]
    return list(root.value) if isinstance(root, yaml.SequenceNode) else [root] if root.value else []


def _records(entry: yaml.Node, path: Path) -> Iterator[_Record]:
    def typed(node: yaml.Node) -> str:
        only = (
            node.value[0] if isinstance(node, yaml.SequenceNode) and len(node.value) == 1 else node
        )
        if not isinstance(only, yaml.ScalarNode):
            line = node.start_mark.line + 1
            raise InputError(f"{path}, line {line}: expected one piece of text, not several")
        return str(only.value)

    line = entry.start_mark.line + 1
    if not isinstance(entry, yaml.MappingNode):
        raise InputError(f"{path}, line {line}: expected `question:` and `answer:`")
    names = [typed(key) for key, _ in entry.value]
    fields = _find_fields(names)
    if twice := [names[at] for at in fields.values() if names.count(names[at]) > 1]:
        raise InputError(
            f"{path}, line {line}: {twice[0]} is given twice. Start each entry with `- `"
        )
    if fields:
        yield line, {field: typed(entry.value[at][1]) for field, at in fields.items()}
        return
    for key, value in entry.value:
        if isinstance(value, yaml.MappingNode) and _find_fields([typed(k) for k, _ in value.value]):
            yield from _records(value, path)
        else:
            yield key.start_mark.line + 1, {"question": typed(key), "answer": typed(value)}
