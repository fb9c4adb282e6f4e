import pytest

from ctxsweep.agent.answers import holds_answer


@pytest.mark.parametrize(
    ("text", "answer", "held"),
    [
        ("Your city is _Oslo_.", "oslo", True),
        ("It cost __4,512__ in all.", "4512", True),
        ("It cost 45120.", "4512", False),
        ("它从青岛出发。", "青岛", True),
        ("Anything at all.", "", False),
    ],
)
def test_every_grader_finds_an_answer_the_same_way(text, answer, held):
    assert holds_answer(text, answer) == held
