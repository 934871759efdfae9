"""From an uploaded file to plain arrays. A reader is given bytes alone, so no asset can name another file."""

from collections.abc import Callable
from pathlib import PureWindowsPath

from farm.assets.kinds import kind_of
from farm.assets.reading.bases import read_basis
from farm.assets.reading.calibrations import read_calibration
from farm.assets.reading.common import Converted, Source
from farm.assets.reading.garments import read_garment
from farm.assets.reading.grooms import read_groom
from farm.assets.reading.images import read_photo
from farm.assets.reading.panoramas import read_hdri
from farm.assets.reading.recordings import read_recording
from farm.assets.reading.rigs import read_rig
from farm.assets.reading.skins import read_skin
from farm.assets.views import Upload
from farm.errors import Invalid
from farm.spec.assets import AssetKind

READERS: dict[AssetKind, Callable[[Source], Converted]] = {
    "hdri": read_hdri,
    "background": read_photo,
    "skin": read_skin,
    "hair": read_groom,
    "beard": read_groom,
    "top": read_garment,
    "headwear": read_garment,
    "facewear": read_garment,
    "eyewear": read_garment,
    "expression": read_recording,
    "identity": read_basis,
    "rig": read_rig,
    "camera": read_calibration,
}


def convert(data: bytes, upload: Upload, asked: AssetKind | None) -> tuple[AssetKind, Converted]:
    path, kind = PureWindowsPath(upload.filename), kind_of(upload.filename, asked)
    try:
        if not data:
            raise Invalid("it is empty")
        return kind, READERS[kind](Source(data, path.suffix.lower(), kind, upload))
    except Invalid as error:
        raise Invalid(f"{path.name}: {error}") from None
