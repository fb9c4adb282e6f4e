"""How the simulated model uses the tool that reads cut messages back, where it is offered one."""

from collections.abc import Iterable, Sequence

from langchain_core.messages import AIMessage, BaseMessage

from ctxsweep.agent.models.readers import ReadingChance
from ctxsweep.runtime.history.messages import calls_of, text_of
from ctxsweep.runtime.strategies.recall import RECALL, handle_of
from ctxsweep.runtime.strategies.terms import QUOTE


def searching(
    view: Sequence[BaseMessage], recall: ReadingChance, lacking: Iterable[str], text: str = ""
) -> AIMessage | None:
    """A reply that searches for what the view lacks; None if its last reply did just that."""
    if RECALL not in recall.added_tools:
        return None
    last = next((m for m in reversed(view) if m.type in ("ai", "human")), None)
    if last is None or any(call["name"] == RECALL for call in calls_of(last)):
        return None
    calls = [
        {"name": RECALL, "args": {"search": words}, "id": f"back_{handle_of(last)[1:]}_{number}"}
        for number, words in enumerate(lacking)
    ]
    return AIMessage(text, tool_calls=calls) if calls else None


def unquoted(message: BaseMessage) -> str:
    """Its text, without the marks with which a search quotes what it found."""
    text = text_of(message)
    return text.replace(f"\n{QUOTE}", "\n") if message.type == "tool" else text


def is_partial(message: BaseMessage) -> bool:
    """Whether a result says that its middle was cut."""
    return message.type == "tool" and " characters cut" in text_of(message)
