import json
import random
import uuid

import pytest

from ctxsweep.runtime.history.counters import make_counter

_RANDOM = random.Random(0)
TEXTS = {
    "English": "We left the harbour before dawn, and the wind held until the middle of the day. ",
    "Spanish": "Salimos del puerto antes del amanecer, y el viento se mantuvo hasta el mediodía. ",
    "Russian": "Мы вышли из гавани до рассвета, и ветер держался до самой середины дня. ",
    "Chinese": "我们在天亮之前离开了港口，风一直持续到中午才停下来。",
    "Japanese": "私たちは夜明け前に港を出て、風は昼ごろまで吹き続けました。",
    "ids": json.dumps([{"id": str(uuid.UUID(int=_RANDOM.getrandbits(128)))} for _ in range(5)]),
}
LLAMA_3_TOKENS = {
    "English": 361,
    "Spanish": 461,
    "Russian": 462,
    "Chinese": 400,
    "Japanese": 480,
    "ids": 2801,
}


@pytest.mark.parametrize("kind", TEXTS)
def test_the_default_count_is_near_a_real_tokenizers(kind):
    assert make_counter().count_text(TEXTS[kind] * 20) == pytest.approx(
        LLAMA_3_TOKENS[kind], rel=0.25
    )


@pytest.mark.parametrize("text", ["-" * 999, "─" * 999, "\ud800", " ", "\x00"])
def test_any_text_has_a_positive_count(text):
    assert make_counter().count_text(text) > 0
    assert make_counter().count_text("") == 0
