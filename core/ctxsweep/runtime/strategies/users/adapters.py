"""Adapters that turn a user's function, class or middleware into a strategy."""

import asyncio
import copy
import inspect
import json
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, cast

from langchain_core.messages import BaseMessage, RemoveMessage, convert_to_messages
from pydantic import Field, create_model

from ctxsweep.runtime.errors import InputError
from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.parameters import TRUSTED_ONLY
from ctxsweep.runtime.records import RunEnded, SweepPaused
from ctxsweep.runtime.strategies.base import AXES, MAX_BUDGET, Context, State, Strategy, View
from ctxsweep.runtime.strategies.copies import lend, take_back
from ctxsweep.runtime.strategies.loading import LoadedCode, prints_to_stderr
from ctxsweep.runtime.strategies.metering import metered
from ctxsweep.runtime.strategies.users.guard import Hung, on_a_thread, time_limit, within
from ctxsweep.runtime.strategies.viewer import StrategyError

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

_HAVE_HUNG: set[str] = set()
_SIMPLE = {kind.__name__: kind for kind in (bool, int, float, str)}
_EMPTY = inspect.Parameter.empty


class UsersCode(Strategy):
    """The base of the adapters, which give users' code copies, a time limit and metered models."""

    loaded: ClassVar[LoadedCode]
    written_as: ClassVar[str]
    """The reference, or the name that the environment gives it."""
    takes_model: ClassVar[bool] = False

    @property
    def repairs_views(self) -> bool:
        return False

    @property
    def spec(self) -> str:
        return self.written_as + super().spec.removeprefix(self.label)

    def identity(self) -> dict[str, Any]:
        code = [self.loaded.reference, self.loaded.digest]
        return {"name": self.label, "code": code, "parameters": super().identity()}

    def apply(self, history: History, state: State, context: Context) -> tuple[View, State]:
        seconds = time_limit(live=context.model is not None)
        if seconds is None:
            made, state = self._run(history, state, context, None)
            return take_back(_messages(made), history, context), state
        key = f"{self.spec} {self.loaded.digest} {seconds}"
        if key in _HAVE_HUNG:
            seconds /= 10  # Otherwise each run of a sweep would wait for the whole limit.
        try:
            with prints_to_stderr():
                made, state = self._run(history, state, context, seconds)
            return take_back(_messages(made), history, context), state
        except (RunEnded, SweepPaused):  # From the live model that it called.
            raise
        except StrategyError as error:
            _HAVE_HUNG.update([key] if isinstance(error, Hung) else [])
            raise StrategyError(f"{self.label}: {error}") from error
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            reason = f"{type(error).__name__}: {error}{self._place(error)}"
            raise StrategyError(f"{self.label} raised {reason}") from error

    def _run(
        self, history: History, state: State, context: Context, seconds: float | None
    ) -> tuple[Any, State]:
        raise NotImplementedError

    def _arguments(self, model: "BaseChatModel | None") -> dict[str, Any]:
        return dict(self) | ({"model": model} if self.takes_model else {})

    def _place(self, error: BaseException) -> str:
        file = self.loaded.reference.rpartition(":")[0]
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        return f" ({Path(file).name}, line {lines[-1]})" if lines else ""


class UsersFunction(UsersCode):
    """The adapter for a function or a runnable that takes messages and returns those to send."""

    def _run(
        self, history: History, state: State, context: Context, seconds: float | None
    ) -> tuple[Any, State]:
        messages, value = lend(history, context), self.loaded.value
        arguments = self._arguments(_model(history, context) if self.takes_model else None)
        with metered(context.spending, history.counter):
            call = value if callable(value) else value.invoke
            made = within(seconds, lambda: _unrolled(call(messages, **arguments)))
            if inspect.iscoroutine(made):
                # On a thread, because this one may already run an event loop.
                return on_a_thread(seconds, lambda: asyncio.run(made)), state
        return made, state


class UsersClass(UsersCode):
    """The adapter for a user's `Strategy`. It comes before that class among the bases."""

    def _run(
        self, history: History, state: State, context: Context, seconds: float | None
    ) -> tuple[Any, State]:
        before, own = context.cache.get("lent") or (History(counter=history.counter), Context())
        lent = before.followed_by(lend(history, context))
        own = own if lent is before else Context()
        context.cache["lent"] = lent, own
        own.model, own.spending = context.model, context.spending
        apply = super(UsersCode, self).apply
        with metered(context.spending, history.counter):
            made = within(seconds, lambda: apply(lent, copy.deepcopy(state), own))
        if not (isinstance(made, tuple) and len(made) == 2 and isinstance(made[1], dict)):
            raise StrategyError("apply should return a view and a state, which is a dict")
        try:
            return made[0], json.loads(json.dumps(made[1]))
        except (TypeError, ValueError) as error:
            raise StrategyError(f"its state should be plain JSON: {error}") from None


