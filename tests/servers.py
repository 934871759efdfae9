"""Throw-away servers on loopback, which a test may stop and start again on the same ports and data."""

import importlib.util
import os
import random
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parent.parent
_ports = iter(random.SystemRandom().sample(range(20000, 32000), 12000))


def find_program(name):
    """The path of a program that a test needs. Without it the test is skipped, or in CI fails."""
    folders = [ROOT / ".tools/bin", ROOT / ".tools/conda/bin", os.environ["PATH"]]
    folders += sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    if not (path := shutil.which(name, path=os.pathsep.join(map(str, folders)))):
        _lacking(f"{name} is not installed (.ci/install installs it)")
    return path


def require_module(name):
    """A module of the `train` extra, on the same terms."""
    if importlib.util.find_spec(name) is None:
        _lacking(f"{name} is not installed (`make setup-train` installs it)")
    return importlib.import_module(name)


def _lacking(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def free_port():
    """A port that stays free while its server is down: neither Ray nor the kernel hands it out."""
    for port in _ports:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise RuntimeError("No port is free")


def wait_until(condition, what, seconds=180):
    """Poll until `condition()` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s for {what}")
        time.sleep(0.1)
    return result


def _alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


class Server:
    """A process with a folder of its own. As a context manager it starts, and in the end leaves nothing."""

    stop_signal = signal.SIGTERM

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="facefarm-test-"))
        self.log = self.folder / "server.log"
        self.port = free_port()
        self.process = None
        self.popen_options = {}

    def command(self):
        raise NotImplementedError

    def ready(self):
        raise NotImplementedError

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def start(self, wait=True):
        """Start, unless it runs already."""
        if not self.running:
            with self.log.open("ab") as log:
                self.process = subprocess.Popen(
                    self.command(), cwd=self.folder, stdout=log, stderr=log, **self.popen_options
                )
        if wait:
            self.wait()

    def wait(self):
        wait_until(self._ready_or_dead, f"{type(self).__name__} to start")

    def stop(self):
        """Shut down in good order."""
        if self.running:
            self.process.send_signal(self.stop_signal)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(60)
        self.kill()

    def kill(self):
        """Crash, with no chance to tidy up."""
        if self.running:
            children = psutil.Process(self.process.pid).children(recursive=True)
            self.process.kill()
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            self.process.wait()
            wait_until(lambda: not any(map(_alive, children)), "killed processes to end")

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _ready_or_dead(self):
        if not self.running:
            raise RuntimeError(f"{type(self).__name__} ended:\n{self.log.read_text()[-3000:]}")
        return self.ready()


class Postgres(Server):
    stop_signal = signal.SIGINT  # SIGTERM would wait for every client to leave.

    def __init__(self, user="farm", password=None):
        self.programs = Path(find_program("initdb")).resolve().parent
        super().__init__()
        self.user, self.password = user, password or secrets.token_hex(12)
        (self.folder / "password").write_text(self.password)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            self.popen_options = {"user": "nobody", "extra_groups": []}
            shutil.chown(self.folder, "nobody")
        options = f"-D data -U {user} -A scram-sha-256 --pwfile=password -E UTF8 --no-locale --no-sync"
        subprocess.run(
            [self.programs / "initdb", *options.split()],
            cwd=self.folder,
            check=True,
            stdout=subprocess.DEVNULL,
            **self.popen_options,
        )

    def command(self):
        # Without fsync a commit still survives the server's death, if not the machine's.
        options = f"-D data -h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c fsync=off"
        return [self.programs / "postgres", *options.split()]

    def ready(self):
        import psycopg

        with suppress(psycopg.OperationalError), psycopg.connect(self.url("postgres"), connect_timeout=5):
            return True
        return False

    def url(self, database):
        return f"postgresql://{self.user}:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self, name=None):
        """The URL of a new, empty database."""
        import psycopg

        name = name or f"test_{secrets.token_hex(6)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def __exit__(self, *_):
        self.stop()  # Killed, it would leave its shared memory behind.
        super().__exit__()


class SeaweedFS(Server):
    bucket = "facefarm"
    stop_signal = signal.SIGKILL  # Asked politely, it takes half a minute.

    def __init__(self):
        self.program = find_program("weed")
        super().__init__()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.environment = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": secrets.token_hex(10),
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(20),
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.popen_options = {"env": os.environ | self.environment}
        self.ports = {"s3.port": self.port} | {
            flag: free_port()
            for part in ("master", "volume", "filer", "s3")
            for flag in (f"{part}.port", f"{part}.port.grpc")
            if flag != "s3.port"
        }

    def command(self):
        options = (
            "server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none "
            "-master.volumeSizeLimitMB=64 -volume.max=200 -volume.preStopSeconds=0 -volume.minFreeSpace=0 "
            "-master.electionTimeout=1s -s3 -s3.port.iceberg=0"
        )
        return [self.program, *options.split(), *(f"-{flag}={port}" for flag, port in self.ports.items())]

    def client(self, **config):
        """A plain boto3 client."""
        import boto3
        from botocore.config import Config

        return boto3.client(
            "s3",
            endpoint_url=self.endpoint,
            region_name="us-east-1",
            aws_access_key_id=self.environment["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=self.environment["AWS_SECRET_ACCESS_KEY"],
            config=Config(**config),
        )

    def ready(self):
        from botocore.exceptions import BotoCoreError, ClientError

        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", self.port)):
                return False
        client = self.client(read_timeout=5, retries={"total_max_attempts": 1})
        with suppress(BotoCoreError, ClientError):
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket=self.bucket)
            # It answers well before it can store anything.
            client.put_object(Bucket=self.bucket, Key="ready", Body=bytes(4096))
            client.delete_object(Bucket=self.bucket, Key="ready")
            return True
        return False

    def __exit__(self, *_):
        super().__exit__()
        for port in self.ports.values():
            for left_behind in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                left_behind.unlink()

    def new_url(self):
        """The `s3://` URL of a new, empty prefix."""
        return f"s3://{self.bucket}/{secrets.token_hex(6)}"
