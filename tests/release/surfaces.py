"""The public ways in: commands, the API and page URLs. `write.py` and the tests share them."""

import inspect
import io
import json
import re
import runpy
import sqlite3
import tarfile
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout, suppress
from importlib.metadata import entry_points
from pathlib import Path
from unittest import mock
from urllib.parse import parse_qs, urlsplit

import streamlit as st
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash

import ctxsweep

FILES = Path(__file__).with_name("files")
RELEASES = FIRST, LATEST = "0d4eab4", "93fd0d6"
ROOT = Path(__file__).parents[2]


def frozen(release, name):
    return json.loads((FILES / release / name).read_text(encoding="utf-8"))


def unpack(release, name, folder):
    with tarfile.open(FILES / release / name) as archive:
        archive.extractall(folder, filter="data")


def command(*arguments, code=0):
    """What the installed `ctxsweep` prints, run in this process."""
    (script,) = entry_points(group="console_scripts", name="ctxsweep")
    out, err, ended = io.TextIOWrapper(io.BytesIO(), "utf-8", newline=""), io.StringIO(), 0
    with redirect_stdout(out), redirect_stderr(err), suppress(SystemExit):
        ended = script.load()([str(argument) for argument in arguments])
    assert ended == code, err.getvalue()
    out.seek(0)
    return out.read()


def printed(*arguments, code=0):
    return json.loads(command(*arguments, "--json", code=code))


def flags_of(name):
    """Each flag in a command's usage, and each of its choices as `--flag=choice`."""
    usage = command(name, "--help").partition("\n\n")[0]
    chosen = re.findall(r"(--[\w-]+)\s+\{(.*?)\}", usage)
    choices = [f"{flag}={choice}" for flag, listed in chosen for choice in listed.split(",")]
    return sorted({*re.findall(r"--[\w-]+", usage), *choices})


def arguments_of(dotted):
    found = ctxsweep
    for name in dotted.split("."):
        found = getattr(found, name)
    return [
        {"name": p.name, "kind": p.kind.name}
        | ({} if p.default is p.empty else {"default": p.default})
        for p in inspect.signature(found).parameters.values()
    ]


def keys_of(value, at=""):
    """Every key's path, with a list's items pooled."""
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, f"{at}[]")}
    if isinstance(value, dict):
        below = (keys_of(item, f"{at}.{key}") for key, item in value.items())
        return {f"{at}.{key}" for key in value}.union(*below)
    return set()


def differences(old, new, at="", aside=()):
    """Where `new` lacks or changes something of `old`. It may add keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        found = [f"{at}.{key} is gone" for key in old if key not in new]
        for key in old.keys() & new.keys() - set(aside):
            found += differences(old[key], new[key], f"{at}.{key}", aside)
        return found
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = enumerate(zip(old, new, strict=True))
        return [found for n, pair in pairs for found in differences(*pair, f"{at}[{n}]", aside)]
    close = isinstance(old, float) and isinstance(new, float) and abs(old - new) < 1e-9
    return [] if close or old == new else [f"{at} was {old!r:.200}, and is {new!r:.200}"]


@contextmanager
def browser():
    """Gives `visit(url)`, which opens a URL of `streamlit_app.py` as its owner."""
    with mock.patch("streamlit.App") as app:
        runpy.run_path(str(ROOT / "streamlit_app.py"))
    st.cache_resource.clear()
    st.cache_data.clear()
    navigation = st.navigation

    def visit(url):
        def navigate(*arguments, **options):
            found = navigation(*arguments, **options)
            opened.append(f"/{found.url_path}")
            return found

        opened, (_, _, path, query, _) = [], urlsplit(url)
        navigating.side_effect = navigate
        page = AppTest.from_file(app.call_args.args[0], default_timeout=120)
        page._page_hash = calc_hash(path[1:])  # AppTest cannot ask for a page by its URL.
        page.query_params.update(parse_qs(query))
        page.run()
        assert opened[0] == path
        assert not [fault.value for fault in [*page.exception, *page.error]]
        return page

    with mock.patch("streamlit.navigation") as navigating:
        yield visit


def say(page, text):
    assert not page.chat_input[0].set_value(text).run().exception
    return page.chat_message[-1].text[0].value


def leer(archivo: str) -> str:
    """Reads a file."""
    lines = [f"Crate {archivo}-{n} weighs {100 + 7 * n} kg and goes to pier {n}." for n in range(5)]
    return "\n".join(lines)


class Clerk(BaseChatModel):
    """Reads the file that a request ends with. Each summary is signed with `pen`."""

    pen: str
    sent: list = []  # noqa: RUF012 - pydantic copies it

    @property
    def _llm_type(self):
        return "clerk"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        reply = AIMessage(f"Notes in {self.pen}.")
        if messages[0].text.startswith(_SYSTEM):
            self.sent.append([f"{message.type}: {message.text}" for message in messages])
            name = messages[-1].text.split()[-1]
            call = {"name": "leer", "args": {"archivo": name}, "id": f"call_{name}"}
            reply = AIMessage("", tool_calls=[call]) if name.isalnum() else AIMessage("Read.")
        return ChatResult(generations=[ChatGeneration(message=reply)])


_SYSTEM = "You keep the harbour's books."


def _with_middleware(spec, model, saver):
    middleware = [ctxsweep.middleware(spec, counter="approximate")]
    return create_agent(
        model, [leer], system_prompt=_SYSTEM, middleware=middleware, checkpointer=saver
    )


def _with_manager(spec, model, saver):
    manager = ctxsweep.HistoryManager(spec, model=model, counter="approximate")

    def call_model(state: ctxsweep.ManagedState):
        turn = manager.prepare(state, _SYSTEM)
        return turn.update(model.invoke(turn.view))

    builder = StateGraph(ctxsweep.ManagedState)
    builder.add_node("model", call_model).add_node("tools", ToolNode([leer]))
    builder.add_edge(START, "model").add_edge("tools", "model")
    return builder.add_conditional_edges("model", tools_condition).compile(checkpointer=saver)


AGENTS = {"middleware": _with_middleware, "manager": _with_manager}


def converse(path, thread, numbers, pen, **update):
    """The views sent for these requests, in a thread named `AGENT SPEC`."""
    agent, spec = thread.split()
    model, config = Clerk(pen=pen), {"configurable": {"thread_id": thread}}
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        graph = AGENTS[agent](spec, model, SqliteSaver(connection))
        for number in numbers:
            request = {"messages": [("user", f"Please read manifest{number}")]} | update
            graph.invoke(request, config, durability="exit")
    return model.sent
