import pytest

from ctxsweep.sweeps.store.runs import load_run, run_records, transcript_of
from ctxsweep.sweeps.store.sweeps import find_sweep
from tests.runs.live.provider import calling, sensible


def only_run(store):
    (record,) = run_records(store, [find_sweep(store, "latest").id])
    return load_run(store, record["key"])


def test_the_real_client_drives_the_graph_on_views_that_a_strict_server_accepts(sweep, provider):
    outcome = sweep(strategies=("trimming", "selective"), max_tokens=600, lengths=(2,))
    assert outcome.json["evidence"] == "live"
    assert [row["endings"] for row in outcome.rows] == [{"done": 1}] * 3
    baseline, trimming, _ = outcome.rows
    assert baseline["quality"] == 1
    assert trimming["quality_early"] == 0
    assert sum(row["turns"] for row in outcome.rows) == len(provider.requests)


def test_the_server_refuses_what_the_taught_recipe_leaves(sweep):
    _, recipe = sweep(strategies=("trimming-recipe",), max_tokens=300).rows
    assert recipe["endings"] == {"rejected_view": 1}
    assert "must follow the system prompt" in recipe["reasons"][0]
    assert recipe["quality"] == 0


def test_reported_usage_replaces_the_estimate_and_stands_beside_it(sweep, provider, store):
    provider.cached_tokens = 100
    row = sweep().row
    read = sum(tokens for tokens, _ in provider.billed)
    assert row["input_tokens"] == row["reported_input_tokens"] == read
    turns = only_run(store).turns
    assert row["estimated_input_tokens"] == sum(turn.input_tokens for turn in turns) != read
    assert {turn.reported_cache_read_tokens for turn in turns} == {100}
    assert row["spent_usd"] == pytest.approx(provider.bill) == row["cost_usd"]


def test_missing_usage_is_unknown_and_never_zero(sweep, provider, store):
    provider.reports_usage = False
    row = sweep().row
    assert not {"spent_usd", "reported_input_tokens", "reported_output_tokens"} & row.keys()
    assert row["calls_without_usage"] == row["turns"]
    assert row["input_tokens"] == row["estimated_input_tokens"] > 0
    assert {turn.reported_input_tokens for turn in only_run(store).turns} == {None}


def test_an_unreported_cache_is_unknown_too(sweep):
    assert "reported_cache_read_tokens" not in sweep().row


@pytest.mark.parametrize(
    ("reply", "ending"),
    [
        (calling("leer", '{"doc_id": "doc_1'), "malformed_call"),
        ({"content": '{"name": "leer", "parameters": {"doc_id": "d"}}'}, "call_as_text"),
        ({"content": "I will read `leer` no more."}, "incomplete"),
    ],
)
def test_a_failed_call_is_a_named_result(sweep, provider, store, reply, ending):
    provider.first(None, reply)
    outcome = sweep()
    assert (outcome.status, outcome.row["endings"]) == ("done", {ending: 1})
    assert outcome.row["quality"] == 0
    assert outcome.row["cost_usd"] == pytest.approx(provider.bill)
    assert transcript_of(only_run(store)).messages[-1]["role"] == "assistant"


def test_arguments_that_are_no_object_are_malformed_and_no_outage(sweep, provider):
    provider.first(calling("leer", '["doc_1"]'))
    assert (sweep().row["endings"], len(provider.requests)) == ({"malformed_call": 1}, 1)


@pytest.mark.parametrize("call_id", ["call_0", ""])
def test_a_server_that_repeats_or_omits_call_ids_still_gets_a_valid_history(
    sweep, provider, call_id
):
    def behave(body):
        reply = sensible(body)
        for call in reply.get("tool_calls", ()):
            call["id"] = call_id
        return reply

    provider.behave = behave
    row = sweep().row
    assert (row["quality"], row["flagged_turns"]) == (1, 0)


def test_summaries_are_paid_for_once_and_counted(sweep, provider):
    rows = sweep(strategies=("summary",), max_tokens=500).rows
    assert any("<notes>" in body["messages"][0]["content"] for body in provider.requests)
    assert rows[1]["calls"] > rows[1]["turns"]
    assert sum(row["input_tokens"] for row in rows) == sum(read for read, _ in provider.billed)


def test_the_model_counter_counts_through_the_provider(sweep, monkeypatch):
    def count(self, messages):
        return 1 + len(messages[0].content.split())

    monkeypatch.setattr("langchain_openai.ChatOpenAI.get_num_tokens_from_messages", count)
    in_words, usual = sweep("--counter=model").row, sweep().row
    assert 0 < in_words["peak_tokens"] < usual["peak_tokens"]
