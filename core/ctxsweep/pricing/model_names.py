"""The names under which a model may be listed, given its id at a host such as Bedrock."""

import re
from collections.abc import Iterator

_CLIENT_PREFIX = re.compile(r"^[a-z_-]+:(?=[a-z])")
"""As in LangChain's `azure_openai:gpt-5.4`."""
_BEDROCK_ID = re.compile(
    r"(?:[a-z-]+\.)?(?:anthropic|amazon|meta|mistral|openai|deepseek|qwen|cohere)\.(?P<name>.+)"
)
_BEDROCK_VERSION = re.compile(r"-v\d+(:\w+)*$")
_ROUTING_SUFFIX = re.compile(r":(nitro|floor|online|exacto)$")
"""OpenRouter's ways to choose a host, which are not part of the model's name."""


def listed_names(model: str) -> Iterator[tuple[str, str | None]]:
    """Pairs of a name and a provider to look up in `genai-prices`, the most exact first.

    A provider of None leaves it to the name, which finds the price at the model's maker.
    """
    given = model.strip()
    path = _ROUTING_SUFFIX.sub("", _CLIENT_PREFIX.sub("", given)).split("/")
    name, with_vendor = path[-1], "/".join(path[-2:])
    if bedrock := _BEDROCK_ID.fullmatch(name):
        yield name, "aws"
        name = _BEDROCK_VERSION.sub("", bedrock["name"])
    # OpenRouter's ids are in lower case, unlike those that a server of one's own is given.
    may_be_openrouter = len(path) > 1 and with_vendor.islower()
    is_openrouter = given.startswith("openrouter") or ":" in name or re.match(r"claude.*\.", name)
    if may_be_openrouter and is_openrouter:
        yield with_vendor, "openrouter"
    yield name.replace("@", "-"), None  # Vertex puts `@` before the version.
    yield name.partition("@")[0], None
    if given.startswith("azure"):
        yield name, "azure"
    if may_be_openrouter:
        yield with_vendor, "openrouter"
