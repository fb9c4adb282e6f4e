"""Stand-ins for the other ways to reach Claude, and the real clients that call them.

Each turns its request into Anthropic's, so Claude's rules and its cache hold behind all of them.
"""

import json

from botocore.config import Config
from langchain_anthropic import ChatAnthropic
from langchain_aws import ChatBedrock, ChatBedrockConverse
from langchain_openai import ChatOpenAI

from tests.runtime.shipping.providers import Claude, require

CLAUDE = "claude-sonnet-5-5"


class BedrockInvoke(Claude):
    def answer(self, body):
        require("cache_control" not in body, "cache_control: Extra inputs are not permitted")
        blocks = [b for m in body["messages"] for b in m["content"] if isinstance(b, dict)]
        inner = json.dumps([block.get("content") for block in blocks])
        require("cache_control" not in inner, "a mark is inside a tool result")
        return super().answer(body | {"model": CLAUDE})


class BedrockConverse(Claude):
    def answer(self, body):
        require("cache_control" not in json.dumps(body), "unknown parameter cache_control")
        request = {
            "model": CLAUDE,
            "tools": _from_converse(body.get("toolConfig", {}).get("tools", [])),
            "system": _from_converse(body.get("system", [])),
            "messages": [m | {"content": _from_converse(m["content"])} for m in body["messages"]],
        }
        reply = super().answer(request)
        content = list(map(_to_converse, reply["content"]))
        return {
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": reply["stop_reason"],
            "usage": {"inputTokens": 0, "outputTokens": 0, "totalTokens": 0},
            "metrics": {"latencyMs": 1},
        }


def _from_converse(blocks):
    made = []
    for block in blocks:
        ((kind, value),) = block.items()
        if kind == "cachePoint":
            made[-1]["cache_control"] = value | {"type": "ephemeral"}
        elif kind == "toolUse":
            made.append({"type": "tool_use", "id": value["toolUseId"], "input": value["input"]})
        elif kind == "toolResult":
            result = {"tool_use_id": value["toolUseId"], "content": value["content"]}
            made.append({"type": "tool_result"} | result)
        elif kind == "reasoningContent":
            made.append({"type": "thinking", "signature": value["reasoningText"]["signature"]})
        else:
            made.append({"type": kind, kind: value})
    return made


def _to_converse(block):
    if block["type"] == "tool_use":
        call = {"toolUseId": block["id"], "name": block["name"], "input": block["input"]}
        return {"toolUse": call}
    if block["type"] == "thinking":
        thought = {"text": block["thinking"], "signature": block["signature"]}
        return {"reasoningContent": {"reasoningText": thought}}
    return {"text": block["text"]}


class Gateway(Claude):
    """Chat Completions in front of Claude, with marks on text parts and OpenRouter's thinking."""

    def answer(self, body):
        system, *messages = map(_from_chat, body["messages"])
        request = {"model": CLAUDE, "tools": body["tools"], "system": system["content"]}
        blocks = super().answer(request | {"messages": messages})["content"]
        detail = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
        said = {
            "role": "assistant",
            "content": "".join(block.get("text", "") for block in blocks),
            "reasoning_details": [
                detail | {"text": block["thinking"], "signature": block["signature"]}
                for block in blocks
                if block["type"] == "thinking"
            ],
            "tool_calls": [
                {
                    "id": block["id"],
                    "type": "function",
                    "function": {"name": block["name"], "arguments": json.dumps(block["input"])},
                }
                for block in blocks
                if block["type"] == "tool_use"
            ],
        }
        return {
            "id": f"c{len(self.requests)}",
            "object": "chat.completion",
            "created": 0,
            "system_fingerprint": None,
            "model": body["model"],
            "choices": [{"index": 0, "message": said, "finish_reason": "stop"}],
        }


def _from_chat(message):
    parts = message.get("content") or []
    parts = [{"type": "text", "text": parts}] if isinstance(parts, str) else parts
    if message["role"] == "tool":
        result = {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": parts}
        return {"role": "user", "content": [result]}
    details = message.get("reasoning_details") or []
    thoughts = [{"type": "thinking", "signature": detail["signature"]} for detail in details]
    calls = [call | {"type": "tool_use"} for call in message.get("tool_calls") or []]
    return {"role": message["role"], "content": [*thoughts, *parts, *calls]}


class ChatWithDetails(ChatOpenAI):
    """Carries `reasoning_details` there and back, where `ChatOpenRouter` does."""

    def _create_chat_result(self, response, generation_info=None):
        result = super()._create_chat_result(response, generation_info)
        said = (response if isinstance(response, dict) else response.model_dump())["choices"][0]
        details = said["message"]["reasoning_details"]
        result.generations[0].message.additional_kwargs["reasoning_details"] = details
        return result

    def _get_request_payload(self, input_, **options):
        payload = super()._get_request_payload(input_, **options)
        for message, sent in zip(input_, payload["messages"], strict=True):
            sent["reasoning_details"] = message.additional_kwargs.get("reasoning_details")
        return payload


def anthropic_client(server, **settings):
    settings |= {"base_url": server.url, "api_key": "none", "max_retries": 0, "max_tokens": 2000}
    return ChatAnthropic(model=CLAUDE, **settings)


def openai_client(server, name="gpt-5.6", kind=ChatOpenAI):
    settings = {"base_url": f"{server.url}/v1", "api_key": "none", "max_retries": 0}
    return kind(model=name, use_responses_api=False, **settings)


def gateway_client(server):
    return openai_client(server, f"anthropic/{CLAUDE}", ChatWithDetails)


def converse_client(server, kind=ChatBedrockConverse, name=CLAUDE, **settings):
    return kind(
        model=f"us.anthropic.{name}",
        endpoint_url=server.url,
        region_name="us-east-1",
        aws_access_key_id="made-up",
        aws_secret_access_key="made-up",
        config=Config(retries={"total_max_attempts": 1}, proxies={}),
        **settings,
    )


def bedrock_client(server, *, converse=False):
    return converse_client(server, ChatBedrock, beta_use_converse_api=converse)


HOSTS = {
    "anthropic": (Claude, anthropic_client),
    "bedrock": (BedrockInvoke, bedrock_client),
    "converse": (BedrockConverse, converse_client),
    "bedrock-converse": (BedrockConverse, lambda server: bedrock_client(server, converse=True)),
    "gateway": (Gateway, gateway_client),
}
