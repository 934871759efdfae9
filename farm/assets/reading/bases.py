"""Identity bases, as `farm assets fit-identity` writes them."""

import numpy as np

from farm.assets import thumbnails
from farm.assets.reading.common import Converted, Source, decoding, open_zip
from farm.errors import Invalid
from farm.faces.template import template

MOST_SHAPES = 300


def read_basis(source: Source) -> Converted:
    """`mean`: (C, 3) metres, over the template's controls. `shapes`: (k, C, 3), each one standard deviation."""
    face = template()
    with decoding("a basis from `farm assets fit-identity`"), open_zip(source.data) as archive:
        mean, shapes = (
            np.lib.format.read_array(archive.open(f"{name}.npy"), allow_pickle=False).astype(np.float32)
            for name in ("mean", "shapes")
        )
    if mean.shape != face.rest.shape or shapes.shape[1:] != mean.shape or not 0 < len(shapes) <= MOST_SHAPES:
        raise Invalid(f"its arrays are not {face.rest.shape} and up to {MOST_SHAPES} of the same")
    if not (np.abs(mean - face.rest).max() < 0.15 and np.sqrt((shapes**2).sum(axis=0)).max() < 0.06):
        raise Invalid("its heads are too far from the template to be human, or are not in metres")
    thumbnail = thumbnails.head(face.refine @ face.split(mean).skin, close=True)
    return Converted({"mean": mean, "shapes": shapes}, f"{len(shapes)} shapes", thumbnail)