class UsersMiddleware(UsersCode):
    """The adapter for an `AgentMiddleware`, a list of them, or a function that makes them."""

    def as_middleware(self, model: "BaseChatModel | None") -> Any:
        """It was measured in a real agent, so it goes into another as it is."""
        return self.make(model) if model or not self.takes_model else None

    def make(self, model: "BaseChatModel | None") -> Any:
        """The middleware, fresh, so that what it remembers does not pass from run to run."""
        value = self.loaded.value
        if callable(value):
            return value(**self._arguments(model))
        try:
            return copy.deepcopy(value)
        except (TypeError, copy.Error):  # It holds a client or a lock.
            return (
                list(map(copy.copy, value)) if isinstance(value, list | tuple) else copy.copy(value)
            )

    def _run(
        self, history: History, state: State, context: Context, seconds: float | None
    ) -> tuple[Any, State]:
        from ctxsweep.runtime.strategies.users.playback import Playback

        # Taken out, so that an agent that has failed is never asked again.
        playback = context.cache.pop("playback", None)
        if playback is None or not playback.continues_with(history):
            model = _model(history, context)
            playback = Playback(lambda: self.make(model), model, history.counter)
        view = playback.view(history, context.spending, seconds)
        context.cache["playback"] = playback
        return view, state


def _model(history: History, context: Context) -> "BaseChatModel":
    from ctxsweep.runtime.strategies.extractive_model import ExtractiveModel

    return context.model or ExtractiveModel(count_text=history.counter.count_text)


def _unrolled(made: Any) -> Any:
    """A generator does its work when it is read, which must be within the time limit."""
    return list(made) if isinstance(made, Iterator) else made


def _messages(made: Any) -> list[BaseMessage]:
    if isinstance(made, str | Mapping | BaseMessage) or not isinstance(made, Iterable):
        raise StrategyError(f"it returned a {type(made).__name__}, not a list of messages")
    messages = convert_to_messages(made)
    if any(isinstance(message, RemoveMessage) for message in messages):
        raise StrategyError("it returned a RemoveMessage; return the messages to keep")
    return messages


@cache
def strategy_class(loaded: LoadedCode, alias: str | None = None) -> type[Strategy]:
    """The strategy class for loaded code. `alias` is its name in the environment, if any."""
    value, name = loaded.value, alias or loaded.reference.rpartition(":")[2]
    kind = value if isinstance(value, type) else type(value)
    bases: Any
    fields: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    if issubclass(kind, Strategy):
        bases, name = (UsersClass, kind), alias or vars(kind).get("name") or name
        for key, given in ({} if value is kind else value.changed()).items():
            field = kind.model_fields[key]
            fields[key] = (Annotated[field.annotation, field], given)
    elif _is_middleware(value) or _is_factory(value):
        bases, parameters = (UsersMiddleware,), _parameters(value)
    elif isinstance(value, type) or not (callable(value) or hasattr(value, "invoke")):
        raise InputError(
            f"{loaded.reference} is not a function of messages, a Strategy or an AgentMiddleware"
        )
    else:
        bases, parameters = (UsersFunction,), _parameters(value)[1:]
    for parameter in parameters:
        fields |= _field(parameter, loaded.reference)
    made = cast(type[UsersCode], create_model("Users", __base__=bases, **fields))
    made.name, made.loaded, made.written_as = name, loaded, alias or loaded.reference
    made.takes_model = any(map(_wants_model, parameters))
    described = value.__doc__ if inspect.isfunction(value) else kind.__doc__
    made.summary = made.summary or (described or "").strip().partition("\n")[0] or "Your own code."
    return made


def _is_middleware(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and all(map(_is_middleware, value))
    # Code that defines a middleware has imported this, and other code should not have to.
    module = sys.modules.get("langchain.agents.middleware.types")
    kind = value if isinstance(value, type) else type(value)
    return module is not None and issubclass(kind, module.AgentMiddleware)


def _is_factory(value: Callable[..., Any]) -> bool:
    """Whether it is a function with no place for the messages."""
    if not inspect.isfunction(value):
        return False
    first = next(iter(inspect.signature(value).parameters.values()), None)
    if first is None or first.name in (*AXES, "model"):
        return True
    return first.kind is first.KEYWORD_ONLY or type(first.default) in _SIMPLE.values()


def _parameters(value: Any) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(value).parameters.values())
    except (TypeError, ValueError):
        return []


def _wants_model(parameter: inspect.Parameter) -> bool:
    return parameter.name == "model" and parameter.default in (_EMPTY, None)


def _field(parameter: inspect.Parameter, reference: str) -> dict[str, Any]:
    """The strategy's parameter for an argument that is a number, a flag or a text."""
    name, default = parameter.name, parameter.default
    is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    if is_variadic or _wants_model(parameter):
        return {}
    annotation = getattr(parameter.annotation, "__name__", parameter.annotation)
    kind = _SIMPLE.get(str(annotation)) or _SIMPLE.get(type(default).__name__)
    if name in AXES and kind in (int, None):
        default = default if isinstance(default, int) else {"max_tokens": 4000, "size": 10}[name]
        return {name: (int, Field(default, ge=1, le=MAX_BUDGET))}
    if kind is None or name.startswith("_") or hasattr(UsersCode, name):
        if default is _EMPTY:
            raise InputError(f"{reference}: its argument {name} needs a default")
        return {}
    # A text could be a path or an address.
    extra = TRUSTED_ONLY if kind is str else None
    return {name: (kind, Field(... if default is _EMPTY else default, json_schema_extra=extra))}
