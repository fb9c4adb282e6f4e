"""The base class of the strategies that cut rarely, and leave a note in place of what goes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar

from ctxsweep.runtime.history.history import History
from ctxsweep.runtime.history.messages import full_text_of, note
from ctxsweep.runtime.strategies.base import Capped, Context, State, View
from ctxsweep.runtime.strategies.fitting import Cutter, find, ids_of, indices_of, mark
from ctxsweep.runtime.strategies.notes import writing
from ctxsweep.runtime.strategies.notes.ranking import Candidates, Priorities, ranked_entries
from ctxsweep.runtime.strategies.notes.sources import Source, read_sources
from ctxsweep.runtime.strategies.notes.text import Text, parsed, values_in

_BUDGETS_READ = 3
"""A cut reads so many budgets back. From before that, only what the last note held can stay."""
_FIRST_READ = 100_000
"""The tokens that a cut reads in full if the state names no sources."""
_USER_SHARE, _MOST_USER_SHARE, _CHAT_SHARE = 0.4, 0.6, 0.9
_AGENT_SHARE, _LIST_SHARE, _LIST_SHARE_WITH_HANDLES = 0.1, 0.06, 0.2
_MOST_LIST_TOKENS = 200
"""For a list of cut results that has no handles."""


@dataclass(frozen=True)
class Shares:
    """How much of the room a cut fills."""

    recent: float
    """With the newest messages."""
    older: float
    """With the note, and with older messages that stay whole."""


class NoteStrategy(Capped):
    """Between two cuts the view only grows at its end, so that the provider's cache holds."""

    priorities: ClassVar[Priorities]
    most_statement_tokens: ClassVar[float] = 200
    """A limit on the agent's own statements, however large their share of the note would be."""

    @property
    def shares(self) -> Shares:
        raise NotImplementedError

    def keep_whole(
        self, cutter: Cutter, start: int, sources: list[Source], tokens: float
    ) -> tuple[list[int], float]:
        """Share out `tokens`: the older messages that stay whole, and the tokens for excerpts."""
        return [], tokens

    @property
    def keeps_text(self) -> bool:
        return True

    def apply(self, history: History, state: State, context: Context) -> tuple[View, State]:
        if history.tokens() <= self.max_tokens:
            return history[:], state
        cutter = self.cutter(history, state, context)
        view = _view(cutter, state, context)
        if history.counter.total(view) <= cutter.budget:
            return view, state
        cutter, held = self.cutter_for_a_cut(history, context)
        state = held | self._cut(cutter, state)
        return cutter.fit(_view(cutter, state, context)), state

    def _cut(self, cutter: Cutter, before: State) -> State:
        """Fill the shares with the newest messages, the user's words, whole messages, excerpts."""
        history, counter = cutter.history, cutter.history.counter
        start = cutter.cut(cutter.room * self.shares.recent)
        free, share = cutter.room - cutter.recent(start), cutter.room * self.shares.older
        # A new result is never shortened for the note's sake, unless it cannot stay whole anyway.
        left = min(share, free) if free >= 0 else share / 2
        frame = counter.measure(note(writing.OPENING + "\n" * 4))
        candidates = self._candidates(cutter, before)
        sources = [own.source for own in candidates]

        chat = _CHAT_SHARE - _share_of_tools(sources)
        limits = ((left - frame) * max(own, chat) for own in (_USER_SHARE, _MOST_USER_SHARE))
        words = writing.users_words(history, {*cutter.pins, *range(start, len(history))}, *limits)
        said = writing.spoken(words.values())
        opening = frame + counter.count_text(said)
        whole, left = self.keep_whole(cutter, start, sources, left - opening)

        cutter = cutter.holding(whole)
        kept = cutter.fit(cutter.view(start), reserve=max(int(left) + opening, 0))
        gone, seen = _gone_and_seen(history, candidates, kept, words.keys())
        parts, quoted = self._record(history, gone, [*seen, *map(parsed, words.values())], left)
        parts = [part for part in (said, *parts) if part]
        state: State = {
            "start": mark(history, start),
            # An earlier request stays until the next cut: to take it out would break the cache.
            "whole": ids_of(history, set(cutter.pins) - cutter.stubs.keys()),
            "id": f"{self.name}-at-{history[-1].id}",
            "note": "\n".join([writing.OPENING, *parts]) if parts else "",
            "sources": ids_of(history, {*whole, *(source.index for source in quoted)}),
        }
        if free < share and "note" in before:
            # One large result has squeezed this note, which must not lose the last one for good.
            last = {key: before[key] for key in ("note", "sources") if key in before}
            state["fuller"] = before.get("fuller", last)
        return state

    def _candidates(self, cutter: Cutter, before: State) -> list[Candidates]:
        """All lines of the last few budgets. From before those, only what the last cut kept."""
        history = cutter.history
        last_cut = (
            find(history, before["start"]) if "sources" in before else cutter.cut(_FIRST_READ)
        )
        first = min(last_cut, cutter.cut(self.max_tokens * _BUDGETS_READ))
        cuts: list[State] = [before, before.get("fuller", {})]
        older = [i for cut in cuts for i in _sources_of(cut, history)]
        calls = [history.block_at(index).start for index in older]
        indices = {*older, *calls, *range(first, len(history))}
        noted = {value for cut in cuts for value in values_in(cut.get("note", ""))}
        return [
            Candidates.all_of(source) if source.index >= first else Candidates.among(source, noted)
            for source in read_sources(history, indices, self.max_tokens)
        ]

    def _record(
        self, history: History, gone: list[Candidates], seen: list[Text], tokens: float
    ) -> tuple[list[str], list[Source]]:
        """The parts of the note that follow the user's words, and the sources that they quote."""
        counter, sources = history.counter, [own.source for own in gone]
        replies = [source for source in sources if source.role == "assistant"]
        allowed = min(tokens * _AGENT_SHARE, self.most_statement_tokens)
        stated, stated_in = writing.agents_words(replies, allowed, counter)
        allowed = min(tokens * _LIST_SHARE, _MOST_LIST_TOKENS)
        if self.recall:
            allowed = tokens * _LIST_SHARE_WITH_HANDLES
        listed = writing.cut_results(history, sources, allowed, handles=self.recall)
        tokens -= counter.count_text(stated) + counter.count_text(listed)
        seen = [*seen, Text(stated.replace(writing.AGENT, "")), Text(listed)]
        ranking = ranked_entries(gone, seen, tokens * writing.CHARACTERS_PER_TOKEN, self.priorities)
        lines, quoted = writing.excerpts(ranking, tokens, counter)
        return [stated, listed, lines], stated_in + quoted


