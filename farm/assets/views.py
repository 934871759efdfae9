"""What is said of assets, by those who add them and by the farm. The client shares these."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from farm.spec.assets import AssetKind
from farm.views import View

MAX_UPLOAD_BYTES = 256 << 20
TOO_LARGE = f"A file may have {MAX_UPLOAD_BYTES >> 20} MiB at most"

Projection = Literal["angular", "mirror_ball"]
Unit = Literal["metres", "decimetres", "inches", "centimetres", "millimetres"]
Line = Annotated[str, Field(max_length=500, pattern=r"^[^\x00-\x1f\x7f]*$")]


class Upload(View):
    filename: Line
    """Its suffix gives the format, and the rest names the asset."""
    kind: AssetKind | None = None
    """If left out, the collection's, or else the one that the suffix stands for."""
    credit: Line = ""
    """Who made it, for the manifest."""
    licence: Line = ""
    """Its terms, for the manifest, as in `CC0-1.0`."""
    projection: Projection = "angular"
    """How a square light probe is laid out."""
    as_recorded: bool = False
    """Leave the performer's resting face in a recording."""
    unit: Unit | None = None
    """Of a rig. If left out, the one that makes its face life-sized."""


class Asset(View):
    id: str
    """The SHA-256 of the converted asset."""
    collection: str
    kind: AssetKind
    name: str
    summary: str
    """What was read from the file."""
    credit: str
    licence: str
    bytes: int
    retired: bool
    """Kept for the jobs that use it, and drawn by no new one."""
    created_at: datetime


class Collection(View):
    name: str
    kind: AssetKind
    owner: str
    assets: int
    """How many a new job would draw from."""
    bytes: int
