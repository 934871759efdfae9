"""Keeps a dispatcher's process running, and sees to it that nothing of it is left afterwards."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil
import structlog
from sqlalchemy import make_url

from farm.ledger.records import SHARED
from farm.settings import Settings

WORKER = "farm_workers.worker:Worker"
# Actors inherit the dispatcher's environment, and must not see these.
_SECRETS = ("FARM_TOKEN", "FARM_METRICS_TOKEN", "FARM_DATABASE_URL", "PGPASSWORD")

log = structlog.get_logger()


class Supervisor:
    def __init__(
        self, settings: Settings, scope: str = SHARED, output: IO[bytes] | None = None, worker: str = WORKER
    ) -> None:
        self.deaths = 0
        self._settings, self._scope, self._output, self._worker = settings, scope, output, worker
        self._process: subprocess.Popen[bytes] | None = None
        self._stopping = threading.Event()
        self._launching = threading.Lock()
        self._thread = threading.Thread(target=self._supervise, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self, *, drain: bool) -> None:
        with self._launching:
            self._stopping.set()
        try:
            if self._process:
                self._process.send_signal(signal.SIGTERM if drain else signal.SIGINT)
            self._thread.join(self._settings.drain_seconds + 10 if drain else 5)
        finally:
            if self._process:
                self._process.kill()
            self._thread.join()

    def _supervise(self) -> None:
        while not self._stopping.is_set():
            # Ray's sockets go here, and a socket's path may have only 107 bytes.
            short = len(tempfile.gettempdir()) <= 20
            scratch = tempfile.mkdtemp(prefix="farm-", dir=None if short else "/tmp")
            try:
                self._run_once(scratch)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
            self._stopping.wait(1)

    def _run_once(self, scratch: str) -> None:
        settings = self._settings
        values = settings.model_dump(
            mode="json", include=set(Settings.model_fields) - {"token", "metrics_token"}
        )
        url = make_url(settings.ledger_url)
        if url.host and not url.password:
            url = url.set(password=os.environ.get("PGPASSWORD"))
        values["database_url"] = url.render_as_string(hide_password=False)
        orders = {"settings": values, "scope": self._scope, "scratch": scratch, "worker": self._worker}
        with self._launching:
            if self._stopping.is_set():
                return
            # In a session of its own, Ctrl-C does not reach it, and all that it starts can be found.
            process = self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "farm_workers.daemon"],
                stdin=subprocess.PIPE,
                stdout=self._output or 2,
                stderr=self._output,
                env=_environment(settings),
                start_new_session=True,
            )
        assert process.stdin is not None
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(json.dumps(orders).encode() + b"\n")
            process.stdin.flush()
            process.wait()
        status = process.wait()
        end_session(process.pid)
        if not self._stopping.is_set():
            self.deaths += 1
            if self._output is None:
                log.warning("restarting the dispatcher", status=status)


def _environment(settings: Settings) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name.upper() not in _SECRETS}
    if folders := environment.get("PYTHONPATH"):  # Workers run in another folder.
        environment["PYTHONPATH"] = os.pathsep.join(
            str(Path(f).absolute()) for f in folders.split(os.pathsep)
        )
    return environment | {"FARM_HOME": str(settings.home)}


def end_session(session: int) -> None:
    """Kill every other process of a session that this program began."""
    deadline = time.monotonic() + 10
    while (members := _members(session)) and time.monotonic() < deadline:
        for pid in members:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.02)


def _members(session: int) -> list[int]:
    found = []
    for pid in psutil.pids():
        with suppress(ProcessLookupError, psutil.NoSuchProcess):
            if pid != os.getpid() and os.getsid(pid) == session and psutil.Process(pid).status() != "zombie":
                found.append(pid)
    return found
