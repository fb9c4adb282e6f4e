"""Run with only `ctxsweep-runtime` installed: the printed snippets, with every strategy.

Its argument is a JSON file that lists each strategy's name, cap and snippet.
"""

import json
import sys
from importlib.util import find_spec
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

for absent in ("streamlit", "plotly", "duckdb", "pandas", "numpy", "ctxsweep.runs", "ctxsweep.ui"):
    assert find_spec(absent) is None, absent

ROUNDS = 8


@tool
def look() -> str:
    """Looks at a shelf."""
    return "Jar lot_17 stands by the door. " * 30


class Clerk(BaseChatModel):
    """Looks once in each round, and answers with the size of its view."""

    calls: int = 0

    @property
    def _llm_type(self):
        return "clerk"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *arguments, **options):
        self.calls += 1
        call = {"id": f"call_{self.calls}", "name": "look", "args": {}}
        looks = messages[-1].text == "Look."
        size = sum(len(message.text) for message in messages)
        reply = AIMessage("", tool_calls=[call]) if looks else AIMessage(str(size))
        return ChatResult(generations=[ChatGeneration(message=reply)])


for name, cap, snippet in json.loads(Path(sys.argv[1]).read_text()):
    names = {"model": Clerk(), "tools": [look], "system_prompt": "Count."}
    exec(snippet, names := names | {"checkpointer": InMemorySaver()})
    for _ in range(ROUNDS):
        state = names["agent"].invoke({"messages": ["Look."]}, {"thread_id": "one"})
    size = int(state["messages"][-1].text)
    assert 900 < size < (4 * cap if cap else ROUNDS * 1000), (name, size)
