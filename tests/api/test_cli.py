import csv
import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from farm_api.cli import output
from farm_api.presets import all_examples
from PIL import Image

from farm.datasets.verify import verify
from farm.spec.job import JobSpec
from farm.spec.loading import validate
from farm.store import open_store
from tests.api.live_farm import FARM, LiveFarm, fake_farm_environment
from tests.assets.files import flat
from tests.designs.rig_files import obj_files
from tests.fake_renderer import Director
from tests.servers import wait_until


@pytest.fixture
def director(tmp_path, monkeypatch):
    """Makes the embedded farm render with the fast renderer."""
    for name, value in fake_farm_environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    return Director(tmp_path / "director")


@pytest.fixture
def remote(farm, live, monkeypatch):
    monkeypatch.setenv("FARM_URL", live.url)
    monkeypatch.setenv("FARM_TOKEN", live.token)
    return farm


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("render", "count: is required"),
        ("render --count 0", "count: must be a whole number from 1"),
        ("render -n 1 --size 8", "size: must be"),
        ("render -n 1 --size big", "size: must be"),
        ("render -n 1 --quality hihg", "did you mean `high`"),
        ("render -n 1 --labels depth,normal", "labels[1]"),
        ("render -n 1 --set pose.yaww=3", "did you mean `yaw`"),
        ("render -n 1 --set pose", "FIELD=VALUE"),
        ("render gone.yaml", "gone.yaml: No such file"),
        ("render -n 1 --out ftp://host/faces", "s3://bucket/prefix"),
        ("verify gone", "holds no dataset"),
        ("preview gone", "holds no dataset"),
        ("export gone -f coco", "holds no dataset"),
        ("examples gone", "no example"),
    ],
)
def test_bad_input_exits_2_with_its_cause_and_creates_nothing(farm, tmp_path, arguments, words):
    assert words in farm(*arguments.split(), code=2).stderr
    assert list(tmp_path.iterdir()) == []


def test_options_override_the_spec_file(farm):
    Path("spec.toml").write_text("count = 5\nseed = 9\n[pose]\nyaw = 10\npitch = 5\n")
    job = farm("submit", "spec.toml", "--seed", 0, "--size", "64x48", "--set", "pose.yaw=[-5, 5]", "--json")
    spec = job["spec"]
    assert (job["counts"]["total"], spec["seed"], spec["size"]) == (5, 0, [64, 48])
    assert (spec["pose"]["yaw"], spec["pose"]["pitch"]) == ([-5, 5], 5)


def test_every_example_is_a_described_spec_that_can_be_named(farm):
    assert all_examples()
    for example in all_examples():
        assert example.description
        expected = validate(JobSpec, ({} if "design" in example.fields else {"count": 1}) | example.fields)
        assert validate(JobSpec, json.loads(farm("check", example.name).stdout)) == expected


def test_render_resumes_after_ctrl_c_and_kill_and_renders_nothing_twice(director, tmp_path):
    out = tmp_path / "faces"
    command = [*FARM, "render", "--count", "40", "--size", "16", "--out", out]
    director.plan(seconds=0.1)

    def finished():
        return {int(path.stem): path.stat().st_mtime_ns for path in out.glob("??????.json")}

    def stop_with(sent):
        enough = len(finished()) + 8
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            wait_until(lambda: len(finished()) >= enough or process.poll() is not None, "images")
            process.send_signal(sent)
            return process.wait(), process.stderr.read()

    code, said = stop_with(signal.SIGINT)
    assert code == 130 and "run the same command" in said and "Traceback" not in said
    assert stop_with(signal.SIGKILL)[0] == -signal.SIGKILL
    before = finished()
    seed = json.loads((out / "manifest.json").read_text())["spec"]["seed"]
    assert 16 <= len(before) < 40

    director.plan()
    last = subprocess.run(command, capture_output=True, text=True, check=True)
    assert last.stdout.startswith(f"40 images in {out} (seed {seed})")
    assert all(unit in last.stdout for unit in (" s this run", "Wh", "CO2", "USD"))
    assert verify(open_store(out)).ok and before.items() <= finished().items() and len(finished()) == 40
    # Only an image that a worker was in the middle of, at one of the two stops, is begun again.
    assert len(director.renders(seed)) <= 40 + 2 * 2


