"""What the views of a plain replay kept: values, quotes, passages, the user's words and results."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from langchain_core.messages import BaseMessage

from ctxsweep.agent.items import Item
from ctxsweep.runs.measures.needs import Need, Needs
from ctxsweep.runs.measures.needs_in_view import NeedsInView
from ctxsweep.runs.measures.values import occurrences
from ctxsweep.runs.records import NeedKind, RunResult
from ctxsweep.runtime.history.messages import role_of, text_of

_MESSAGE_WEIGHT = 2**40
"""Shared out among a message's sentences. Whole numbers add up without drifting."""


class Retention:
    """Measures what a replay's views kept. Call `see` on each turn, once its view is made."""

    def __init__(self, messages: Sequence[BaseMessage], needs: Needs, in_view: NeedsInView) -> None:
        self._messages, self._needs, self._in_view = messages, needs, in_view
        self._positions: list[int] = []
        self._needed: Counter[NeedKind] = Counter()
        self._kept: Counter[NeedKind] = Counter()
        self._lost: list[Item] = []
        self._truncated_turns = 0
        self._contexts = _Contexts(needs)
        self._user_text = _UserText(needs, in_view)

    def see(self, position: int, view: Sequence[BaseMessage]) -> None:
        self._positions.append(position)
        for need in self._needs.at(position):
            self._needed[need.kind] += 1
            self._kept[need.kind] += need.text in self._in_view.holders
            if need.kind == NeedKind.VALUE:
                self._check_context(need, position)
        self._user_text.see(position)
        self._truncated_turns += self._shortens_a_new_result(position, view)

    def fill(self, result: RunResult) -> None:
        value, quote, passage = NeedKind.VALUE, NeedKind.QUOTE, NeedKind.PASSAGE
        result.needs, result.needs_kept = self._needed[value], self._kept[value]
        result.needs_in_context, result.items = self._needed[value] - len(self._lost), self._lost
        result.quotes, result.quotes_kept = self._needed[quote], self._kept[quote]
        result.passages, result.passages_kept = self._needed[passage], self._kept[passage]
        shares = self._user_text.shares
        result.user_text_kept = sum(shares) / len(shares) if shares else None
        result.truncated_turns = self._truncated_turns

    def _check_context(self, need: Need, position: int) -> None:
        """Note a value that is out of view, or in view without its context."""
        in_view, source = self._in_view, self._needs.latest_source(need, position)
        if source in in_view.references:
            return
        holders, contexts = in_view.holders.get(need.text, ()), self._contexts.of(need, position)

        def has(reference: int, wordings: Iterable[str]) -> bool:
            return any(map(in_view.text(reference).__contains__, wordings))

        if any(has(reference, reversed(contexts)) for reference in holders):
            return
        departures = in_view.departures(need.text)
        left = next((turn for turn, gone in departures if not holders or has(gone, contexts)), 0)
        item = Item("need", need.tool, need.text, bool(holders), len(self._positions))
        item.fact, item.in_context = next(reversed(contexts)), False
        item.dropped_turn = max(left, bisect_right(self._positions, source) + 1)
        self._lost.append(item)

    def _shortens_a_new_result(self, position: int, view: Sequence[BaseMessage]) -> bool:
        lengths = {}
        for index in reversed(range(position)):
            message = self._messages[index]
            if role_of(message) == "assistant":
                break
            if role_of(message) == "tool" and index not in self._in_view.references:
                lengths[message.__dict__["tool_call_id"]] = len(text_of(message))
        # By the call's id, since users' strategies may rebuild a result under another of its own.
        return bool(lengths) and any(
            len(text_of(message)) < lengths[call]
            for message in view
            if (call := message.__dict__.get("tool_call_id")) in lengths
        )


class _Contexts:
    """The wordings in which each value has stood so far. They are read only when asked for."""

    def __init__(self, needs: Needs) -> None:
        self._needs = needs
        self._of_value: dict[str, dict[str, None]] = defaultdict(dict)
        self._sources_read: Counter[str] = Counter()

    def of(self, need: Need, position: int) -> dict[str, None]:
        """The wordings of a value so far, the latest last."""
        contexts = self._of_value[need.text]
        for index in self._needs.sources(need, position, skip=self._sources_read[need.text]):
            self._sources_read[need.text] += 1
            lines = [line for line in self._needs.texts[index].split("\n") if need.text in line]
            for value, context in occurrences("\n".join(lines)):
                if value == need.text:
                    contexts.pop(context, None)
                    contexts[context] = None
        return contexts


class _UserText:
    """For each turn, the share of a human message's sentences in view: the mean over messages."""

    def __init__(self, needs: Needs, in_view: NeedsInView) -> None:
        self.shares: list[float] = []
        self._in_view = in_view
        self._coming = [item for item in reversed(needs.sentences.items()) if item[1]]
        self._weights: Counter[str] = Counter()
        self._kept = self._total = 0

    def see(self, position: int) -> None:
        self._kept += sum(self._weights[text] for text in self._in_view.appeared)
        self._kept -= sum(self._weights[text] for text in self._in_view.vanished)
        while self._coming and self._coming[-1][0] < position:
            _, sentences = self._coming.pop()
            weight = _MESSAGE_WEIGHT // len(sentences)
            for sentence in sentences:
                self._weights[sentence] += weight
                self._total += weight
                if sentence in self._in_view.holders:
                    self._kept += weight
        if self._total:
            self.shares.append(self._kept / self._total)
