"""What must hold of a sample before it is stored."""

from typing import Any

import numpy as np
from scipy import ndimage

from farm.classes import FaceClass
from farm.geometry.arrays import Bools, Bytes, Floats
from farm.sample import BadSample, Labels

MOST_DISAGREEMENT = 0.02  # the share of the image on which Cycles and the labels may differ about the subject


def check_labels(labels: Labels, depth: Floats, visible: Bools) -> None:
    arrays: list[tuple[str, Any]] = [
        ("landmarks", labels.landmarks),
        ("depth", depth),
        *labels.extras.items(),
    ]
    for name, values in arrays:
        if not np.isfinite(values[0] if isinstance(values, tuple) else values).all():
            raise BadSample(f"the {name} label holds values that are not finite")
    subject = labels.segmentation != FaceClass.BACKGROUND
    if not subject.any():
        raise BadSample("the subject is out of the frame")
    if (subject != (depth > 0)).any():
        raise BadSample("the mask and the depth disagree about where the subject is")
    columns, rows = np.round(labels.landmarks[visible]).astype(int).T
    if not ndimage.maximum_filter(subject, size=5)[rows, columns].all():
        raise BadSample("a visible landmark lies on the background")


def check_trace(traced: Floats, segmentation: Bytes, blur_px: float) -> None:
    """Holds Cycles' (H, W, 4) image against the mask, away from edges that the lens may have blurred."""
    if not np.isfinite(traced).all():
        raise BadSample("the image holds values that are not finite")
    subject, reach = segmentation != FaceClass.BACKGROUND, 2 * int(blur_px) + 5
    missing = ndimage.minimum_filter(subject, size=reach) & (traced[..., 3] < 0.2)
    extra = ~ndimage.maximum_filter(subject, size=reach) & (traced[..., 3] > 0.98)
    if (missing | extra).mean() > MOST_DISAGREEMENT:
        raise BadSample("the image and the mask disagree about where the subject is")
    if not traced[subject][:, :3].any():
        raise BadSample("the subject is entirely black")
