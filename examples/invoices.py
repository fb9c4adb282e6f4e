"""An agent made by `create_agent`. It reads invoices, and is later asked about one of them.

    ctxsweep evaluate examples/invoices.py --max-tokens 800,2000 --price gpt-5.4-mini

That needs no key. Add `--model gpt-5.4-mini` to put a real model in the scripted one's place.
"""

import random
import re

from langchain.agents import create_agent
from langchain.tools import tool
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver


def total_of(invoice: str) -> str:
    return f"{random.Random(invoice).uniform(100, 999):.2f}"


@tool
def open_invoice(invoice: str) -> str:
    """Read one invoice, such as INV-101."""
    lines = [f"Line {n}: {n * 3} boxes of paper, delivered and signed for." for n in range(1, 21)]
    return "\n".join([*lines, f"Total of {invoice}: {total_of(invoice)}"])


class Clerk(BaseChatModel):
    """Scripted. It knows only what it is sent, and does not open an invoice to answer."""

    _llm_type = "scripted"

    def bind_tools(self, tools, **options):
        return self.bind(tools=[convert_to_openai_tool(own) for own in tools])

    def _generate(self, messages, stop=None, run_manager=None, **options):
        said = [m.text for m in messages if m.type == "human"]  # A strategy's notes are among them.
        request = [text for text in said if text.startswith(("Open ", "What "))][-1]
        named = re.findall(r"INV-\d+", request)
        opened = [c["args"]["invoice"] for m in messages for c in getattr(m, "tool_calls", ())]
        left = [invoice for invoice in named if invoice > max(opened, default="")]
        if request.startswith("Open") and left:
            call = {"name": "open_invoice", "args": {"invoice": left[0]}, "id": left[0]}
            reply = AIMessage("", tool_calls=[call])
        elif request.startswith("Open"):
            reply = AIMessage("I have read them all.")
        else:
            seen = re.search(rf"Total of {named[0]}: (\S+)", "\n".join(m.text for m in messages))
            reply = AIMessage(f"It is {seen[1]}." if seen else "I no longer have that invoice.")
        return ChatResult(generations=[ChatGeneration(message=reply)])


def make_agent(strategy):
    return create_agent(
        strategy.model or Clerk(),
        [open_invoice],
        system_prompt="You keep the books. Open invoices one at a time.",
        middleware=[strategy.middleware],
        checkpointer=InMemorySaver(),
    )


invoices = [f"INV-{number}" for number in range(101, 109)]
tasks = [
    {
        "name": asked,
        "input": [f"Open {', '.join(invoices)}.", f"What is the total of {asked}?"],
        "answer": total_of(asked),
    }
    for asked in invoices
]


def check(task, state):
    return task["answer"] in state["messages"][-1].text
