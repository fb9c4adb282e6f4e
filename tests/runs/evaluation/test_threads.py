"""What is recorded of each shape of agent."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain.agents.middleware import wrap_model_call
from langchain.tools import tool
from langchain_core.messages import SystemMessage
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import ctxsweep
from ctxsweep.runtime.history.messages import to_openai
from ctxsweep.sweeps.store.runs import transcript_of, whole_runs
from tests.runs.evaluation.agents import BUDGET, TURNS, Reader, agent_with, evaluated, read, tasks

CALL = (100 * 2.5 + 10 * 10) / 1e6


def hand_built(strategy, sends=lambda turn, state: turn.view, prompt="Read."):
    model = Reader().bind_tools([read])

    def call_model(state: ctxsweep.ManagedState):
        turn = strategy.manager.prepare(state, prompt)
        return turn.update(model.invoke(sends(turn, state)))

    builder = StateGraph(ctxsweep.ManagedState)
    builder.add_node("model", call_model).add_node("tools", ToolNode([read]))
    builder.add_edge(START, "model").add_edge("tools", "model")
    return builder.add_conditional_edges("model", tools_condition).compile()


def nested(strategy):
    builder = StateGraph(ctxsweep.ManagedState).add_node("inner", hand_built(strategy))
    return builder.add_edge(START, "inner").compile()


def with_own_prompt(strategy):
    return hand_built(strategy, lambda turn, state: [SystemMessage("Read."), *turn.view], None)


def with_async_tool(strategy):
    @tool("read")
    async def aread(page: int) -> str:
        """Read a page."""
        return read.func(page)

    return agent_with(strategy, tools=[aread])


def with_async_middleware(strategy):
    @wrap_model_call
    async def passes(request, handler):
        return await handler(request)

    return agent_with(strategy, middleware=[strategy.middleware, passes])


async def made_async(strategy):
    return agent_with(strategy, name="reader")


def forgetful(strategy):
    return agent_with(strategy, checkpointer=None)


SHAPES = [hand_built, nested, with_own_prompt, with_async_tool, with_async_middleware]


@pytest.mark.parametrize("make", [*SHAPES, made_async, forgetful])
def test_every_shape_of_agent_is_measured_alike(make, store):
    report = evaluated(make)
    baseline, trimmed = report.rows
    assert (baseline["quality"], trimmed["quality"]) == (1, 0)
    for row in report.rows:
        assert row["sound"] and row["turns"] == row["managed_turns"] == TURNS
        assert row["input_tokens"] == 100 * TURNS and row["tool_calls"] == 3
        assert row["cost_usd"] == row["spent_usd"] == pytest.approx(TURNS * CALL)
    assert baseline["cut_turns"] == 0 < trimmed["cut_turns"]
    transcript = transcript_of(whole_runs(store, report.id)[0])
    assert len(transcript.messages) == 11 and set(transcript.threads) == {""}
    assert transcript.derived == []


def test_it_runs_inside_a_running_event_loop():
    async def notebook():
        return evaluated(with_async_tool, strategies=[])

    assert asyncio.run(notebook()).rows[0]["quality"] == 1


@pytest.mark.parametrize("spec", ["masking", "window:size=3,delete=true"])
def test_the_stored_views_are_what_ships_and_what_the_model_got(spec, store):
    seen, shipped = [], []
    report = evaluated(lambda own: agent_with(own, Reader(prompts=seen)), strategies=[spec])
    run = whole_runs(store, report.id)[1]
    transcript = transcript_of(run)
    assert [transcript.view(t.turn) for t in run.turns] == [
        list(map(to_openai, prompt)) for prompt in seen[TURNS:]
    ]
    assert len(transcript.messages) == 11 and run.turns[-1].view_tokens < 400

    class Shipped:
        middleware = ctxsweep.middleware(run.spec)

    agent = agent_with(Shipped, Reader(prompts=shipped))
    for text in tasks[0]["input"]:
        agent.invoke({"messages": [text]}, {"configurable": {"thread_id": "1"}})
    assert [[m.text for m in p] for p in shipped] == [[m.text for m in p] for p in seen[TURNS:]]


def test_a_subagent_is_charged_at_its_own_price_in_its_own_thread(store):
    @tool("read")
    def delegating(page: int) -> str:
        """Read a page."""
        Reader(model="gpt-4o-mini").invoke(f"Help with {page}")
        return read.func(page)

    report = evaluated(lambda own: agent_with(own, tools=[delegating]))
    for row in report.rows:
        assert (row["turns"], row["managed_turns"], row["sound"]) == (TURNS + 3, TURNS, True)
        assert row["cost_usd"] == pytest.approx(TURNS * CALL + 3 * (15 + 6) / 1e6)
    assert len(set(transcript_of(whole_runs(store, report.id)[0]).threads)) == 4


def test_summaries_are_charged_only_where_a_model_wrote_them():
    seen = []
    specs = ["summary", "summary:writer=extractive"]
    report = evaluated(lambda own: agent_with(own, Reader(prompts=seen)), strategies=specs)
    _, written, extracted = report.rows
    summaries = len(seen) - 3 * TURNS
    assert summaries > 0 and written["turns"] == TURNS
    assert written["cost_usd"] == pytest.approx((TURNS + summaries) * CALL)
    assert extracted["cut_turns"] and extracted["cost_usd"] == pytest.approx(TURNS * CALL)


def test_a_judge_counts_against_the_cap_but_is_not_the_agents_cost():
    report = evaluated(own_check=lambda task, state: bool(Reader().invoke("Good?")), strategies=[])
    assert report.rows[0]["cost_usd"] == pytest.approx(TURNS * CALL)
    assert report.rows[0]["spent_usd"] == pytest.approx((TURNS + 1) * CALL)


def test_a_view_that_is_prepared_and_never_sent_is_not_attached():
    report = evaluated(lambda own: hand_built(own, lambda turn, state: state["messages"]))
    assert not report.rows[1]["sound"]
    assert any("was never attached" in note for note in report.notes)


def test_the_users_own_middleware_is_evaluated_as_it_ships(tmp_path):
    (tmp_path / "own.py").write_text(
        "from langchain.agents.middleware import ClearToolUsesEdit, ContextEditingMiddleware\n"
        f"edit = ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger={BUDGET}, keep=1)])\n"
    )
    row = evaluated(strategies=[f"{tmp_path / 'own.py'}:edit"]).rows[1]
    assert (row["quality"], row["managed_turns"], row["sound"]) == (0, TURNS, True)
    assert 0 < row["cut_turns"] < TURNS


def cleared(*edits):
    return {"response_metadata": {"context_management": {"applied_edits": list(edits)}}}


CLEARED = cleared({"type": "clear_tool_uses_20250919", "cleared_tool_uses": 2})
COMPACTED = {"content": [{"type": "compaction", "content": "Two pages are read."}]}


class Editing(Reader):
    """If it is asked to manage its context, it reports an edit on the call that has two results."""

    change: dict
    always: bool = False

    def bind_tools(self, tools, context_management=None, **options):
        return super().bind_tools(tools).bind(manages=self.always or context_management)

    def _generate(self, messages, stop=None, run_manager=None, **options):
        result = super()._generate(messages, **options)
        [generation] = result.generations
        is_due = options["manages"] and [m.type for m in messages].count("tool") == 2
        update = self.change if is_due else cleared()
        generation.message = generation.message.model_copy(update=update)
        return result


@pytest.mark.parametrize("change", [CLEARED, COMPACTED])
def test_an_edit_that_the_users_middleware_asks_the_provider_for_is_its_cut(change, tmp_path):
    (tmp_path / "own.py").write_text(
        "from langchain.agents.middleware import wrap_model_call\n"
        "@wrap_model_call\n"
        "def edit(request, handler):\n"
        "    return handler(request.override(model_settings={'context_management': True}))\n"
    )
    spec = f"{tmp_path / 'own.py'}:edit"
    report = evaluated(lambda own: agent_with(own, Editing(change=change)), strategies=[spec])
    counts = [(row["cut_turns"], row["provider_edited_turns"]) for row in report.rows]
    assert counts == [(0, 0), (1, 1)]
    assert not any("never cut" in note for note in report.notes)


def test_a_model_that_edits_under_every_strategy_is_noted():
    model = Editing(change=CLEARED, always=True)
    notes = "\n".join(evaluated(lambda own: agent_with(own, model), max_tokens=[9000]).notes)
    assert "baseline: the provider itself cleared or compacted the history on 1 of 5" in notes
    assert "only the provider cut the history" in notes and "never cut" not in notes


def test_missing_usage_is_counted_and_marked():
    report = evaluated(lambda own: agent_with(own, Reader(usage=False)), strategies=[])
    assert report.rows[0]["calls_without_usage"] == TURNS
    assert report.rows[0]["input_tokens"] > 1000 and "spent_usd" not in report.rows[0]
    assert any("reported no usage" in note for note in report.notes)


def test_calls_on_plain_threads_are_seen_too():
    @tool("read")
    def fanning_out(page: int) -> str:
        """Read a page."""
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(Reader().invoke, "ab"))
        return read.func(page)

    (row,) = evaluated(lambda own: agent_with(own, tools=[fanning_out]), strategies=[]).rows
    assert row["cost_usd"] == pytest.approx((TURNS + 6) * CALL)


def test_a_models_own_sloppiness_is_not_held_against_the_strategy():
    class Sloppy(Reader):
        def bind_tools(self, tools, **options):
            return self.bind(tools=tools)

        def _generate(self, *arguments, **options):
            result = super()._generate(*arguments, **options)
            for call in result.generations[0].message.tool_calls:
                call["id"] = "always the same"
            return result

    assert all(row["sound"] for row in evaluated(lambda own: agent_with(own, Sloppy())).rows)
