"""The arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from farm.spec.job import Budget, JobSpec

Json = Annotated[bool, Option("--json", help="Print JSON.")]
JobId = Annotated[str, Argument(metavar="JOB", help="The job's id.")]
Location = Annotated[str, Argument(metavar="DIR", help="A dataset's folder or s3:// prefix.")]
Wait = Annotated[bool, Option("--wait", help="Follow the job until it ends.")]
Limit = Annotated[int, Option(min=0, help="The most rows to list; 0 lists all.")]

SpecFile = Annotated[
    Path | None, Argument(metavar="[SPEC]", help="A JSON, YAML or TOML file, or the name of an example.")
]
Count = Annotated[int | None, Option("--count", "-n", help="How many images.")]
Seed = Annotated[int | None, Option(help="Decides every face. If left out, one is drawn and recorded.")]
Size = Annotated[
    str | None, Option(metavar="PX", help="The side in pixels, or WIDTHxHEIGHT. 512 by default.")
]
Quality = Annotated[
    str | None,
    Option(
        help="draft, standard (the default) or high.", autocompletion=lambda: ["draft", "standard", "high"]
    ),
]
Labels = Annotated[
    list[str] | None,
    Option("--labels", "--label", metavar="LABELS", help="Further labels, with commas, as in depth,normals."),
]
Device = Annotated[
    str | None, Option(help="cpu, gpu or auto (the default).", autocompletion=lambda: ["cpu", "gpu", "auto"])
]
JobName = Annotated[str | None, Option("--name", help="A label for people.")]
Fields = Annotated[
    list[str] | None,
    Option("--set", metavar="FIELD=VALUE", help="Any field of the spec, as in budget.cost=5. Repeatable."),
]

MaxCost = Annotated[float | None, Option("--max-cost", help="A budget in money.")]
MaxKwh = Annotated[float | None, Option("--max-kwh", help="A budget in kWh.")]
MaxCo2 = Annotated[float | None, Option("--max-co2-kg", help="A budget in kilograms of CO2.")]


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def split_labels(labels: list[str]) -> list[str]:
    return [label.strip() for text in labels for label in text.split(",") if label.strip()]


def build_budget(
    cost: float | None, kwh: float | None, co2_kg: float | None, base: "Budget | None" = None
) -> "Budget":
    from farm.spec.job import Budget
    from farm.spec.loading import validate

    return validate(Budget, (base.model_dump() if base else {}) | given(cost=cost, kwh=kwh, co2_kg=co2_kg))


def with_spec(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the argument and the options that make a spec, in place of its first parameter."""
    shared = inspect.signature(_spec_from_options).parameters
    _, *own = inspect.signature(command).parameters.values()
    parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in (*shared.values(), *own)]

    def run(**values: Any) -> None:
        wanted = _spec_from_options(**{name: values.pop(name) for name in shared})
        command(wanted, **values)

    run.__name__, run.__doc__ = command.__name__, command.__doc__
    vars(run)["__signature__"] = inspect.Signature(parameters)
    return run


def _spec_from_options(
    spec: SpecFile = None,
    count: Count = None,
    seed: Seed = None,
    size: Size = None,
    quality: Quality = None,
    labels: Labels = None,
    device: Device = None,
    name: JobName = None,
    fields: Fields = None,
) -> "JobSpec":
    flags: dict[str, Any] = {"count": count, "seed": seed, "quality": quality, "device": device, "name": name}
    return build_spec(spec, fields, size, labels, **flags)


def build_spec(
    path: Path | None,
    assignments: list[str] | None,
    size: str | None = None,
    labels: list[str] | None = None,
    fallback: dict[str, Any] | None = None,
    **flags: Any,
) -> "JobSpec":
    """The file's fields, under those of `--set`, under the other options."""
    from farm.spec.job import JobSpec
    from farm.spec.loading import validate

    fields = (fallback or {}) | (_read(path) if path else {})
    for assignment in assignments or []:
        _assign(fields, assignment)
    fields |= given(size=size and _size(size), labels=labels and split_labels(labels), **flags)
    return validate(JobSpec, fields)


def _read(path: Path) -> dict[str, Any]:
    from farm.spec.loading import parse_spec, read_spec_file
    from farm_api.presets import all_examples

    if not path.suffix and not path.is_file():
        for example in all_examples():
            if example.name == str(path):
                return parse_spec(example.text.encode(), "yaml")
    return read_spec_file(path)


def _assign(fields: dict[str, Any], assignment: str) -> None:
    from farm.errors import Invalid
    from farm.spec.loading import parse_value
    from farm.spec.problems import SpecError

    path, equals, text = assignment.partition("=")
    if not equals:
        raise Invalid(f"--set takes FIELD=VALUE, and {assignment!r} has no =")
    *sections, name = path.strip().split(".")
    for section in sections:
        if not isinstance(fields.get(section), dict):
            fields[section] = {}
        fields = fields[section]
    try:
        fields[name] = parse_value(text)
    except SpecError as error:
        raise SpecError(error.problems, source=f"--set {path}") from None


def _size(text: str) -> Any:
    sides = [side.strip() for side in text.lower().replace("×", "x").split("x")]
    if not all(side.isdecimal() and len(side) < 10 for side in sides):
        return text
    return int(sides[0]) if len(sides) == 1 else [int(side) for side in sides]
