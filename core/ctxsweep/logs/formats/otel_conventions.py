"""What a span says of a model call, in the GenAI, OpenInference and other conventions."""

from dataclasses import dataclass, replace
from typing import Any

from ctxsweep.logs.content import loaded, string, word
from ctxsweep.logs.cursor import Record
from ctxsweep.logs.draft import Span, SpanKind
from ctxsweep.logs.formats import langfuse
from ctxsweep.logs.formats.conversation import thread_in
from ctxsweep.logs.formats.messages import are_messages
from ctxsweep.logs.formats.tracing import TracedRecord
from ctxsweep.logs.usage import call_of
from ctxsweep.pricing.fields import dig, first, snake_cased

_OPERATIONS = ("chat", "text_completion", "generate_content", "completion")
# Where each convention keeps a thing. The first that a span has counts.
_INPUTS = (
    *("gen_ai.input.messages", "gen_ai.prompt", "ai.prompt.messages", "mlflow.chat.messages"),
    *(
        "gcp.vertex.agent.llm_request",
        "mlflow.spanInputs",
        "input.value",
        "traceloop.entity.input",
        "langfuse.observation.input",
    ),
)
_OUTPUTS = (
    *("gen_ai.output.messages", "gen_ai.completion", "gcp.vertex.agent.llm_response"),
    *(
        "mlflow.spanOutputs",
        "output.value",
        "traceloop.entity.output",
        "langfuse.observation.output",
    ),
)
_MODELS = (
    *("gen_ai.response.model", "llm.response.model_name", "llm.model_name", "mlflow.llm.model"),
    *("gen_ai.request.model", "ai.model.id", "langfuse.observation.model.name"),
)
_TOOLS = (
    "gen_ai.tool.definitions",
    "llm.request.functions",
    "ai.prompt.tools",
    "mlflow.chat.tools",
)
_THREADS = (
    *("gen_ai.conversation.id", "session.id", "langfuse.session.id", "gcp.vertex.agent.session_id"),
)
_METADATA = (
    "metadata",
    "traceloop.association.properties",
    "langsmith.metadata",
    "ai.telemetry.metadata",
)
_COSTS = ("llm.cost.total", "gen_ai.usage.cost", "operation.cost")


@dataclass(frozen=True)
class SpanEvent:
    """An event or log record that belongs to a span."""

    name: str
    attributes: Record
    body: Any


def traced_of(
    span: Span, flat: Record, events: list[SpanEvent], thread: str, failed: bool
) -> TracedRecord:
    for event in events:
        if event.name.startswith(("gen_ai.client.", "gen_ai.content.")):
            flat = event.attributes | flat
    tree = _nested(flat)

    def at(*paths: str) -> Any:
        return next(filter(None, (dig(tree, *path.split(".")) for path in paths)), None)

    thread = (
        thread
        or thread_in(*(loaded(at(path)) for path in _METADATA))
        or string(loaded(at(*_THREADS)))
    )
    name = "mlflow" if "mlflow" in tree else "opentelemetry"
    inputs, outputs = _from_events(events)
    kind = word(
        loaded(at("openinference.span.kind", "mlflow.spanType", "langfuse.observation.type"))
    )
    operation = word(at("gen_ai.operation.name", "llm.request.type"))
    if kind or operation:
        is_call = kind in ("llm", "chat_model", "generation") or operation in _OPERATIONS
    else:
        is_call = bool(inputs or at(*_INPUTS[:5]) or at("llm.input_messages"))
    if not is_call:
        span = replace(span, kind=SpanKind.OTHER if span.parent else SpanKind.FINAL_STATE)
        return TracedRecord(name, span, thread, at(*_INPUTS), at(*_OUTPUTS[2:]))
    inputs = _fuller(loaded(at(*_INPUTS)), inputs or _openinference(at("llm.input_messages")))
    outputs = outputs or _openinference(at("llm.output_messages")) or at(*_OUTPUTS)
    if vercel := at("ai.response"):
        outputs = outputs or {"content": dig(vercel, "text"), "toolCalls": dig(vercel, "toolCalls")}
    usage = _usage(
        at("gen_ai.usage"), at("llm.token_count"), at("mlflow.chat.tokenUsage"), at("ai.usage")
    )
    usage = langfuse.usage_of(loaded(at("langfuse.observation.usage_details"))) or usage
    parameters = loaded(at("llm.invocation_parameters", "invocation_params"))
    model = loaded(at(*_MODELS)) or dig(loaded(at("metadata")), "ls_model_name")
    cost = at(*_COSTS) or dig(loaded(at("mlflow.llm.cost")), "total_cost")
    tier = at("openai.response.service_tier", "gen_ai.openai.response.service_tier")
    span = replace(
        span,
        kind=SpanKind.CALL,
        call=call_of(usage, model, span.call.timestamp, cost, tier),
        response=string(at("gen_ai.response.id")),
        follows=string(dig(parameters, "previous_response_id")),
    )
    schemas = [dig(tool, "tool", "json_schema") for tool in at("llm.tools") or []]
    tools = at(*_TOOLS) or schemas or dig(parameters, "tools")
    system = loaded(at("gen_ai.system_instructions")) or dig(parameters, "instructions")
    return TracedRecord(name, span, thread, inputs, outputs, system, tools, failed)


