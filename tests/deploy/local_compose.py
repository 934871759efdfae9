"""Runs docker-compose.yml's own commands, environment and health checks as local processes.

What a container engine would provide is replaced: a volume by a folder, a service's name by loopback, a fixed
port by a free one. Of each mount a service sees only those that the file gives it.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack, suppress
from graphlib import TopologicalSorter
from pathlib import Path

import psutil
from farm_workers.ray_start import LOOPBACK_ENVIRONMENT

from tests.servers import ROOT, Postgres, Server, find_program, free_port

# Programs that other images start by themselves.
ENTRYPOINTS = {"prom/prometheus": ["prometheus"]}
PATH = (Path(__file__).with_name("bin"), Path(sys.executable).parent, ROOT / "deploy", os.environ["PATH"])
# Every container has these ports to itself.
PRIVATE_PORTS = ("8077",)


def compose_config(*profiles, **variables):
    command = [
        find_program("docker-compose"),
        "--env-file",
        os.devnull,
        *(f"--profile={p}" for p in profiles),
    ]
    text = subprocess.check_output([*command, "config", "--format=json"], cwd=ROOT, env=variables, text=True)
    return json.loads(text.replace("$$", "$"))


def image_environment():
    return dict(re.findall(r"^ENV (\w+)=(.*)$", (ROOT / "deploy/Dockerfile").read_text(), re.MULTILINE))


class LocalCompose(ExitStack):
    def __init__(self, folder, services, extra_environment):
        super().__init__()
        self.folder, self.services, self.extra_environment = folder, services, extra_environment
        self.ports = defaultdict(free_port)
        self.running = {}

    def up(self):
        graph = {name: service.get("depends_on", {}) for name, service in self.services.items()}
        order = TopologicalSorter(graph)
        order.prepare()
        while order.is_active():
            names = order.get_ready()
            for name in names:
                server = LocalPostgres(self) if name == "postgres" else LocalService(self, name)
                self.running[name] = self.push(server)
                server.start(wait=False)
            for name in names:
                self.running[name].wait()
                order.done(name)

    def volume(self, name):
        path = self.folder / name
        path.mkdir(exist_ok=True)
        return path

    def url(self, port):
        return f"http://127.0.0.1:{self.ports[str(port)]}"


class LocalService(Server):
    def __init__(self, compose, name):
        super().__init__()
        self.compose, self.name, self.service = compose, name, compose.services[name]
        self.ports = {port: free_port() for port in PRIVATE_PORTS}
        image = self.service["image"].partition(":")[0]
        programs = self.service.get("entrypoint") or ENTRYPOINTS.get(image, [])
        self.entrypoint = [find_program(program) for program in programs]
        self.mount()

        environment = (image_environment() if image == "facefarm" else {}) | self.service.get(
            "environment", {}
        )
        self.environment = {key: self.localised(value) for key, value in environment.items()}
        self.environment |= compose.extra_environment | LOOPBACK_ENVIRONMENT
        self.environment |= {
            "PATH": os.pathsep.join(map(str, PATH)),
            "HOSTNAME": "127.0.0.1",
            "RAY_TMPDIR": str(compose.folder),  # Ray's nodes all use the head's path.
            "TEST_SERVICE": str(self.folder),
        }
        self.popen_options = {"env": self.environment}

    def mount(self):
        (self.folder / "home/farm").mkdir(parents=True)
        (self.folder / "home/farm/ray_bootstrap_config.yaml").write_text("{}")  # As the Dockerfile does.
        for volume in self.service.get("volumes", []):
            target = self.folder / volume["target"].lstrip("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            if volume["type"] == "volume":
                target.symlink_to(self.compose.volume(volume["source"]))
            else:
                shutil.copytree(volume["source"], target)
                for path in target.rglob("*.yml"):
                    path.write_text(self.localised(path.read_text()).replace("15s", "1s"))

    def localised(self, text):
        hosts = "|".join(map(re.escape, self.compose.services))
        text = re.sub(rf"\b({hosts})(?=:\d{{4}})|0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub(
            r"(?:(?<=127\.0\.0\.1:)|(?<=port[= ])|(?<=HOSTNAME/))[1-9]\d{3}\b",
            lambda port: str(self.ports.get(port[0]) or self.compose.ports[port[0]]),
            text,
        )
        paths = r"(?<![\w/:.])/(secrets|data|prometheus|etc/prometheus|home/farm|var/lib/facefarm)\b"
        return re.sub(paths, lambda path: f"{self.folder}{path[0]}", text)

    def command(self):
        words = [self.localised(word) for word in self.service["command"]]
        if self.name == "seaweedfs":  # Left alone, each is its neighbour plus 10000, which may be taken.
            words += [f"-{part}.port.grpc={free_port()}" for part in ("master", "volume", "filer", "s3")]
        return [*self.entrypoint, *words]

    def ready(self):
        _, program, *arguments = map(self.localised, self.service["healthcheck"]["test"])
        command = [shutil.which(program, path=self.environment["PATH"]) or find_program(program), *arguments]
        return subprocess.run(command, env=self.environment, capture_output=True).returncode == 0

    def wait(self):
        if "healthcheck" in self.service:
            super().wait()
        else:
            assert self.process.wait(300) == 0, self.log.read_text()

    def processes(self):
        """All that a container would hold, with the daemons that the command left behind."""
        found = set()
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TEST_SERVICE") == str(self.folder):
                    found |= {process, *process.children(recursive=True)}
        return found

    def __exit__(self, *_):
        print(f"--- {self.name}\n{self.log.read_text()[-3000:]}")
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        super().__exit__()


class LocalPostgres(Postgres):
    """Does what the image's entrypoint does with the `POSTGRES_*` variables."""

    def __init__(self, compose):
        service = compose.services["postgres"]
        settings = service["environment"]
        secret = Path(settings["POSTGRES_PASSWORD_FILE"])
        (mount,) = (volume for volume in service["volumes"] if volume["target"] == str(secret.parent))
        super().__init__(
            settings["POSTGRES_USER"], (compose.volume(mount["source"]) / secret.name).read_text()
        )
        self.port, self.database = compose.ports["5432"], settings["POSTGRES_DB"]

    def wait(self):
        super().wait()
        self.new_database(self.database)
