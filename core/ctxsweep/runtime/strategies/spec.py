"""A strategy's spec as a value. Nothing here loads users' code, and no text is refused."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.parameters import parse_assignments
from ctxsweep.runtime.strategies.references import REFERENCE

if TYPE_CHECKING:
    from ctxsweep.runtime.strategies.base import Strategy

_UNFINISHED_PATH = re.compile(r"(?:[A-Za-z]:)?[^:]*[/\\][^:]*")


@dataclass(frozen=True)
class Part:
    """One strategy of a chain."""

    name: str
    """A strategy's name, or a reference to code."""
    settings: str = ""

    def __str__(self) -> str:
        return f"{self.name}:{self.settings}" if self.settings else self.name

    def value(self, parameter: str) -> str | None:
        """The parameter as it is written; None where it is left at its default."""
        try:
            return parse_assignments(self.settings, self.name).get(parameter)
        except InputError:
            return None

    def varied(self, **values: object) -> str:
        if (kind := _builtins().get(self.name)) is None:
            return str(self)
        own = {name: value for name, value in values.items() if name in kind.model_fields}
        try:
            return kind.checked(parse_assignments(self.settings, self.name) | own, self.name).spec
        except InputError:
            return str(self)


@dataclass(frozen=True, order=True)
class Spec:
    """A spec's text, unchecked, since a stored one may name code or settings that are gone."""

    text: str

    def __str__(self) -> str:
        return self.text

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        """The parts of `a+b`. A plus sign inside a file's path belongs to the path."""
        texts: list[str] = []
        for piece in self.text.split("+"):
            if texts and _UNFINISHED_PATH.fullmatch(texts[-1]):
                texts[-1] += f"+{piece}"
            else:
                texts.append(piece)
        return tuple(_part(text.strip()) for text in texts)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(part.name for part in self.parts)

    @property
    def is_baseline(self) -> bool:
        return self.names == BASELINE.names

    @property
    def is_builtin(self) -> bool:
        """Whether every part is built in. A parameter such as `embeddings` may still name code."""
        return set(self.names) <= _builtins().keys()

    def value(self, parameter: str) -> str | None:
        """The parameter as the last part that sets it writes it."""
        return next(filter(None, (part.value(parameter) for part in reversed(self.parts))), None)

    def varied(self, **values: object) -> "Spec":
        """With the values on each built-in part that takes them. One that refuses them stays."""
        return Spec("+".join(part.varied(**values) for part in self.parts))


BASELINE = Spec("baseline")


def _part(text: str) -> Part:
    name, _, settings = map(str.strip, text.partition(":"))
    code = REFERENCE.fullmatch(text)
    if code and name not in _builtins():
        return Part(code["reference"], code["rest"] or "")
    return Part(name, settings)


def _builtins() -> "dict[str, type[Strategy]]":
    from ctxsweep.runtime.strategies.builtin import builtin_strategies  # It imports LangChain.

    return builtin_strategies()
