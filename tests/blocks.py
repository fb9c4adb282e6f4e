"""Large content blocks, in the form that each client takes them."""

import base64

TEXT = "The wind rose in the night, and we took in sail. " * 2000
_PICTURE = bytes(range(256)) * 1200
_DATA = base64.b64encode(_PICTURE).decode()
_URL = f"data:image/png;base64,{_DATA}"
_BEDROCK_IMAGE = {"image": {"format": "png", "source": {"bytes": _PICTURE}}}
_TEXT_BLOCKS = [{"type": "text", "text": TEXT}]
_TEXT_SOURCE = {"type": "text", "media_type": "text/plain", "data": TEXT}

IMAGES = {
    "langchain": {"type": "image", "base64": _DATA, "mime_type": "image/png"},
    "langchain file": {"type": "file", "base64": _DATA, "mime_type": "image/png"},
    "link": {"type": "image", "url": "https://example.com/a.png"},
    "openai": {"type": "image_url", "image_url": {"url": _URL}},
    "responses": {"type": "input_image", "image_url": _URL},
    "anthropic": {"type": "image", "source": {"type": "base64", "data": _DATA}},
    "bedrock": _BEDROCK_IMAGE,
    "bedrock as text": {"image": {"format": "png", "source": {"bytes": _DATA}}},
    "wrapped": {"type": "non_standard", "value": _BEDROCK_IMAGE},
    "media": {"type": "media", "mime_type": "image/png", "data": _DATA},
    "gemini": {"inline_data": {"mime_type": "image/png", "data": _DATA}},
    "nested": {"type": "tool_result", "tool_use_id": "a", "content": [_BEDROCK_IMAGE]},
}

DOCUMENTS = {
    "anthropic": {"type": "document", "title": "Log", "source": _TEXT_SOURCE},
    "anthropic parts": {"type": "document", "source": {"type": "content", "content": _TEXT_BLOCKS}},
    "search result": {"type": "search_result", "title": "Log", "content": _TEXT_BLOCKS},
    "langchain": {"type": "text-plain", "text": TEXT, "mime_type": "text/plain"},
    "langchain 0.3": {"type": "file", "source_type": "text", "text": TEXT},
    "base64": {
        "type": "file",
        "base64": base64.b64encode(TEXT.encode()).decode(),
        "mime_type": "text/plain",
    },
    "responses": {"type": "input_text", "text": TEXT},
    "custom tool": {"type": "custom_tool_call_output", "output": TEXT},
    "bedrock text": {"text": TEXT},
    "bedrock json": {"json": {"log": TEXT}},
    "bedrock": {"document": {"format": "txt", "name": "Log", "source": {"bytes": TEXT.encode()}}},
    "bedrock search": {"searchResult": {"title": "Log", "content": [{"text": TEXT}]}},
}

SERVER_RESULTS = {
    "mcp": {"type": "mcp_tool_result", "tool_use_id": "a", "content": _TEXT_BLOCKS},
    "fetch": {
        "type": "web_fetch_tool_result",
        "tool_use_id": "a",
        "content": {"type": "web_fetch_result", "content": DOCUMENTS["anthropic"]},
    },
    "code": {
        "type": "bash_code_execution_tool_result",
        "tool_use_id": "a",
        "content": {"type": "bash_code_execution_result", "stdout": TEXT, "return_code": 0},
    },
    "openai": {"type": "mcp_call", "id": "a", "name": "read", "arguments": "{}", "output": TEXT},
}
