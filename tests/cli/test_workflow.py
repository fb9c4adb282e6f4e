"""The manual's spec file and workflow, run as they are printed."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from ctxsweep.runtime.history.messages import to_openai
from tests.diagnosed import late_need

PAGE = (Path(__file__).parents[2] / "docs" / "ci.md").read_text()
SPEC, WORKFLOW = (re.search(rf"```{kind}\n(.*?)```", PAGE, re.S)[1] for kind in ("toml", "yaml"))


def test_a_change_that_forgets_fails_the_job_and_is_reported(tmp_path):
    log = json.dumps([*map(to_openai, late_need().messages)])
    for folder, spec in ((tmp_path / "base", SPEC), (tmp_path, SPEC.replace("32000", "500"))):
        (folder / "logs").mkdir(parents=True)
        (folder / "logs" / "one.json").write_text(log)
        (folder / "check.toml").write_text(spec)
    summary = tmp_path / "summary.md"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "GITHUB_STEP_SUMMARY": str(summary)}
    steps = [step for step in yaml.safe_load(WORKFLOW)["jobs"]["replay"]["steps"] if "name" in step]
    codes = [
        subprocess.run(["bash", "-ec", step["run"]], cwd=tmp_path, env=environment).returncode
        for step in steps
    ]
    assert codes == [0, 1, 0]
    assert "Gone: `batched:max_tokens=32000`" in summary.read_text()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint_accepts_it():
    done = subprocess.run(["actionlint", "-"], input=WORKFLOW, text=True, capture_output=True)
    assert done.returncode == 0, done.stdout
