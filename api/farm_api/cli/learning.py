"""Commands that train networks on renders and try them on photographs. They need the `train` extra."""

from collections import Counter
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from farm_api.cli import options as o

if TYPE_CHECKING:
    from farm.accounting.rates import Charge, RateCard
    from farm.learn.evaluation import LandmarkScore, ParsingScore
    from farm.learn.recipes import Task

PANEL = "Learning"
_EXTRA = ("torch", "torchvision", "timm", "safetensors", "matplotlib", "onnxscript")

ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model's folder, or its .safetensors file.")]
Photos = Annotated[Path, Argument(metavar="DIR", help="A folder of labelled photos, searched at any depth.")]
Device = Annotated[Literal["auto", "cpu", "gpu"], Option(help="auto takes a GPU if there is one.")]

app = typer.Typer()
train = typer.Typer(help="Train a network on renders alone.", no_args_is_help=True)
evaluate = typer.Typer(help="Score a model on labelled photos.", no_args_is_help=True)
app.add_typer(train, name="train", rich_help_panel=PANEL)
app.add_typer(evaluate, name="evaluate", rich_help_panel=PANEL)


def _require_extra() -> None:
    from farm.errors import Invalid

    if lacking := [name for name in _EXTRA if find_spec(name) is None]:
        raise Invalid(f"This needs {', '.join(lacking)}. Install the `train` extra: pip install '.[train]'")


def _meter(on_gpu: bool, rates: "RateCard") -> Callable[[], "Charge"]:
    import os

    from farm_workers.energy import Meter

    from farm.learn.training import held_hardware

    hardware = held_hardware(on_gpu)
    meter = Meter(hardware, os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0] if on_gpu else None)
    return lambda: rates.charge(hardware, meter.lap(on_gpu=on_gpu))


def _add_trainer(task: "Task", summary: str) -> None:
    @train.command(task, help=f"{summary}\n\nRun it again to go on from the last checkpoint.")
    def command(
        datasets: Annotated[
            list[str], Argument(metavar="DIR...", help="Datasets: folders or s3:// prefixes.")
        ],
        out: Annotated[Path, Option("--out", "-o", help="The model's folder.")] = Path(f"{task}-model"),
        preset: Annotated[Literal["quick", "default", "paper"], Option(help="The recipe.")] = "default",
        points: Annotated[
            Literal["68", "outline", "70", "dense"],
            Option(help="outline is the 68, with the jaw on the face's outline.", hidden=task != "landmarks"),
        ] = "68",
        steps: Annotated[int | None, Option(help="How many batches to learn from.")] = None,
        batch: Annotated[int | None, Option(help="Images in a batch.")] = None,
        size: Annotated[int | None, Option(help="The input's side in pixels, a multiple of 32.")] = None,
        learning_rate: Annotated[float | None, Option(help="At its peak.")] = None,
        encoder: Annotated[str | None, Option(help="A ResNet, by its name in timm.")] = None,
        pretrained: Annotated[bool, Option(help="Start from ImageNet weights, fetched once.")] = True,
        augment: Annotated[
            Literal["none", "appearance", "full"], Option(help="full also warps and mirrors.")
        ] = "full",
        limit: Annotated[int | None, Option(min=2, help="Use only this many images, from the first.")] = None,
        seed: Annotated[int, Option(help="Decides the first weights, the order and the augmentation.")] = 0,
        device: Device = "auto",
        as_json: o.Json = False,
    ) -> None:
        _require_extra()
        from farm.learn import training
        from farm.learn.model import choose_device, model_file
        from farm.learn.recipes import recipe_for
        from farm.settings import load_settings
        from farm_api.cli import output
        from farm_api.cli.connection import dataset_store
        from farm_api.cli.progress import counting

        changes = o.given(steps=steps, batch=batch, size=size, learning_rate=learning_rate, encoder=encoder)
        recipe = recipe_for(
            task, preset, points=points, pretrained=pretrained, augment=augment, seed=seed, **changes
        )
        places, chosen = [dataset_store(place).url for place in datasets], choose_device(device)
        rates = load_settings().rates
        lap = _meter(chosen.type == "cuda", rates)
        with counting(f"Training on {chosen.type}") as progress:
            model = training.train(
                recipe, places, out, device=chosen, lap=lap, limit=limit, progress=progress
            )
        card, used = model.card, model.card.usage
        lines = {
            "Model": model_file(out),
            "Curves": out / "curves.png",
            "Learnt from": f"{card.images:,} renders, in {recipe.steps:,} steps",
            "Held-out renders": ", ".join(
                f"{name.upper()} {value:.2f}" for name, value in card.held_out.items()
            ),
            "Took": f"{output.duration(used.wall_seconds)}, {output.spending(used, rates.currency)}",
        }
        output.show({"model": model_file(out)} | card.model_dump(exclude={"twins"}), as_json, lines)


