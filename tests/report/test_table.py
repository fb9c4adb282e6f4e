from ctxsweep.analysis.advice.today import with_today
from ctxsweep.report.table import columns_of_rows
from tests.analysis.advice.worlds import Logs


def test_todays_row_has_only_its_cost():
    def rule(run):
        today = {"today_cost_usd": 25_000} if run["spec"] == "baseline" else {}
        return today | {"quotes": 0, "quotes_kept": 0}

    rows = with_today(Logs(rule, ["batched:max_tokens=20000"]).results.rows)
    cells = {column.title: column.texts() for column in columns_of_rows(rows)}
    assert (cells["strategy"][0], cells["cost"][0]) == ("today", "$25,000.0000")
    assert cells["quotes"] == ["-", "not measurable", "not measurable"]
    assert cells["passages"] == ["-", "not measured", "not measured"]
    assert cells["faulty"] == ["-", "0", "0"]
