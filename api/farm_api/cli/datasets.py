"""Commands that make a dataset in a folder, or work on one."""

import time
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from farm_api.cli import options as o
from farm_api.cli.connection import conclude, connect, dataset_store, embedded_farm, follow
from farm_api.cli.exits import Exit

if TYPE_CHECKING:
    from farm.spec.job import JobSpec
    from farm.views import Job
    from farm_api.messages import Verification

app = typer.Typer()
command = partial(app.command, rich_help_panel="Datasets")

Where = Annotated[str | None, Argument(metavar="[DIR]", help="A dataset's folder or s3:// prefix.")]
OfJob = Annotated[str | None, Option("--job", metavar="JOB", help="Work on this job's dataset instead.")]


@command()
@o.with_spec
def render(
    wanted: "JobSpec",
    out: Annotated[str, Option("--out", "-o", metavar="DIR", help="A folder or s3:// prefix.")] = "faces",
    as_json: o.Json = False,
) -> None:
    """Render a dataset on this machine.

    Run it again to finish what is missing, or with a larger count to add more.
    """
    started = time.monotonic()
    dataset_store(out)
    from farm_workers import embedded

    from farm_api.cli.progress import job_progress

    with embedded_farm() as farm, job_progress() as show:
        job = embedded.render(farm, wanted, out, show)
    conclude(job, as_json, time.monotonic() - started)


@command()
def preview(
    location: o.Location,
    out: Annotated[Path, Option("--out", "-o", help="The picture to write.")] = Path("preview.png"),
    count: Annotated[int, Option("--count", "-n", min=1, max=400, help="How many samples.")] = 24,
    start: Annotated[int, Option(min=0, help="The first sample.")] = 0,
    overlay: Annotated[
        Literal["beside", "over", "none"], Option(help="Where the mask and landmarks are drawn.")
    ] = "beside",
    as_json: o.Json = False,
) -> None:
    """Draw a contact sheet of a dataset, with its labels."""
    from farm.datasets import preview as sheets
    from farm.datasets.layout import parse_name
    from farm.errors import Invalid
    from farm_api.cli import output

    if out.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise Invalid(f"--out must end in .png, .jpg or .webp, and {out} does not")
    if parse_name(out.name):
        raise Invalid(f"--out: {out.name} is the name of a sample's file. Choose another")
    sheet = sheets.preview(dataset_store(location).url, count=count, start=start, overlay=overlay)
    out.parent.mkdir(parents=True, exist_ok=True)
    sheet.save(out, quality=92)
    output.show({"file": out}, as_json, {"Wrote": out})


@command()
def verify(
    location: Where = None,
    job_id: OfJob = None,
    repair: Annotated[bool, Option("--repair", help="Render the damaged files again.")] = False,
    as_json: o.Json = False,
) -> None:
    """Find missing, truncated or altered files."""
    from farm.datasets.manifest import DatasetError
    from farm.errors import Conflict
    from farm_api.cli import output

    _one_of(location, job_id)
    found = None
    # A repair also restores a manifest, without which nothing can be verified.
    with suppress(DatasetError, Conflict) if repair else nullcontext():
        found = _verify(location, job_id)
    if found is None or (found.damage and repair):
        output.note(f"Repairing {len(found.damage):,} damaged files." if found else "Restoring the manifest.")
        if (job := _repair(location, job_id)) and not (as_json and job.state == "succeeded"):
            conclude(job, as_json)
        found = _verify(location, job_id)
    if as_json:
        output.print_json(found)
    else:
        for damage in found.damage:
            output.say(f"{damage.file}: {damage.kind}")
        verdict = (
            f"{len(found.damage):,} damaged. --repair renders them again" if found.damage else "all intact"
        )
        output.say(f"{found.samples:,} samples, {found.files:,} files: {verdict}.")
    if found.gaps:
        output.note(f"{found.gaps:,} more samples were asked for and have not been rendered.")
    if found.damage:
        raise typer.Exit(Exit.FAILED)


@command()
def relabel(
    labels: Annotated[
        list[str],
        Option(
            "--labels",
            "--label",
            metavar="LABELS",
            help="The labels to add, with commas, as in depth,normals.",
        ),
    ],
    location: Where = None,
    job_id: OfJob = None,
    as_json: o.Json = False,
) -> None:
    """Add labels to a dataset without rendering its images again."""
    from farm.spec.loading import validate
    from farm_api.cli.progress import job_progress
    from farm_api.messages import Relabelling

    _one_of(location, job_id)
    wanted = validate(Relabelling, {"labels": o.split_labels(labels)}).labels
    if location:
        from farm_workers import embedded

        with embedded_farm() as local, job_progress("Labelling") as show:
            job = embedded.relabel(local, dataset_store(location).url, wanted, show)
    else:
        with connect() as farm:
            job = follow(farm, farm.relabel(str(job_id), wanted))
    conclude(job, as_json)


@command()
def export(
    location: o.Location,
    format: Annotated[
        Literal["webdataset", "parquet", "coco", "pts"], Option("--format", "-f", help="What to write.")
    ],
    out: Annotated[
        str | None,
        Option("--out", "-o", metavar="DIR", help="A new folder. By default, DIR's name and the format."),
    ] = None,
    splits: Annotated[str, Option(help="The shares of train, validation and test.")] = "90,5,5",
    shard_size: Annotated[int, Option(min=1, help="Samples in each shard.")] = 1000,
    as_json: o.Json = False,
) -> None:
    """Write a dataset as WebDataset, Parquet, COCO or iBUG .pts."""
    from farm.datasets import export as exports
    from farm_api.cli import output
    from farm_api.cli.progress import counting

    source = dataset_store(location).url
    out = out or f"{source.rstrip('/').rpartition('/')[2]}-{format}"
    dataset_store(out)
    with counting("Exporting") as show:
        counts = exports.export(source, out, format, splits=splits, shard_size=shard_size, progress=show)
    written = ", ".join(f"{number:,} {split}" for split, number in counts.items())
    output.show({"folder": out, "splits": counts}, as_json, {"Wrote": f"{out}: {written}"})


def _one_of(location: str | None, job_id: str | None) -> None:
    if bool(location) == bool(job_id):
        raise typer.BadParameter("Give either a dataset's folder or --job.")


def _verify(location: str | None, job_id: str | None) -> "Verification":
    if location:
        from farm.datasets.verify import verify as check
        from farm_api.cli.progress import counting
        from farm_api.messages import Verification

        with counting("Verifying") as show:
            return Verification.of(check(dataset_store(location), show))
    with connect() as farm:
        return farm.verify(str(job_id))


def _repair(location: str | None, job_id: str | None) -> "Job | None":
    if location:
        from farm_workers import embedded

        from farm_api.cli.progress import job_progress

        with embedded_farm() as local, job_progress("Repairing") as show:
            return embedded.repair(local, dataset_store(location).url, show)
    with connect() as farm:
        job = farm.repair(str(job_id))
        return follow(farm, job) if job else None
