"""A PostgreSQL server of the tests' own, on loopback. `.ci/run` installs it."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

PASSWORD = "s3cret-pw"


@contextmanager
def postgres():
    """Yields the URL of its one database."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not found:
        missing = pytest.fail if os.environ.get("CTXSWEEP_REQUIRE_POSTGRES") else pytest.skip
        missing("PostgreSQL is not installed")
    programs = Path(found).resolve().parent
    # It refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        Path(folder, "password").write_text(PASSWORD)
        if user:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, user)

        def run(program, *arguments):
            command = [programs / program, "--pgdata", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run(
            "initdb",
            "--no-sync",
            "--username=agent",
            "--auth=password",
            "--pwfile=password",
            "--encoding=UTF8",
            "--no-locale",
        )
        settings = f"-p {port} -h 127.0.0.1 -k '' -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", f"--options={settings}")
        try:
            yield f"postgresql://agent:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
