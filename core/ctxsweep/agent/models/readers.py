"""How well the simulated model reads a view of a given size.

`reading-curves.csv` holds percentages from the README tables of adobe-research/NoLiMa and
NVIDIA/RULER; docs/scenarios.md gives the details.
"""

import csv
import hashlib
import json
import math
import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from ctxsweep.logs.files import decode, read_bytes, write_whole
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.parameters import Parameters

DEFAULT_READER = "nolima-gpt-4o"
_MAX_BYTES = 100_000


class Point(Parameters):
    """The accuracy of a model at one size of view."""

    tokens: int = Field(ge=1)
    accuracy: float = Field(ge=0, le=1)
    answers: int | None = None
    """How many answers it was measured on."""


class ReaderFile(Parameters):
    """A curve as JSON: one that was measured on a model, or written by hand."""

    version: Literal[1] = 1
    source: str = ""
    points: tuple[Point, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _one_accuracy_a_size(self) -> Self:
        if len({point.tokens for point in self.points}) < len(self.points):
            raise ValueError("two points have the same tokens")
        return self


@dataclass(frozen=True)
class Reader:
    """A curve of how accurately the simulated model reads, by the size of its view."""

    name: str
    points: tuple[tuple[int, float], ...]
    """(tokens, accuracy from 0 to 1), by rising tokens."""

    def accuracy(self, tokens: int) -> float:
        """The accuracy at this size, interpolated in log tokens and flat past the ends."""
        above = bisect_left(self.points, (tokens, 0.0))
        if above in (0, len(self.points)):
            return self.points[-1 if above else 0][1]
        (low, at_low), (high, at_high) = self.points[above - 1 : above + 1]
        return at_low + (at_high - at_low) * math.log(tokens / low) / math.log(high / low)


@dataclass(frozen=True)
class ReadingChance:
    """The seeded chance that decides which facts the simulated model reads right on one turn."""

    seed: int
    accuracy: float
    added_tools: frozenset[str] = frozenset()
    """The names of any tools that it is offered beside those that its policy knows."""

    def draw(self, subject: str) -> float:
        """A random number in [0, 1), which is the same for every strategy."""
        digest = hashlib.blake2b(f"{self.seed}|{subject}".encode(), digest_size=6).digest()
        return int.from_bytes(digest) / 2**48

    def reads_right(self, fact: str) -> bool:
        return self.draw(fact) < self.accuracy

    def pick(self, choices: Sequence[str], subject: str) -> str:
        return choices[int(self.draw(subject) * len(choices))]

    def read(
        self, fact: str, value: str, subject: str, vocabularies: Iterable[Sequence[str]]
    ) -> str | None:
        """The fact's value, or by bad luck another of its shape."""
        if self.reads_right(fact):
            return value
        return self.misread(value, subject, next((v for v in vocabularies if value in v), None))

    def misread(self, value: str, subject: str, among: Sequence[str] | None = None) -> str | None:
        """A wrong value: another from `among` if there is one, by default a four-digit figure."""
        if among is None:
            wrong = str(1000 + int(self.draw(f"misread {subject}") * 8999))
            return "9999" if wrong == value else wrong
        others = [other for other in among if other != value]
        return self.pick(others, f"misread {subject}") if others else None


@cache
def builtin_readers() -> dict[str, Reader]:
    curves: dict[str, list[tuple[int, float]]] = {}
    table = (
        files("ctxsweep.agent.models").joinpath("reading-curves.csv").read_text(encoding="utf-8")
    )
    for row in csv.DictReader(table.splitlines()):
        point = (int(row["tokens"]), round(float(row["accuracy"]) / 100, 4))
        curves.setdefault(_slug(f"{row['benchmark']} {row['model']}"), []).append(point)
    curves["perfect"] = [(1, 1.0)]
    return {name: Reader(name, tuple(sorted(points))) for name, points in curves.items()}


def readers_folder() -> Path:
    return Path(os.environ.get("CTXSWEEP_READERS") or "readers").expanduser()


def available_readers() -> dict[str, Reader]:
    """The readers that a page may offer: the built-in ones, then the valid saved ones."""
    known = dict(builtin_readers())
    for name, path in _saved().items():
        with suppress(InputError):
            known.setdefault(name, _from_file(name, path))
    return known


def load_reader(name: str, *, trusted: bool = False) -> Reader:
    """Load a reader by its name, its model's name (`GPT-4o` is `nolima-gpt-4o`) or its path."""
    if name.lower().endswith(".json"):
        if not trusted:
            raise InputError("a reader's file can only be named on the command line")
        return _from_file(_slug(Path(name).stem), Path(name).expanduser())
    builtin, slug = builtin_readers(), _slug(name)
    if slug not in builtin and (path := _saved().get(slug)):
        return _from_file(slug, path)
    for candidate in (slug, f"nolima-{slug}", f"ruler-{slug}"):
        if candidate in builtin:
            return builtin[candidate]
    raise InputError(f"unknown reader {name!r} (known: {', '.join(available_readers())})")


def save_reader(name: str, curve: ReaderFile, *, replace: bool = False) -> Path:
    """Save a reader to a file, whose stem becomes the reader's name."""
    slug = _slug(name).strip(".")
    if not slug or len(slug) > 100 or slug.endswith(".json"):
        raise InputError(f"{name!r} cannot name a reader: use up to 100 letters, digits and dashes")
    if slug in builtin_readers():
        raise InputError(f"{slug} is a built-in reader: choose another name")
    path = readers_folder() / f"{slug}.json"
    if path.exists() and not replace:
        raise InputError(f"{path} exists: choose another name, or replace it with --replace")
    write_whole(path, f"{curve.model_dump_json(indent=2)}\n".encode())
    return path


def _saved() -> dict[str, Path]:
    return {_slug(path.stem): path for path in sorted(readers_folder().glob("*.json"))}


def _from_file(name: str, path: Path) -> Reader:
    text = decode(read_bytes(path, _MAX_BYTES), path)
    try:
        values = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not JSON: {error}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path}: a reader is a JSON object with `points`")
    points = ReaderFile.checked(values, str(path)).points
    return Reader(name, tuple(sorted((point.tokens, point.accuracy) for point in points)))


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-")
