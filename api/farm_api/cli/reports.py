"""Commands that tell what the farm and its jobs are doing, and what that has cost."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from farm_api.cli import options as o
from farm_api.cli.connection import connect

if TYPE_CHECKING:
    from farm.views import Job, Overview

app = typer.Typer()
command = partial(app.command, rich_help_panel="Reports")

AnyJob = Annotated[str | None, Argument(metavar="[JOB]", help="A job's id. Without one, the whole farm.")]


@command()
def status(job_id: AnyJob = None, as_json: o.Json = False) -> None:
    """Show a job, or the farm at a glance."""
    from farm_api.cli import output

    with connect() as farm:
        if job_id is None:
            overview = farm.overview()
            output.show(overview, as_json, _farm_lines(overview))
        else:
            job = farm.job(job_id)
            output.show(job, as_json, _job_lines(job))


@command()
def jobs(
    state: Annotated[str | None, Option(help="Only jobs in this state.")] = None,
    owner: Annotated[str | None, Option(help="Only this token's jobs.")] = None,
    limit: o.Limit = 50,
    as_json: o.Json = False,
) -> None:
    """List the jobs, newest first."""
    from typing import get_args

    from farm.views import JobState
    from farm_api.cli import output
    from farm_api.paging import every

    if state not in (None, *get_args(JobState)):
        raise typer.BadParameter(f"must be one of {', '.join(get_args(JobState))}.", param_hint="--state")
    with connect() as farm:
        output.listing(
            every(farm.jobs, state=state, owner=owner, limit=100),
            as_json,
            {
                "Job": lambda job: job.id,
                "Name": lambda job: job.name or ("" if job.kind == "render" else job.kind),
                "State": lambda job: job.state,
                "Images": lambda job: f"{job.counts.done:,}/{job.counts.total:,}",
                "Cost": lambda job: output.money(job.usage.cost, job.usage.currency),
                "Owner": lambda job: job.owner,
                "Created": lambda job: output.moment(job.created_at),
            },
            limit,
        )


@command()
def history(job_id: o.JobId, as_json: o.Json = False) -> None:
    """List what has happened to a job."""
    from farm_api.cli import output
    from farm_api.paging import every

    with connect() as farm:
        output.listing(
            every(farm.events, job_id),
            as_json,
            {"When": lambda e: output.moment(e.at), "State": lambda e: e.state, "Event": lambda e: e.message},
        )


@command()
def failures(job_id: o.JobId, as_json: o.Json = False) -> None:
    """Show a job's failures by cause, with their logs."""
    from textwrap import indent

    from farm_api.cli import output

    with connect() as farm:
        groups = farm.failures(job_id)
    if as_json or not groups:
        return output.listing(groups, as_json, {})
    for group in groups:
        images = ", ".join(map(str, group.indices))
        output.say(f"{group.error}\n  {group.kind}: {group.attempts:,} attempts, at images {images}")
        output.say(indent(group.log, "  | "))
    return None


@command()
def attempts(job_id: o.JobId, limit: o.Limit = 50, as_json: o.Json = False) -> None:
    """List what each attempt at an image took."""
    from farm_api.cli import output
    from farm_api.paging import every

    with connect() as farm:
        output.listing(
            every(farm.attempts, job_id),
            as_json,
            {
                "Image": lambda attempt: attempt.index,
                "Outcome": lambda attempt: attempt.outcome,
                "Worker": lambda attempt: attempt.worker,
                "Time": lambda attempt: output.duration(attempt.spend.wall_seconds),
                "Energy": lambda attempt: (
                    f"{output.energy(attempt.spend.kwh)} ({attempt.spend.energy_source})"
                ),
                "Cost": lambda attempt: output.figure(attempt.spend.cost),
            },
            limit,
        )


@command()
def samples(
    job_id: o.JobId,
    failed: Annotated[bool, Option("--failed", help="Those that were set aside.")] = False,
    limit: o.Limit = 50,
    as_json: o.Json = False,
) -> None:
    """List a job's samples and their files."""
    from farm_api.cli import output
    from farm_api.paging import every

    with connect() as farm:
        output.listing(
            every(farm.samples, job_id, state="failed" if failed else "done"),
            as_json,
            {
                "Image": lambda sample: sample.index,
                "Device": lambda sample: sample.device,
                "Error" if failed else "Files": lambda s: (
                    s.error if failed else " ".join(f.name for f in s.files)
                ),
            },
            limit,
        )


@command()
def histograms(job_id: o.JobId, as_json: o.Json = False) -> None:
    """Show how pose and attributes are spread over a job's images."""
    from farm_api.cli import output

    with connect() as farm:
        found = farm.histograms(job_id)
    if as_json:
        return output.print_json(found)
    for name, bins in found.items():
        output.say(name)
        total = sum(one.count for one in bins) or 1
        for one in bins:
            share = one.count / total
            output.say(f"  {one.value:<20} {one.count:>9,} {share:>5.0%} {'█' * round(30 * share)}")
    return None


