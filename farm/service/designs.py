"""What only a farm knows of a design or a sequence: what its assets hold, and what its images cost."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

from farm.assets.catalogue import Catalogue
from farm.assets.stored import Snapshot
from farm.designs.grid import PAPER_DESIGNS, Grid, parse_design
from farm.errors import Invalid
from farm.spec.assets import AssetKind
from farm.spec.dataset import MAX_PIXELS, DatasetSpec
from farm.spec.design import MOST_DRAWN, DownsampleSpec
from farm.spec.job import JobSpec
from farm.spec.loading import validate
from farm.spec.problems import SpecError
from farm.spec.shape_names import arkit_shape
from farm.views import DesignEstimate, Estimate

type Price = Callable[[int], Estimate]
"""The estimate for so many of a spec's images."""


def checked[Spec: DatasetSpec](model: type[Spec], fields: dict[str, Any]) -> Spec:
    try:
        return validate(model, fields)
    except SpecError as error:
        raise Invalid(str(error)) from None


def revised(spec: JobSpec, **changes: Any) -> JobSpec:
    return checked(JobSpec, spec.model_dump(mode="json", exclude_unset=True) | changes)


def settle(spec: JobSpec, catalogue: Catalogue) -> JobSpec:
    """Checks the spec against its assets, and fills in what follows from them."""
    if not (spec.axes and spec.assets):
        return spec
    snapshot, changes = catalogue.snapshot(spec.assets), dict[str, Any]()
    if rig := _only(snapshot, "rig"):
        names = catalogue.load(rig)["names"].tolist()
        if _members(snapshot, "expression") and all(arkit_shape(name) is None for name in names):
            raise Invalid(
                "assets.expression: recordings are of ARKit's shapes, and the rig has none by those names"
            )
        if spec.axes.expression.count is None:
            changes["axes"] = spec.axes.model_dump(mode="json") | {"expression": {"count": len(names) + 1}}
    if (camera := _only(snapshot, "camera")) and "size" not in spec.model_fields_set:
        changes["size"] = size = catalogue.load(camera)["size"].tolist()
        if max(size) > MAX_PIXELS:
            raise Invalid(f"size: the calibration's is {size[0]}×{size[1]}, so give a smaller one")
    spec = revised(spec, **changes)
    if spec.grid and (recordings := _members(snapshot, "expression")):
        rows = sum(len(catalogue.load(recording)["weights"]) for recording in recordings)
        if spec.grid.points[0] > rows + 1:
            raise Invalid(
                f"axes.expression.count: give one of at most {rows + 1:,}, for recordings of {rows:,} rows"
            )
    return spec


def _members(snapshot: Snapshot, kind: AssetKind) -> list[str]:
    return [member.id for one in snapshot.collections.values() if one.kind == kind for member in one.members]


def _only(snapshot: Snapshot, kind: AssetKind) -> str | None:
    if len(found := _members(snapshot, kind)) > 1:
        raise Invalid(
            f"assets.{kind}: a job takes one {kind}, and this names {len(found)}. Give each a collection of its own "
            "(`farm assets add --to NAME`), or remove the others"
        )
    return found[0] if found else None


def with_points[Spec: DatasetSpec](spec: Spec, design: str, points: tuple[int, int, int]) -> Spec:
    """Another design along the same axes, whose images cost as much each."""
    assert spec.axes
    axes = {
        name: axis.model_copy(update={"count": n}) for (name, axis), n in zip(spec.axes, points, strict=True)
    }
    return spec.model_copy(
        update={"design": design, "downsample": None, "axes": spec.axes.model_copy(update=axes)}
    )


def affordable(spec: JobSpec, price: Price) -> int:
    """The most images that the spec's `downsample` allows."""
    limits, grid = spec.downsample, spec.grid
    if not (limits and limits.has_budget and grid):
        return spec.count

    def too_many(count: int) -> bool:
        return _exceeds(price(count), limits)

    if not too_many(spec.count):
        return spec.count
    count = bisect_left(range(1, min(spec.count, MOST_DRAWN) + 1), True, key=too_many)
    if count < (least := min(grid.lone + 1, spec.count)):
        needed = price(least)
        raise Invalid(
            f"downsample: the budget covers {count:,} images, and {spec.design} needs {least:,} to keep its lone "
            f"axes whole. Those take {needed.seconds / 60:.3g} minutes, {needed.usage.kwh:.3g} kWh and "
            f"{needed.usage.cost:.3g} {needed.currency}"
        )
    return count


def _exceeds(estimate: Estimate, limits: DownsampleSpec) -> bool:
    spent = (estimate.seconds / 60, estimate.usage.kwh, estimate.usage.cost)
    most = (limits.minutes, limits.kwh, limits.cost)
    return any(limit is not None and amount > limit for amount, limit in zip(spent, most, strict=True))


def side_by_side(spec: JobSpec, price: Price) -> list[DesignEstimate]:
    """The paper's designs and the spec's own, each whole, from the smallest."""
    if not (spec.design and spec.grid):
        return []
    sizes = {name: Grid(parse_design(name), spec.grid.points).size for name in (*PAPER_DESIGNS, spec.design)}
    return [
        DesignEstimate(design=name, count=size, seconds=(found := price(size)).seconds, usage=found.usage)
        for name, size in sorted(sizes.items(), key=lambda item: item[1])
    ]
