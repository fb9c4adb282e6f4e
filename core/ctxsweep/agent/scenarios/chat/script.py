"""What the user says, and the answer key, generated from the seed.

Each round of small talk draws from a generator of its own, so a longer script is a shorter one
with more small talk mixed in, and nothing else changed.
"""

import random
from dataclasses import dataclass
from itertools import product

from ctxsweep.agent.scenarios.base import Round
from ctxsweep.agent.scenarios.chat import wording
from ctxsweep.agent.scenarios.shapes import in_words

THREADS = ("first", "second", "third")
SMALL_TALK_CHARACTERS = (600, 1400)

_PLOTS = (
    # The kind, then the threads in which the fact is stated, revised and asked for.
    ("same_thread", 0, None, 0),
    ("same_thread", 1, None, 1),
    ("new_thread", 0, None, 1),
    ("new_thread", 1, None, 2),
    ("changed", 0, 0, 0),
    ("changed", 0, 1, 2),
    ("forgotten", 1, 1, 1),
    ("forgotten", 0, 1, 2),
)
_FACTS_PER_PLOT = 3

_Line = tuple[int, float, str]
"""The thread, the place in it, and the text. Talk is from 0 to 1, and questions come after."""


@dataclass(frozen=True)
class GradedQuestion:
    """A graded question about something that the user said earlier."""

    kind: str
    text: str
    answer: str
    fact: str
    withdrawn: str | None
    """The value that must not come back."""


@dataclass(frozen=True)
class Script:
    """The user's messages in a chat, and the questions among them that are graded."""

    rounds: list[Round]
    questions: list[GradedQuestion]


def make_script(length: int, seed: int, *, mixed: bool = False) -> Script:
    rng = random.Random(f"chat {seed}")
    known = wording.FIGURE_VALUES | wording.WORD_VALUES if mixed else wording.VALUES
    values = {topic: rng.sample(choices, len(choices)) for topic, choices in known.items()}
    topics = rng.sample(list(values), len(values))
    if mixed:
        topics = _evenly_by_shape(topics, rng)
    lines: list[_Line] = [(thread, -1, wording.GREETING) for thread in range(len(THREADS))]
    questions = []
    for (kind, stated_in, revised_in, asked_in), _ in product(_PLOTS, range(_FACTS_PER_PLOT)):
        topic = topics.pop()
        answer, withdrawn = values[topic][0], None
        fact = wording.STATEMENT.format(topic, answer)
        places = [rng.random(), rng.random()]
        stated_at, revised_at = sorted(places) if revised_in == stated_in else places
        lines.append((stated_in, stated_at, fact))
        if revised_in is not None:
            if kind == "changed":
                answer = values[topic][1]
                fact = wording.CHANGE.format(topic, answer)
            else:
                answer, withdrawn, fact = wording.UNKNOWN, answer, wording.WITHDRAWAL.format(topic)
            lines.append((revised_in, revised_at, fact))
        questions.append(
            GradedQuestion(kind, wording.QUESTION.format(topic), answer, fact, withdrawn)
        )
        lines.append((asked_in, 1 + rng.random(), questions[-1].text))
    others = {topic: shuffled[2:] for topic, shuffled in values.items()}
    lines += [_small_talk(number, seed, others) for number in range(length)]
    return Script([Round(text, THREADS[thread]) for thread, _, text in sorted(lines)], questions)


def _evenly_by_shape(topics: list[str], rng: random.Random) -> list[str]:
    """The topics, ordered so that each kind of question gets as many figures as words."""
    words = [topic for topic in topics if topic in wording.WORD_VALUES]
    figures = [topic for topic in topics if topic not in words]
    kinds = {kind for kind, *_ in _PLOTS}
    plain = [each for _ in kinds for each in in_words(len(topics) // len(kinds), rng)]
    return [(words if is_plain else figures).pop() for is_plain in plain]


def _small_talk(number: int, seed: int, values: dict[str, list[str]]) -> _Line:
    """A message that is not graded.

    It holds a fact about someone else, so that no strategy can tell facts by their words.
    """
    rng = random.Random(f"small talk {seed} {number}")
    topic = rng.choice(list(values))
    friend, value = rng.choice(wording.FRIENDS), rng.choice(values[topic])
    sentences = [wording.HEARSAY.format(friend, topic, value)]
    room = rng.randint(*SMALL_TALK_CHARACTERS)
    while room > 0:
        parts = (wording.WHEN, wording.WHO, wording.WHAT, wording.REMARKS)
        sentences.append("{} {} {}, {}.".format(*map(rng.choice, parts)))
        room -= len(sentences[-1])
    rng.shuffle(sentences)
    return number % 2, rng.random(), " ".join(sentences)
