"""A dashboard of the tests' own, on loopback."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tests.histories import ROOT


@dataclass
class Server:
    url: str
    folder: Path
    process: subprocess.Popen

    @property
    def db(self):
        return self.folder / "results.duckdb"

    @property
    def owner_link(self):
        """As the server printed it."""
        return re.search(r"http\S+\?token=\w+", (self.folder / "server.log").read_text())[0]

    def sign_in(self, context):
        """Make a Playwright context the owner, without loading a page."""
        assert context.request.get(self.owner_link).ok


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def dashboard(folder, env=None, script=ROOT / "streamlit_app.py"):
    """`streamlit run`, with `folder` as its working folder."""
    port = free_port()
    command = [sys.executable, "-m", "streamlit", "run", str(script), f"--server.port={port}"]
    command += ["--server.address=127.0.0.1", "--server.headless=true"]
    with serving([*command, "--browser.gatherUsageStats=false"], port, folder, env) as server:
        yield server


@contextmanager
def serving(command, port, folder, env=None):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("CTXSWEEP_", "OPENAI_"))}
    log = Path(folder) / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=inherited | (env or {}),
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        url = f"http://127.0.0.1:{port}"
        _wait_until_up(url, process, log)
        yield Server(url, Path(folder), process)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _wait_until_up(url, process, log):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), direct.open(f"{url}/_stcore/health", timeout=2):
            return
        time.sleep(0.1)
    raise RuntimeError(f"the dashboard did not start:\n{log.read_text()}")
