"""The real `farm` command, with its own Ray."""

import ipaddress
import json
import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import suppress

import numpy as np
import psutil
import pytest

from farm.datasets.verify import verify
from farm.service import Farm
from farm.settings import Settings
from farm.store import FolderStore
from tests.api.live_farm import FARM, fake_farm_environment
from tests.fake_renderer import Director
from tests.servers import wait_until


class Shell:
    def __init__(self, folder):
        self.folder, self.director, self.started = folder, Director(folder / "director"), []
        self.sessions = set()
        self.environment = os.environ | fake_farm_environment(folder)

    def start(self, arguments, **variables):
        process = psutil.Popen(
            [*FARM, *arguments.split()],
            cwd=self.folder,
            env=self.environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.started.append(process)
        return process

    def run(self, arguments, **variables):
        return finish(self.start(arguments, **variables))

    def wait_for_images(self, out, count):
        wait_until(lambda: len(list((self.folder / out).glob("0*.json"))) >= count, "images")
        self.sessions |= {child.pid for child in self.started[-1].children()}

    def processes(self):
        """All in the sessions that this shell's commands were seen to begin, whoever their parent is now."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, ProcessLookupError):
                if process.status() != "zombie" and os.getsid(process.pid) in self.sessions:
                    found.append(process)
        return found


def finish(process):
    output, _ = process.communicate(timeout=400)
    return process.returncode, output


@pytest.fixture
def shell(tmp_path):
    shell = Shell(tmp_path)
    yield shell
    for process in shell.started:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def test_it_stays_on_loopback_survives_any_end_and_leaves_no_process(shell):
    shell.director.plan(seconds=0.25)
    command = "render --count 40 --size 16 --out faces"

    first = shell.start(command, FARM_TOKEN="a-secret-for-no-worker")
    shell.wait_for_images("faces", 3)
    family = first.children(recursive=True)
    assert any(process.name() == "raylet" for process in family)
    assert set(family) <= set(shell.processes())
    sockets = [socket for process in family for socket in process.net_connections("inet")]
    assert any(socket.status == "LISTEN" for socket in sockets)
    assert all(ipaddress.ip_address(end.ip).is_loopback for s in sockets for end in (s.laddr, s.raddr) if end)
    assert not any("FARM_TOKEN" in process.environ() for process in family)
    status, output = shell.run(command)
    assert status != 0
    assert "Another farm command" in output
    first.kill()
    wait_until(lambda: not shell.processes(), "every process to end", 30)

    second = shell.start(command.replace("40", "400"))
    shell.wait_for_images("faces", len(list((shell.folder / "faces").glob("0*.json"))) + 3)
    second.send_signal(signal.SIGINT)
    assert "Traceback" not in finish(second)[1]
    assert not shell.processes()

    assert verify(FolderStore(shell.folder / "faces")).samples >= 3

    (shell.folder / "psutil.py").write_text("raise SystemExit('A file of the user was imported')")
    last = shell.start(command.replace("40", "400"), PYTHONSAFEPATH="1")
    shell.wait_for_images("faces", len(list((shell.folder / "faces").glob("0*.json"))) + 1)
    shell.director.plan()
    assert finish(last)[0] == 0
    assert not shell.processes()
    report = verify(FolderStore(shell.folder / "faces"))
    assert (report.ok, report.samples) == (True, 400)
    renders = Counter(render["index"] for render in shell.director.renders(report.manifest.spec["seed"]))
    assert renders.total() - 400 <= 4  # Only what two workers were in the middle of, at two interruptions.
    assert len(list((shell.folder / "faces").iterdir())) == 4 * 400 + 2


def test_two_renders_share_a_home_and_a_real_crash_is_blamed_on_its_image(shell):
    shell.director.plan(crash=[[2, 5]])
    sound, crashing = (
        shell.start(f"render --count 9 --size 16 --seed {seed} --out {seed}", FARM_WORKERS="1")
        for seed in (1, 2)
    )

    assert finish(sound)[0] == 0
    assert finish(crashing)[0] != 0
    assert [verify(FolderStore(shell.folder / out)).samples for out in "12"] == [9, 8]
    with Farm(Settings(home=shell.folder / "home")) as farm:
        [job] = farm.jobs(state="failed").items
        [group] = farm.failures(job.id)
    assert (group.kind, group.indices, group.attempts) == ("sample", [5], 3)
    assert "Drawing image 5" in group.log

    (shell.folder / "1/000004.png").unlink()
    assert shell.run("render --count 10 --size 16 --seed 1 --out 1")[0] == 0
    assert verify(FolderStore(shell.folder / "1")).ok


def test_one_seed_gives_the_same_labels_whatever_the_number_of_workers(shell):
    del shell.environment["FARM_RENDERER"]
    for workers in "12":
        status, output = shell.run(
            f"render --count 4 --seed 7 --size 48 --quality draft --out {workers}", FARM_WORKERS=workers
        )
        assert status == 0, output

    for index in range(4):
        for suffix in (".json", "_seg.png", "_ldmks.txt"):
            one, two = (shell.folder / f"{workers}/{index:06d}{suffix}" for workers in "12")
            assert one.read_bytes() == two.read_bytes()
        metadata = json.loads((shell.folder / f"1/{index:06d}.json").read_text())
        projected = np.array(metadata["landmarks_3d"]) @ np.array(metadata["camera"]["K"]).T
        landmarks = np.loadtxt(shell.folder / f"1/{index:06d}_ldmks.txt")
        assert projected[:, :2] / projected[:, 2:] == pytest.approx(landmarks, abs=0.01)


def test_the_facade_loads_no_ray():
    script = "import sys, farm_workers.embedded; sys.exit('ray' in sys.modules or 'bpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
