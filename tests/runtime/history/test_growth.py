import random

from ctxsweep.runtime.history.growth import Growth
from ctxsweep.runtime.history.validity import PairCheck, broken_pairs
from tests.histories import conversation, exchange, random_history

MESSAGES = conversation(exchange("a"), exchange("b"))


def test_only_a_list_that_starts_with_the_last_one_has_grown():
    growth = Growth()
    copies = [message.model_copy() for message in MESSAGES]
    renamed = [message.model_copy(update={"id": f"other{message.id}"}) for message in MESSAGES]
    lists = [MESSAGES[:2], MESSAGES[:4], copies, renamed, renamed[:4], renamed[:2] + renamed[4:]]
    assert [growth.unchanged(messages) for messages in lists] == [0, 2, 4, 0, 0, 0]


def test_checking_only_what_is_new_finds_what_checking_everything_does():
    for seed in range(40):
        rng, messages, check, view = random.Random(seed), random_history(seed), PairCheck(), []
        for message in messages:
            view = [*view, message] if rng.random() < 0.9 else [*view[1:], rng.choice(messages)]
            assert check.broken(view) == broken_pairs(view)


def test_a_lineage_is_trusted_only_while_it_is_the_same():
    growth, lineage = Growth(), object()
    edited = [MESSAGES[0].model_copy(update={"content": "other"}), *MESSAGES[1:]]
    assert growth.unchanged(MESSAGES[:2], lineage) == 0
    own = growth.lineage
    assert (growth.unchanged(MESSAGES[:4], lineage), growth.lineage) == (2, own)
    assert growth.unchanged(edited, object()) == 0
    assert growth.lineage is not own
    assert growth.unchanged(MESSAGES, lineage) == 0
