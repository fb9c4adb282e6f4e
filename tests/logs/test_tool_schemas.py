"""Tool definitions keep what the model is shown, and no credentials."""

import pytest

from ctxsweep.logs.read import read_paths
from ctxsweep.logs.tool_schemas import schemas_of, without_credentials
from tests.histories import CASES
from tests.logs.logs import CHAT, checked, only

KEY = "made-up-key"
FUNCTION = {"name": "get", "description": "Get.", "parameters": {"properties": {"headers": {}}}}


def test_an_mcp_tool_keeps_its_label_and_loses_its_headers():
    (trace,) = checked(read_paths([CASES / "logs/tool-credentials.json"])).traces
    assert trace.tools == [{"type": "mcp", "server_label": "shelves"}]
    assert KEY.encode() not in trace.content


@pytest.mark.parametrize(
    "tool",
    [
        {"type": "mcp", "server_label": "a", "authorization": KEY},
        {"type": "mcp", "server_label": "a", "server_url": f"https://example.com/{KEY}/mcp"},
        {"type": "url", "name": "a", "url": f"https://example.com?key={KEY}"},
        {"type": "url", "name": "a", "authorization_token": KEY},
        {"type": "function", "function": FUNCTION | {"api_key": KEY}, "headers": {"a": KEY}},
        {"mcpServers": [{"name": "a", "streamableHttpTransport": {"headers": {"a": KEY}}}]},
        {"type": "shell", "environment": {"network_policy": {"domain_secrets": [KEY]}}},
    ],
)
def test_no_credential_is_kept_under_any_name(tool):
    trace = only({"tools": [tool], "messages": CHAT})
    assert len(trace.tools) == 1
    assert KEY.encode() not in trace.content
    assert KEY not in str(without_credentials(tool))


def test_a_function_is_kept_whole():
    tool = {"type": "function", "function": FUNCTION | {"strict": True}}
    assert schemas_of([tool]) == [tool]