@command()
def workers(as_json: o.Json = False) -> None:
    """List the workers, with device, load and power."""
    from farm_api.cli import output
    from farm_api.paging import every

    with connect() as farm:
        output.listing(
            every(farm.workers),
            as_json,
            {
                "Worker": lambda worker: worker.id,
                "Node": lambda worker: worker.node,
                "Device": lambda worker: worker.device,
                "State": lambda worker: worker.state,
                "Images": lambda worker: f"{worker.images:,}",
                "Load": lambda worker: f"{worker.load:.0%}",
                "Power": lambda worker: f"{output.figure(worker.watts)} W ({worker.usage.energy_source})",
                "Note": lambda worker: worker.note,
            },
        )


@command()
def throughput(
    job_id: AnyJob = None,
    minutes: Annotated[int, Option(min=1, max=1440, help="How far back.")] = 15,
    as_json: o.Json = False,
) -> None:
    """List the images rendered in each of the last minutes."""
    from farm_api.cli import output

    with connect() as farm:
        output.listing(
            farm.throughput(job_id, minutes=minutes),
            as_json,
            {
                "Minute": lambda point: output.moment(point.at),
                "Images": lambda point: f"{point.done:,}",
                "Failed": lambda point: f"{point.failed:,}",
                "Energy": lambda point: output.energy(point.kwh),
            },
        )


@command()
def usage(
    by: Annotated[Literal["job", "worker", "token", "day"], Option(help="What a row stands for.")] = "job",
    as_csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
    as_json: o.Json = False,
) -> None:
    """Show time, energy, CO2 and cost, or export them."""
    from farm_api.cli import output
    from farm_api.paging import every
    from farm_api.usage_csv import usage_csv

    if as_csv and as_json:
        raise typer.BadParameter("Give --csv or --json, not both.")
    with connect() as farm:
        if as_csv:
            for line in usage_csv(by, every(farm.usage, by)):
                print(line, end="")
            return
        output.listing(
            every(farm.usage, by),
            as_json,
            {
                by.title(): lambda row: row.key,
                "Name": lambda row: row.name,
                "Worker time": lambda row: output.duration(row.usage.wall_seconds),
                "Energy": lambda row: f"{output.energy(row.usage.kwh)} ({row.usage.energy_source})",
                "CO2": lambda row: output.carbon(row.usage.co2_kg),
                "Cost": lambda row: output.money(row.usage.cost, row.usage.currency),
                "Failed": lambda row: output.figure(row.usage.failed.cost),
                "Idle": lambda row: output.figure(row.usage.idle.cost),
            },
        )


@command()
def rates(as_json: o.Json = False) -> None:
    """Show the rate card. FARM_RATES sets it."""
    from farm_api.cli import output

    with connect() as farm:
        card = farm.rates()
    output.show(card, as_json, card.model_dump())


def _job_lines(job: "Job") -> dict[str, Any]:
    from farm_api.cli import output

    counts, usage = job.counts, job.usage
    limits = job.budget.model_dump(exclude_none=True)
    return {
        "Job": job.id,
        "Name": job.name,
        "State": job.state,
        "Waiting": job.waiting and job.waiting.detail,
        "Error": job.error,
        "Images": f"{counts.done:,} of {counts.total:,} done, {counts.running:,} running",
        "Set aside": f"{counts.failed:,}" if counts.failed else None,
        "ETA": output.duration(job.eta_seconds) if job.eta_seconds else None,
        "Spent": output.spending(usage, usage.currency),
        "  on failures": output.spending(usage.failed, usage.currency) if usage.failed.attempts else None,
        "Budget": ", ".join(
            f"{name} {output.figure(getattr(usage, name))} of {most:g}" for name, most in limits.items()
        ),
        "Seed": job.spec["seed"],
        "Dataset": job.location,
        "Owner": job.owner,
        "Created": output.moment(job.created_at),
        "Finished": output.moment(job.finished_at),
    }


def _farm_lines(farm: "Overview") -> dict[str, Any]:
    from farm_api.cli import output

    workers = [
        f"{number:,} {kind.upper()} {state}"
        for kind, states in farm.workers.items()
        for state, number in states.items()
        if number and state != "gone"
    ]
    return {
        "State": farm.state,
        "Jobs": ", ".join(f"{number:,} {state}" for state, number in farm.jobs.items() if number) or "none",
        "Waiting": ", ".join(f"{number:,} {reason}" for reason, number in farm.waiting.items() if number),
        "Queue": f"{farm.queued_images:,} images, and {farm.running_images:,} in flight",
        "Rendered": f"{farm.done_images:,} images",
        "Speed": f"{output.figure(farm.images_per_second * 60)} images a minute",
        "Workers": ", ".join(workers) or "none",
        "Spent": output.spending(farm.usage, farm.usage.currency),
    }
