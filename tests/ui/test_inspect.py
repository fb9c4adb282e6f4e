from dataclasses import replace

import pytest

from ctxsweep.sweeps import launch
from tests.diagnosed import late_need
from tests.pages import opened, text_of
from tests.stored_sweeps import swept


def test_it_opens_on_the_conversation_that_lost_most_and_not_on_the_longest(store):
    longest = replace(late_need(between=1, filler=2000), name="longest")
    forgetful = replace(late_need(between=5), name="forgetful")
    sweep = swept(store, [longest, forgetful], strategies="window:size=6").sweep
    page = opened("inspect", sweep=sweep.id)
    assert page.selectbox("trace").value == "forgetful"
    assert "1 was missing from its prompt" in text_of(page)


@pytest.mark.parametrize(
    ("thresholds", "verdict"), [({}, "It helped."), ({"max_rereads": 50}, "It did not help:")]
)
def test_a_fix_is_judged_by_the_thresholds_set_on_the_sweep_page(store, thresholds, verdict):
    price = "flat:input=1,output=1"
    sweep = swept(store, [late_need(between=9)], max_tokens=500, price=price).sweep
    page = opened("inspect", sweep=sweep.id, **thresholds)
    larger_budget = [button for button in page.button if button.label == "Try it"][-1]
    larger_budget.click().run()
    for job in launch.all_running():
        job.thread.join()
    assert verdict in text_of(page.run())
