"""What identifies the generator, so that a job goes only to workers that draw the same faces."""

import hashlib
from functools import cache
from pathlib import Path

# Raise it whenever any spec, seed and index would give another scene.
GENERATOR_VERSION = 2

DATA_FOLDER = Path(__file__).with_name("data")

CREDITS = (
    {
        "asset": "Head, shoulders and hands, with their identity shapes",
        "source": "MakeHuman and MPFB2, as packaged in anny 0.6.2",
        "licence": "CC0-1.0",
    },
    {
        "asset": "The 52 ARKit expression shapes",
        "source": "Mika Suominen's faceunits01 for MakeHuman, as packaged in anny 0.6.2",
        "licence": "CC0-1.0",
    },
    {
        "asset": "Eight HDRIs",
        "source": "Greg Zaal, Poly Haven, as shipped with Blender",
        "licence": "CC0-1.0",
    },
)


@cache
def asset_digests() -> dict[str, str]:
    """The SHA-256 of each built-in data file, by name."""
    return {
        path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(DATA_FOLDER.glob("*.npz"))
    }