def test_a_folder_from_render_to_export(farm, director):
    assert farm("render", "-n", 6, "--seed", 1, "--size", 32, "--json")["state"] == "succeeded"
    before = {path: path.read_bytes() for path in Path("faces").iterdir()}
    assert "seed is 1, not 2" in farm("render", "-n", 6, "--seed", 2, "--size", 32, code=2).stderr
    assert {path: path.read_bytes() for path in Path("faces").iterdir()} == before

    farm("preview", "faces")
    assert Image.open("preview.png").width > 256
    Path("faces/000004_seg.png").unlink()
    assert "000004_seg.png: missing" in farm("verify", "faces", code=1).stdout
    assert farm("verify", "faces", "--repair", "--json")["damage"] == []
    Path("faces/manifest.json").unlink()
    assert farm("verify", "faces", "--repair", "--json")["samples"] == 6
    assert "6 images relabelled" in farm("relabel", "faces", "--labels", "depth").stdout
    assert Path("faces/000005_depth.exr").exists()
    assert farm("export", "faces", "-f", "pts", "--splits", "100,0,0", "--json")["splits"] == {"train": 6}


def test_the_embedded_farm_runs_its_queue_while_a_command_waits(farm, director):
    queued = farm("submit", "-n", 2, "--size", 16)
    job_id = queued.stdout.strip()
    assert f"farm wait {job_id}" in queued.stderr
    assert farm("download", job_id, "--wait", "--json")["samples"] == 2
    assert verify(open_store(job_id)).ok


def test_a_job_is_steered_on_a_server(remote, live):
    live.director.plan(seconds=0.05)
    job_id = remote(
        "submit", "-n", 9999, "--size", 16, "--name", "[bold]one[/]", "--set", "budget.kwh=5"
    ).stdout.strip()
    assert remote("pause", job_id, "--json")["state"] == "paused"
    remote("wait", job_id, code=5)
    changed = remote("update", job_id, "--priority", 5, "--max-cost", 2, "--json")
    assert (changed["priority"], changed["budget"]) == (5, {"cost": 2, "kwh": 5, "co2_kg": None})
    assert "[bold]one[/]" in remote("jobs", "--state", "paused").stdout
    remote("resume", job_id)
    wait_until(lambda: live.client.job(job_id).counts.done, "an image")
    assert "CPU" in remote("workers").stdout
    remote("cancel", job_id)
    remote("wait", job_id, code=1)
    assert remote("history", job_id, "--json")[-1]["state"] == "cancelled"
    assert "--yes" in remote("delete", job_id, code=2).stderr
    assert remote("delete", job_id, "--yes", "--wait", "--json")["state"] == "deleted"


def test_failures_are_shown_and_retried(remote, live):
    live.director.plan(**{"raise": [[77, 1]]})
    job = remote("submit", "-n", 3, "--seed", 77, "--size", 16, "--wait", "--json", code=1)
    assert "Drawing image 1" in remote("failures", job["id"]).stdout
    assert [sample["index"] for sample in remote("samples", job["id"], "--failed", "--json")] == [1]
    live.director.plan()
    assert remote("retry", job["id"], "--wait", "--json")["counts"]["done"] == 3
    assert remote("extend", job["id"], "-n", 5, "--wait", "--json")["counts"]["done"] == 5


def test_every_report_prints_text_and_json(remote, live):
    live.director.plan()
    job = live.finished(count=30, name="=cmd()")
    reports = {
        "status": "Rendered",
        f"status {job.id}": "30 of 30",
        f"attempts {job.id}": "done",
        f"samples {job.id}": "000029_seg.png",
        f"histograms {job.id}": "female",
        f"verify --job {job.id}": "all intact",
        f"throughput {job.id}": "Minute",
        "estimate -n 500 --size 32": "Storage",
        "usage --by token": "admin",
        "rates": "gpu_hour",
    }
    for command, words in reports.items():
        assert words in remote(*command.split()).stdout
        assert remote(*command.split(), "--json")
    exported = remote("usage", "--csv").stdout
    [row] = [row for row in csv.DictReader(io.StringIO(exported)) if row["job"] == job.id]
    assert row["name"] == "'=cmd()" and float(row["cost"]) == pytest.approx(
        live.client.job(job.id).usage.cost
    )
    assert f'"{job.id}","\'=cmd()"' in live.http.get("/v1/usage.csv").text


