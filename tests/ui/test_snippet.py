from langchain_core.messages import AIMessage

from ctxsweep.logs.trace import Call, Trace
from ctxsweep.runtime.history.history import History
from tests.histories import conversation, exchange
from tests.pages import opened
from tests.stored_sweeps import swept


def test_compare_gives_the_budget_that_was_replayed(store):
    reads = [exchange(f"c{n}", "jar " * 400) for n in range(6)]
    history = History(conversation(*reads, [AIMessage("Done.")]))
    replies = [i for i, message in enumerate(history) if message.type == "ai"]
    calls = {i: Call(input_tokens=2 * history.tokens(0, i)) for i in replies}
    swept(store, [Trace("log", history[:], calls=calls)], strategies="batched:max_tokens=1000")
    shown = [code.value for code in opened("compare").code if "ctxsweep." in code.value]
    assert ['"batched:max_tokens=1000"' in code for code in shown] == [True, True]
    assert not any("counter" in code for code in shown)
