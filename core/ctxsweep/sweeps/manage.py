"""Naming, publishing, unpublishing and deleting stored sweeps.

A sweep that names a folder or an endpoint is published as a copy without them, which
`report.exports.publishing` makes. The copy follows the sweep when it is renamed or withdrawn.
"""

from dataclasses import replace

from ctxsweep.runtime.errors import InputError, mask_passwords
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import (
    OWNER,
    Status,
    Sweep,
    check_not_running,
    list_sweeps,
    made_from,
    remove_sweeps,
    sweep_with_id,
    update_sweep,
)

MAX_NAME = 200


def copy_id(sweep: Sweep) -> str:
    """The id of the sweep's public copy, if it has one."""
    return f"p{sweep.id}"


def imported_search_id(sweep_id: str) -> str:
    """The id of the search that came with an imported sweep or a public copy, if it has one."""
    return f"s{sweep_id}"


def rename(store: Store, sweep: Sweep, name: str) -> None:
    name = mask_passwords(" ".join(name.encode(errors="replace").decode().split()))
    if len(name) > MAX_NAME:
        raise InputError(f"a name has at most {MAX_NAME} characters, not {len(name):,}")
    for sweep_id in (sweep.id, copy_id(sweep)):
        update_sweep(store, sweep_id, name=name)


def check_publishable(sweep: Sweep) -> None:
    if sweep.owner != OWNER:
        raise InputError(f"sweep {sweep.id} is a visitor's, and stays private to them")
    if sweep.status == Status.RUNNING:
        raise InputError(f"sweep {sweep.id} is running: publish it once it has stopped")


def mark_published(store: Store, sweep: Sweep) -> Sweep:
    """Show the sweep to every visitor, exactly as it is stored."""
    update_sweep(store, sweep.id, published=True)
    return replace(sweep, published=True)


def unpublish(store: Store, sweep: Sweep) -> None:
    """Make the sweep private, and delete its public copy and what visitors made from either."""
    public_ids = (sweep.id, copy_id(sweep))
    # First, so that no visitor can start another sweep on its logs meanwhile.
    for sweep_id in public_ids:
        update_sweep(store, sweep_id, published=False)
    derived = [made for sweep_id in public_ids for made in made_from(store, sweep_id)]
    visitors_ids = [made.id for made in derived if made.owner != OWNER]
    if visitors_ids or sweep_with_id(store, copy_id(sweep)):
        copies = [copy_id(sweep), imported_search_id(copy_id(sweep))]
        with store.writing() as connection:
            remove_sweeps(store, connection, [*copies, *visitors_ids])


def delete(store: Store, sweep: Sweep) -> None:
    """Delete the sweep and what was made from it, and erase their text from the disk."""
    with store.reading():
        check_not_running(store, sweep.id)
    unpublish(store, sweep)
    trial_ids = [trial.id for trial in _trials_of(store, sweep)]
    with store.erasing() as connection:
        remove_sweeps(store, connection, [sweep.id, *trial_ids])
        if sweep.kind.spends:
            from ctxsweep.runs.paid.journal import journal_file  # It imports LangChain.

            journal_file(store.folder("replies"), sweep.id).unlink(missing_ok=True)


def _trials_of(store: Store, sweep: Sweep) -> list[Sweep]:
    """The searches and proposed fixes that would be the last to hold the sweep's logs.

    One that was published or paid for is the owner's to delete.
    """
    others = [s for s in list_sweeps(store) if s.owner == sweep.owner and s.id != sweep.id]
    still_used = {digest for other in others if not other.is_trial for digest in other.trace_names}
    logs = sweep.trace_names.keys() - still_used
    trials = [s for s in others if s.is_trial and not s.published and not s.kind.spends]
    return [s for s in trials if s.advises_on == sweep.id or logs & s.trace_names.keys()]


def other_holders(store: Store, sweep: Sweep) -> list[str]:
    """Warnings about other sweeps with its logs: the published ones and, once it is gone, any."""
    logs = {trace.digest for trace in sweep.kind.traces}
    holders = [s for s in list_sweeps(store) if s.owner == OWNER and logs & s.trace_names.keys()]
    is_deleted = all(holder.id != sweep.id for holder in holders)
    found = {
        "published": [s.id for s in holders if s.published],
        "stored, privately,": [s.id for s in holders if is_deleted and not s.published],
    }
    return [f"Its logs are still {how} in {', '.join(ids)}." for how, ids in found.items() if ids]
