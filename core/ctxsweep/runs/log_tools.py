"""Guessing which of a log's tools read and which write, which `selective` must be told."""

from collections.abc import Callable, Iterable, Sequence

from ctxsweep.logs.trace import Trace, tools_called
from ctxsweep.runtime.strategies.builtin.selective import Selective
from ctxsweep.runtime.strategies.spec import Spec

_HINTS = {
    "read_tool": ("read", "leer", "view", "get", "fetch", "open"),
    "write_tool": ("write", "escribir", "edit", "update", "patch", "save"),
}


def nameable_tools(traces: Sequence[Trace]) -> list[str]:
    """The tools whose names can stand in a spec, the most called first."""
    return [name for name, _ in tools_called(traces).most_common() if not set(name) & set(",|+=:")]


def guess_tools(parameter: str, tools: Sequence[str]) -> list[str]:
    return [name for name in tools if name.lower().startswith(_HINTS[parameter])]


def with_tools(
    texts: Iterable[str], traces: Sequence[Trace], warn: Callable[[str], object]
) -> tuple[str, ...]:
    """The specs, with a guess for each tool that they leave unnamed. `warn` hears of both."""
    tools, fitted, warnings = nameable_tools(traces), [], []
    for spec in map(Spec, texts):
        for parameter in _HINTS if Selective.name in spec.names else ():
            given = spec.value(parameter)
            named = given or Selective.model_fields[parameter].default
            if set(named.split("|")) & set(tools):
                continue
            if guess := "" if given else "|".join(guess_tools(parameter, tools)):
                spec = _with_setting(spec, parameter, guess)
                warnings.append(f"no log calls {named}, so selective guesses {parameter}={guess}")
            else:
                warnings.append(
                    f"{spec} will delete nothing, since no log calls {named}. "
                    "Name the tools, as in selective:read_tool=read,write_tool=edit"
                )
                break
        fitted.append(str(spec))
    for warning in dict.fromkeys(warnings):
        warn(warning)
    return tuple(fitted)


def _with_setting(spec: Spec, parameter: str, value: str) -> Spec:
    """The spec with one more setting. The rest stays as written, so budgets still fill it."""
    parts = (p.varied(**{parameter: value}) if p.name == Selective.name else p for p in spec.parts)
    return Spec("+".join(map(str, parts)))
