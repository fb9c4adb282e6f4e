import random
import re

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from ctxsweep.runs.measures.values import occurrences, values_in
from ctxsweep.runtime.history.counters import make_counter
from ctxsweep.runtime.history.messages import calls_of, full_text_of, leaves, role_of
from tests.forgetful import step
from tests.histories import conversation, numbered, turns_of
from tests.replays import replayed

LINE = "The parcel for the order AB-1234 left the depot on Monday morning."


def defined_occurrences(text):
    """Straight from the definition in the docs."""
    for line in text.split("\n"):
        for match in re.finditer(r"[A-Za-z0-9_][A-Za-z0-9_./@-]{2,}[A-Za-z0-9]", line):
            if re.search(r"[0-9_/.@]|[a-z][A-Z]", match[0]):
                yield match[0], line[max(match.start() - 20, 0) : match.end() + 20]


def random_steps(seed):
    rng = random.Random(seed)
    words = ["and", "some", "prose", "\n"] * 8 + [f"id_{n}" for n in range(40)]
    return conversation(
        *(
            step(f"t{n}", " ".join(rng.choices(words, k=25)), ids=" ".join(rng.sample(words, 4)))
            for n in range(25)
        )
    )


def figures(result):
    return result.needs, result.needs_kept, result.needs_in_context


def test_values_are_ids_paths_dates_and_symbols():
    text = "See src/a.py, getUser and a@b.io on 2024-05-01. Not plain, well-known, ABCD or 123."
    assert values_in(text) == ["src/a.py", "getUser", "a@b.io", "2024-05-01"]


def test_values_match_their_definition_on_random_text():
    for seed in range(300):
        text = "".join(random.Random(seed).choices("aaaB1_./@- \né", k=120))
        expected = list(defined_occurrences(text))
        assert list(occurrences(text)) == expected
        assert values_in(text) == list(dict.fromkeys(value for value, _ in expected))


def test_a_lost_need_says_who_needed_it_and_when_it_was_dropped():
    messages = conversation(step("find", LINE), step("b"), step("c"), step("track", id="AB-1234"))
    result = replayed("window:size=2", messages)
    assert figures(result) == (1, 0, 0)
    [item] = result.items
    assert (item.kind, item.question, item.answer) == ("need", "track", "AB-1234")
    assert (item.turn, item.dropped_turn, item.correct, item.in_context) == (4, 3, False, False)
    assert item.fact == "arcel for the order AB-1234 left the depot on M"


def test_a_need_that_is_kept_leaves_no_item():
    result = replayed("baseline", conversation(step("find", LINE), step("track", id="AB-1234")))
    assert (figures(result), result.items) == ((1, 1, 1), [])


def test_a_value_in_view_without_its_line_is_kept_but_not_in_context():
    messages = [HumanMessage("Find AB-1234."), *step("a", LINE), *step("b")]
    result = replayed("window:size=2", numbered([*messages, *step("track", id="AB-1234")]))
    assert figures(result) == (1, 1, 0)
    assert [(i.correct, i.in_context, i.dropped_turn) for i in result.items] == [(True, False, 3)]


def test_a_value_that_no_view_held_was_dropped_on_the_first_turn_after_it():
    padding = "words " * 400
    messages = conversation(step("a"), step("b", padding + LINE + padding), step("c", id="AB-1234"))
    [item] = replayed("trimming:max_tokens=200", messages).items
    assert (item.turn, item.dropped_turn) == (3, 3)


def test_new_values_keys_and_what_only_the_pinned_messages_hold_are_no_needs():
    opening = [SystemMessage("Work in /srv/app."), HumanMessage("Fix bug_17.")]
    uses = step("b", file_path="srv/app", bug="bug_17", title="new_name")
    assert replayed("baseline", numbered([*opening, *step("a", "file_path"), *uses])).needs == 0


def test_a_value_is_one_need_on_a_turn_however_often_it_is_used():
    twice = step("track", id="AB-1234", also=[{"id": "AB-1234"}])
    messages = conversation(step("find", LINE), twice, step("again", id="AB-1234"))
    assert replayed("baseline", messages).needs == 2


def test_actions_in_plain_text_are_not_measurable():
    messages = conversation([AIMessage("open a.py"), HumanMessage("a.py"), AIMessage("edit a.py")])
    assert figures(replayed("baseline", messages)) == (0, 0, 0)


@pytest.mark.parametrize(
    "spec", ["trimming:max_tokens=300", "ledger:max_tokens=200", "window:size=2,delete=true"]
)
def test_the_figures_equal_a_count_by_brute_force(spec):
    for seed in range(4):
        messages, needs, kept, in_context = random_steps(seed), 0, 0, 0
        for history, viewing in turns_of(spec, messages, make_counter()):
            earlier = [m for m in history if role_of(m) != "system"][1:]
            seen = list(defined_occurrences("\n".join(map(full_text_of, earlier))))
            view = "\n".join(map(full_text_of, viewing.view))
            used = "\n".join(leaves([call["args"] for call in calls_of(messages[len(history)])]))
            for value in dict(defined_occurrences(used)).keys() & dict(seen).keys():
                whole = bool(re.search(rf"{value}(?!\d)", view))
                needs, kept = needs + 1, kept + whole
                in_context += whole and any(c in view for other, c in seen if other == value)
        result = replayed(spec, messages)
        assert figures(result) == (needs, kept, in_context)
        assert len(result.items) == needs - in_context > 0


def test_a_longer_id_does_not_keep_a_shorter_one_in_view():
    steps = step("a", "order_12"), step("b", "order_1234"), step("c", id="order_12")
    assert figures(replayed("window:size=2", conversation(*steps))) == (1, 0, 0)


def test_user_text_is_a_mean_over_messages_and_then_over_turns():
    said = ["Plan a trip. Keep it cheap!", "No flights.\nGo in May? Keep it cheap", "好。ok"]
    messages = numbered([m for text in said for m in (HumanMessage(text), AIMessage("Noted."))])
    assert replayed("baseline", messages).user_text_kept == 1
    last_turn = (1 + 1 / 3 + 1) / 3
    kept = replayed("window:size=1", messages).user_text_kept
    assert kept == pytest.approx((1 + 1 + last_turn) / 3)


def test_only_a_result_shortened_before_it_was_seen_whole_makes_a_truncated_turn():
    sizes = (60, 60, 400, 60, 60, 60)
    messages = conversation(*(step(f"t{n}", "words " * size) for n, size in enumerate(sizes)))
    assert replayed("masking:max_tokens=300", messages).truncated_turns == 1
    assert replayed("masking:max_tokens=750", messages).truncated_turns == 0
