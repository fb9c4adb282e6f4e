import random

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from ctxsweep.runs.cache_entries import CacheEntries, CacheEntry
from tests.histories import conversation, exchange, numbered
from tests.replays import replayed


def test_the_entry_is_the_longest_earlier_prompt_that_this_one_starts_with():
    rng, entries, sent = random.Random(0), CacheEntries(), [[]]
    for _ in range(300):
        prompt = rng.choice(sent)[: rng.randint(0, 6)] + rng.choices([-2, -1, 0, 1], k=2)
        shared = max(n for n in range(len(prompt) + 1) if prompt[:n] == sent[-1][:n])
        longest = max(len(old) for old in sent if prompt[: len(old)] == old)
        entry = entries.send([HumanMessage("a")] * len(prompt), prompt, shared, None)
        back = len(prompt) - longest if longest else 0
        assert entry == CacheEntry(longest, back, back)
        sent.append(prompt)


def test_an_entry_that_the_previous_call_left_unused_has_an_age():
    entries, view = CacheEntries(), [HumanMessage("a")]
    prompts = [([0], 0, 100), ([1], 0, 200), ([0, 2], 0, 700), ([0, 3], 1, 800)]
    found = [entries.send(view * len(p), p, shared, time) for p, shared, time in prompts]
    assert [entry.idle_seconds for entry in found] == [None, None, 600, None]


def test_parallel_calls_are_one_position_and_so_are_their_results():
    calls = [{"id": f"c{n}", "name": "read", "args": {}} for n in range(3)]
    results = [ToolMessage("ok", tool_call_id=call["id"]) for call in calls]
    messages = conversation([AIMessage("Three.", tool_calls=calls), *results, AIMessage("Done.")])
    first, second = replayed("baseline", messages).turns
    assert (first.entry_tokens, first.opening_tokens) == (0, 0)
    assert (second.entry_tokens, second.entry_blocks_back) == (first.input_tokens, 3)
    assert second.entry_messages_back == 1


def test_text_that_only_stayed_the_same_is_no_entry():
    body = [message for n in range(6) for message in exchange(f"c{n}", "words " * 50)]
    messages = numbered([SystemMessage("Be exact."), HumanMessage("Go."), *body])
    turns = replayed("langchain-editing:max_tokens=1,keep=1", messages).turns
    assert turns[-1].shared_tokens > turns[-1].entry_tokens == turns[0].input_tokens
    assert turns[-1].opening_tokens == turns[-1].system_tokens
