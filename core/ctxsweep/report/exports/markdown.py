"""A short report for a pull request. Users' text stands in code spans, where it stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ctxsweep.analysis.advice.today import with_today
from ctxsweep.analysis.paired import paired_difference
from ctxsweep.analysis.results import Results, load_results
from ctxsweep.analysis.summary import Row, Run, faults_by_series, notes_of, of_series
from ctxsweep.report.advice_report import AdviceReport
from ctxsweep.report.bill.summary import BillSummary
from ctxsweep.report.exports.importing import import_bundle
from ctxsweep.report.exports.json_parsing import read_export_file
from ctxsweep.report.table import AVERAGES, Column, columns_of_rows, key_to
from ctxsweep.runs.measures.measure import MEASURES, Better, Measure
from ctxsweep.runtime.errors import InputError, printable
from ctxsweep.runtime.wording import counted
from ctxsweep.sweeps.catalogue import protocol_differences
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import Status

_PLAIN_SPEC = re.compile(r"[a-z-]+(:[a-z_]+=[a-z\d]+(,[a-z_]+=[a-z\d]+)*)?")


def earlier_results(path: Path, like: Results) -> Results:
    """An export, priced anew like the sweep that it is set against. Nothing is stored."""
    with TemporaryDirectory() as folder:
        store = Store(Path(folder) / "earlier.duckdb")
        sweep = import_bundle(store, read_export_file(path)).sweep
        spec = sweep.spec.model_copy(update={"default_price": like.sweep.spec.default_price})
        repriced = replace(sweep, spec=spec, created_at=like.sweep.created_at)
        return replace(load_results(store, repriced, like.price), sweep=sweep)


def markdown_report(
    results: Results, advice: AdviceReport | None, bill: BillSummary | None, earlier: Results | None
) -> str:
    sweep, rows = results.sweep, advice.rows if advice else results.rows
    about = f"{counted(len(results.runs), f'**{sweep.evidence}** run')}. {_prices(results)}."
    parts = [f"## Context Sweep: {_code(sweep.name or sweep.id)}", f"{about} {sweep.kind.caveat}"]
    if sweep.status != Status.DONE:
        parts.append(f"**This sweep is {sweep.status}:** it planned {sweep.planned:,} runs.")
    parts += _recommendation(advice) if advice else []
    if rows:
        columns = columns_of_rows(with_today(rows))
        parts += [f"### {AVERAGES}", _table(columns), _key(key_to(columns, sweep.kind))]
    faults = faults_by_series(rows).items()
    warnings = [
        f"- {_code(series)} had problems, so a lower cost is not a real saving: {_code(why)}"
        for series, why in faults
    ]
    parts.append("\n".join(warnings + [f"- {_code(note)}" for note in notes_of(rows)]))
    parts += _changes(results, earlier) if earlier else []
    parts += _bill(bill) if bill else []
    return "\n\n".join(filter(None, parts)) + "\n"


def _key(meanings: dict[str, str]) -> str:
    lines = "\n".join(f"- **{title}**: {meaning}" for title, meaning in meanings.items())
    return f"<details><summary>What the columns mean</summary>\n\n{lines}\n\n</details>"


def _bill(bill: BillSummary) -> Iterator[str]:
    yield "### Where the bill goes"
    yield _prose(bill.answer)
    for table in bill.tables:
        yield _grid(table.header, table.rows)
    if bill.levers:
        yield "What each change would save, if made alone:"
    levers = enumerate(bill.levers, 1)
    yield "\n".join(
        _prose(f"{n}. **{name}: {saving}.** {how}") for n, (name, saving, how) in levers
    )
    yield "\n".join(f"- {_code(remark)}" for remark in bill.remarks)


def _prose(text: str) -> str:
    """One of our own sentences, escaped: GitHub would read two dollar signs as a formula."""
    return text.replace("$", "\\$")


def _changes(results: Results, earlier: Results) -> Iterator[str]:
    now, then = results.sweep, earlier.sweep
    if now.kind != then.kind:
        raise InputError(f"the earlier export is of another kind of sweep ({then.evidence})")
    yield f"### Change from {_code(then.name or then.id)}"
    before = {(row.series, row.length): row for row in earlier.rows}
    both = [row for row in results.rows if (row.series, row.length) in before]
    if both:
        columns = [c for c in columns_of_rows(both) if c.title in ("strategy", "length")]
        shown = {column.title for column in columns_of_rows(both)}
        for measure in MEASURES.values():
            if measure.title in shown and measure.better is not Better.NEITHER:
                cells = [
                    _change(r, before[r.series, r.length], measure, results, earlier) for r in both
                ]
                if any(cells):
                    columns.append(Column(measure.title, cells))
        yield _table(columns)
        yield "A change in bold is unlikely to be chance (95% interval, on the runs in both)."
    differences = protocol_differences([now, then])
    if results.prices != earlier.prices:
        differences.append("prices")
    lines = [f"- The two differ in their {', '.join(differences)}."] if differences else []
    for words, own, others in (("New", results, earlier), ("Gone", earlier, results)):
        if only := [s for s in own.sweep.series if s not in others.sweep.series]:
            lines.append(f"- {words}: {', '.join(map(_code, only))}")
    yield "\n".join(lines)


def _change(row: Row, before: Row, measure: Measure, now: Results, then: Results) -> str | None:
    new, old = row[measure], before[measure]
    if new is None or old is None:
        return None
    if measure.unit.text(abs(new - old)) == measure.unit.text(0):
        return "same"

    def runs(results: Results) -> list[Run]:
        return [run for run in of_series(results.runs, row.series) if run.length == row.length]

    word = "better" if (new - old) * measure.better > 0 else "worse"
    text = f"{measure.unit.text(new - old, '+')} {word}"
    paired = paired_difference(runs(now), runs(then), measure)
    return f"**{text}**" if paired.is_clear and (paired.mean or 0) * (new - old) > 0 else text


def _recommendation(advice: AdviceReport) -> Iterator[str]:
    """A sentence that names a user's own strategy stands in a code span."""
    rows = (candidate.row for candidate in advice.recommendation.finalists)
    is_ours = all(row.spec.is_builtin and _PLAIN_SPEC.fullmatch(str(row.spec)) for row in rows)
    shown = _prose if is_ours else _code
    yield "### Recommendation"
    yield "  \n".join(map(shown, advice.answer))
    yield "\n".join(f"- {_prose(caution)}" for caution in advice.cautions)
    for language, code in (("python", advice.snippet), ("sh", advice.evaluate_command)):
        if code:
            fence = _fence(code, 3)
            yield f"{fence}{language}\n{code.rstrip()}\n{fence}"


def _table(columns: Sequence[Column]) -> str:
    """The first column is of users' text."""
    names, *others = (column.texts() for column in columns)
    rows = zip(map(_code, names), *others, strict=True)
    return _grid([column.title for column in columns], rows)


def _grid(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    header = (titles, ["---", *["---:"] * (len(titles) - 1)])
    lines = (" | ".join(cell.replace("|", "\\|") for cell in line) for line in (*header, *rows))
    return "\n".join(f"| {line} |" for line in lines)


def _prices(results: Results) -> str:
    return f"Prices: {', '.join(map(_code, results.prices)) or 'none known'}"


def _code(text: str) -> str:
    line = printable(" ".join(text.split()))
    fence, pad = _fence(line, 1), " " if "`" in line else ""
    return f"{fence}{pad}{line}{pad}{fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
