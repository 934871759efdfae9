"""The part of a spec that decides what a dataset's files hold."""

from typing import Annotated, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from farm.designs.grid import Cell, Grid, parse_design
from farm.spec.assets import AssetsSpec, uses
from farm.spec.base import SpecModel, omitted
from farm.spec.design import AxesSpec, Design, DownsampleSpec, SequenceSpec
from farm.spec.expression import EXPRESSION_NAMES, ExpressionSpec, GazeSpec, PoseSpec
from farm.spec.hair import BeardSpec, BrowsSpec, HairSpec, LashesSpec
from farm.spec.person import EyesSpec, IdentitySpec, MakeupSpec, SkinSpec
from farm.spec.stage import BackgroundSpec, CameraSpec, FilmSpec, LightSpec, OccluderSpec
from farm.spec.wardrobe import WardrobeSpec

MAX_SEED = 2**53 - 1  # JavaScript, and so many JSON readers, lose larger integers.
MAX_PIXELS = 4096

Quality = Literal["draft", "standard", "high"]
Label = Literal[
    "depth", "normals", "albedo", "uv", "alpha", "dense_landmarks", "mesh", "face_parts", "eye_parts"
]
Pixels = Annotated[int, Field(ge=16, le=MAX_PIXELS)]
Aspect = Literal[
    "expression",
    "gaze",
    "pose",
    "hair",
    "makeup",
    "wardrobe",
    "camera",
    "light",
    "background",
    "occluder",
    "film",
]


class VariationsSpec(SpecModel):
    """Several images of each person, at consecutive indices."""

    count: Annotated[int, Field(ge=1, le=1_000_000)] = 1
    """Images of each person. The job's `count` is still the number of images in all."""
    vary: Annotated[list[Aspect], Field(min_length=1, max_length=32)] = ["camera"]
    """What is drawn again for each image. Everything else is held. `hair` includes beard, brows and lashes."""


def grid_of(design: str | None, axes: AxesSpec | None, assets: AssetsSpec | None) -> Grid | None:
    """None without a design, and until the farm has counted the shapes of a brought rig."""
    if not design or not axes or (axes.expression.count is None and uses(assets, "rig")):
        return None
    expressions = axes.expression.count or len(EXPRESSION_NAMES) + 1
    return Grid(parse_design(design), (expressions, axes.viewpoint.count, axes.illumination.count))


class DatasetSpec(SpecModel):
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)] | None = None
    """Decides every face. If left out, one is drawn and recorded."""
    size: Pixels | Annotated[list[Pixels], Field(min_length=2, max_length=2)] = 512
    """The side of a square image, or `[width, height]`, in pixels."""
    quality: Quality = "standard"
    """How much light is traced. It changes no geometry and no label."""
    labels: Annotated[list[Label], Field(max_length=16)] = []
    """Labels to write besides the mask, the 70 landmarks and the JSON."""
    variations: VariationsSpec = VariationsSpec()

    identity: IdentitySpec = IdentitySpec()
    expression: ExpressionSpec = ExpressionSpec()
    gaze: GazeSpec = GazeSpec()
    pose: PoseSpec = PoseSpec()
    skin: SkinSpec = SkinSpec()
    eyes: EyesSpec = EyesSpec()
    makeup: MakeupSpec = MakeupSpec()
    hair: HairSpec = HairSpec()
    beard: BeardSpec = BeardSpec()
    brows: BrowsSpec = BrowsSpec()
    lashes: LashesSpec = LashesSpec()
    wardrobe: WardrobeSpec = WardrobeSpec()
    camera: CameraSpec = CameraSpec()
    light: LightSpec = LightSpec()
    background: BackgroundSpec = BackgroundSpec()
    occluder: OccluderSpec = OccluderSpec()
    film: FilmSpec = FilmSpec()
    assets: AssetsSpec | None = omitted()

    design: Design | None = omitted()
    """Renders one actor along `axes`: a union of them and of their cross products, as in `ExI,V`."""
    downsample: DownsampleSpec | None = omitted()
    sequence: SequenceSpec | None = omitted()
    axes: AxesSpec | None = omitted()

    @field_validator("axes")
    @classmethod
    def _usual_axes(cls, axes: AxesSpec | None, info: ValidationInfo) -> AxesSpec | None:
        return axes or (AxesSpec() if info.data.get("design") or info.data.get("sequence") else None)

    @model_validator(mode="after")
    def _one_kind_of_job(self) -> Self:
        if self.design and self.sequence:
            raise ValueError("give a `design` or a `sequence`, not both")
        if self.axes and not (self.design or self.sequence):
            raise ValueError("`axes` needs a `design`, such as ExI,V, or a `sequence`")
        if self.downsample and not self.design:
            raise ValueError("`downsample` needs a `design`")
        if "eye_parts" in self.labels and uses(self.assets, "rig"):
            raise ValueError(
                "`assets.rig` does not say where its irises and pupils are, so it has no `eye_parts`"
            )
        return self

    @property
    def grid(self) -> Grid | None:
        return grid_of(self.design, self.axes, self.assets)

    @property
    def run_length(self) -> int:
        """How many images in a row show one person or one expression."""
        if grid := self.grid:
            return grid.run((self.downsample and self.downsample.count) or grid.size)
        return self.variations.count

    def cell(self, index: int) -> Cell:
        assert self.grid and self.seed is not None
        if self.downsample and self.downsample.count:
            return self.grid.cells(self.downsample.count, self.seed)[index]
        return self.grid.cell(index)

    def with_snapshot(self, digest: str | None) -> Self:
        return self.model_copy(
            update={"assets": self.assets and self.assets.model_copy(update={"snapshot": digest})}
        )

    @property
    def width(self) -> int:
        return self.size if isinstance(self.size, int) else self.size[0]

    @property
    def height(self) -> int:
        return self.size if isinstance(self.size, int) else self.size[1]
