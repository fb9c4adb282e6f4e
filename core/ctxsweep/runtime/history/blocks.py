"""The content blocks of a message: their kinds, and the text that they hold."""

import json
from typing import Any

from ctxsweep.runtime.history.attachments import attachment_in

Block = str | dict[Any, Any]

_TEXT_KINDS = ("text", "input_text", "output_text")
_SEARCH_RESULT_KINDS = ("search_result", "searchResult")


def unwrapped(block: dict[Any, Any]) -> dict[Any, Any]:
    """The provider's own block, where LangChain has wrapped it."""
    value = block.get("value")
    return value if block.get("type") == "non_standard" and isinstance(value, dict) else block


def kind_of(block: dict[Any, Any]) -> str:
    """Its `type`. Bedrock's and Gemini's own blocks have none, and are named by their one key."""
    return str(block.get("type") or (next(iter(block)) if len(block) == 1 else ""))


def text_in(block: Block) -> str | None:
    """The text of a block that is only there to be read: text, a document, a search result, JSON.

    It is None for all others, such as images, thinking and calls.
    """
    if isinstance(block, str):
        return block
    block = unwrapped(block)
    kind = kind_of(block)
    if kind in _TEXT_KINDS:
        return str(block.get("text", ""))
    if kind == "json":
        return json.dumps(block.get("json"), ensure_ascii=False, default=str)
    if kind in _SEARCH_RESULT_KINDS:
        return _document_text(block.get(kind, block))
    if not (attachment := attachment_in(kind, block)):
        return None
    fields = attachment.fields
    if "text" in (fields.get("type"), fields.get("source_type")):
        # Plain text, which Anthropic keeps under `data` and LangChain's first form under `url`.
        return _document_text({"text": fields.get("data") or fields.get("url"), **fields})
    if fields.get("text") or fields.get("content"):
        return _document_text(fields)
    return _document_text(fields | {"text": attachment.text()}) if attachment.is_text else None


def _document_text(fields: dict[Any, Any]) -> str | None:
    """With its title and source, so that they stay when it is shortened to plain text."""
    content = fields.get("text") or fields.get("content") or ""
    texts = list(map(text_in, content)) if isinstance(content, list) else [str(content)]
    if None in texts:  # It holds images too.
        return None
    labels = [fields.get(key) for key in ("title", "name", "source", "context")]
    return "\n".join(text for text in [*labels, *texts] if text and isinstance(text, str))
