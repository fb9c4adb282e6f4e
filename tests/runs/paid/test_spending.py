import threading
from dataclasses import replace

import pytest
from langchain_core.messages import HumanMessage

from ctxsweep.pricing.prices import Price, Rates
from ctxsweep.pricing.usage import Usage
from ctxsweep.runs.paid.journal import Journal
from ctxsweep.runs.paid.spending import PlannedCall, SpendingLimit, bytes_sent, prompt_bound
from ctxsweep.runs.spec import AgentSpec

UNLIMITED = PlannedCall("run", "gpt-4o", prompt_bound=100, output_limit=None)


def book(limit, call):
    return limit.book(call, lambda: None)


def after_one_short_reply(call):
    limit = SpendingLimit(AgentSpec(max_cost=1), None, Journal())
    limit.settle(book(limit, call), Usage(50, 10), Usage(50, 10))
    return limit


def waits_for(booking, limit, call):
    """Whether the call is booked only once that booking is released."""
    waiting = threading.Thread(target=book, args=(limit, call), daemon=True)
    waiting.start()
    waiting.join(0.2)
    has_waited = waiting.is_alive()
    limit.release(booking)
    waiting.join(10)
    return has_waited and not waiting.is_alive()


def test_a_booking_covers_any_script_and_the_highest_rate():
    price = Price("p", Rates(input=1, output=10, cache_read=0.1, cache_write=1.25))
    bound = prompt_bound(bytes_sent(HumanMessage("麒" * 1000)), [])
    booking = book(SpendingLimit(AgentSpec(), price, Journal()), PlannedCall("run", "m", bound, 50))
    assert booking.entry.usd > Usage(3000, 50, cache_write=3000).cost(price)


def test_calls_without_a_limit_go_together_as_far_as_their_longest_replies_fit():
    limit = after_one_short_reply(UNLIMITED)
    # The longest reply of gpt-4o costs $0.164, so six of them fit under the cap.
    bookings = [book(limit, UNLIMITED) for _ in range(6)]
    assert waits_for(bookings[0], limit, UNLIMITED)


@pytest.mark.parametrize("usage", [Usage(50, 500), Usage(9000, 10)], ids=["output", "input"])
def test_a_model_that_has_passed_its_limits_is_called_once_at_a_time(usage):
    call = replace(UNLIMITED, output_limit=100)
    limit = after_one_short_reply(call)
    first, second = book(limit, call), book(limit, call)
    limit.settle(first, usage, usage)
    assert waits_for(second, limit, call)


def test_parallel_branches_of_one_run_wait_for_each_other():
    limit = SpendingLimit(AgentSpec(max_cost=1), None, Journal())
    first = book(limit, replace(UNLIMITED, step="tools:1|model:2"))
    assert waits_for(first, limit, replace(UNLIMITED, step="tools:3|model:4"))