def _sources_of(cut: State, history: History) -> Sequence[int]:
    """The messages that a cut kept something of. Earlier releases' checkpoints do not list them."""
    if "sources" in cut:
        return indices_of(history, cut["sources"])
    return range(len(history)) if cut.get("note") else []


def _gone_and_seen(
    history: History, candidates: list[Candidates], kept: View, users: Collection[int]
) -> tuple[list[Candidates], list[Text]]:
    """What the note may quote, and the texts that the rest of the view shows.

    `users` are the user's messages that the note holds. Another may have been corrected by one
    that is gone too, so it is not quoted.
    """
    intact: set[int] = set()
    seen: list[Text] = []
    for message in kept:
        index = history.index_of(message.id)
        if index is not None and message is history[index]:
            intact.add(index)
        else:  # It was shortened or replaced, so the note may quote what it has lost.
            seen.append(Text(full_text_of(message)))
    gone = []
    for own in candidates:
        index, role = own.source.index, own.source.role
        if index not in intact:
            if role != "user" or index in users or not writing.is_users_own(history[index]):
                gone.append(own)
        # What a tool said of a value is news, even if the system prompt or the task names it.
        elif index >= history.system_count and index != history.task_index:
            seen.append(own.source.text)
    return gone, seen


def _view(cutter: Cutter, state: State, context: Context) -> View:
    history = cutter.history
    # Checkpoints of `ledger` may say "pins".
    whole = state.get("whole") or state.get("pins") or []
    notes = context.notes(state["note"], state["id"]) if state.get("note") else []
    return cutter.holding(indices_of(history, whole)).view(find(history, state.get("start")), notes)


def _share_of_tools(sources: list[Source]) -> float:
    """How much of the text is calls and results. Where little is, the user's words get more."""
    tools = sum(len(source.text.text) for source in sources if source.call)
    return tools / max(sum(len(source.text.text) for source in sources), 1)
