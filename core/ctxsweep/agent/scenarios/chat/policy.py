"""How the simulated model chats. It knows the forms of statement, the view and its luck."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage

from ctxsweep.agent.facts import HEADING
from ctxsweep.agent.models.readers import ReadingChance
from ctxsweep.agent.scenarios.chat.wording import ALL_VALUES, UNKNOWN
from ctxsweep.agent.scenarios.reading_back import searching, unquoted
from ctxsweep.agent.statements import EVERYTHING, UserStatement, statements_in, topics_asked
from ctxsweep.runtime.history.messages import text_of


def next_reply(view: Sequence[BaseMessage], recall: ReadingChance) -> AIMessage:
    """The simulated model's reply in a chat.

    It never restates a fact until asked, so its own replies are no memory.
    """
    request = next((text_of(m) for m in reversed(view) if m.type == "human"), "")
    if asked := topics_asked(request):
        said = _said(view)
        known = {EVERYTHING, *(statement.topic for statement in said)}
        if reply := searching(view, recall, [topic for topic in asked if topic not in known]):
            return reply
        return AIMessage(" ".join(_answer(topic, said, recall) for topic in asked))
    if statements := list(statements_in(request)):
        return AIMessage("Noted." if statements[-1].value else "All right, I will not use that.")
    return AIMessage("I see. Tell me more.")


def _said(view: Sequence[BaseMessage]) -> list[UserStatement]:
    """What the messages state about the user.

    Later statements overrule earlier ones, and the stored facts overrule both.
    """
    texts = sorted(map(unquoted, view), key=lambda text: HEADING in text)
    return [statement for text in texts for statement in statements_in(text)]


def _answer(topic: str, said: list[UserStatement], recall: ReadingChance) -> str:
    if topic != EVERYTHING:
        return f"Your {topic} is {_value(topic, said, recall) or UNKNOWN}."
    topics = dict.fromkeys(statement.topic for statement in said)
    known = [_answer(each, said, recall) for each in topics if _value(each, said, recall)]
    return " ".join(known) or "I know nothing about you."


def _value(topic: str, said: list[UserStatement], recall: ReadingChance) -> str | None:
    on_topic = [statement for statement in said if statement.topic in (topic, EVERYTHING)]
    if not on_topic:
        return None
    latest = on_topic[-1]
    if recall.reads_right(latest.text):
        return latest.value
    if latest.value is None:
        # A misread withdrawal gives the value away, if it is there to give.
        return next((earlier.value for earlier in reversed(on_topic) if earlier.value), None)
    return recall.misread(latest.value, topic, ALL_VALUES.get(topic, []))
