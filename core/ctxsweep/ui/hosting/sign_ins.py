"""The owner's token and password, and the record of which browsers have signed in with them.

The token and the record are kept in the results file's side folder, so they survive a restart.
"""

import hashlib
import hmac
import os
import secrets
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from time import time

import streamlit as st

from ctxsweep.runtime.errors import InputError
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.locks import waiting_for
from ctxsweep.sweeps.store.sweeps import give_to_owner
from ctxsweep.ui.hosting.rates import Rate

PASSWORD = "CTXSWEEP_OWNER_PASSWORD"
LINK_SECONDS = 365 * 24 * 3600
PASSWORD_SECONDS = 12 * 3600

_tries = Rate(each=5, overall=20, seconds=600)
_earlier_ids: dict[str, str] = {}


def owner_token() -> str:
    """The secret in the owner link. It is made at the first start."""
    return _token_in(Store().path)


@cache
def _token_in(results_file: Path) -> str:
    store = Store(results_file)
    folder = store.folder("owner")
    path = folder / "token"
    with store.explaining_faults(), waiting_for(folder / "lock"):
        # The results may lie in the user's own repository, whose .gitignore is not ours.
        (folder / ".gitignore").write_text("*\n", encoding="utf-8")
        if not _holds_a_secret(path):
            path.unlink(missing_ok=True)
            path.touch(mode=0o600, exist_ok=False)
            path.write_text(secrets.token_hex(24), encoding="utf-8")
        return path.read_text(encoding="utf-8").strip()


def _holds_a_secret(path: Path) -> bool:
    """False for a file that is missing or cut short, or that other users could have read."""
    if not path.exists():
        return False
    status = path.stat()
    is_private = sys.platform == "win32" or status.st_mode & 0o077 == 0
    return is_private and status.st_size >= 32


def is_owner_token(given: str) -> bool:
    return hmac.compare_digest(_digest(given), _digest(owner_token()))


def has_password() -> bool:
    return bool(_password())


def sign_in_by_link(browser_id: str, earlier_id: str) -> None:
    """Sign in a browser that gave the token. Until now it was the visitor `earlier_id`."""
    _sign_in(browser_id, earlier_id, "", LINK_SECONDS)


def sign_in_by_password(browser_id: str, given: str) -> None:
    if not has_password():
        raise InputError("This dashboard has no owner's password.")
    # Taken before the comparison, so that tries made at the same moment all count.
    if not _tries.take(browser_id):
        raise InputError("There have been too many wrong passwords. Try again in ten minutes.")
    if not hmac.compare_digest(_digest(given), _digest(_password())):
        raise InputError("That is not the owner's password.")
    _tries.forget(browser_id)
    _sign_in(browser_id, browser_id, given, PASSWORD_SECONDS)


def is_signed_in(browser_id: str) -> bool:
    """A new token ends every sign-in, and a new password ends those made with the old one."""
    for record in _records(browser_id):
        with suppress(OSError, ValueError):
            if time() < float(record.read_text(encoding="utf-8")):
                return True
    return False


def sign_out(browser_id: str) -> None:
    for record in _records(browser_id):
        record.unlink(missing_ok=True)


def take_earlier_id(browser_id: str) -> str | None:
    """The id that the browser had as a visitor. It is given once for each sign-in."""
    return _earlier_ids.pop(browser_id, None)


def _sign_in(browser_id: str, earlier_id: str, password: str, seconds: int) -> None:
    store = Store()
    give_to_owner(store, earlier_id)
    _earlier_ids[browser_id] = earlier_id
    with store.explaining_faults():
        _record(browser_id, password).write_text(str(time() + seconds), encoding="utf-8")


def _records(browser_id: str) -> set[Path]:
    return {_record(browser_id, password) for password in ("", _password())}


def _record(browser_id: str, password: str) -> Path:
    """The file that says when a sign-in ends. `password` is empty for a sign-in by link."""
    name = hmac.digest(owner_token().encode(), _digest(f"{browser_id} {password}"), "sha256")
    return Store().sidecar / "owner" / f"sign-in-{name.hex()}"


def _password() -> str:
    """From the environment, or else from Streamlit's secrets. Empty if it is in neither."""
    if value := os.environ.get(PASSWORD):
        return value
    return str(st.secrets.get(PASSWORD, "")) if st.secrets.load_if_toml_exists() else ""


def _digest(secret: str) -> bytes:
    """Always of one length, so that the time of a comparison does not tell the secret's."""
    return hashlib.sha256(secret.encode(errors="backslashreplace")).digest()
