from urllib.parse import parse_qs, urlencode

import pytest

from ctxsweep.ui.selection import Selection

WHOLE = Selection(
    sweep="abc",
    via="sweep",
    traces="def",
    curve=("a & b · simulated 1f2e", "c"),
    series="selective:read_tool=a|b [memory=dual]",
    reference=("c",),
    length=0,
    trace="año #2.json",
    seed=0,
    turn=3,
    trial="123",
    fix="ledger",
    price="mine:input=2,output=8",
    settings={"pin": ("masking+summary", "ledger"), "strategies": ("",)},
)


@pytest.mark.parametrize("selection", [Selection(), Selection(curve=()), WHOLE])
def test_a_url_holds_all_of_a_selection(selection):
    query = parse_qs(urlencode(selection.query, doseq=True), keep_blank_values=True)
    assert Selection.from_query(query) == selection


def test_nonsense_is_no_choice():
    assert Selection.from_query({"length": ["x"], "price": [""]}) == Selection()


def test_another_sweep_keeps_the_price_and_drops_what_was_the_old_ones():
    kept = {"traces": "def", "price": WHOLE.price, "settings": WHOLE.settings}
    assert WHOLE.changed({"sweep": "new", "length": 5}) == Selection("new", length=5, **kept)
    assert WHOLE.changed({"sweep": "abc"}) == WHOLE


def test_the_sliders_get_their_settings_back_and_only_inspect_a_trial():
    assert (WHOLE.on("sweep").sweep, WHOLE.on("sweep").settings) == (None, WHOLE.settings)
    assert WHOLE.changed({"via": None}).on("sweep").sweep == "abc"
    assert (WHOLE.on("inspect").trial, WHOLE.on("costs").trial) == ("123", None)


def test_the_chosen_configurations_last_until_the_data_changes():
    assert WHOLE.on("sweep").changed({"max_tokens": 900}).curve == WHOLE.curve
    assert WHOLE.changed({"scenario": "chat"}).curve is None


def test_a_deleted_sweep_leaves_no_mention():
    left = WHOLE.without_sweep("abc")
    assert (left.sweep, left.via, left.traces) == (None, None, "def")
    assert WHOLE.without_sweep("def").traces is None