def test_tokens_and_the_exit_codes_of_a_server(remote, live, monkeypatch):
    secret = remote("tokens", "create", "intern", "--role", "read").stdout.strip()
    assert remote("tokens", "budget", "intern", "--max-kwh", 3, "--json")["budget"]["kwh"] == 3
    assert "kwh 3" in remote("tokens", "list").stdout
    remote("status", "nothing", code=2)
    with monkeypatch.context() as patch:
        patch.setenv("FARM_TOKEN", secret)
        assert "has the role read" in remote("submit", "-n", 1, code=4).stderr
    assert remote("tokens", "revoke", "intern", "--json")["revoked_at"]
    assert "Cannot listen" in subprocess.run(live.command(), capture_output=True, text=True).stderr


def test_a_dispatcher_runs_apart_from_the_api():
    with LiveFarm("--no-dispatcher") as api:
        job = api.client.submit({"count": 2, "size": 16})
        assert job.waiting.reason == "no_dispatcher"
        with subprocess.Popen([*FARM, "dispatcher"], env=os.environ | api.variables) as dispatcher:
            try:
                assert api.client.wait(job.id, timeout=180).state == "succeeded"
            finally:
                dispatcher.terminate()
        assert dispatcher.returncode == 0


def test_the_doctor_names_what_is_wrong_and_how_to_mend_it(farm, director, monkeypatch):
    verdicts = {finding["check"]: finding["verdict"] for finding in farm("doctor", "--json")}
    assert [verdicts[check] for check in ("blender", "database", "store", "ray")] == ["ok"] * 4

    Path("a-file").touch()
    monkeypatch.setenv("FARM_STORE_URL", "a-file/datasets")
    assert "FARM_STORE_URL" in farm("doctor", "--only", "store", code=1).stdout
    director.plan(broken=True)
    assert "Cannot draw" in farm("doctor", "--only", "blender", code=1).stdout


def test_help_and_completion_load_nothing_heavy():
    heavy = {"pydantic", "numpy", "httpx", "sqlalchemy", "fastapi", "ray", "bpy"}
    code = f"import sys, farm_api.cli; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
    typed = {"_FARM_COMPLETE": "complete_bash", "COMP_WORDS": "farm render --quality d", "COMP_CWORD": "3"}
    assert subprocess.check_output(FARM, env=os.environ | typed, text=True).split() == ["draft"]


def test_figures_read_well():
    assert [output.figure(value) for value in (0, 0.000123456, 9.999, 1234.5)] == [
        "0",
        "0.000123",
        "10.0",
        "1,234",
    ]
    assert [output.duration(s) for s in (1.24, 59.7, 3599.9, 172800)] == [
        "1.2 s",
        "1 min 0 s",
        "1 h 0 min",
        "2 d 0 h",
    ]
    assert output.plain("a\x1b[2Jb\n") == "a\ufffd[2Jb\n"


def test_a_rigs_folder_brings_the_textures_below_it_and_no_other_meshes(farm, tmp_path):
    files = obj_files() | {"sourceimages/Skin Albedo.PNG": flat((200, 0, 0)), "old/smile.obj": b"v 0 0 0"}
    for name, data in (files | {".DS_Store": b"\0", "ann.ma": b"//Maya"}).items():
        (path := tmp_path / "Ann Rig" / name).parent.mkdir(exist_ok=True)
        path.write_bytes(data)
    said = farm("assets", "add", "Ann Rig", "--kind", "rig", "--to", "ann", "--json")
    assert "2 shapes" in str(said) and "no texture" not in str(said)
