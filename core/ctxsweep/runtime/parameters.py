"""Frozen, validated parameter sets, and the description that widgets and docs are made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError

from ctxsweep.runtime.errors import InputError

TRUSTED_ONLY: dict[str, Any] = {"trusted_only": True}
"""`json_schema_extra` of a field that can name code, a path or an endpoint."""


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Any
    default: Any
    description: str
    choices: tuple[Any, ...]
    minimum: float | None
    maximum: float | None
    trusted_only: bool


class Parameters(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls, values: Mapping[str, Any], what: str, *, trusted: bool = True) -> Self:
        """Validate `values`, or raise one `InputError` that starts with `what`."""
        try:
            made = cls.model_validate(values)
        except ValidationError as error:
            raise InputError(f"{what}: {cls._explain(error)}") from None
        for name in [] if trusted else made.changed():
            if cls.model_fields[name].json_schema_extra == TRUSTED_ONLY:
                raise InputError(f"{what}: {name} can only be set on the command line")
        return made

    @classmethod
    def _explain(cls, error: ValidationError) -> str:
        first = error.errors()[0]
        name = ".".join(part for part in first["loc"] if isinstance(part, str))
        if first["type"] == "extra_forbidden":
            known = ", ".join(cls.model_fields) or "none"
            return f"unknown parameter {name!r} (known: {known})"
        if first["type"] == "value_error":
            return first["msg"].removeprefix("Value error, ")
        if first["type"] == "missing":
            return f"{name} is missing"
        return f"{name} {first['msg'].removeprefix('Input ')}, not {first['input']!r}"

    @classmethod
    def describe(cls) -> list[Parameter]:
        described = []
        for name, field in cls.model_fields.items():
            bounds = {
                bound: getattr(rule, bound)
                for rule in field.metadata
                for bound in ("ge", "le")
                if hasattr(rule, bound)
            }
            is_choice = get_origin(field.annotation) is Literal
            described.append(
                Parameter(
                    name=name,
                    kind=field.annotation,
                    default=field.default,
                    description=field.description or "",
                    choices=get_args(field.annotation) if is_choice else (),
                    minimum=bounds.get("ge"),
                    maximum=bounds.get("le"),
                    trusted_only=field.json_schema_extra == TRUSTED_ONLY,
                )
            )
        return described

    def changed(self) -> dict[str, Any]:
        """The parameters that differ from their defaults."""
        fields = type(self).model_fields
        return {name: value for name, value in self if value != fields[name].default}


def parse_assignments(text: str, what: str) -> dict[str, str]:
    """Read `key=value,key=value`."""
    values: dict[str, str] = {}
    for part in filter(str.strip, text.split(",")):
        key, equals, value = (piece.strip() for piece in part.partition("="))
        if not equals or not key:
            raise InputError(f"{what}: expected key=value, not {part.strip()!r}")
        if key in values:
            raise InputError(f"{what}: {key} is given twice")
        values[key] = value
    return values
