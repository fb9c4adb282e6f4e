"""What an evaluation is run on: the user's agent, tasks and check, each checked before any run."""

import inspect
import json
import numbers
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from langchain_core.messages import BaseMessage, convert_to_messages

from ctxsweep.runs.fingerprint import digest_of
from ctxsweep.runs.measures.measure import QUALITY
from ctxsweep.runs.spec import AgentSpec, TraceRef
from ctxsweep.runtime.errors import InputError, brief, printable
from ctxsweep.runtime.history.messages import to_openai
from ctxsweep.runtime.strategies.loading import load

_MOST_SCORES = 20


@dataclass(frozen=True)
class Task:
    """One of the user's tasks."""

    given: Any
    """As the user wrote it."""
    rounds: list[Any]
    """The graph's input for each round."""
    ref: TraceRef


@dataclass(frozen=True)
class AgentUnderTest:
    """The user's agent factory, tasks and check."""

    make_agent: Callable[[Any], Any]
    tasks: list[Task]
    check: Callable[[Any, Any], Any]
    file: str | None = None
    source: str | None = None
    """A digest of that file, and of the project's files that it imports."""

    @classmethod
    def of(
        cls,
        make_agent: Any,
        tasks: Any,
        check: Any,
        file: str | None = None,
        source: str | None = None,
    ) -> Self:
        if hasattr(make_agent, "invoke"):
            raise InputError("make_agent should be a function that builds the agent, not the agent")
        _check_function(make_agent, "make_agent", "strategy")
        _check_function(check, "check", "task", "state")
        return cls(make_agent, _tasks(tasks), check, file, source)

    @classmethod
    def named_by(cls, agent: AgentSpec) -> Self:
        if (path := agent.file) is None:
            raise InputError(
                "this evaluation was started from Python: call ctxsweep.evaluate again, with its "
                "id as `resume`"
            )
        if not path.endswith(".py"):
            raise InputError(f"{path} should be a .py file with make_agent, tasks and check")
        try:
            found = [load(f"{path}:{name}") for name in ("make_agent", "tasks", "check")]
        except InputError as error:
            raise InputError(str(error).replace(f"{path}:make_agent", path)) from None
        make_agent, tasks, check = (loaded.value for loaded in found)
        file = found[0].reference.rpartition(":")[0]
        try:
            return cls.of(make_agent, tasks, check, file, found[0].digest)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    @cached_property
    def by_digest(self) -> dict[str, Task]:
        return {task.ref.digest: task for task in self.tasks}


def scores_of(result: Any) -> tuple[float, dict[str, float]]:
    """What a check returned, as the quality and the further scores."""
    if not isinstance(result, Mapping):
        return _score(result, "it"), {}
    if not 0 < len(result) <= _MOST_SCORES:
        raise InputError(f"it returned {len(result)} scores, not 1 to {_MOST_SCORES}")
    scores = {brief(name): _score(value, f"{name!r}") for name, value in result.items()}
    first = next(iter(scores.values()))
    return scores.pop(QUALITY.key, first), scores


def _score(value: Any, what: str) -> float:
    if isinstance(value, numbers.Real | np.bool_) and 0 <= float(value) <= 1:
        return float(value)
    raise InputError(f"{what} gave {brief(repr(value))}, not True, False or a number from 0 to 1")


def _check_function(function: Any, name: str, *parameters: str) -> None:
    wanted = f"{name} should be a function {name}({', '.join(parameters)})"
    if not callable(function):
        raise InputError(f"{wanted}, not {brief(repr(function))}")
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError as error:
        raise InputError(f"{wanted}: {error}") from None
    except ValueError:  # A built-in, with no signature to read.
        pass


def _tasks(given: Any) -> list[Task]:
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"tasks should be a list of tasks, not a {type(given).__name__}")
    tasks, seen = [], Counter[str]()
    for number, task in enumerate(given, 1):
        own = task.get("name", task.get("id")) if isinstance(task, Mapping) else None
        name = f"task {number}" if own is None else brief(own)
        seen[name] += 1
        if seen[name] > 1:
            name += f" ({seen[name]})"
        try:
            rounds = _rounds(task)
        except InputError as error:
            which = f"task {number}" if own is None else f"task {number} ({name})"
            raise InputError(f"{which}: {error}") from None
        ref = TraceRef(name=printable(name), digest=digest_of([number, _plain(task)]))
        tasks.append(Task(task, rounds, ref))
    if not tasks:
        raise InputError("tasks is empty")
    return tasks


def _rounds(task: Any) -> list[Any]:
    if not isinstance(task, str | Mapping):
        raise InputError(f"it should be a string, or a dict with 'input', not {brief(repr(task))}")
    if isinstance(task, Mapping) and "input" not in task:
        raise InputError(
            f"it has no 'input', only: {brief(', '.join(map(str, task)) or 'nothing')}"
        )
    asked = task if isinstance(task, str) else task["input"]
    rounds = list(asked) if isinstance(asked, list | tuple) else [asked]
    if not rounds:
        raise InputError("its input has no round")
    return list(map(_graph_input, rounds))


def _graph_input(asked: Any) -> Any:
    from langgraph.types import Command

    if isinstance(asked, Command) or (isinstance(asked, Mapping) and asked and "role" not in asked):
        return asked
    if not isinstance(asked, str | BaseMessage | Mapping | list):
        raise InputError(
            "a round should be a string, a message, a list of messages, the graph's input or a "
            f"Command, not {brief(repr(asked))}"
        )
    if not (asked.strip() if isinstance(asked, str) else asked):
        raise InputError("a round is empty")
    messages: list[Any] = asked if isinstance(asked, list) else [asked]
    try:
        return {"messages": convert_to_messages(messages)}
    except (ValueError, TypeError, NotImplementedError) as error:
        raise InputError(f"a round is no message: {brief(error)}") from None


def _plain(value: Any) -> Any:
    """The value as JSON that is the same in every process. Other objects become their type."""
    if isinstance(value, BaseMessage):
        value = to_openai(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(inner) for key, inner in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(json.dumps(_plain(inner)) for inner in value)
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value if isinstance(value, str | int | float | None) else type(value).__name__
