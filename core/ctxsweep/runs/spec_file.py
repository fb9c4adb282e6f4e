"""Spec files: a sweep or a replay as TOML, for the user's repository and CI."""

import os
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import tomli_w

from ctxsweep.logs.files import decode, read_bytes
from ctxsweep.logs.trace import SAMPLE_NAME, LogSettings, is_address
from ctxsweep.runs.spec import FIRST_DEFAULT_PRICE, EvaluationSpec, SimulationSpec, SweepSpec
from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.strategies.spec import Spec

FORMAT_VERSION = 2
"""Version 1 differs only in its defaults for a scenario's shapes and for the price."""
_MAX_BYTES = 1_000_000
_PATH_OPTIONS = ("corpus", "questions")


@dataclass
class SpecFile:
    """The contents of a spec file."""

    values: dict[str, Any] = field(default_factory=dict)
    """Fields of a `SweepSpec`, of any kind."""
    paths: list[Path | str] = field(default_factory=list)
    fail_under: float | None = None
    sample: bool = False
    settings: LogSettings = field(default_factory=LogSettings)
    max_rereads: float | None = None


def read_spec_file(path: Path) -> SpecFile:
    """Read a spec file. The paths in it are relative to the file."""
    try:
        values = tomllib.loads(decode(read_bytes(path, _MAX_BYTES), path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not TOML: {error}") from None
    values = {key.replace("-", "_"): value for key, value in values.items()}
    if (version := values.pop("version", FORMAT_VERSION)) not in (1, FORMAT_VERSION):
        raise InputError(f"{path}: this release reads versions 1 and 2, not {version!r}")
    if "strategy" in values and "strategies" not in values:
        values["strategies"] = values.pop("strategy")
    paths, floor = values.pop("paths", []), values.pop("fail_under", None)
    paths = [paths] if isinstance(paths, str) else paths
    if not isinstance(paths, list) or not all(isinstance(item, str) for item in paths):
        raise InputError(f"{path}: paths should be a list of files or folders")
    if floor is not None and not (isinstance(floor, int | float) and 0 <= floor <= 1):
        raise InputError(f"{path}: fail_under should be a number from 0 to 1, not {floor!r}")
    if not isinstance(sample := values.pop("sample", False), bool):
        raise InputError(f"{path}: sample should be true or false, not {sample!r}")
    rereads = values.pop("max_rereads", None)
    if rereads is not None and not (type(rereads) in (int, float) and rereads >= 0):
        raise InputError(f"{path}: max_rereads should be a number from 0, not {rereads!r}")
    reading = {name: values.pop(name) for name in LogSettings.model_fields if name in values}
    settings = LogSettings.checked(reading, str(path))
    supplied = {name: getattr(settings, name) for name in ("system_prompt", "tools")}
    settings = settings.model_copy(
        update={k: str(path.parent / v) for k, v in supplied.items() if v}
    )
    spec = SimulationSpec.from_values(values, str(path))
    if version == 1:
        values["options"] = dict(spec.naming_shapes("original").options)
        values.setdefault("default_price", FIRST_DEFAULT_PRICE)
    if "agent" in values:
        EvaluationSpec.from_values(values | {"live": None}, str(path))
    if "strategies" in values:
        values["strategies"] = [_with_code_beside(path, text) for text in spec.strategies]
    if spec.reader.lower().endswith(".json"):
        values["reader"] = _beside(path, spec.reader)
    if spec.counter.startswith("hf:"):
        values["counter"] = "hf:" + _beside(path, spec.counter.removeprefix("hf:"))
    for name, value in spec.options.items():
        if name in _PATH_OPTIONS and isinstance(value, str):
            values["options"][name] = str((path.parent / value).resolve())
    logs: list[Path | str] = [item if is_address(item) else path.parent / item for item in paths]
    return SpecFile(values, logs, floor, sample, settings, rereads)


def _with_code_beside(path: Path, strategy: str) -> str:
    parts = []
    for part in Spec(strategy).parts:
        file, _, name = part.name.rpartition(":")
        is_file = file.endswith(".py")
        parts.append(replace(part, name=f"{_beside(path, file)}:{name}") if is_file else part)
    return "+".join(map(str, parts))


def _beside(path: Path, name: str) -> str:
    """The path of a name beside the spec file, or the name unchanged if nothing is there."""
    return str((path.parent / name).resolve()) if os.path.exists(path.parent / name) else name  # noqa: PTH110


def spec_as_toml(
    spec: SweepSpec, paths: Sequence[str] = (), settings: LogSettings | None = None
) -> str:
    """The spec as TOML, with defaults spelled out so that later changes to them do not matter."""
    values = spec.model_dump(mode="json", exclude={"traces"}, exclude_none=True)
    values = {key: value for key, value in values.items() if value or key == "strategies"}
    files = [path for path in dict.fromkeys(paths) if path != SAMPLE_NAME]
    head = {"version": FORMAT_VERSION, "paths": files, "sample": SAMPLE_NAME in paths}
    head |= settings.model_dump() if settings else {}
    return tomli_w.dumps({key: value for key, value in head.items() if value} | values)
