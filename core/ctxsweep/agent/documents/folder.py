"""Reads every document under a folder, and names what it leaves out."""

import os
from collections import defaultdict
from pathlib import Path

from ctxsweep.agent.documents.formats import EXTRACTORS
from ctxsweep.logs.files import read_bytes, walk
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.wording import some_of

MAX_FILES = 5000
MAX_FILE_BYTES = 50_000_000
MAX_CHARACTERS = 20_000_000
_KINDS = "text, Markdown, HTML or PDF"
_MOST_NAMED = 10


def read_folder(folder: Path, notices: list[str], questions: Path | None = None) -> list[list[str]]:
    """Each document's paragraphs. The file of `questions` holds the answers, so it is left out."""
    skipped: dict[str, list[str]] = defaultdict(list)
    documents, characters = [], 0
    for path, left_out in _entries(folder):
        name = os.path.relpath(path, folder) if path != folder else path.name
        if left_out:
            skipped[left_out].append(name)
        elif questions and os.path.realpath(path) == os.path.realpath(questions):
            skipped["the file of questions"].append(name)
        elif not (read := EXTRACTORS.get(path.suffix.lower())):
            skipped[f"not {_KINDS}"].append(name)
        elif (data := read_bytes(path, MAX_FILE_BYTES)) and (text := read(data, path, notices)):
            documents.append(text)
            characters += sum(map(len, text))
        else:
            skipped["no text in it; a scan needs OCR first"].append(name)
        if characters > MAX_CHARACTERS:
            raise InputError(
                f"{folder}: its text is past the limit of {MAX_CHARACTERS:,} characters"
            )
    lines = [
        f"skipped {some_of(names, _MOST_NAMED)} ({reason})" for reason, names in skipped.items()
    ]
    if not documents:
        raise InputError("; ".join([f"{folder}: there is no {_KINDS} document to read", *lines]))
    notices += [f"{folder}: {line}" for line in lines]
    return documents


def _entries(folder: Path) -> list[tuple[Path, str | None]]:
    def refuse(error: InputError) -> None:
        raise error

    if os.path.isfile(folder):  # noqa: PTH113 (Path's raises where it may not look)
        return [(folder, None)]
    entries: list[tuple[Path, str | None]] = []
    files = 0
    for path, left_out in walk(folder, refuse):
        entries.append((path, left_out))
        if (files := files + (not os.path.isdir(path))) > MAX_FILES:  # noqa: PTH112
            raise InputError(f"{folder}: it holds more than the limit of {MAX_FILES:,} files")
    return entries
