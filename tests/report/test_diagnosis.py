import re
from dataclasses import replace

import pytest

from ctxsweep.analysis.diagnosis import Cause
from ctxsweep.analysis.diagnosis_presence import MessageStatus
from ctxsweep.logs.sample import sample_trace
from ctxsweep.report.diagnosis import STATUS_WORDS, TITLES, miss_counts, run_in_words
from tests.diagnosed import late_need, replayed


def total(pattern, text):
    return sum(map(int, re.findall(pattern, text)))


@pytest.mark.parametrize("strategy", ["trimming", "ledger"])
def test_the_heading_counts_what_the_causes_under_it_count(strategy):
    run, _, findings = replayed(f"{strategy}:max_tokens=1000", sample_trace())
    heading = run_in_words(run)
    badges = " ".join(count for finding in findings for count in miss_counts(finding))
    missing = total(r"(\d+) (?:was|were) missing", heading)
    unlabelled = total(r"(\d+) (?:was|were) kept without a label", heading)
    assert missing == total(r"(\d+) values? missing", badges)
    assert unlabelled == total(r"(\d+) values? without a label", badges)
    assert missing + unlabelled == sum(len(finding.misses) for finding in findings) > 0


def test_the_heading_says_that_nothing_was_lost_only_if_no_label_was_either():
    whole = replace(replayed("baseline", late_need())[0], needs=56, needs_kept=56)
    assert run_in_words(replace(whole, needs_in_context=56)).endswith("none was lost.")
    assert run_in_words(replace(whole, needs_in_context=27)).endswith(
        ", 29 were kept without a label."
    )
    quoted = replace(whole, needs_in_context=56, quotes=12, quotes_kept=8)
    assert run_in_words(quoted).endswith("lacked 4 of the 12 lines that it quoted.")


def test_every_cause_and_standing_has_words():
    assert (set(TITLES), set(STATUS_WORDS)) == (set(Cause), set(MessageStatus))
