"""Finds what a package's modules define, so that adding one takes no list to be edited."""

import importlib
import pkgutil
from collections.abc import Iterator
from types import ModuleType
from typing import TypeVar

T = TypeVar("T")


def modules_of(package: ModuleType) -> Iterator[ModuleType]:
    for entry in pkgutil.iter_modules(package.__path__):
        yield importlib.import_module(f"{package.__name__}.{entry.name}")


def named_subclasses(package: ModuleType, base: type[T]) -> dict[str, type[T]]:
    """The subclasses of `base` that set a `name`, by that name."""
    found = {
        name: value
        for module in modules_of(package)
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, base)
        if (name := getattr(value, "name", ""))
    }
    return dict(sorted(found.items()))
