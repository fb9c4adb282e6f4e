"""The `strategy` argument of `make_agent`: the shipped middleware and manager, observed."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import BaseChatModel

from ctxsweep.runs.evaluation.call_log import CallLog
from ctxsweep.runtime.shipping.agent_middleware import StrategyMiddleware, middleware
from ctxsweep.runtime.shipping.manager import HistoryManager


class Attachment:
    """One run's strategy. Give the agent `middleware`, or call `manager` in its model node."""

    def __init__(
        self,
        spec: str,
        counter: str,
        task: Any,
        log: CallLog,
        named_model: Callable[[], BaseChatModel | None],
        **options: Any,
    ) -> None:
        self.spec, self.task = spec, task
        self._counter, self._log = counter, log
        self._named_model, self._options = named_model, options

    @property
    def model(self) -> BaseChatModel | None:
        """The model that `--model` names, if it names one."""
        self._log.took_model = True
        return self._named_model()

    def using(self, **options: Any) -> "Attachment":
        """The same strategy, with keyword arguments of `ctxsweep.middleware`, such as `model`."""
        counter, options = options.pop("counter", self._counter), self._options | options
        return Attachment(self.spec, counter, self.task, self._log, self._named_model, **options)

    @cached_property
    def middleware(self) -> AgentMiddleware[Any, Any]:
        made = middleware(self.spec, counter=self._counter, **self._options)
        if isinstance(made, StrategyMiddleware):
            self._watch(made._manager)
        else:
            self._log.took_strategy = self._log.is_opaque = True
        return made

    @cached_property
    def manager(self) -> HistoryManager:
        options: dict[str, Any] = {"model": self._named_model()} | self._options
        return self._watch(HistoryManager(self.spec, counter=self._counter, **options))

    def _watch(self, manager: HistoryManager) -> HistoryManager:
        self._log.took_strategy = True
        if not self._options.get("shadow"):
            manager._watchers.append(self._log.viewed)
        return manager