def _nested(flat: Record) -> Record:
    """`a.0.b` as `{"a": [{"b": ...}]}`. Where a key is also the start of others, they count."""
    tree: Record = {}
    for key, value in sorted(flat.items(), key=lambda pair: len(pair[0])):
        *path, last = key.split(".")
        branch = tree
        for step in path:
            if not isinstance(branch.get(step), dict):
                branch[step] = {}
            branch = branch[step]
        if value is not None:
            branch[last] = value
    return {key: _with_lists(value) for key, value in tree.items()}


def _with_lists(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if numbered := sorted((key for key in value if key.isdecimal()), key=int):
        return [_with_lists(value[key]) for key in numbered]
    return {key: _with_lists(inner) for key, inner in value.items()}


def _fuller(raw: Any, listed: list[Any]) -> Any:
    """The longer of two copies of a history. The SDK drops attributes past its limit."""
    messages = (first(raw, "messages", "input", "contents") if isinstance(raw, dict) else raw) or []
    if isinstance(messages, list) and len(messages) == 1 and isinstance(messages[0], list):
        messages = messages[0]
    return (
        listed if listed and not (are_messages(messages) and len(messages) > len(listed)) else raw
    )


def _openinference(listed: Any) -> list[Record]:
    """Messages from OpenInference's attributes, also as Phoenix gives them back."""
    messages = []
    for item in _items(listed, "message"):
        content = [
            {**part, "image": dig(part, "image", "image") or part.get("image")}
            if "image" in part
            else {"type": "text", **part}
            for part in _items(item.get("contents"), "message_content")
            if part.get("type") != "tool_use" or not item.get("tool_calls")
        ]
        calls = _items(item.get("tool_calls"), "tool_call")
        if name := item.get("function_call_name"):
            calls.append({"name": name, "arguments": item.get("function_call_arguments_json")})
        content = item.get("content") or content
        messages.append({"role": "assistant", **item, "content": content, "tool_calls": calls})
    return messages


def _items(listed: Any, key: str) -> list[Record]:
    listed = loaded(listed)
    trees = (
        [_nested(item) for item in listed if isinstance(item, dict)]
        if isinstance(listed, list)
        else []
    )
    return [tree.get(key, tree) for tree in trees]


def _from_events(events: list[SpanEvent]) -> tuple[list[Any], Any]:
    """The input and output of a span whose messages are events, as up to version 1.36."""
    inputs: list[Any] = []
    outputs: Any = None
    for event in events:
        fields = (
            event.body or loaded(event.attributes.get("gen_ai.event.content")) or event.attributes
        )
        fields = fields if isinstance(fields, dict) else {"content": fields}
        if event.name == "gen_ai.choice":
            message = loaded(fields.get("message"))
            message = message if isinstance(message, dict) else {"content": message}
            outputs = outputs or [{"role": "assistant", "content": None, **message}]
        elif event.name.startswith("gen_ai.") and event.name.endswith(".message"):
            content = loaded(fields.get("content"))
            content = content if isinstance(content, list) else fields.get("content")
            role = event.name.split(".")[1]
            inputs.append(
                {
                    "role": role,
                    **fields,
                    "content": content,
                    "tool_call_id": fields.get("id"),
                    "id": None,
                }
            )
        elif replies := dig(event.body, "output", "messages"):
            # AWS's distribution moves each span's input and output into an event, whatever it is.
            reply = loaded(dig(replies[-1], "content"))
            if dig(reply, "generations"):
                inputs, outputs = dig(event.body, "input", "messages") or [], reply
                if len(inputs) == 1 and dig(whole := loaded(dig(inputs[0], "content")), "messages"):
                    inputs = whole["messages"]
    return inputs, outputs


def _usage(genai: Any, *others: Any) -> Any:
    """A span's usage in OpenAI's terms. In these conventions the input includes cached tokens."""
    if not dig(genai, "input_tokens") and not dig(genai, "prompt_tokens"):
        usage = snake_cased(loaded(next(filter(None, others), None)))
        return {"prompt_tokens": usage.get("input_tokens"), **usage}
    details = snake_cased(genai.get("details"))
    cached = {
        f"cache_{way}_tokens": next(
            (
                found
                for name in names
                for found in (
                    dig(genai, name, "input_tokens"),
                    first(genai, f"{name}_input_tokens", f"{name}_tokens"),
                    details.get(f"{name}_tokens"),
                )
                if found is not None
            ),
            None,
        )
        for way, names in (("read", ["cache_read"]), ("write", ["cache_creation", "cache_write"]))
    }
    prompt, output = (
        first(genai, "input_tokens", "prompt_tokens"),
        first(genai, "output_tokens", "completion_tokens"),
    )
    return {"prompt_tokens": prompt, "completion_tokens": output, **cached}
