"""Commands that train one actor's tracker and run it on footage. They need no extra."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from farm_api.cli import options as o
from farm_api.cli.learning import PANEL, train

if TYPE_CHECKING:
    from farm.geometry.lens import Lens

MOST_SAMPLES = 3_000_000
USUAL_FPS = 30.0

Overwrite = Annotated[bool, Option("--overwrite", help="Replace files that are already there.")]

app = typer.Typer()


def _check_output(option: str, path: Path, suffixes: Sequence[str], overwrite: bool) -> None:
    """Before the work, rather than after it."""
    from farm.errors import Conflict, Invalid
    from farm.store import FolderStore

    if path.suffix.lower() not in suffixes or path.is_dir():
        raise Invalid(f"{option} must be a file that ends in {' or '.join(suffixes)}, and {path} is not")
    if path.exists() and not overwrite:
        raise Conflict(f"{option}: {path} is already there. Choose another name, or add --overwrite")
    FolderStore(path.absolute().parent).check()


@train.command()
def tracker(
    locations: Annotated[
        list[str], Argument(metavar="DIR...", help="Designs of one actor: folders or s3:// prefixes.")
    ],
    out: Annotated[Path, Option("--out", "-o", help="The file to write.")] = Path("tracker.npz"),
    stages: Annotated[int | None, Option(help="Stages of the cascade; 7 by default.")] = None,
    ferns: Annotated[int | None, Option(help="Ferns in a stage; 200 by default.")] = None,
    points: Annotated[int | None, Option(help="Points that a stage reads; 800 by default.")] = None,
    depth: Annotated[int | None, Option(help="Differences that a fern tests; 5 by default.")] = None,
    locality_mm: Annotated[float | None, Option(help="The longest difference; 10 by default.")] = None,
    expression_starts: Annotated[
        int | None, Option(help="Starts from near expressions, for each image; 20 by default.")
    ] = None,
    pose_starts: Annotated[
        int | None, Option(help="Starts from offsets of the pose, for each image; 26 by default.")
    ] = None,
    seed: Annotated[int, Option(help="Decides the points, the starts and the ferns.")] = 0,
    overwrite: Overwrite = False,
    as_json: o.Json = False,
) -> None:
    """Train a real-time tracker of one actor on the renders of a design. The defaults are the paper's."""
    from farm_workers.energy import Meter

    from farm.accounting.rates import Hardware
    from farm.datasets.reader import Dataset
    from farm.errors import Invalid
    from farm.ledger.totals import spend_of
    from farm.settings import load_settings
    from farm.spec.loading import validate
    from farm.tracking import training
    from farm.tracking.examples import load_examples
    from farm.tracking.model import save_model
    from farm.tracking.recipe import Recipe
    from farm_api.cli import output
    from farm_api.cli.connection import dataset_store
    from farm_api.cli.progress import counting

    sizes = o.given(stages=stages, ferns=ferns, points=points, depth=depth, locality_mm=locality_mm)
    starts = o.given(expression_starts=expression_starts, pose_starts=pose_starts)
    recipe = validate(Recipe, sizes | starts | {"seed": seed})
    datasets = [Dataset(dataset_store(location).url) for location in locations]
    if (images := sum(map(len, datasets))) * recipe.starts > MOST_SAMPLES:
        raise Invalid(
            f"{images:,} images with {recipe.starts} starts each are more than {MOST_SAMPLES:,} samples. "
            "Downsample the design, or use fewer starts"
        )
    _check_output("--out", out, [".npz"], overwrite)
    for dataset in datasets:
        if len(dataset) < dataset.manifest.count:
            output.note(
                f"{dataset.store.url} has only {len(dataset):,} of {dataset.manifest.count:,} images."
            )
    rates, hardware = load_settings().rates, Hardware("cpu", "CPU", 1)
    meter = Meter(hardware)
    with counting("Reading") as progress:
        examples = load_examples(datasets, progress)
    with counting("Training") as progress:
        model = training.train(examples, recipe, progress)
    card = model.card
    card.datasets = {dataset.store.url: dataset.manifest.fingerprint for dataset in datasets}
    card.usage = used = spend_of([0, *rates.charge(hardware, meter.lap())])
    save_model(model, out)
    lines = {
        "Tracker": out,
        "Learnt from": f"{card.images:,} renders, as {card.samples:,} samples",
        "Tracks": f"{len(card.shapes)} blendshapes and the pose",
        "Took": f"{output.duration(used.wall_seconds)}, {output.spending(used, rates.currency)}",
    }
    output.show({"model": out} | card.model_dump(), as_json, lines)


