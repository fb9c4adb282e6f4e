import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash

from ctxsweep.runtime.errors import InputError
from ctxsweep.ui.hosting import sign_ins
from ctxsweep.ui.hosting.rates import Rate
from ctxsweep.ui.memory import places
from ctxsweep.ui.server import ENTRY_SCRIPT
from tests.pages import act_as


@pytest.fixture(autouse=True)
def _fresh_memory(monkeypatch):
    st.cache_resource.clear()
    monkeypatch.setattr(places, "_messages", Rate(each=3, overall=100, seconds=60))


@pytest.fixture
def hosted(monkeypatch):
    act_as("visitor", monkeypatch)


def opened(**query):
    app = AppTest.from_file(ENTRY_SCRIPT, default_timeout=120)
    app._page_hash = calc_hash("memory")
    app.query_params.update(query)
    assert not app.run().exception
    return app


def say(app, text):
    assert not app.chat_input[0].set_value(text).run().exception
    return app.chat_message[-1].text[0].value if app.chat_message else None


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()


def shown(app):
    return " ".join(each.value for each in [*app.text, *app.markdown, *app.caption])


def test_visitors_with_the_same_ids_share_nothing_with_each_other_or_the_owner(monkeypatch):
    say(opened(), "I live in Tartu.")
    act_as("visitor", monkeypatch)
    one = opened()
    say(one, "I live in Quito.")
    other = opened()
    assert say(other, "Where do I live?") == "Your city is unknown."
    press(other, "Delete this thread")
    press(other, "Simulate a restart")
    assert say(one, "Where do I live?") == "Your city is Quito."
    assert "Tartu" not in shown(one)
    act_as("owner", monkeypatch)
    assert say(opened(), "Where do I live?") == "Your city is Tartu."


def test_a_visitors_chat_stays_theirs_after_signing_in(hosted, monkeypatch):
    app = opened()
    say(app, "I live in Quito.")
    browser_id = app.session_state["_ctxsweep_viewer"].id
    sign_ins.sign_in_by_link(browser_id, browser_id)
    act_as("owner", monkeypatch)
    assert say(app.run(), "Where do I live?") == "Your city is Quito."


def test_a_visitor_gets_no_disk_and_no_path(hosted, tmp_path):
    app = opened(checkpointer="SQLite", store="SQLite")
    say(app, "I live in Tartu.")
    assert "never written to disk" in shown(app) and "sqlite" not in shown(app)
    assert [field.label for field in app.text_input] == ["User", "Thread"]
    own = places.ProcessMemory()
    with pytest.raises(InputError, match="owner"), places.opened(own, "SQLite", "None"):
        pass
    assert list(tmp_path.iterdir()) == []


def test_a_visitor_is_held_to_the_limits_of_size_and_rate(hosted, monkeypatch):
    monkeypatch.setattr(places, "VISITOR_MESSAGES", 2)
    with pytest.raises(InputError, match="500 characters"):
        places.admit_message(places.ProcessMemory(), "x" * 501)
    app = opened()
    for text in ("One", "Two", "Three"):
        say(app, text)
    assert "limited to 2 messages" in app.error[0].value and "Three" not in shown(app)
    press(app, "Simulate a restart")
    for text in ("Four", "Five"):
        say(app, text)
    assert "Too many messages" in app.error[0].value
    assert "Four" in shown(app) and "Five" not in shown(app)


def test_without_a_checkpointer_the_chat_is_shown_but_the_agent_cannot_see_it():
    app = opened(checkpointer="None", store="None")
    assert "silently ignores" in app.warning[0].value
    say(app, "I live in Tartu.")
    assert say(app, "Where do I live?") == "Your city is unknown."
    assert "I live in Tartu." in shown(app)


def test_a_deleted_thread_is_gone_and_its_facts_stay():
    app = opened()
    say(app, "I live in Tartu.")
    press(app, "Delete this thread")
    assert not app.chat_message and not opened().chat_message
    assert say(app, "Where do I live?") == "Your city is Tartu."
