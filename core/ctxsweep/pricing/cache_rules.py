"""What each family of models reads from its prompt cache."""

import re
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class CacheRule:
    family: str
    models: str
    """A pattern that is searched for in the model's name."""
    source: str
    breakpoints: bool = False
    """Whether only a prefix that ended at a breakpoint is read. Else any shared prefix is."""
    look_back: int | None = None
    """How many blocks are searched for an entry, from the newest back; None for all."""
    marks_opening: bool = False
    """Whether the tools and the system prompt have breakpoints of their own."""
    shortest: int = 1024
    step: int = 1
    seconds: int = 300
    hour_write: float | None = None
    """What a write that lasts an hour costs, as a multiple of the input price."""


_CLAUDE = CacheRule(
    "other Claude models",
    "claude",
    "platform.claude.com/docs/en/build-with-claude/prompt-caching",
    breakpoints=True,
    look_back=20,
    marks_opening=True,
    hour_write=2,
)
_OPENAI = "openai-python, types/responses/response_create_params.py"
_GEMINI = "ai.google.dev/gemini-api/docs/caching"


def _claude(family: str, models: str, shortest: int) -> CacheRule:
    return replace(
        _CLAUDE, family=f"Claude {family}", models=f"claude-({models})", shortest=shortest
    )


ANY_PREFIX = CacheRule("all others", "", "assumed")
CACHE_RULES = (
    _claude("Opus 4.5 and 4.6, Haiku 4.5", r"haiku-4|opus-4[-.][56](?!\d)", 4096),
    _claude("Opus 4.7, Haiku 3 and 3.5", r"3.*haiku|opus-4[-.]7(?!\d)", 2048),
    _claude("5, except Sonnet 5", r"(opus|haiku|fable|mythos)-5|sonnet-5[-.]5(?!\d)", 512),
    _CLAUDE,
    CacheRule(
        "GPT-5.6 and later", r"gpt-(5\.[6-9]|[6-9])", _OPENAI, breakpoints=True, seconds=1800
    ),
    CacheRule("GPT-5.5", r"gpt-5\.5", _OPENAI, step=128, seconds=86_400),
    CacheRule("older OpenAI models", r"gpt-[345]|\bo[134]\b|\bcodex-", _OPENAI, step=128),
    CacheRule("Gemini 2.5", r"gemini-2\.5", _GEMINI, shortest=2048),
    CacheRule("Gemini 3 and later", r"gemini-[3-9]", _GEMINI, shortest=4096),
    ANY_PREFIX,
)
"""The first match counts."""


def cache_rule(model: str) -> CacheRule:
    return next(rule for rule in CACHE_RULES if re.search(rule.models, model, re.IGNORECASE))
