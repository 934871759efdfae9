"""Commands that submit jobs and steer them."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from farm_api.cli import options as o
from farm_api.cli.connection import conclude, connect, follow
from farm_api.cli.specs import probed_estimate

if TYPE_CHECKING:
    from farm.spec.job import JobSpec
    from farm.views import Job
    from farm_api.client import Client
    from farm_api.service import Service

app = typer.Typer()
command = partial(app.command, rich_help_panel="Jobs")


@command()
@o.with_spec
def submit(
    wanted: "JobSpec",
    idempotency_key: Annotated[
        str | None, Option(metavar="KEY", help="Submitting again with this key gives the same job.")
    ] = None,
    wait: o.Wait = False,
    as_json: o.Json = False,
) -> None:
    """Queue a job, and print its id."""
    from farm_api.cli import output

    with connect() as farm:
        if wanted.awaits_count:
            probed_estimate(farm, wanted)
        job = farm.submit(wanted, idempotency_key=idempotency_key)
        if not as_json:
            output.say(job.id)
        if wait:
            return conclude(follow(farm, job), as_json)
        _mention_idle_farm(job)
    return output.print_json(job) if as_json else None


@command("wait")
def wait_for(job_id: o.JobId, as_json: o.Json = False) -> None:
    """Follow a job until it ends or pauses. The embedded farm renders meanwhile."""
    with connect() as farm:
        conclude(follow(farm, farm.job(job_id)), as_json)


@command()
def download(
    job_id: o.JobId,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="DIR", help="The folder. By default, the job's id.")
    ] = None,
    parallel: Annotated[int, Option(min=1, max=64, help="Requests to make at once.")] = 8,
    wait: Annotated[bool, Option("--wait", help="First wait for the job to end.")] = False,
    as_json: o.Json = False,
) -> None:
    """Copy a job's dataset into a folder, checking every file.

    Run it again to go on where it stopped.
    """
    from farm_api.cli import output
    from farm_api.cli.progress import counting

    with connect() as farm:
        job = follow(farm, farm.job(job_id)) if wait else farm.job(job_id)
        with counting("Downloading") as show:
            got = farm.download(job.id, out or Path(job.id), parallel=parallel, on_progress=show)
    summary = f"{got.fetched:,} files fetched ({output.size(got.bytes)}), {got.kept:,} already there"
    output.show(got, as_json, {"Wrote": f"{got.samples:,} samples to {got.folder}: {summary}"})
    if not got.complete:
        output.note(f"The job is {job.state}, so there is no manifest yet. Download again when it has ended.")
    elif job.state != "succeeded":
        output.note(f"The job is {job.state}. The manifest lists the gaps.")


@command()
def pause(job_id: o.JobId, as_json: o.Json = False) -> None:
    """Start no more of a job's images."""
    _act(lambda farm: farm.pause(job_id), as_json)


@command()
def resume(job_id: o.JobId, wait: o.Wait = False, as_json: o.Json = False) -> None:
    """Go on with a paused job."""
    _act(lambda farm: farm.resume(job_id), as_json, wait)


@command()
def cancel(job_id: o.JobId, as_json: o.Json = False) -> None:
    """End a job, and keep what it has rendered."""
    _act(lambda farm: farm.cancel(job_id), as_json)


@command()
def retry(job_id: o.JobId, wait: o.Wait = False, as_json: o.Json = False) -> None:
    """Give a job's failed images new tries."""
    _act(lambda farm: farm.retry(job_id), as_json, wait)


@command()
def extend(
    job_id: o.JobId,
    count: Annotated[int, Option("--count", "-n", help="The new total.")],
    wait: o.Wait = False,
    as_json: o.Json = False,
) -> None:
    """Add images to a job."""
    from farm.spec.loading import validate
    from farm_api.messages import Extension

    total = validate(Extension, {"count": count}).count
    _act(lambda farm: farm.extend(job_id, total), as_json, wait)


@command()
def update(
    job_id: o.JobId,
    name: o.JobName = None,
    priority: Annotated[int | None, Option(help="Higher goes first, from -100 to 100.")] = None,
    max_workers: Annotated[int | None, Option(help="The cap on workers; 0 lifts it.")] = None,
    max_cost: o.MaxCost = None,
    max_kwh: o.MaxKwh = None,
    max_co2_kg: o.MaxCo2 = None,
    no_budget: Annotated[bool, Option("--no-budget", help="Lift the budgets that are not given.")] = False,
    as_json: o.Json = False,
) -> None:
    """Change a job's name, priority, worker cap or budget."""
    from farm.spec.job import JobChanges
    from farm.spec.loading import validate

    changes = o.given(name=name, priority=priority)
    if max_workers is not None:
        changes["max_workers"] = max_workers or None
    if not (changes or no_budget or o.given(cost=max_cost, kwh=max_kwh, co2=max_co2_kg)):
        raise typer.BadParameter("Give something to change.")

    def change(farm: "Client | Service") -> "Job":
        old = farm.job(job_id).budget
        new = o.build_budget(max_cost, max_kwh, max_co2_kg, None if no_budget else old)
        budget = {} if new.model_dump() == old.model_dump() else {"budget": new.model_dump()}
        return farm.update(job_id, validate(JobChanges, changes | budget))

    _act(change, as_json)


@command()
def delete(
    job_id: o.JobId,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
    wait: o.Wait = False,
    as_json: o.Json = False,
) -> None:
    """Delete a job's files. Its usage stays on the books."""
    from farm.errors import Invalid
    from farm_api.cli.output import plain

    def confirmed(farm: "Client | Service") -> "Job":
        job = farm.job(job_id)
        question = plain(f"{job.counts.done:,} images in {job.location}")
        if not yes and not sys.stdin.isatty():
            raise Invalid(f"This would delete {question}. Add --yes to do so")
        if not yes:
            typer.confirm(f"Delete {question}?", abort=True, err=True)
        job = farm.delete(job.id)
        return follow(farm, job) if wait else job

    _act(confirmed, as_json)


def _act(action: Callable[["Client | Service"], "Job"], as_json: bool, wait: bool = False) -> None:
    from farm_api.cli import output

    with connect() as farm:
        job = action(farm)
        if wait:
            return conclude(follow(farm, job), as_json)
        _mention_idle_farm(job)
    return output.show(job, as_json, {job.id: job.state})


def _mention_idle_farm(job: "Job") -> None:
    from farm.settings import load_settings
    from farm_api.cli import output

    if job.waiting and job.waiting.reason == "no_dispatcher" and not load_settings().url:
        output.note(f"Nothing is running the queue. Start `farm serve`, or `farm wait {job.id}`.")
