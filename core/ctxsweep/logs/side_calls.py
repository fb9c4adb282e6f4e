"""Finds the model calls of a thread that are not turns: summaries, titles, routing, guard rails.

A side call is one whose reply no later request continues. It is told from a conversation's last
turn by its system prompt and tools, or by its reply turning up as the summary of a later request.
"""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import replace
from itertools import takewhile

from ctxsweep.logs.content import plain_text
from ctxsweep.logs.draft import Draft, LogEntry, SideRequest
from ctxsweep.logs.spans import ReplyNode

# How the summaries of LangChain's and deepagents' middleware start, and the prompt that they share.
_SUMMARY_OPENINGS = (
    "Here is a summary of the conversation to date:",
    "You are in the middle of a conversation that has been summarized.",
)
_SUMMARISER_PROMPT = "<role>\nContext Extraction Assistant\n</role>"
_SHORTEST_SUMMARY, _QUOTED_LENGTH = 20, 120
_MOST_CANDIDATES = 200


def is_summary(entry: LogEntry) -> bool:
    """Whether a message is a summary written by LangChain's or deepagents' middleware."""
    return entry.role == "user" and plain_text(entry.blocks).startswith(_SUMMARY_OPENINGS)


def summary_quote(reply: LogEntry) -> str:
    """The start of a reply, by which to find it in a summary. Empty if it is too short to tell."""
    text = plain_text(reply.blocks).strip()
    return text[:_QUOTED_LENGTH] if len(text) >= _SHORTEST_SUMMARY else ""


def is_same_agent(one: Draft, other: Draft) -> bool:
    """Whether two requests have the same tools, or system prompts with mostly the same words."""
    if one.tools and one.tools == other.tools:
        return True
    mine, theirs = _system_words(one), _system_words(other)
    if not mine and not theirs:
        return bool(one.tools) == bool(other.tools)
    return 2 * len(mine & theirs) > len(mine | theirs)


def _system_words(request: Draft) -> set[str]:
    return {word for entry in request.system_prompt() for word in plain_text(entry.blocks).split()}


def take_side_calls(nodes: list[ReplyNode]) -> set[ReplyNode]:
    """Move each side call out of its tree and onto a turn of its thread. Returns those moved."""
    groups: dict[str, list[ReplyNode]] = defaultdict(list)
    for node in nodes:
        groups[node.record.draft.thread or node.record.span.trace].append(node)
    moved = set()
    for name, group in groups.items():
        summaries = _summaries(group)
        side = set(summaries)
        # Calls with no thread or trace in common may have nothing to do with one another.
        if name:
            side |= _other_side_calls([node for node in group if node not in side])
        turns = [node for node in group if node not in side]
        for node in filter(side.__contains__, group if turns else []):
            following = bisect_left(turns, node.number, key=lambda turn: turn.number)
            owner = summaries.get(node) or node.parent or turns[min(following, len(turns) - 1)]
            request = node.record.draft
            entries = [*request.entries[:-1], node.reply]
            owner.side_calls.append(
                SideRequest(replace(request, entries=entries), is_summary=node in summaries)
            )
            if node.parent:
                node.parent.children.remove(node)
            moved.add(node)
    return moved


def _is_dead_end(node: ReplyNode) -> bool:
    return node.logged and not node.children and not node.after and not node.in_state


def _summaries(group: list[ReplyNode]) -> dict[ReplyNode, ReplyNode | None]:
    """The summariser's calls, each with the turn that was first sent its summary, if any."""
    found: dict[ReplyNode, ReplyNode | None] = {}
    waiting: list[tuple[ReplyNode, str]] = []
    for node in group:
        for text in _new_opening(node):
            for call, quote in reversed(waiting[-_MOST_CANDIDATES:]):
                if quote in text and not found.get(call):
                    found[call] = node
                    break
        if _is_dead_end(node):
            if plain_text(node.record.draft.entries[0].blocks).startswith(_SUMMARISER_PROMPT):
                found[node] = None
            if quote := summary_quote(node.reply):
                waiting.append((node, quote))
    # A turn that is itself a side call cannot hold one.
    return {call: None if turn in found else turn for call, turn in found.items()}


def _new_opening(node: ReplyNode) -> list[str]:
    """The texts that a request has in place of the history that the agent cut."""
    if not node.cut or not node.parent:
        return []
    known = {entry.wording for entry in node.parent.record.draft.entries}
    opening = takewhile(lambda entry: entry.role != "assistant", node.record.draft.entries)
    return [plain_text(entry.blocks) for entry in opening if entry.wording not in known]


def _other_side_calls(group: list[ReplyNode]) -> set[ReplyNode]:
    """The dead ends that were not made by an agent which holds a conversation in this thread."""
    ends = {node for node in group if _is_dead_end(node) and not _answers_with_tools_at_hand(node)}
    agents: list[Draft] = []
    for node in group if ends else []:
        if node not in ends and not _is_among(node, agents):
            agents.append(node.record.draft)
    others = {node for node in ends if agents and not _is_among(node, agents)}
    # The only call that follows a reply may be another agent's last turn. It is a side call only
    # if its prompt is also used for one elsewhere.
    side = {n for n in others if not n.parent or not others.issuperset(n.parent.children)}
    prompts = [node.record.draft for node in side]
    return side | {node for node in others - side if _is_among(node, prompts)}


def _answers_with_tools_at_hand(node: ReplyNode) -> bool:
    """An agent's reply, or a subagent's. A call for structured output always uses its one tool."""
    tools = node.record.draft.tools
    return len(tools) > 1 or (bool(tools) and not node.reply.tool_calls)


def _is_among(node: ReplyNode, requests: list[Draft]) -> bool:
    return any(is_same_agent(node.record.draft, other) for other in requests[-_MOST_CANDIDATES:])