_add_trainer("landmarks", "Train a network to find 68, 70 or dense landmarks.")
_add_trainer("parsing", "Train a UNet to give each pixel of a face its class.")
_add_trainer("eyes", "Train a UNet to find sclera, iris and pupil, on a dataset with `eye_parts`.")


@train.command()
def adapt(
    path: ModelPath,
    folder: Photos,
    steps: Annotated[int | None, Option(min=1, help="How many batches to learn from.")] = None,
    device: Device = "auto",
    as_json: o.Json = False,
) -> None:
    """Fit a model's label adaptation to a real dataset's labels, and save it in the model.

    It learns from pairs of predicted and real labels. The score is of every fifth photo, held out.
    """
    _require_extra()
    from farm.learn import adaptation
    from farm.learn.model import load_model, save_model
    from farm.learn.photos import find_photos
    from farm_api.cli.progress import counting

    model = load_model(path, device)
    photos = find_photos(folder, masks=model.recipe.task == "parsing")
    with counting("Adapting") as progress:
        score = adaptation.adapt(model, photos, progress, steps)
    save_model(model, path)
    _show_score(score, as_json, "Held-out photos")


@train.command()
def onnx(
    path: ModelPath,
    out: Annotated[
        Path | None, Option("--out", "-o", help="By default, model.onnx beside the model.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Export a model to ONNX, with its label adaptation."""
    _require_extra()
    from farm.errors import Invalid
    from farm.learn.model import export_onnx, load_model, model_file
    from farm_api.cli import output

    out = out or model_file(path).with_suffix(".onnx")
    if out.suffix.lower() != ".onnx":
        raise Invalid(f"--out must end in .onnx, and {out} does not")
    export_onnx(load_model(path), out)
    output.show({"file": out}, as_json, {"Wrote": out})


@evaluate.command()
def landmarks(
    path: ModelPath,
    folder: Photos,
    sheet: Annotated[
        Path | None, Option(help="Where to draw the worst cases. By default, worst.jpg beside the model.")
    ] = None,
    device: Device = "auto",
    as_json: o.Json = False,
) -> None:
    """Give the NME and the failure rate on photos with iBUG `.pts` files, and draw the worst cases."""
    _require_extra()
    from farm.errors import Invalid
    from farm.learn import evaluation
    from farm.learn.model import load_model, model_file
    from farm.learn.photos import IMAGE_SUFFIXES, find_photos
    from farm_api.cli import output
    from farm_api.cli.progress import counting

    sheet = sheet or model_file(path).with_name("worst.jpg")
    if sheet.suffix.lower() not in IMAGE_SUFFIXES:
        raise Invalid(f"--sheet must end in .jpg or .png, and {sheet} does not")
    model, photos = load_model(path, device), find_photos(folder)
    if sheet.resolve() in (photo.image.resolve() for photo in photos):
        raise Invalid(f"--sheet: {sheet} is one of the photos. Choose another name")
    with counting("Scoring") as progress:
        pairs = evaluation.point_pairs(model, evaluation.crop_photos(model.recipe, photos, progress))
    _show_score(evaluation.score_points(model, pairs), as_json)
    sheet.parent.mkdir(parents=True, exist_ok=True)
    evaluation.worst_cases(model, photos, pairs).save(sheet)
    output.note(f"The worst cases are in {sheet}.")


@evaluate.command()
def parsing(path: ModelPath, folder: Photos, device: Device = "auto", as_json: o.Json = False) -> None:
    """Give F1 by class on photos laid out as LaPa or Helen are.

    With `.pts` files instead, eyes and lips are scored against polygons drawn from the landmarks.
    """
    _require_extra()
    from farm.learn.evaluation import score_masks
    from farm.learn.model import load_model
    from farm.learn.photos import find_photos
    from farm_api.cli.progress import counting

    model, photos = load_model(path, device), find_photos(folder, masks=True)
    with counting("Scoring") as progress:
        score = score_masks(model, photos, progress)
    _show_score(score, as_json)


@app.command(rich_help_panel=PANEL)
def predict(
    path: ModelPath,
    images: Annotated[list[Path], Argument(metavar="IMAGE...", help="Crops of one face each, or folders.")],
    out: Annotated[Path, Option("--out", "-o", help="The folder to write to.")] = Path("predictions"),
    device: Device = "auto",
    as_json: o.Json = False,
) -> None:
    """Draw a model's output on your own face crops, and write its labels."""
    _require_extra()
    from farm.datasets.manifest import MANIFEST
    from farm.errors import Invalid, NotFound
    from farm.learn.model import load_model
    from farm.learn.photos import IMAGE_SUFFIXES, files_under, read_image
    from farm.learn.prediction import write_prediction
    from farm_api.cli import output
    from farm_api.cli.progress import counting

    if (out / MANIFEST).exists():
        raise Invalid(f"--out: {out} holds a dataset, whose labels would be overwritten. Choose another")
    stems: dict[Path, Path] = {}
    for given in images:
        if not given.is_dir():
            stems[given] = out / given.stem
            continue
        for file in files_under(given):
            if file.suffix.lower() in IMAGE_SUFFIXES and not file.name.endswith(("_seg.png", "_drawn.jpg")):
                stems[file] = out / file.relative_to(given).with_suffix("")
    if not stems:
        raise NotFound(f"There is no image in {', '.join(map(str, images))}")
    [(stem, uses)] = Counter(stems.values()).most_common(1)
    if uses > 1:
        raise Invalid(f"{uses} images are named {stem.name}, so their results would overwrite each other")
    model, written = load_model(path, device), {}
    with counting("Predicting") as progress:
        for file, stem in stems.items():
            written[str(file)] = write_prediction(model, read_image(file), stem)
            progress(len(written), len(stems))
    output.show(written, as_json, {"Wrote": f"the labels and a drawing of {len(written):,} images in {out}"})


def _show_score(score: "LandmarkScore | ParsingScore", as_json: bool, heading: str = "Photos") -> None:
    from farm.learn.evaluation import LandmarkScore
    from farm_api.cli import output

    def listed(figures: dict[str, float] | dict[str, float | None]) -> str:
        return ", ".join(f"{name} {value:.2f}" for name, value in figures.items() if value is not None)

    lines: dict[str, object] = {heading: f"{score.photos:,}"}
    if isinstance(score, LandmarkScore):
        before = f"{score.nme_before_adaptation:.2f} before" if score.adapted else "no"
        lines["NME"] = f"{score.nme:.2f} ({before} label adaptation)"
        lines["Failures"] = f"{score.failure_rate:.2f}% have an NME above 10"
        lines["By region"] = listed(score.nme_by_region)
    else:
        lines["Truth"] = "a proxy: polygons drawn from landmarks" if score.proxy else "masks"
        lines["Mean F1"] = f"{score.mean_f1:.2f} ({'with' if score.adapted else 'no'} label adaptation)"
        lines["By class"] = listed(score.f1)
        lines["Merged"] = listed(score.merged_f1 | {"overall": score.overall})
    output.show(score, as_json, lines)
