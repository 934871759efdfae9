"""Which files can be which kind of asset."""

import re
from pathlib import PureWindowsPath

from farm.errors import Invalid
from farm.spec.assets import AssetKind

PHOTOS = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff")
RIG_FILES = (".obj", ".mtl", ".glb", ".gltf", ".bin", ".txt", ".json", *PHOTOS)
_GROOMS, _GARMENTS = (".obj", ".hair", ".npy"), (".glb", ".gltf")
# A suffix stands for the first kind that has it.
SUFFIXES: dict[AssetKind, tuple[str, ...]] = {
    "hdri": (".hdr", ".exr"),
    "background": PHOTOS,
    "skin": (".zip", *PHOTOS),
    "hair": _GROOMS,
    "beard": _GROOMS,
    "top": _GARMENTS,
    "headwear": _GARMENTS,
    "facewear": _GARMENTS,
    "eyewear": _GARMENTS,
    "expression": (".csv", ".tsv", ".txt"),
    "identity": (".npz",),
    "rig": (".zip", *_GARMENTS),
    "camera": (".yml", ".yaml", ".xml", ".json"),
}


def is_identity_shape(filename: str) -> bool:
    """A morphable model, such as ICT-FaceKit, keeps other people's faces beside the expressions of a rig."""
    return re.fullmatch(r"identity_?\d+\.obj", filename.lower()) is not None


def kind_of(filename: str, asked: AssetKind | None) -> AssetKind:
    path = PureWindowsPath(filename)  # It takes either kind of slash.
    fitting = [kind for kind, suffixes in SUFFIXES.items() if path.suffix.lower() in suffixes]
    if asked == "rig" and path.suffix.lower() == ".obj":
        raise Invalid(f"{path.name}: a rig is added as the folder that holds its OBJ files")
    if asked and asked not in fitting:
        raise Invalid(f"{path.name}: an asset of the kind {asked} is a {', '.join(SUFFIXES[asked])} file")
    if not fitting:
        known = dict.fromkeys(suffix for suffixes in SUFFIXES.values() for suffix in suffixes)
        raise Invalid(f"{path.name}: an asset is a {', '.join(known)} file")
    if not asked and fitting[0] == "top":
        raise Invalid(f"{path.name}: say which kind it is (`--kind`): {', '.join(fitting)}")
    return asked or fitting[0]
