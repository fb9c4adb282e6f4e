import gc

import pytest

from ctxsweep.runs.garbage import collect_rarely, collecting_afterwards


@pytest.fixture(autouse=True)
def _thresholds_restored():
    before = gc.get_threshold()
    yield
    gc.set_threshold(*before)


def test_a_program_that_imports_us_keeps_its_own_setting():
    gc.set_threshold(700)
    with collecting_afterwards():
        assert gc.get_threshold()[0] == 700
    assert gc.get_threshold()[0] == 700


def test_our_own_setting_comes_back_even_after_a_failure():
    collect_rarely()
    usual = gc.get_threshold()
    with pytest.raises(KeyError), collecting_afterwards():
        during = gc.get_threshold()
        raise KeyError
    assert during > usual == gc.get_threshold()
