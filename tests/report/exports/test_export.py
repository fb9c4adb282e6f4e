import csv
import gzip
import io
import json

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from ctxsweep.analysis.results import load_results
from ctxsweep.report.exports.export import csv_text, export_text
from ctxsweep.runs.measures.measure import COST, RETENTION
from ctxsweep.sweeps.launch import begin
from ctxsweep.sweeps.store.sweeps import find_sweep
from tests.report.exports.samples import MARKUP, OWN_CODE, as_live, trace
from tests.stored_sweeps import small_plan, swept


def read_csv(text, **options):
    return list(csv.DictReader(io.StringIO(text, newline=""), **options))


def test_the_csv_has_each_row_with_its_evidence_at_the_prices_asked_for(store, replayed, ctxsweep):
    rows = read_csv(ctxsweep("export", "latest", "--format", "csv", "--price", "gpt-4o-mini").out)
    expected = load_results(store, replayed, "gpt-4o-mini").rows
    assert [float(row["cost_usd"]) for row in rows] == [row[COST] for row in expected]
    assert [row["max_tokens"] for row in rows] == ["", "400"]
    assert {(row["evidence"], row["prices"]) for row in rows} == {("replayed", "gpt-4o-mini")}


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@a", " =1", "\t1", "\r1", "a;=1", "a\n=1"])
def test_no_cell_opens_like_a_formula_whatever_the_separator(text):
    written = csv_text(pd.DataFrame({text: [text], "number": [-1.5]}))
    assert read_csv(written)[0]["number"] == "-1.5"
    for separator in ",;":
        rows = csv.reader(io.StringIO(written, newline=""), delimiter=separator)
        assert not [c for row in rows for c in row if c != "-1.5" and c[:1] in tuple("=+-@\t\r ")]


def test_the_report_holds_its_own_scripts_and_shows_markup_as_text(store):
    plan = small_plan([trace(MARKUP, name=MARKUP)], max_tokens=600)
    sweep = begin(store, plan, name=MARKUP).run(workers=1)
    page = BeautifulSoup(export_text(store, sweep, "html"), "html.parser")
    assert page.h1.text == MARKUP
    assert page.select_one("details[open] summary").text == "trimming, 600 tokens on conversation 1"
    assert (len(page.select("script")), page.select("img, a, [src]")) == (2, [])
    first_curves = page.find("h2", string="Strategies").find_next(attrs={"data-figure": True})
    retention = json.loads(first_curves["data-figure"])["data"][1]
    assert retention["y"] == [load_results(store, sweep).rows[1][RETENTION]]


@pytest.mark.parametrize("form", ["html", "csv", "json"])
def test_no_export_has_a_folder_an_endpoint_or_a_visitors_token(store, tmp_path, form):
    (tmp_path / "mine.py").write_text(OWN_CODE)
    plan = small_plan(strategies=f"{tmp_path}/mine.py:keep", lengths=0, seeds=1)
    sweep = as_live(store, begin(store, plan, owner="a-visitors-token").run(workers=1))
    text = export_text(store, sweep, form)
    assert "mine.py:keep" in text
    for private in (tmp_path.name, "gateway.invalid", "/srv/private", "a-visitors-token"):
        assert private not in text


@pytest.mark.parametrize("form", ["html", "csv", "json"])
def test_a_sweep_with_no_finished_run_is_exported_with_a_warning(store, ctxsweep, form):
    runner = begin(store, small_plan())
    runner.interrupt()
    runner.run(workers=1)
    outcome = ctxsweep("export", "latest", "--format", form)
    assert (outcome.code, "the sweep is interrupted" in outcome.err) == (0, True)
    assert outcome.out


def test_the_suffix_chooses_the_format_and_compression(store, ctxsweep, tmp_path):
    swept(store, lengths=0, seeds=1)
    ctxsweep("export", "latest", "--out", "new/rows.csv")
    ctxsweep("export", "latest", "--out", "whole.json.gz")
    assert (tmp_path / "new/rows.csv").read_text().startswith("sweep,name,")
    assert json.loads(gzip.decompress((tmp_path / "whole.json.gz").read_bytes()))["version"] == 3


def test_an_export_never_overwrites_the_results_file(store, replayed, ctxsweep, tmp_path):
    for out, cause in ((store.path, "the results file itself"), (tmp_path, "cannot be written")):
        outcome = ctxsweep("export", "latest", "--out", out)
        assert (outcome.code, cause in outcome.err) == (2, True)
    assert find_sweep(store, "latest") == replayed
