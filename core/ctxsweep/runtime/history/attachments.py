"""Images, documents and other files in a message, in the form of any client."""

import base64
import re
from dataclasses import dataclass
from typing import Any

IMAGE_TOKENS = 1200
"""A screenshot costs about 1,100 tokens at OpenAI and Google, and up to 1,600 at Anthropic."""
PAGE_TOKENS = 2000
"""A page of a PDF is sent as both text and an image."""
_LOW_DETAIL_TOKENS = 85
_BYTES_PER_PAGE = 50_000
_PAGES_OF_A_LINK = 3
_RECORDING_BYTES_PER_TOKEN = 500

_MEDIA_OF_BLOCKS = {
    **dict.fromkeys(("image", "image_url", "input_image", "computer_screenshot"), "image"),
    "image_generation_call": "image",
    **dict.fromkeys(("audio", "input_audio"), "audio"),
    **dict.fromkeys(("video", "video_url"), "video"),
    "text-plain": "text",
    **dict.fromkeys(("file", "input_file", "document", "media"), ""),
    **dict.fromkeys(("inline_data", "inlineData", "file_data", "fileData"), ""),
}
_MEDIA_KEYS = ("mime_type", "mimeType", "media_type", "mediaType")
_DATA_KEYS = ("data", "base64", "bytes", "file_data", "url")
_TEXT_MEDIA = ("text", "application/json", "application/xml")
_BEDROCK_TEXT_FORMATS = ("txt", "md", "csv", "html")
_DATA_URL = re.compile(r"data:([^;,]*)[^,]{0,200},")
_PDF_PAGE = re.compile(rb"/Type\s*/Page\b")


@dataclass(frozen=True)
class Attachment:
    media_type: str
    """As much of it as is known: `image/png`, `image`, or nothing."""
    fields: dict[str, Any]
    """Those of the block and of the records inside it, which each client nests in its own way."""
    data: str | bytes
    """The file, as bytes or base64. It is empty where the block only links to one."""

    @property
    def is_text(self) -> bool:
        return bool(self.data) and self.media_type.startswith(_TEXT_MEDIA)

    def text(self) -> str:
        return self._bytes().decode(errors="replace")

    def tokens(self) -> int:
        """A typical size at the large providers, for a file that is not text."""
        if self.media_type.startswith("image"):
            return _LOW_DETAIL_TOKENS if self.fields.get("detail") == "low" else IMAGE_TOKENS
        data = self._bytes()
        if self.media_type.startswith(("audio", "video")):
            return max(len(data) // _RECORDING_BYTES_PER_TOKEN, IMAGE_TOKENS)
        if not data:
            return _PAGES_OF_A_LINK * PAGE_TOKENS
        # A compressed PDF does not show its pages, and other kinds of file have none.
        pages = len(_PDF_PAGE.findall(data)) or len(data) // _BYTES_PER_PAGE + 1
        return pages * PAGE_TOKENS

    def _bytes(self) -> bytes:
        if isinstance(self.data, bytes):
            return self.data
        try:
            return base64.b64decode(self.data)
        except ValueError:
            return self.data.encode(errors="replace")


def attachment_in(kind: str, block: dict[str, Any]) -> Attachment | None:
    """The file that a block of this kind holds or links to, if it is such a block."""
    if kind not in _MEDIA_OF_BLOCKS:
        return None
    fields = _flattened(block)
    named = next((str(fields[key]) for key in _MEDIA_KEYS if fields.get(key)), "")
    media_type = _MEDIA_OF_BLOCKS[kind] or named
    if fields.get("format") in _BEDROCK_TEXT_FORMATS:
        media_type = "text"
    key = next((key for key in _DATA_KEYS if isinstance(fields.get(key), str | bytes)), None)
    data = fields[key] if key else b""
    if isinstance(data, str) and (url := _DATA_URL.match(data)):
        return Attachment(media_type or url[1], fields, data[url.end() :])
    return Attachment(media_type, fields, b"" if key == "url" else data)


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    fields = dict(record)
    for value in record.values():
        if isinstance(value, dict):
            fields |= _flattened(value)
    return fields
