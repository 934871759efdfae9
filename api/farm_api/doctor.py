"""Checks what a farm needs, and says how to mend what fails.

Blender and Ray may crash or hang, so each is tried in a process of its own, which runs this module.
"""

import os
import pkgutil
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Literal

from farm_workers import ray_start
from farm_workers.supervisor import end_session

from farm.errors import FarmError
from farm.settings import Settings, load_settings
from farm.views import View

_PATIENCE = 120
_ANSWER = "facefarm-doctor: "
_LIBRARIES = "libgl1 libx11-6 libxext6 libxfixes3 libxi6 libxrender1 libxkbcommon0 libsm6 libice6"
_REMEDIES = {
    "database": "Check FARM_DATABASE_URL and that its server runs, then run `farm migrate`.",
    "store": "Check FARM_STORE_URL, its free space and, for S3, AWS_ENDPOINT_URL and the keys. "
    "`farm migrate` makes a missing bucket.",
}


class Finding(View):
    check: str
    verdict: Literal["ok", "note", "failed"]
    detail: str
    remedy: str = ""


def examine(settings: Settings, only: str | None = None) -> Iterator[Finding]:
    health = cache(partial(_health, settings))
    checks: dict[str, Callable[[], Finding]] = {
        "blender": _blender,
        "gpu": _gpu,
        "database": lambda: _storage(
            "database", health(), "PostgreSQL" if settings.database_url else "SQLite"
        ),
        "store": lambda: _storage("store", health(), settings.datasets_url),
        "ray": partial(_ray, settings),
        "dispatcher": lambda: _dispatcher(health(), needed=only is not None),
        "server": partial(_server, settings),
    }
    for name, check in checks.items():
        if name == only or (only is None and (name != "server" or settings.url)):
            yield check()


def _blender() -> Finding:
    worked, detail = _apart("blender")
    if worked:
        return Finding(check="blender", verdict="ok", detail=detail)
    remedy = "Reinstall facefarm on Python 3.13. Blender has no wheel for Linux on arm64."
    if re.search(r"lib\S+\.so", detail):
        remedy = f"Install Blender's system libraries: apt-get install {_LIBRARIES}"
    return Finding(check="blender", verdict="failed", detail=detail, remedy=remedy)


def _gpu() -> Finding:
    if not (shutil.which("nvidia-smi") or Path("/dev/nvidiactl").exists()):
        remedy = "For a GPU, install NVIDIA's driver; in a container, also pass --gpus."
        return Finding(
            check="gpu", verdict="note", detail="No NVIDIA GPU: images render on the CPU.", remedy=remedy
        )
    worked, detail = _apart("gpu")
    if worked:
        return Finding(check="gpu", verdict="ok", detail=detail)
    remedy = "Check `nvidia-smi`. A container needs NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics."
    return Finding(check="gpu", verdict="failed", detail=detail, remedy=remedy)


def _ray(settings: Settings) -> Finding:
    worked, detail = _apart("ray")
    if worked:
        return Finding(check="ray", verdict="ok", detail=detail)
    remedy = (
        "Check FARM_RAY_ADDRESS and RAY_AUTH_TOKEN, and that this machine is a node of that cluster."
        if settings.ray_address
        else "Ray needs loopback, room in /tmp and 100 MB in /dev/shm."
    )
    return Finding(check="ray", verdict="failed", detail=detail, remedy=remedy)


def _health(settings: Settings) -> dict[str, str | None]:
    from farm.service import Farm

    try:
        # A shared database is the operator's to migrate. The embedded one looks after itself.
        with Farm(settings, migrate=settings.database_url is None) as farm:
            return farm.health()
    except FarmError as error:
        return dict.fromkeys(("database", "store", "dispatcher"), str(error))


def _storage(name: str, health: dict[str, str | None], what: str) -> Finding:
    if trouble := health[name]:
        return Finding(check=name, verdict="failed", detail=trouble, remedy=_REMEDIES[name])
    return Finding(check=name, verdict="ok", detail=what)


def _dispatcher(health: dict[str, str | None], needed: bool) -> Finding:
    if trouble := health["dispatcher"]:
        remedy = "" if needed else "`farm render` needs none."
        return Finding(
            check="dispatcher", verdict="failed" if needed else "note", detail=trouble, remedy=remedy
        )
    return Finding(check="dispatcher", verdict="ok", detail="A dispatcher is running.")


def _server(settings: Settings) -> Finding:
    from farm_api.client import Client

    try:
        with Client(settings.url, patience=0) as client:
            me, state = client.me(), client.overview().state
    except FarmError as error:
        return Finding(
            check="server", verdict="failed", detail=str(error), remedy="Check FARM_URL and FARM_TOKEN."
        )
    return Finding(
        check="server", verdict="ok", detail=f"{client.url} is {state}; you are {me.name} ({me.role})."
    )


def _apart(check: str) -> tuple[bool, str]:
    """Whether a trial worked, and its answer or else its last words."""
    # Ray's sockets go in the folder, and a socket's path must be short.
    with (
        tempfile.TemporaryDirectory(prefix="farm-", dir="/tmp", ignore_cleanup_errors=True) as scratch,
        tempfile.TemporaryFile("w+", errors="replace") as output,
    ):
        command = [sys.executable, "-P", "-m", __name__, check, scratch]
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
        try:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_PATIENCE)
            timed_out = process.poll() is None
        finally:
            end_session(process.pid)
            process.wait()
        output.seek(0)
        lines = output.read().strip().splitlines()
    if answers := [line.removeprefix(_ANSWER) for line in lines if line.startswith(_ANSWER)]:
        return True, answers[-1]
    if timed_out:
        return False, f"No answer in {_PATIENCE} s."
    return False, lines[-1] if lines else f"It ended with status {process.returncode}."


def _trial(check: str, scratch: Path) -> str:
    settings = load_settings()
    if check == "ray":
        ray_start.connect(settings.ray_address, scratch)
        import ray

        found = ray.cluster_resources()
        where = settings.ray_address or "A private cluster"
        return f"{where} has {found.get('CPU', 0):g} cores and {found.get('GPU', 0):g} GPUs."

    from farm.spec.dataset import DatasetSpec

    renderer = pkgutil.resolve_name(settings.renderer)(gpu=check == "gpu", threads=settings.threads)
    if check == "gpu":  # No render: a first one may compile kernels for minutes.
        return f"Cycles can use {renderer.device}."
    renderer.render(DatasetSpec(seed=0, size=32, quality="draft"), 0)
    return f"Rendered a test image on the {renderer.device}."


if __name__ == "__main__":
    print(f"\n{_ANSWER}{_trial(sys.argv[1], Path(sys.argv[2]))}", flush=True)
    os._exit(0)