def _read_calibration(path: Path) -> "Lens":
    from farm.assets.reading.calibrations import read_lens
    from farm.errors import Invalid

    try:
        return read_lens(path.read_bytes())
    except Invalid as error:
        raise Invalid(f"{path}: {error}") from None


@app.command(rich_help_panel=PANEL)
def track(
    path: Annotated[Path, Argument(metavar="TRACKER", help="The file from `farm train tracker`.")],
    source: Annotated[
        Path, Argument(metavar="FOOTAGE", help="A video, a folder of frames, or a rendered sequence.")
    ],
    out: Annotated[Path, Option("--out", "-o", help="The table to write.")] = Path("track.csv"),
    overlay: Annotated[
        Path | None, Option(help="A video to write, with the mesh drawn on the frames.")
    ] = None,
    calibration: Annotated[
        Path | None, Option(help="The footage's OpenCV calibration, if it is not the renders'.")
    ] = None,
    fps: Annotated[
        float | None, Option(help="Frames a second. By default the footage's own, or else 30.")
    ] = None,
    smooth: Annotated[
        int, Option(min=1, max=99, help="The temporal filter's window, an odd number of frames; 1 is none.")
    ] = 5,
    least_likeness: Annotated[
        float, Option(help="The track is lost below this. The renders average 1.")
    ] = 0.5,
    overwrite: Overwrite = False,
    as_json: o.Json = False,
) -> None:
    """Track the actor through footage, and write blend weights and pose as CSV.

    The exit code is 1 if the actor is found in no frame.
    """
    from farm.errors import Invalid
    from farm.store import FolderStore
    from farm.tracking import results
    from farm.tracking.footage import open_footage, write_video
    from farm.tracking.model import load_model
    from farm.tracking.tracker import smoothed, track_footage
    from farm_api.cli import output
    from farm_api.cli.exits import Exit
    from farm_api.cli.progress import counting

    if smooth % 2 == 0:
        raise Invalid(f"--smooth must be odd, so that the window has a middle, and {smooth} is not")
    if fps is not None and not 1 <= fps <= 1000:
        raise Invalid("--fps must be from 1 to 1000")
    if not 0 <= least_likeness <= 1:
        raise Invalid("--least-likeness must be from 0 to 1")
    model, footage = load_model(path), open_footage(source)
    lens = model.lens_for(*footage.size, _read_calibration(calibration) if calibration else footage.lens)
    _check_output("--out", out, [".csv"], overwrite)
    if overlay:
        if overlay.exists() and overlay.samefile(source):
            raise Invalid(f"--overlay: {overlay} is the footage itself. Choose another name")
        _check_output("--overlay", overlay, [".mp4", ".mov", ".avi"], overwrite)
    fps = fps or footage.fps or USUAL_FPS
    with counting("Tracking") as progress:
        estimates, seconds = track_footage(model, lens, footage, least_likeness, progress)
    estimates = smoothed(estimates, smooth)
    FolderStore(out.absolute().parent).replace(out.name, results.table(model.face, estimates, fps).encode())
    if overlay:
        write_video(
            overlay, results.overlaid(model.face, lens, footage.frames(), estimates), footage.size, fps
        )

    spans, frames = results.lost_spans(estimates), len(estimates)
    lost = sum(last + 1 - first for first, last in spans)
    where = ", ".join(f"{first}" if first == last else f"{first}-{last}" for first, last in spans[:10])
    if frames < footage.count:
        output.note(f"{source} claims {footage.count:,} frames, and only {frames:,} could be decoded.")
    lines = {
        "Wrote": f"{out} and {overlay}" if overlay else out,
        "Frames": f"{frames:,}, at {seconds * 1000:.1f} ms each without decoding",
        "Lost": f"{lost:,}: {where}{', and more' * (len(spans) > 10)}" if lost else "none",
    }
    summary = {"table": out, "overlay": overlay, "frames": frames, "lost_frames": lost, "lost_spans": spans}
    output.show(summary | {"ms_per_frame": seconds * 1000}, as_json, lines)
    if lost == frames:
        output.note("The actor was found in no frame. Check the camera's place and lens against the renders.")
        raise typer.Exit(Exit.FAILED)
