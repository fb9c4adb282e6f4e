from langchain_core.messages import AIMessage, ToolMessage

from ctxsweep.runtime.history.messages import calls_of
from tests.histories import conversation, exchange, view_of


def write(*cited):
    return exchange("w", name="escribir_seccion", args={"texto": "x", "doc_ids": list(cited)})


def results_in(view):
    return [message.tool_call_id for message in view if message.type == "tool"]


def test_cited_removes_what_a_write_names_and_section_all_that_came_before():
    messages = conversation(
        exchange("doc_1"), exchange("doc_12"), write("doc_12"), exchange("doc_3")
    )
    assert results_in(view_of("selective", messages)) == ["doc_1", "w", "doc_3"]
    assert results_in(view_of("selective:scope=section", messages)) == ["w", "doc_3"]
    assert len(view_of("selective:scope=section", messages)) == 6


def test_the_reply_keeps_its_text_and_its_other_calls():
    calls = [{"id": name, "name": "leer", "args": {"doc_id": name}} for name in ("doc_1", "doc_2")]
    both = [AIMessage("Use arrobas.", tool_calls=calls)]
    both += [ToolMessage("text", tool_call_id=call["id"]) for call in calls]
    reply = view_of("selective", conversation(both, write("doc_1")))[2]
    assert (reply.content, [call["id"] for call in calls_of(reply)]) == ("Use arrobas.", ["doc_2"])


def test_a_write_that_failed_has_taken_nothing_in():
    failed = write("doc_1")
    failed[1].status = "error"
    messages = conversation(exchange("doc_1"), failed)
    assert view_of("selective", messages) == messages


def test_the_tools_are_parameters():
    read = exchange("r", name="read", args={"path": "src/a.py", "offset": 1})
    other = exchange("o", name="read", args={"path": "src/b.py", "offset": 1})
    edit = exchange("e", name="edit", args={"path": "src/a.py", "new": "x = 1"})
    view = view_of(
        "selective:read_tool=read,write_tool=write|edit", conversation(read, other, edit)
    )
    assert results_in(view) == ["o", "e"]
