"""Importing users' code by reference, again whenever its source has changed."""

import ast
import hashlib
import importlib
import sys
import threading
from contextlib import AbstractContextManager, nullcontext, redirect_stdout, suppress
from dataclasses import dataclass
from functools import lru_cache, reduce
from importlib.util import cache_from_source, find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from ctxsweep.runtime.errors import InputError


@dataclass(frozen=True, eq=False)
class LoadedCode:
    reference: str
    """With an absolute path, if it has one."""
    value: Any
    digest: str
    """Of the source file, and of the files of the same project that it imports."""


_LOCK = threading.RLock()
_MODULES: dict[str, tuple[str, ModuleType]] = {}
_IMPORTED: dict[Path, bytes] = {}
_LOADED: dict[tuple[str, str], LoadedCode] = {}


def load(reference: str) -> LoadedCode:
    """Load `file.py:name` or `module:name`. The same source gives the same `LoadedCode`."""
    where, _, name = reference.rpartition(":")
    if where.endswith(".py"):
        where = str(Path(where).expanduser().resolve())
        if not Path(where).is_file():
            raise InputError(f"{reference}: there is no file {where}")
    with _LOCK:
        try:
            with prints_to_stderr():
                digest, module = _module(where)
        except (Exception, SystemExit) as error:
            reason = f"{type(error).__name__}: {error}"
            raise InputError(f"{reference} could not be loaded: {reason}") from error
        key = (f"{where}:{name}", digest)
        if key not in _LOADED:
            try:
                _LOADED[key] = LoadedCode(key[0], reduce(getattr, name.split("."), module), digest)
            except AttributeError:
                raise InputError(f"{where} defines no {name!r}") from None
        return _LOADED[key]


def prints_to_stderr() -> AbstractContextManager[Any]:
    """Keeps users' prints out of a command's JSON. Other threads cannot swap the stream safely."""
    is_main = threading.current_thread() is threading.main_thread()
    return redirect_stdout(sys.stderr) if is_main else nullcontext()


def _module(where: str) -> tuple[str, ModuleType]:
    is_file = where.endswith(".py")
    folder = str(Path(where).parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)  # Last, so that it hides no installed package.
    importlib.invalidate_caches()
    if is_file:
        sources = _sources(Path(where), Path(folder))
    elif (spec := find_spec(where)) is None or spec.origin is None:
        raise ModuleNotFoundError(f"no strategy or module is named {where!r}")
    else:
        path = Path(spec.origin)
        depth = where.count(".") + (path.stem == "__init__")
        sources = _sources(path, path.parents[depth]) if path.suffix == ".py" else {}
    digest = hashlib.sha256(b"\0".join(sources.values())).hexdigest()[:16]
    if where not in _MODULES or _MODULES[where][0] != digest:
        _forget_edited(sources)
        module = _run_file(Path(where), digest) if is_file else importlib.import_module(where)
        _MODULES[where] = (digest, module)
    return _MODULES[where]


def _forget_edited(sources: dict[Path, bytes]) -> None:
    """After an edit to any of these files, have Python import them all afresh."""
    if any(_IMPORTED.get(path, text) != text for path, text in sources.items()):
        files = set(map(str, sources))
        for name, module in list(sys.modules.items()):
            if getattr(module, "__dict__", {}).get("__file__") in files:
                del sys.modules[name]
                # `from package import module` would find the old one here.
                parent, _, child = name.rpartition(".")
                getattr(sys.modules.get(parent), "__dict__", {}).pop(child, None)
        for path in sources:
            # Bytecode is checked by size and second, which a quick edit can leave as they were.
            with suppress(OSError):
                Path(cache_from_source(str(path))).unlink()
    _IMPORTED.update(sources)


def _run_file(path: Path, digest: str) -> ModuleType:
    spec = spec_from_file_location(f"_ctxsweep_{path.stem.replace('.', '_')}_{digest}", path)
    assert spec is not None
    module = sys.modules[spec.name] = module_from_spec(spec)
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


def _sources(path: Path, root: Path) -> dict[Path, bytes]:
    """This file, and those under `root` that it imports, directly or not."""
    installed = root.name in ("site-packages", "dist-packages")
    package = path.relative_to(root).parts[0]
    found: dict[Path, bytes] = {}
    waiting = [path]
    while waiting:
        if (file := waiting.pop()) in found:
            continue
        found[file] = file.read_bytes()
        for level, parts in _imports(found[file]):
            if not level and (parts[0] == "ctxsweep" or (installed and parts[0] != package)):
                continue
            base = file.parents[min(level, len(file.parents)) - 1] if level else root
            for part in parts:
                base /= part
                waiting += filter(Path.is_file, [base / "__init__.py", Path(f"{base}.py")])
    return found


@lru_cache(maxsize=512)
def _imports(source: bytes) -> list[tuple[int, list[str]]]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:
        return []  # Importing the file reports it, with the place.
    found = []
    for node in nodes:
        if isinstance(node, ast.Import):
            found += [(0, alias.name.split(".")) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = node.module.split(".") if node.module else []
            found += [(node.level, [*parent, alias.name]) for alias in node.names]
    return found
