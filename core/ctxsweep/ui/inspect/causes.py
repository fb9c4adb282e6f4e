"""What went wrong in a run, and for each cause a fix that one click tries."""

import streamlit as st

from ctxsweep.analysis.advice.fixes import Fix, judge, propose, trial_changes
from ctxsweep.analysis.diagnosis import Cause, Finding
from ctxsweep.analysis.results import Results
from ctxsweep.analysis.summary import Run, of_series
from ctxsweep.report.diagnosis import TITLES, finding_in_words, miss_counts
from ctxsweep.report.fixes import ACTIONS, trial_in_words
from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.store.sweeps import Purpose, Status
from ctxsweep.ui import data
from ctxsweep.ui.inspect.choice import DiagnosedRun
from ctxsweep.ui.navigation import link_to
from ctxsweep.ui.progress import show_status
from ctxsweep.ui.text import plain
from ctxsweep.ui.thresholds import chosen_floors
from ctxsweep.ui.widgets import named, priced

_NO_FIX = {Cause.MISREAD: "The prompt was already short, so a lower budget would not help."}


def show_causes(results: Results, chosen: Run, opened: DiagnosedRun) -> None:
    st.session_state["trials_drawn"] = set()
    for finding in opened.findings:
        badges = " ".join(f":red-badge[{count}]" for count in miss_counts(finding))
        with st.container(border=True, key=f"cause_{finding.cause}"):
            why, what = st.columns(2, gap="medium")
            why.markdown(f"**{TITLES[finding.cause]}** {badges}")
            why.markdown(plain(finding_in_words(finding, opened.run)))
            with what:
                fixes = propose(finding, opened.run, opened.presence)
                for number, fix in enumerate(fixes):
                    _show_fix(results, chosen, opened, finding, fix, f"{finding.cause}_{number}")
                if not fixes:
                    st.caption(
                        _NO_FIX.get(finding.cause, "There is no change of settings to suggest.")
                    )


def _show_fix(
    results: Results, chosen: Run, opened: DiagnosedRun, finding: Finding, fix: Fix, key: str
) -> None:
    sweep = results.sweep
    trials: dict[tuple[str, str], str] = st.session_state.setdefault("fix_trials", {})
    name = (chosen.key, fix.series)
    with st.container(horizontal=True, vertical_alignment="center"):
        title = named(fix.series)
        st.markdown(f"{ACTIONS[fix.remedy]}  \n:primary[{title}]", width="stretch")
        offered = name not in trials and not sweep.kind.spends
        clicked = offered and st.button("Try it", key=f"try_{key}", icon=":material/play_arrow:")
    if sweep.kind.spends:
        st.caption(f"This cannot be tried from here, because {sweep.evidence} runs cost money.")
        return
    try:
        if clicked:
            plan = data.replan(sweep, trial_changes(sweep, opened.run, fix))
            trial = data.sweep_of(plan) or data.start(
                plan, sweep, name=f"fix: {fix.series}", purpose=Purpose.FIX
            )
            trials[name] = trial.id
            st.rerun()
        if name in trials:
            _show_trial(results, chosen, finding, fix, trials[name])
    except InputError as error:
        trials.pop(name, None)
        st.error(plain(error), icon=":material/error:")


def _show_trial(results: Results, chosen: Run, finding: Finding, fix: Fix, trial_id: str) -> None:
    trial = data.get_sweep(trial_id)
    if trial.status != Status.DONE:
        # Two causes can share a fix, and the controls of a sweep can be drawn only once.
        if trial.id in st.session_state["trials_drawn"]:
            st.caption("This change is being tried above.")
        else:
            st.session_state["trials_drawn"].add(trial.id)
            show_status(trial)
        return
    runs = data.results_of(trial, results.price).runs
    after = of_series(runs, fix.series)
    before = of_series(runs, chosen.series)
    before = before or of_series(results.runs, chosen.series)
    again = next(run for run in after if run.cell == chosen.cell)
    outcome = judge(
        finding, data.run_of(trial, again.key), before, after, chosen_floors(chosen.kind)
    )
    if outcome is None:
        st.warning(
            f"The change could not be measured: {plain(again.reason or again.ending.words)}."
        )
    elif outcome.helped:
        st.success(plain(trial_in_words(outcome)), icon=":material/check_circle:")
    else:
        st.warning(plain(trial_in_words(outcome)), icon=":material/do_not_disturb_on:")
    st.caption(priced(after))
    place = {"length": again.length, "seed": again.seed, "trace": again.trace_name}
    label = ":primary[Inspect the run with this change]"
    link_to("inspect", label, None, trial=trial.id, fix=fix.series, **place)
