"""Compares the `auto` and `approximate` counters with real tokenizers.

The estimate was fitted on none of these texts. It needs Vim's tutor (Debian's `vim-runtime`), the
Hugging Face Hub, and two vocabularies: `pip install --no-deps dashscope mistral-common`.
"""

import argparse
import base64
import json
import random
import re
import time
import uuid
from importlib.util import find_spec
from pathlib import Path

import tiktoken

from ctxsweep.runtime.history.counters import make_counter

LLAMA_3 = "hf:HuggingFaceTB/SmolLM3-3B"  # It uses Llama 3's vocabulary.
QWEN_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
TUTORS = {
    "English": "tutor.utf-8",
    "Spanish": "tutor.es.utf-8",
    "Russian": "tutor.ru.utf-8",
    "Chinese": "tutor.zh_cn.utf-8",
    "Japanese": "tutor.ja.utf-8",
    "Korean": "tutor.ko.utf-8",
}


def package_folder(name):
    return Path(find_spec(name).origin).parent


def counter_of(pattern, ranks):
    encoding = tiktoken.Encoding("", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    return lambda text: len(encoding.encode_ordinary(text))


def qwen():
    lines = (package_folder("dashscope") / "resources/qwen.tiktoken").read_text().splitlines()
    ranks = {base64.b64decode(token): int(rank) for token, rank in map(str.split, lines)}
    return counter_of(QWEN_PATTERN, ranks)


def mistral():
    data = json.loads((package_folder("mistral_common") / "data/tekken_240911.json").read_bytes())
    config = data["config"]
    used = data["vocab"][: config["default_vocab_size"] - config["default_num_special_tokens"]]
    return counter_of(
        config["pattern"], {base64.b64decode(t["token_bytes"]): t["rank"] for t in used}
    )


def prose(path):
    """Without the tutor's ruled lines and indentation, which would hide the language."""
    lines = [" ".join(line.split()) for line in path.read_text(encoding="utf-8").splitlines()]
    return "\n".join(line for line in lines if line and not re.search(r"[~=*]{5}", line))


def orders():
    rng = random.Random(0)
    rows = [
        {
            "id": str(uuid.UUID(int=rng.getrandbits(128))),
            "customer": f"cus_{base64.b64encode(rng.randbytes(12), b'xy').decode()}",
            "created": 1_700_000_000 + rng.randrange(10**8),
            "status": rng.choice(["paid", "open", "refunded"]),
        }
        for _ in range(300)
    ]
    return json.dumps(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tutor", type=Path, default=Path("/usr/share/vim/vim90/tutor"))
    folder = parser.parse_args().tutor
    sources = sorted((package_folder("langchain_core") / "messages").glob("*.py"))
    texts = {language: prose(folder / name) for language, name in TUTORS.items()}
    texts["Python code"] = "".join(path.read_text(encoding="utf-8") for path in sources)
    texts["JSON full of ids"] = orders()
    real = {"Llama 3": make_counter(LLAMA_3).count_text, "Qwen": qwen(), "Mistral": mistral()}
    auto, approximate = (make_counter(name).count_text for name in ("auto", "approximate"))

    print(f"| text | {' | '.join(real)} | `approximate`, at worst |")
    print("| --- " * (len(real) + 2) + "|")
    for name, text in texts.items():
        sizes = [count(text) for count in real.values()]
        errors = [auto(text) / size - 1 for size in sizes]
        worst = max((approximate(text) / size - 1 for size in sizes), key=abs)
        print(f"| {name} | " + " | ".join(f"{error:+.0%}" for error in [*errors, worst]) + " |")

    own, tokenizer = (seconds(count, texts.values()) for count in (auto, real["Qwen"]))
    speed = sum(map(len, texts.values())) / own / 1e6
    print(
        f"\n{speed:.0f} million characters a second, {tokenizer / own:.0f} times tiktoken's speed"
    )


def seconds(count, texts):
    started = time.process_time()
    for text in [*texts] * 10:
        count(text)
    return (time.process_time() - started) / 10


if __name__ == "__main__":
    main()
