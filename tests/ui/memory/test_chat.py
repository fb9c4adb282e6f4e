import json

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
from tests.runs.live.provider import KEY, MODEL, providing


@pytest.fixture(autouse=True)
def _fresh_desks(monkeypatch):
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


def test_a_visitor_gets_no_disk_no_path_and_no_real_model(hosted, tmp_path):
    app = opened(checkpointer="SQLite", store="SQLite")
    say(app, "I live in Tartu.")
    assert "never written to disk" in shown(app) and "sqlite" not in shown(app)
    assert [field.label for field in app.text_input] == ["User", "Thread"]
    with pytest.raises(InputError, match="owner"), places.opened(places.Desk(), "SQLite", "None"):
        pass
    assert list(tmp_path.iterdir()) == []


def test_a_visitor_is_held_to_the_limits_of_size_and_rate(hosted, monkeypatch):
    monkeypatch.setattr(places, "VISITOR_MESSAGES", 2)
    with pytest.raises(InputError, match="500 characters"):
        places.admit_message(places.Desk(), "x" * 501)
    app = opened()
    for text in ("One", "Two", "Three"):
        say(app, text)
    assert "may hold 2 messages" in app.error[0].value and "Three" not in shown(app)
    press(app, "Simulate a restart")
    for text in ("Four", "Five"):
        say(app, text)
    assert "Too many messages" in app.error[0].value
    assert "Four" in shown(app) and "Five" not in shown(app)


def test_choosing_dual_memory_turns_on_what_it_needs_and_states_its_unit():
    app = opened(checkpointer="None", store="None")
    assert "silently ignores" in app.warning[0].value
    app.selectbox(key="dual").select("By rounds").run()
    assert not app.warning and app.selectbox(key="store").value == "In memory"
    assert "past 15 rounds" in shown(app)


def test_a_real_model_replies_and_keeps_the_store_within_the_cap(monkeypatch):
    with providing() as provider:
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        provider.first({"content": json.dumps({"boat": "I sail a ketch."})}, {"content": "Lovely!"})
        app = opened()
        app.text_input(key="chat_model").set_value(MODEL).run()
        assert say(app, "I sail a ketch.") == "Lovely!"
        assert "- I sail a ketch." in provider.requests[1]["messages"][0]["content"]
        assert f"{sum(map(sum, provider.billed))} tokens" in shown(app)
        app.number_input(key="chat_max_cost").set_value(0.0001).run()
        say(app, "And a dinghy.")
        assert "the cap" in app.error[0].value and len(provider.requests) == 2
