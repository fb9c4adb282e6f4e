import pytest
from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.store.memory import InMemoryStore

from ctxsweep.agent.facts import MOST_TOKENS, FactStore, StoredFact, with_facts, without_facts
from ctxsweep.runtime.history.tokens import TokenCounter
from tests.histories import numbered

MANY = [StoredFact(f"code {n}", f"My code {n} is word{n}.", n) for n in range(300)]


def asking(text):
    return numbered([SystemMessage("Be brief."), HumanMessage(text)])


def test_all_facts_are_listed_past_the_stores_page_of_ten():
    facts = FactStore(InMemoryStore(), "ana@example.org")
    for fact in [*MANY[:25], MANY[0]]:
        facts.put(fact.topic, fact.text)
    assert [fact.topic for fact in facts.all()] == [f.topic for f in [*MANY[1:25], MANY[0]]]


def test_facts_that_fit_make_the_same_prefix_whatever_is_asked():
    one, other = (with_facts(asking(t), MANY[:9], 4000, TokenCounter()) for t in ("code 3", "Hi"))
    assert one[0] == other[0] and one[0].text.count("My code") == 9


@pytest.mark.parametrize("cap", [55, 80, 300, 4000, None])
def test_the_fact_asked_for_goes_in_first_and_the_cap_holds(cap):
    counter, messages = TokenCounter(), asking("What is my code 7?")
    given = with_facts(messages, MANY, cap, counter)
    assert "My code 7 is word7." in given[0].text
    assert counter.total(given) <= min(cap or 10**6, counter.total(messages) + MOST_TOKENS)


def test_no_fact_goes_in_where_none_fits():
    messages = asking("What is my code 7?")
    assert with_facts(messages, MANY, 30, TokenCounter()) == messages


@pytest.mark.parametrize("start", [0, 1], ids=["with a system prompt", "without"])
def test_facts_come_out_again_before_a_view_replaces_the_state(start):
    held = asking("Hi")[start:]
    given = with_facts(held, MANY[:2], None, TokenCounter())
    assert given[0].type == "system" and "word1" in given[0].text
    assert without_facts(given, held) == held
