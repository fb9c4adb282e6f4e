"""Counts each model call once where conversations overlap, in one file or in several."""

from collections import defaultdict
from dataclasses import fields, replace

from ctxsweep.logs.draft import Draft, LogEntry, fingerprints
from ctxsweep.logs.trace import Call

_MOST_CANDIDATES = 200


def without_repeats(drafts: list[Draft]) -> list[Draft]:
    """Leave each shared call only in the longest draft that has it. The order is kept."""
    holders: dict[int, list[Draft]] = defaultdict(list)
    owners: dict[object, Draft] = {}
    kept: set[Draft] = set()
    ends = {mark for draft in drafts for mark in fingerprints(draft.body)[-1:]}
    for draft in sorted(drafts, key=_size, reverse=True):
        marks = fingerprints(draft.body)
        longer = holders.get(marks[-1], [])[-_MOST_CANDIDATES:] if marks else []
        if whole := next((other for other in longer if _is_start_of(draft, other)), None):
            _merge(draft, whole)
        elif _give_up_repeats(draft, marks, owners):
            kept.add(draft)
            for mark in ends.intersection(marks):
                holders[mark].append(draft)
    return [draft for draft in drafts if draft in kept]


def _size(draft: Draft) -> tuple[int, int]:
    return len(draft.body), sum(entry.call.input_tokens is not None for entry in draft.entries)


def _is_start_of(draft: Draft, whole: Draft) -> bool:
    """Whether a draft with the same opening words is the same run, by its ids, tools and usage."""
    mine, theirs = draft.body, whole.body
    if draft.thread and whole.thread and draft.thread != whole.thread:
        return False
    if len(mine) == len(theirs):
        systems = ([entry.wording for entry in d.system_prompt()] for d in (draft, whole))
        if (
            _differ(*systems)
            or _differ(draft.tools, whole.tools)
            or _differ(draft.model, whole.model)
        ):
            return False
    return not any(
        (one.is_turn and not other.is_turn)
        or _differ(one.id, other.id)
        or _calls_differ(one.call, other.call)
        for one, other in zip(mine, theirs, strict=False)
        if one.role == "assistant"
    )


def _differ(one: object, other: object) -> bool:
    return bool(one and other and one != other)


def _calls_differ(one: Call, other: Call) -> bool:
    return any(
        _differ(getattr(one, field.name), getattr(other, field.name)) for field in fields(Call)
    )


def _merge(draft: Draft, whole: Draft) -> None:
    system = whole.system_prompt()
    body = whole.entries[len(system) :]
    for at, entry in enumerate(draft.body):
        if entry.call != Call() and body[at].is_turn:
            body[at] = replace(body[at], call=body[at].call.filled_from(entry.call))
        # A logged request says more than one that was inferred from a state.
        if entry.request and (entry.request.span or not body[at].request):
            body[at] = replace(body[at], request=entry.request)
    whole.entries = (system or draft.system_prompt()) + body
    whole.tools, whole.model = whole.tools or draft.tools, whole.model or draft.model
    whole.side_calls += draft.side_calls
    if len(draft.body) == len(body):
        _warn(draft, "the same conversation as {}; counted once", whole)
    elif any(entry.is_turn for entry in draft.entries):
        _warn(draft, "this conversation goes on in {}; its calls are counted once", whole)


def _give_up_repeats(draft: Draft, marks: list[int], owners: dict[object, Draft]) -> bool:
    """Turn the calls that a longer draft has into history. False if none of its own remain."""
    body = draft.body
    keys = {
        at: _keys_of_call(body, at, marks[at]) for at, entry in enumerate(body) if entry.is_turn
    }
    repeated = {at: owners[key] for at, found in keys.items() for key in found if key in owners}
    for at in keys.keys() - repeated.keys():
        owners.update(dict.fromkeys(keys[at], draft))
    if not repeated:
        return True
    own = [at for at in keys if at not in repeated and body[at].id]
    start = max((at + 1 for at in repeated if not own or at < own[0]), default=0)
    stop = min((at for at in repeated if own and at > own[-1]), default=len(body))
    body = [entry.carry() for entry in body[:start]] + body[start:stop]
    draft.entries = draft.system_prompt() + body
    owner = next(iter(repeated.values()))
    if between := [at for at in repeated if start <= at < stop]:
        text = "calls that {} also has stand between its own, and are replayed twice: {}"
        _warn(draft, text, owner, len(between))
    if once := len(repeated) - len(between):
        _warn(draft, "calls that {} also has are counted there alone: {}", owner, once)
    has_own_calls = any(entry.is_turn for entry in body)
    if not has_own_calls:
        owner.side_calls += draft.side_calls
    return has_own_calls


def _keys_of_call(body: list[LogEntry], at: int, mark: int) -> list[object]:
    """Keys that identify a call. Two runs may share words, but not an id or an instant too."""
    reply = body[at]
    if reply.id:
        return [(reply.id, reply.wording, body[at - 1].wording if at else 0)]
    ids = [call.id for call in reply.tool_calls if len(call.id) >= 16]
    time = reply.call.timestamp
    return [(mark, key) for key in [*ids[:1], *([time] if time and time % 1 else [])]]


def _warn(draft: Draft, template: str, other: Draft, *details: object) -> None:
    file = "" if other.origin is draft.origin else other.origin.name
    where = ", ".join(filter(None, [file, other.place])) or "another part of the file"
    draft.origin.warn(template, where, *details, place=draft.place)
