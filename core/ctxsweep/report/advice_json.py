"""A recommendation as `--json` prints it. Scripts rely on these keys."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ctxsweep.analysis.advice.recommendation import Candidate
from ctxsweep.analysis.paired import paired_difference
from ctxsweep.analysis.summary import Run, summarise
from ctxsweep.report.advice_report import AdviceReport
from ctxsweep.report.bill.as_json import lever_as_json
from ctxsweep.runs.measures.measure import INPUT_TOKENS, REREADS


def report_as_json(report: AdviceReport) -> dict[str, Any]:
    """All that `ctxsweep advise --json` prints."""
    sweep, keys = report.results.sweep, {"smallest": "floor", "largest": "ceiling"}
    figures = asdict(report.budgets) if report.budgets else {}
    budgets = {keys.get(name, name): value for name, value in figures.items()}
    return {
        "id": sweep.id,
        "status": sweep.status,
        "evidence": sweep.evidence,
        **report.results.prices_as_json(),
        "advice": advice_as_json(report) if report.recommendation.has_alternatives else None,
        "cautions": report.cautions,
        "range": budgets | {"reasons": list(report.range_reasons.values())},
    }


def advice_as_json(report: AdviceReport) -> dict[str, Any]:
    found, bill = report.recommendation, report.bill
    choice, today = found.choice, (found.choice or found).today
    share = next((floor for floor in found.floors if floor.measure is not REREADS), None)
    held_out = {run.cell for run in found.held_out}
    row, baseline = choice and choice.row.as_json(), choice and _rival(choice, today.baseline)
    return {
        "verdict": found.verdict,
        "headline": report.headline,
        "answer": report.answer,
        "reasons": report.details,
        "today": {
            "cost_usd": None if found.cost is INPUT_TOKENS else today.mean,
            "basis": today.basis,
        },
        "saving_share": found.saving.mean,
        "saving_low": found.saving.low,
        "saving_high": found.saving.high,
        "caching_share": choice.caching_share if choice else 0.0,
        "levers": [lever_as_json(bill, lever) for lever in report.levers] if bill else [],
        "figure": (share.measure if share else report.results.sweep.kind.main).key,
        "min_quality": share.bound if share else 0,
        "max_rereads": next((f.bound for f in found.floors if f.measure is REREADS), None),
        "ranked_by": found.cost.key,
        "length": today.baseline[0].length,
        "choice": row,
        "baseline": baseline,
        "overall": row,
        "overall_baseline": baseline,
        "tie": choice and found.tie and _rival(choice, found.tie.runs),
        "confirmed": found.confirmed,
        "pays_from_length": found.pays_from,
        "snippet": report.snippet,
        "evaluate": report.evaluate_command,
        "searched": _cases([run for run in today.baseline if run.cell not in held_out]),
        "held_out": _cases(found.held_out),
        "cheaper": [other.row.series for other in found.passed_over],
        "passed_over": [c.row.as_json() | {"failure": c.failure} for c in found.passed_over],
        "frontier": [row.series for row in found.frontier],
        "rows": [candidate.row.as_json() for candidate in found.tried],
    }


def _rival(choice: Candidate, runs: Sequence[Run]) -> dict[str, Any]:
    difference = paired_difference(choice.runs, runs, choice.today.cost)
    return summarise(runs)[0].as_json() | {"cost_difference": asdict(difference)}


def _cases(runs: Sequence[Run]) -> dict[str, list[Any]]:
    if runs and runs[0].kind.traces:
        return {"seeds": [], "traces": [run.trace_name for run in runs]}
    return {"seeds": sorted({run.seed or 0 for run in runs}), "traces": []}
