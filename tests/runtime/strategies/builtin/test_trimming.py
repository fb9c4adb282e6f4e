from ctxsweep.runtime.history.messages import text_of
from ctxsweep.runtime.history.tokens import TokenCounter
from ctxsweep.runtime.history.validity import broken_pairs
from tests.histories import clean_case, view_of

READS = clean_case("one-task-many-reads")[:-1]


def test_the_recipe_leaves_only_the_system_prompt_where_trimming_keeps_the_task_and_the_end():
    assert view_of("trimming-recipe:max_tokens=800", READS) == READS[:1]
    view = view_of("trimming:max_tokens=800", READS)
    assert view[:2] == READS[:2]
    assert view[2:] == READS[2 - len(view) :]
    assert 800 - TokenCounter().total(view) < TokenCounter().total(READS[2:4])


def test_include_system_does_not_guard_the_task():
    view = view_of("trimming:max_tokens=800,pin_task=false", READS)
    assert READS[0] in view
    assert READS[1] not in view
    assert READS[0] not in view_of("trimming:max_tokens=800,include_system=false", READS)


def test_keep_first_sees_only_the_start_in_whole_exchanges():
    messages = clean_case("parallel-calls")[:-1]
    for budget in range(60, 1200, 53):
        view = view_of(f"trimming:max_tokens={budget},keep=first", messages)
        assert view == messages[: len(view)] != messages
        assert broken_pairs(view) is None


def test_start_on_none_can_orphan_a_result():
    messages = clean_case("parallel-calls")[:-1]
    specs = [f"trimming:max_tokens={budget},start_on=none" for budget in range(500, 900, 40)]
    assert any(broken_pairs(view_of(spec, messages)) for spec in specs)


def test_a_result_past_the_budget_keeps_its_start_and_its_end():
    messages = clean_case("oversized-result")
    largest = max(range(len(messages)), key=lambda index: len(messages[index].content))
    view = view_of("trimming:max_tokens=400", messages[: largest + 1])
    whole, cut = text_of(messages[largest]), text_of(view[-1])
    assert 395 <= TokenCounter().total(view) <= 400
    assert (cut[:200], cut[-200:]) == (whole[:200], whole[-200:])
    assert "characters cut" in cut
