"""Publishing a sweep without its folders and endpoints, and publishing the exports in `published/`.

Pages show a stored sweep as it is. So one that names a folder or an endpoint is never published
itself: visitors get a copy without them.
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
from ctxsweep.runtime.errors import UserError
from ctxsweep.sweeps.manage import check_publishable, copy_id, mark_published, other_holders
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import Sweep

FOLDER = Path("published")
_WITHDRAWN = "withdrawn"


def publish(store: Store, sweep: Sweep) -> Sweep:
    """Show the sweep to every visitor. Returns the sweep that they see: itself, or its copy."""
    check_publishable(sweep)
    whole = load_bundle(store, sweep)
    public = redacted(whole)
    if public != whole:
        copy = replace(public, sweep=replace(public.sweep, id=copy_id(sweep)))
        sweep = import_bundle(store, copy).sweep
    return mark_published(store, sweep)


def load_folder(store: Store, folder: Path = FOLDER) -> list[str]:
    """Publish the exports in the folder. Returns what was wrong with each file that was skipped."""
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
    warnings = other_holders(store, sweep)
    if holders:
        in_files = (
            f"It is still in {', '.join(holders)}. Remove it there too: "
            "a start with no results file would publish it again."
        )
        warnings.insert(0, in_files)
    return " ".join(warnings) or None


def _exports(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.glob("*")
        if path.name.lower().endswith((".json", ".json.gz")) and not path.name.startswith(".")
    )


def _mark(store: Store, data: bytes) -> Path:
    """The file that marks an export as withdrawn. A new export of the sweep has another."""
    return store.sidecar / _WITHDRAWN / hashlib.sha256(data).hexdigest()[:32]
