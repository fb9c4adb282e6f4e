"""Checks an installed copy, in a clean environment outside the checkout.

python -m tests.installed wheel    from a wheel of the working tree
python -m tests.installed runtime  from the light wheel alone
python -m tests.installed git      from `pip install git+file://...`, of the last commit
"""

import json
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from importlib.util import find_spec
from pathlib import Path

from ctxsweep.report.snippets import graph_snippet, snippet
from ctxsweep.runtime.strategies.registry import builtin_strategies, parse_strategy
from tests.chromium import chromium, curves, new_page, visit
from tests.histories import ROOT
from tests.servers import free_port, serving


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout[-2000:]}\n{done.stderr[-4000:]}"
    return done.stdout


def build_wheel(folder, project="."):
    # From a copy, since a build leaves files in the tree that a later build would pick up.
    source = folder / "source"
    for name in ("core", "pages"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(ROOT / name, source)
    options = ["--wheel", "--installer", "uv" if find_spec("uv") else "pip"]
    run(sys.executable, "-m", "build", *options, "--outdir", folder / "dist", source / project)
    shutil.rmtree(source)
    return next((folder / "dist").glob("*.whl"))


def install(folder, package):
    pins = [line for line in (ROOT / "requirements.txt").read_text().splitlines() if "==" in line]
    (folder / "pins.txt").write_text("\n".join(pins))
    venv.create(folder / "venv")
    python = folder / "venv" / "bin" / "python"
    if find_spec("uv"):
        installer = ["uv", "pip", "install", "--python", python]
    else:
        installer = ["pip", "--python", python, "install"]
    run(sys.executable, "-m", *installer, "--quiet", "--constraint", folder / "pins.txt", package)
    return python.with_name("ctxsweep")


def share_bytecode(folder):
    """uv links a library's files into each environment, and they need compiling only once."""
    ours, theirs = Path(sysconfig.get_path("purelib")), packages_in(folder)
    for start in theirs.rglob("__init__.py"):
        twin, cache = ours / start.relative_to(theirs), start.with_name("__pycache__")
        if twin.exists() and twin.samefile(start) and not cache.exists():
            twin.with_name("__pycache__").mkdir(exist_ok=True)
            cache.symlink_to(twin.with_name("__pycache__"))


def packages_in(folder):
    return next((folder / "venv").glob("lib/*/site-packages"))


def check_commands(ctxsweep, folder):
    swept = json.loads(
        run(ctxsweep, "sweep", "--lengths", "0", "--seeds", "1", "--json", cwd=folder)
    )
    assert swept["status"] == "done"
    assert all(row["quality"] > 0 for row in swept["rows"])
    replayed = json.loads(run(ctxsweep, "replay", "--sample", "--json", cwd=folder))
    assert replayed["rows"][0]["retention"] == 1
    run(ctxsweep, "export", swept["id"], "--format", "html", "--out", "sweep.html", cwd=folder)


def check_dashboard(ctxsweep, folder):
    port, in_one_process = free_port(), {"CTXSWEEP_WORKERS": "1"}
    command = [ctxsweep, "dashboard", "--no-browser", "--port", str(port)]
    with serving(command, port, folder, in_one_process) as server, chromium() as browser:
        page = new_page(browser)
        visit(page, f"{server.url}/?lengths=0&seeds=1")
        assert "baseline" in curves(page)
        assert page.evaluate("getComputedStyle(document.documentElement).fontSize") == "15px"
        for script in sorted((ROOT / "pages").glob("[a-z]*.py")):
            if script.stem != "sweep":
                visit(page, f"{server.url}/{script.stem}")
                assert page.title() and script.stem in page.url
                assert "Page not found" not in page.inner_text("body")


def check_runtime(folder):
    python = install(folder, build_wheel(folder, "core")).with_name("python")
    strategies = [parse_strategy(name, max_tokens=900) for name in builtin_strategies()]
    cases = [
        (strategy.name, strategy.cap, write(strategy.spec))
        for strategy in strategies
        for write in (snippet, graph_snippet)
    ]
    (folder / "snippets.json").write_text(json.dumps(cases))
    script = ROOT / "tests" / "runtime" / "shipping" / "light_agent.py"
    run(python, "-I", script, "snippets.json", cwd=folder)
    packages = packages_in(folder)
    size = sum(file.stat().st_size for file in packages.rglob("*") if file.suffix != ".pyc")
    count = len(list(packages.glob("*.dist-info")))
    print(f"the snippets run from the light wheel: {count} packages, {size / 1e6:.0f} MB")


def main(source):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if source == "runtime":
            check_runtime(folder)
            return
        package = {"wheel": lambda: build_wheel(folder), "git": lambda: f"git+{ROOT.as_uri()}"}
        ctxsweep = install(folder, package[source]())
        share_bytecode(folder)
        check_commands(ctxsweep, folder)
        check_dashboard(ctxsweep, folder)
    print(f"installed from {source}: the commands and every page work")


if __name__ == "__main__":
    main(sys.argv[1])
