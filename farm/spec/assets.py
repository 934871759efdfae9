"""The collections of uploaded assets that a dataset draws from."""

from collections.abc import Iterator
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, Field

from farm.spec.base import SpecModel, omitted
from farm.spec.distributions import Choice

AssetKind = Literal[
    "hdri", "background", "skin", "hair", "beard", "top", "headwear", "facewear", "eyewear", "expression",
    "identity", "rig", "camera",
]  # fmt: skip
ASSET_KINDS: tuple[AssetKind, ...] = get_args(AssetKind)
BUILTIN = "builtin"


def collection_name(name: str) -> str:
    plain = name.replace("-", "").replace("_", "").replace(".", "")
    if not (len(name) <= 64 and name[:1].isalnum() and plain.isascii() and plain.isalnum()):
        raise ValueError(
            "a collection's name has up to 64 letters, digits and . _ -, starts with no sign, and is never a "
            "path: `farm assets add` puts files into a collection"
        )
    return name


Collections = Choice[Annotated[str, AfterValidator(collection_name)]] | None


class AssetsSpec(SpecModel):
    """Collections made with `farm assets add`. `builtin` stands for what the rest of the spec would draw."""

    hdri: Collections = None
    """HDRIs and light probes, which light the subject and are seen behind."""
    background: Collections = None
    """Photos to put behind the subject."""
    skin: Collections = None
    """Skin texture sets."""
    hair: Collections = None
    """Strand grooms for the scalp."""
    beard: Collections = None
    """Strand grooms for the face."""
    top: Collections = None
    """Garments for the torso."""
    headwear: Collections = None
    """Hats and the like, which hair stays under."""
    facewear: Collections = None
    """Masks and the like, which follow the jaw."""
    eyewear: Collections = None
    """Glasses and the like, which are not bent."""
    expression: Collections = None
    """Recordings, of which a frame is drawn."""
    identity: Collections = None
    """Bases from `farm assets fit-identity`."""
    rig: Collections = omitted()
    """The blendshape rig that is the actor of a design or a sequence."""
    camera: Collections = omitted()
    """The OpenCV calibration of their camera."""
    snapshot: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")] | None = None
    """What the collections held when the job was submitted. The farm records it; give it to repeat a job."""

    def named(self) -> Iterator[tuple[AssetKind, str]]:
        """Each collection that can be drawn, with the kind that it must hold."""
        for kind in ASSET_KINDS:
            choice = getattr(self, kind) or []
            if isinstance(choice, dict):
                choice = [name for name, weight in choice.items() if weight]
            names = [choice] if isinstance(choice, str) else choice
            yield from ((kind, name) for name in names if name != BUILTIN)


def uses(assets: AssetsSpec | None, kind: str) -> bool:
    return assets is not None and kind in dict(assets.named())
