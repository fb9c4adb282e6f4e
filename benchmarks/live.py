"""Starts a small real model, sweeps on it as a reader, and sets the simulation beside the result.

It needs `pip install torch 'transformers[serving]'`, best in an environment of its own, and
downloads the model on first use. If it is stopped, the same command goes on where it was.
"""

import argparse
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path

from live_report import draw, print_tables

from ctxsweep.analysis.results import Results, load_results
from ctxsweep.cli.main import main as ctxsweep
from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.runs.spec_file import spec_as_toml
from ctxsweep.sweeps.reading_curve import measure_curve
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import find_sweep, list_sweeps

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SPEC = SimulationSpec(
    strategies=("trimming", "selective", "ledger"),
    max_tokens=(800,),
    options={"items": 6, "subtopics": 2, "document_tokens": 60, "shapes": "original"},
    lengths=(0, 4, 8),
)
# A CPU serves one call at a time, and a model this small takes one question at a time.
LIMITS = ("--concurrency=1", "--batch=1", "--max-output-tokens=32", "--max-total-tokens=5000000")
START_SECONDS = 900


@contextmanager
def serving(transformers: str, port: int, log: Path) -> Iterator[None]:
    if _listens(port):
        raise SystemExit(f"port {port} is taken: choose another with --port")
    command = [transformers, "serve", MODEL, "--host", "127.0.0.1", "--port", str(port)]
    with log.open("w") as output:
        server = subprocess.Popen(
            [*command, "--device", "cpu", "--dtype", "float32"], stdout=output, stderr=output
        )
    try:
        ends = time.monotonic() + START_SECONDS
        while not _listens(port):
            if server.poll() is not None or time.monotonic() > ends:
                raise SystemExit(f"the model's server did not start: see {log}")
            time.sleep(0.5)
        yield
    finally:
        # Killed outright, it would leave the process that holds the model behind.
        server.terminate()
        server.wait()


def _listens(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
        return True
    return False


def run(store: Store, *arguments: str) -> None:
    with redirect_stdout(sys.stderr):
        if code := ctxsweep([*arguments, f"--db={store.path}"]):
            raise SystemExit(code)


def live_sweep(store: Store, spec_file: Path, name: str, options: argparse.Namespace) -> Results:
    earlier = next((sweep for sweep in list_sweeps(store) if sweep.name == name), None)
    if earlier is None or earlier.status != "done":
        transformers = shutil.which(options.transformers)
        if transformers is None:
            raise SystemExit("install torch and 'transformers[serving]', or pass --transformers")
        url = f"http://127.0.0.1:{options.port}/v1"
        new = ["sweep", f"--spec={spec_file}", f"--name={name}", "--live=reader", "--yes"]
        new += [f"--model={MODEL}", f"--base-url={url}", *LIMITS]
        with serving(transformers, options.port, options.folder / "server.log"):
            run(store, *(["resume", earlier.id] if earlier else new))
    return load_results(store, find_sweep(store, name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transformers", default="transformers", help="the command's path")
    parser.add_argument("--port", type=int, default=8741)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--folder", type=Path, default=Path("build/live"), help="for the results")
    parser.add_argument(
        "--image", type=Path, help="also draw the curves to this PNG file; needs matplotlib"
    )
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    store, spec_file = Store(options.folder / "results.duckdb"), options.folder / "sweep.toml"
    spec_file.write_text(spec_as_toml(SPEC.model_copy(update={"seeds": options.seeds})))

    live = live_sweep(store, spec_file, f"live, {options.seeds} seeds", options)
    curve, measured = measure_curve(store, live.sweep), options.folder / "measured.json"
    measured.write_text(curve.model_dump_json(indent=2))
    simulated = {}
    for title, reader in (("default reader", SPEC.reader), ("measured reader", measured)):
        run(store, "sweep", f"--spec={spec_file}", f"--reader={reader}", "--workers=1")
        simulated[title] = load_results(store, find_sweep(store, "latest"))
    print_tables(live, simulated, curve)
    if options.image:
        draw(live, simulated, options.image)


if __name__ == "__main__":
    main()
