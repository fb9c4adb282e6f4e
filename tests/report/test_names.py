from dataclasses import replace

import pytest

from ctxsweep.report.names import picker_titles, series_title, sweep_title
from tests.diagnosed import late_need
from tests.stored_sweeps import swept


@pytest.mark.parametrize(
    ("series", "title"),
    [
        ("baseline", "baseline"),
        ("trimming:max_tokens=4000", "trimming, 4,000 tokens"),
        ("trimming:max_tokens=1500,pin_task=false", "trimming, 1,500 tokens (pin_task=false)"),
        ("window:size=9", "window, 9 messages"),
        ("window:size=3,unit=rounds", "window, 3 rounds"),
        ("selective+masking:max_tokens=900", "selective + masking, 900 tokens"),
        ("baseline [memory=dual-rounds]", "baseline, memory: dual-rounds"),
        ("mine.py:keep", "mine.py:keep"),
    ],
)
def test_a_configuration_is_named_in_words(series, title):
    assert series_title(series) == title


def test_a_sweep_is_named_by_what_it_ran_and_no_two_are_alike_in_a_picker(store):
    simulated = swept(store, lengths=0, seeds=1, reader="perfect").sweep
    assert sweep_title(simulated) == (
        "report scenario (simulated model: perfect): trimming at 1,500 tokens"
    )
    logs = [replace(late_need(between=n), name=f"day{n}.json") for n in (1, 2)]
    replayed = swept(store, logs, max_tokens=(600, 900)).sweep
    assert sweep_title(replayed) == "day1.json and 1 more: trimming at 600 to 900 tokens"

    titles = picker_titles([simulated, replayed, replace(replayed, id="another")])
    assert len(set(titles.values())) == 3
    assert simulated.id[:6] not in titles[simulated.id]
