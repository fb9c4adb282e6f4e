import random

import pytest

from ctxsweep.agent.documents.answers import find_answers
from ctxsweep.agent.documents.passages import cut_into_passages
from ctxsweep.agent.documents.questions import Question
from ctxsweep.runtime.errors import InputError

PASSAGES = [
    "The ferry takes 12 cars. The bridge toll is 12 euros. Dr. Ruiz built it for 1,200 ducats.",
    "The _Aurora_ sails daily. Dogs must stay ashore.\nThere is no bar.",
    "港口九点开门。船长是王明。",
]


def sentence_for(*question, notices=None):
    asked = [Question("q.csv, line 2", *question)]
    (found,) = find_answers(asked, PASSAGES, [] if notices is None else notices)
    return PASSAGES[found.passage][slice(*found.span)].strip()


@pytest.mark.parametrize(
    ("question", "sentence"),
    [
        (("What is the toll?", "12"), "The bridge toll is 12 euros."),
        (("How many cars fit?", "12"), "The ferry takes 12 cars."),
        (("Who built it?", "dr ruiz"), "Dr. Ruiz built it for 1,200 ducats."),
        (("What did it cost?", "1200"), "Dr. Ruiz built it for 1,200 ducats."),
        (("Which ship?", "Aurora"), "The _Aurora_ sails daily."),
        (("船长是谁？", "王明"), "船长是王明。"),
        (("Are dogs allowed?", "no", "dogs must stay ashore"), "Dogs must stay ashore."),
        (("Rules?", "few", "daily. Dogs"), "The _Aurora_ sails daily. Dogs must stay ashore."),
    ],
)
def test_the_sentence_that_answers(question, sentence):
    notices = []
    assert (sentence_for(*question, notices=notices), notices) == (sentence, [])


@pytest.mark.parametrize("question", [("Are dogs allowed?", "no"), ("How much?", "12")])
def test_a_doubtful_choice_is_shown(question):
    notices = []
    sentence = sentence_for(*question, notices=notices)
    assert len(notices) == 1
    assert notices[0].startswith(f"q.csv, line 2: took {sentence!r}")


def test_answers_in_no_document_are_refused_together():
    asked = [Question(f"q.csv, line {n}", "Who?", a) for n, a in enumerate(["Rui", "12", "%"], 2)]
    with pytest.raises(InputError, match=r"line 2: the answer 'Rui' .* in no document.*line 4\)"):
        find_answers(asked, PASSAGES, [])


@pytest.mark.parametrize("seed", range(5))
def test_passages_keep_all_the_text_within_their_size(seed):
    rng = random.Random(seed)
    words = ["Word", "word", "end.", "Dr.", "why?", "x" * 300, "港口。"]
    paragraphs = [" ".join(rng.choices(words, k=rng.randint(1, 80))) for _ in range(20)]
    size = rng.choice([240, 2600])
    passages = cut_into_passages(paragraphs, size)
    assert all(0 < len(passage) <= size for passage in passages)
    assert "".join("".join(passages).split()) == "".join("".join(paragraphs).split())
