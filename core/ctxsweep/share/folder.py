"""`published/`: exports that the dashboard loads and publishes as it starts."""

import hashlib
import logging
import shutil
from contextlib import suppress
from pathlib import Path

from ctxsweep.errors import UserError
from ctxsweep.files import MAX_BYTES, read_bytes
from ctxsweep.share.importing import import_bundle
from ctxsweep.share.json_parsing import read_document, read_export
from ctxsweep.share.publishing import publish
from ctxsweep.store.database import Store
from ctxsweep.store.sweeps import Sweep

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
    """Keep the next start from publishing it again. Returns a warning if a file still holds it."""
    holders = []
    for path in _exports(folder):
        with suppress(UserError):
            data = read_bytes(path, MAX_BYTES)
            if read_document(str(path), data).get("id") == sweep.id:
                store.folder(_WITHDRAWN)
                _mark(store, data).touch()
                holders.append(str(path))
    if not holders:
        return None
    return (
        f"It is still in {', '.join(holders)}. Remove it there too: "
        "a start with no results file would publish it again."
    )


def _exports(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.glob("*")
        if path.name.lower().endswith((".json", ".json.gz")) and not path.name.startswith(".")
    )


def _mark(store: Store, data: bytes) -> Path:
    """By content, so that a new export of a withdrawn sweep is published."""
    return store.sidecar / _WITHDRAWN / hashlib.sha256(data).hexdigest()[:32]
