"""Which farm a command works on: the server at FARM_URL, or else the embedded one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from farm_api.cli.exits import Exit

if TYPE_CHECKING:
    from farm.store import Store
    from farm.views import Job
    from farm_api.client import Client
    from farm_api.service import Service


@contextmanager
def connect() -> Iterator["Client | Service"]:
    from farm.settings import load_settings

    if load_settings().url:
        from farm_api.client import Client

        with Client() as client:
            yield client
    else:
        with embedded_farm() as service:
            yield service


@contextmanager
def embedded_farm() -> Iterator["Service"]:
    from farm_workers import logs

    from farm.settings import load_settings
    from farm_api.service import Service

    settings = load_settings()
    logs.configure(settings)
    with Service(settings) as service:
        yield service


def dataset_store(location: str) -> "Store":
    from farm.errors import Invalid
    from farm.store import open_store

    try:
        return open_store(location)
    except ValueError as error:
        raise Invalid(str(error)) from None


def follow(farm: "Client | Service", job: "Job") -> "Job":
    """Show progress until the job ends or pauses. The embedded farm renders meanwhile."""
    from farm_api.cli.progress import job_progress
    from farm_api.client import Client

    with job_progress() as show:
        if isinstance(farm, Client):
            return farm.wait(job.id, show)
        from farm_workers import embedded

        return embedded.wait(farm, job.id, show)


def conclude(job: "Job", as_json: bool, seconds: float | None = None) -> None:
    """The closing line, and the exit code that says how the job ended."""
    from farm_api.cli import output

    if as_json:
        output.print_json(job)
    else:
        output.say(output.closing_line(job, seconds))
    if job.state in ("succeeded", "deleted"):
        return
    if reason := job.error or (job.waiting and job.waiting.detail):
        output.note(f"{job.state}: {reason}")
    if job.counts.failed:
        output.note(f"See the logs with: farm failures {job.id}")
    raise typer.Exit(Exit.PAUSED if job.state == "paused" else Exit.FAILED)
