"""Naming, publishing and deleting; and `published/`, whose exports are published at each start.

Pages show a stored sweep as it is. So one that names a folder or an endpoint is never published
itself: visitors get a copy without them, which follows it when it is renamed or withdrawn.
"""

import hashlib
import logging
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ctxsweep.logs.files import MAX_BYTES, read_bytes
from ctxsweep.report.exports.bundle import load_bundle, redacted
from ctxsweep.report.exports.importing import import_bundle
from ctxsweep.report.exports.json_parsing import read_document, read_export
from ctxsweep.runtime.errors import InputError, UserError
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import (
    OWNER,
    Status,
    Sweep,
    delete_sweep,
    list_sweeps,
    made_from,
    sweep_with_id,
    update_sweep,
)

MAX_NAME = 200


def rename(store: Store, sweep: Sweep, name: str) -> None:
    name = " ".join(name.encode(errors="replace").decode().split())
    if len(name) > MAX_NAME:
        raise InputError(f"a name has at most {MAX_NAME} characters, not {len(name):,}")
    for each in filter(None, [sweep, public_copy(store, sweep)]):
        update_sweep(store, each.id, name=name)


def publish(store: Store, sweep: Sweep) -> Sweep:
    """Returns the sweep that visitors see."""
    if sweep.owner != OWNER:
        raise InputError(f"sweep {sweep.id} is a visitor's, and stays private to them")
    if sweep.status == Status.RUNNING:
        raise InputError(f"sweep {sweep.id} is running: publish it once it has stopped")
    whole = load_bundle(store, sweep)
    public = redacted(whole)
    if public != whole:
        copy = replace(public, sweep=replace(public.sweep, id=copy_id(sweep)))
        sweep = import_bundle(store, copy).sweep
    update_sweep(store, sweep.id, published=True)
    return replace(sweep, published=True)


def unpublish(store: Store, sweep: Sweep) -> None:
    """What visitors made from it is deleted."""
    if copy := public_copy(store, sweep):
        delete_sweep(store, copy.id)
    update_sweep(store, sweep.id, published=False)
    for derived in made_from(store, sweep.id) + made_from(store, copy_id(sweep)):
        if derived.owner != OWNER:
            with suppress(InputError):  # It is running. Nobody can read it, and it is evicted.
                delete_sweep(store, derived.id)


def _still_held(store: Store, sweep: Sweep) -> list[str]:
    """Warnings of other sweeps with its logs: published ones and, once it is deleted, any."""
    logs = {trace.digest for trace in sweep.kind.traces}
    holders = [s for s in list_sweeps(store) if s.owner == OWNER and logs & s.trace_names.keys()]
    is_deleted = all(holder.id != sweep.id for holder in holders)
    found = {
        "published": [s.id for s in holders if s.published],
        "stored, privately,": [s.id for s in holders if is_deleted and not s.published],
    }
    return [f"Its logs are still {how} in {', '.join(ids)}." for how, ids in found.items() if ids]


def delete(store: Store, sweep: Sweep) -> None:
    """With a live sweep's saved replies."""
    delete_sweep(store, sweep.id)
    unpublish(store, sweep)
    if sweep.kind.spends:
        from ctxsweep.runs.live.journal import journal_file

        journal_file(store.folder("replies"), sweep.id).unlink(missing_ok=True)


def public_copy(store: Store, sweep: Sweep) -> Sweep | None:
    return sweep_with_id(store, copy_id(sweep))


def copy_id(sweep: Sweep) -> str:
    return f"p{sweep.id}"


FOLDER = Path("published")
_WITHDRAWN = "withdrawn"


def load_folder(store: Store, folder: Path = FOLDER) -> list[str]:
    """Returns what was wrong with each file that was skipped."""
    if not store.path.exists():
        shutil.rmtree(store.sidecar / _WITHDRAWN, ignore_errors=True)
    faults = []
    for path in _exports(folder):
        try:
            data = read_bytes(path, MAX_BYTES)
            if not _mark(store, data).exists():
                publish(store, import_bundle(store, read_export(str(path), data)).sweep)
        except UserError as error:
            faults.append(str(error) if str(path) in str(error) else f"{path}: {error}")
        except Exception as error:  # No file may keep the dashboard from starting.
            logging.getLogger("ctxsweep").exception("%s could not be loaded", path)
            faults.append(f"{path}: it could not be loaded ({type(error).__name__})")
    return faults


def withdraw(store: Store, sweep: Sweep, folder: Path = FOLDER) -> str | None:
    """Keep the next start from publishing it again. Returns a warning of what still holds it."""
    holders = []
    for path in _exports(folder):
        with suppress(UserError):
            data = read_bytes(path, MAX_BYTES)
            if read_document(str(path), data).get("id") == sweep.id:
                store.folder(_WITHDRAWN)
                _mark(store, data).touch()
                holders.append(str(path))
    in_files = (
        f"It is still in {', '.join(holders)}. Remove it there too: "
        "a start with no results file would publish it again."
    )
    return " ".join([in_files] * bool(holders) + _still_held(store, sweep)) or None


def _exports(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.glob("*")
        if path.name.lower().endswith((".json", ".json.gz")) and not path.name.startswith(".")
    )


def _mark(store: Store, data: bytes) -> Path:
    """By content, so that a new export of a withdrawn sweep is published."""
    return store.sidecar / _WITHDRAWN / hashlib.sha256(data).hexdigest()[:32]
