"""Tool definitions, reduced to what the model is shown.

A request's tools can hold credentials, such as an MCP server's headers, token or URL. Only the
fields listed here are kept, so a credential under any other name is dropped too.
"""

from typing import Any

from ctxsweep.logs.content import loaded
from ctxsweep.logs.cursor import Record
from ctxsweep.pricing.fields import dig, first

_SHOWN = {
    *("type", "name", "description", "parameters", "input_schema", "strict", "format"),
    *("server_label", "server_description", "allowed_tools", "mcp_server_name"),
}
_WRAPPERS = ("function", "custom")
_PARAMETERS = (
    *("parameters", "input_schema", "inputSchema"),
    *("parameters_json_schema", "parametersJsonSchema"),
)


def schemas_of(tools: Any) -> list[Record]:
    """Any provider's tools in OpenAI's form. A built-in tool keeps only its type and labels."""
    if isinstance(tools, dict):  # The Vercel AI SDK keeps them by name.
        tools = [{"name": name, **tool} for name, tool in tools.items() if isinstance(tool, dict)]
    schemas = []
    for tool in map(loaded, tools if isinstance(tools, list) else []):
        if isinstance(tool, dict) and "cachePoint" not in tool:
            declared = first(tool, "functionDeclarations", "function_declarations")
            schemas += schemas_of(declared) if declared else [_schema(tool.get("toolSpec") or tool)]
    return schemas


def without_credentials(tool: Record) -> Record:
    """The fields of one tool that the model is shown."""
    shown = {}
    for key, value in tool.items():
        if key in _WRAPPERS and isinstance(value, dict):
            shown[key] = {name: field for name, field in value.items() if name in _SHOWN}
        elif key in _SHOWN:
            shown[key] = value
    # Gemini and Bedrock name a built-in tool by its key, under which its settings stand.
    return shown or {key: {} for key in tool}


def _schema(tool: Record) -> Record:
    if "function" in tool or "name" not in tool:
        return without_credentials(tool)
    parameters = loaded(first(tool, *_PARAMETERS))
    function = {
        "name": tool["name"],
        "description": tool.get("description") or "",
        "parameters": dig(parameters, "json") or parameters or {},
    }
    return {"type": "function", "function": function}
