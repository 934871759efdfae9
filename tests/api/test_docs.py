import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

from tests.api.live_farm import LiveFarm
from tests.servers import ROOT


def test_the_references_are_current():
    for path, text in runpy.run_path(str(ROOT / "tools/write_references.py"))["references"]().items():
        assert path.read_text(encoding="utf-8") == text, "Run: python tools/write_references.py"


def test_every_metric_is_documented(idle):
    served = set(re.findall(r"^# TYPE (\w+)", idle.http.get("/metrics").text, re.MULTILINE))
    documented = set(re.findall(r"`(farm_\w+)`", (ROOT / "docs/api.md").read_text()))
    assert {name for name in served if not name.endswith("_created")} == documented


def test_the_guides_work_as_written(tmp_path):
    """With the fast renderer, and with the server that `farm serve` stands for on another port."""
    text = "".join((ROOT / "docs" / page).read_text() for page in ("getting-started.md", "api.md"))
    script = [
        block if language == "sh" else f"python -c {shlex.quote(block)}\n"
        for language, block in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL)
        if block != "farm serve\n"
    ]
    with LiveFarm(FARM_HOME=str(tmp_path / ".facefarm"), FARM_TOKEN="") as server:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        run = subprocess.run(
            ["bash", "-exc", "".join(script).replace("http://127.0.0.1:8000", server.url)],
            cwd=tmp_path,
            env=os.environ
            | server.variables
            | {"HOME": str(tmp_path), "PATH": path, "no_proxy": "127.0.0.1"},
            capture_output=True,
            text=True,
        )
    assert run.returncode == 0, run.stderr[-3000:]
    for made in (
        "sheet.png",
        "faces/000007_normals.exr",
        "first-job/manifest.json",
        "from-python/000001_depth.exr",
    ):
        assert (tmp_path / made).exists()
