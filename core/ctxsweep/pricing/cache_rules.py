"""What each family of models reads from its prompt cache."""

import re
from dataclasses import dataclass, replace

HOUR = 3600


@dataclass(frozen=True)
class LongerCache:
    """A longer lifetime for cache entries, which a request may ask for at a higher price."""

    seconds: int
    write: float
    """What a write costs, as a multiple of the input price."""
    how: str
    """What to put in the request."""


@dataclass(frozen=True)
class CacheRule:
    """How one family of models caches prompts."""

    family: str
    models: str
    """A pattern that is searched for in the model's name."""
    source: str
    needs_marks: bool = False
    """Whether it caches only what the request marks. The tools and system prompt get marks too."""
    breakpoints: bool = False
    """Whether only a prefix that ended at a breakpoint is read. Else any shared prefix is."""
    look_back_blocks: int | None = None
    """How many positions are searched for an entry, from the newest back. None for all."""
    look_back_messages: int | None = None
    """Likewise, for a provider that searches the ends of earlier user messages and tool results."""
    shortest: int = 1024
    step: int = 1
    seconds: int = 300
    longer: LongerCache | None = None

    @property
    def hour_write(self) -> float | None:
        """What a write that lasts an hour costs, as a multiple of the input price."""
        return self.longer.write if self.longer and self.longer.seconds == HOUR else None


_CLAUDE = CacheRule(
    "other Claude models",
    "claude",
    "platform.claude.com/docs/en/build-with-claude/prompt-caching",
    needs_marks=True,
    breakpoints=True,
    look_back_blocks=20,
    longer=LongerCache(HOUR, 2, 'ttl="1h" on the cache marks'),
)
_OPENAI = "developers.openai.com/api/docs/guides/prompt-caching"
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
        "GPT-5.6 and later",
        r"gpt-(5\.[6-9]|[6-9])",
        _OPENAI,
        breakpoints=True,
        look_back_messages=20,
        seconds=1800,
        longer=LongerCache(12 * HOUR, 2.5, 'prompt_cache_options.ttl="12h" in the Responses API'),
    ),
    CacheRule("GPT-5.5", r"gpt-5\.5", _OPENAI, step=2048, seconds=24 * HOUR),
    CacheRule(
        "GPT-4.1 and GPT-5 to 5.4, except mini and nano",
        r"gpt-(4\.1|5(\.[1-4])?)(?![\d.]|-mini|-nano)",
        _OPENAI,
        step=128,
        seconds=24 * HOUR,
    ),
    CacheRule("older OpenAI models", r"gpt-[345]|\bo[134]\b|\bcodex-", _OPENAI, step=128),
    CacheRule("Gemini 2.5", r"gemini-2\.5", _GEMINI, shortest=2048),
    CacheRule("Gemini 3 and later", r"gemini-[3-9]", _GEMINI, shortest=4096),
    ANY_PREFIX,
)
"""The first match counts."""


def cache_rule(model: str) -> CacheRule:
    return next(rule for rule in CACHE_RULES if re.search(rule.models, model, re.IGNORECASE))
