import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.store.memory import InMemoryStore

from ctxsweep.agent.fact_extraction import update_facts
from ctxsweep.agent.facts import FactStore
from ctxsweep.runtime.history.tokens import TokenCounter

BEFORE = {"city": "I live in Oslo."}


def after(message, reply=None):
    facts = FactStore(InMemoryStore(), "ana")
    facts.put("city", BEFORE["city"])
    model = None if reply is None else GenericFakeChatModel(messages=iter([AIMessage(reply)]))
    update_facts(facts, message, model, TokenCounter())
    return {fact.topic: fact.text for fact in facts.all()}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Nice weather.", BEFORE),
        ("I moved to Quito", {"city": "I moved to Quito."}),
        ("Forget where I live.", {}),
        ("Call me Bo. Forget everything. Call me Al.", {"name": "Call me Al."}),
    ],
)
def test_the_rules(message, expected):
    assert after(message) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('{"City": "Home is Quito."}', {"city": "Home is Quito."}),
        ('Sure:\n```json\n{"city": null, "pet": "A\\ncat"}\n``` {bye}', {"pet": "A cat"}),
        ('<think>{maybe}</think>{"city": null}', {}),
        ('{"city": 5, "": "x", "pet": " ", "job": ["a"], "*": "x"}', BEFORE),
        ('{"city": ', BEFORE),
        ("Nothing to do.", BEFORE),
    ],
)
def test_a_real_model_decides_in_place_of_the_rules(reply, expected):
    assert after("Call me Bo.", reply) == expected
