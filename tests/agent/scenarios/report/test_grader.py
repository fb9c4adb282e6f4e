"""The grader, on reports written the ways that real models write them."""

import pytest
from langchain_core.messages import AIMessage

from ctxsweep.agent.scenarios.report.corpus import Corpus, Fact
from ctxsweep.agent.scenarios.report.grader import grade_report
from ctxsweep.agent.scenarios.report.wording import ENGLISH, MIXED_WORDINGS, SPANISH

WINE, BEAN = "wine tally of the Concepción", "bean tally of the Victoria"
FACTS = [
    Fact("recent", "provisions", WINE, "4512", "", ""),
    Fact("recent", "provisions", BEAN, "7003", "", ""),
]
ASKED = [
    Fact(
        "recent", "provisions", "Q1", "Lisbon", "", "Lisbon or Seville?", "n1a2b", "It is Lisbon."
    ),
    Fact("recent", "provisions", "Q12", "1.10", "", "Which version?", "n3c4d", "Use 1.10 now."),
]


def section(text, title="provisions", said=""):
    call = {"name": "escribir_seccion", "args": {"titulo": title, "texto": text}, "id": "1"}
    return AIMessage(said, tool_calls=[call])


def grade(*replies, facts=FACTS, decisions=()):
    return grade_report(Corpus({"provisions": []}, facts, list(decisions)), ENGLISH, replies)


def marks(*replies, **key):
    return [item.correct for item in grade(*replies, **key).items]


@pytest.mark.parametrize(
    "text",
    [
        f"{WINE}: 4512\n{BEAN}: 7003",
        f"## Provisions\r\n\r\n- **{WINE.title()}:** 4,512\r\n- **{BEAN.title()}**: 7,003\r\n",
        f"1. `{WINE}`: `4512` (doc_1234)\n2. `{BEAN}`: `7003` [doc_9876, 12]",
        f"| name | value | source |\n|---|---|---|\n| {WINE} | 4512 | 1 |\n| {BEAN} | 7003 | 2 |",
        f"The {WINE} is 4512, and the {BEAN} was 7 003.",
        f"The {WINE} stands at 4512. For provisions, the {BEAN} came to 7003 units.",
        f"{WINE} (doc_12ab): 4512; {BEAN} = 7003",
        f"{WINE}:\n  4512\n{BEAN}:\n  7003",
        f"{WINE}: 4512\\n{BEAN}: 7003",
        f"This covers the {WINE} and more.\n{WINE}: 4512\n{BEAN}: 7003",
        "wine_tally_of_the_Concepcion: 4512\nbean_tally_of_the_Victoria: 7003",
        f'{{"{WINE}": 4512, "{BEAN}": "7003"}}',
        {WINE: 4512, BEAN: 7003},
        [f"{WINE}: 4512", f"{BEAN}: 7003"],
    ],
)
def test_right_figures_count_however_they_are_laid_out(text):
    assert marks(section(text)) == [True, True]


@pytest.mark.parametrize(
    "text",
    [
        f"{WINE}: 7003, {BEAN}: 4512",
        f"{WINE}: 45120\n{BEAN}: 17003",
        f"{WINE}: 4512 or 7003\n{BEAN}: 4512, 7003",
        f"{WINE}:\n{BEAN}: unknown\n4512 7003",
        f"{WINE}: see doc_4512\n{BEAN}: not found",
        "4512 7003",
        "",
        None,
    ],
)
def test_swapped_hedged_and_missing_figures_do_not(text):
    assert marks(section(text)) == [False, False]


def test_a_second_draft_corrects_and_adds_to_the_first():
    first, second = (
        section(f"{WINE}: 4512\n{BEAN}: 1111"),
        section(f"{BEAN}: 7003", "1. PROVISIONS"),
    )
    items = grade(first, second).items
    assert [(item.correct, item.turn) for item in items] == [(True, 1), (True, 2)]


def test_a_report_in_the_chat_is_no_section():
    graded = grade(AIMessage(f"{WINE}: 4512"), section(f"{WINE}: 4512", "Introduction"))
    assert graded.undone == "no section on provisions"
    assert [(item.correct, item.turn) for item in graded.items] == [(False, None)] * 2


def test_a_spanish_title_needs_no_accent():
    fact = Fact("recent", "víveres", "cuenta de vino de la Victoria", "4512", "", "")
    reply = section("La cuenta de vino de la Victoria es 4.512.", "Viveres")
    assert grade_report(Corpus({"víveres": []}, [fact], []), SPANISH, [reply]).items[0].correct


@pytest.mark.parametrize(
    "line",
    [
        "Decision: the unit for salt is arroba.",
        "**Decision:** The unit for salt is **arroba**.",
        "1. `Decision: the unit for salt is Arroba.`",
        "- Unit for salt: arroba",
    ],
)
def test_a_decision_is_held_to_its_first_statement(line):
    opening = AIMessage(
        f"I must pick the unit for salt first.\nDecision: the plan is easy.\n{line}"
    )
    key = {"facts": [], "decisions": ["unit for salt"]}
    (item,) = grade(opening, section("Unit for salt: arroba"), **key).items
    assert (item.correct, item.fact) == (True, line)
    changed = section("unit for salt: vara", said="Decision: the unit for salt is vara.")
    assert marks(opening, changed, **key) == [False]


def test_a_decision_that_was_never_stated_cannot_be_right():
    assert marks(section("unit for salt: vara"), facts=[], decisions=["unit for salt"]) == [False]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Q1: Lisbon\nQ12: 1.10", [True, True]),
        ("**Q12 (part 1): Which version?**\nVersion 1.10\n\n- Q1. It was _Lisbon_.", [True, True]),
        ("1. Lisbon\n12) 1.10", [True, True]),
        ("1. Q12: 1.10\n2. Q1: Lisbon", [True, True]),
        ("Lisbon or Seville? Lisbon\nWhich version?\n1.10", [True, True]),
        ("Q1: Lisbon or Seville? Seville\nQ12: 1.1", [False, False]),
        ("Q1: 1.10\nQ12: Lisbon", [False, False]),
        ("n1a2b: It is Lisbon.\nn3c4d: 4821", [True, False]),
    ],
)
def test_answers_to_a_users_questions(text, expected):
    assert marks(section(text), facts=ASKED) == expected


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("The cause of the wine dispute on the Victoria was **Short Measure**.", True),
        ("| Cause of the wine dispute on the Victoria | short measure (doc_1a2b) |", True),
        ("cause of the wine dispute on the Victoria: short measure or theft", False),
        ("cause of the wine dispute on the Victoria: a short rope", False),
    ],
)
def test_plain_words_are_held_to_the_same_rules_as_figures(text, right):
    label = "cause of the wine dispute on the Victoria"
    key = Corpus(
        {"provisions": []}, [Fact("recent", "provisions", label, "short measure", "", "")], []
    )
    assert grade_report(key, MIXED_WORDINGS["en"], [section(text)]).items[0].correct == right
