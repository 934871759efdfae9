"""The part of a spec that decides what a dataset's files hold."""

from typing import Annotated, Literal, Self

from pydantic import Field

from farm.spec.assets import AssetsSpec
from farm.spec.base import SpecModel
from farm.spec.expression import ExpressionSpec, GazeSpec, PoseSpec
from farm.spec.hair import BeardSpec, BrowsSpec, HairSpec, LashesSpec
from farm.spec.person import EyesSpec, IdentitySpec, MakeupSpec, SkinSpec
from farm.spec.stage import BackgroundSpec, CameraSpec, FilmSpec, LightSpec, OccluderSpec
from farm.spec.wardrobe import WardrobeSpec

MAX_SEED = 2**53 - 1  # JavaScript, and so many JSON readers, lose larger integers.

Quality = Literal["draft", "standard", "high"]
Label = Literal[
    "depth", "normals", "albedo", "uv", "alpha", "dense_landmarks", "mesh", "face_parts", "eye_parts"
]
Pixels = Annotated[int, Field(ge=16, le=4096)]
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
    assets: AssetsSpec | None = Field(default=None, exclude_if=lambda assets: assets is None)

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
