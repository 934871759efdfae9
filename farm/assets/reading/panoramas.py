"""HDRIs and light probes."""

import cv2
import numpy as np

from farm.assets.reading.common import Converted, Source
from farm.assets.reading.images import decode_exr, decode_hdr
from farm.assets.thumbnails import jpeg
from farm.assets.views import Projection
from farm.errors import Invalid
from farm.faces.stage.panorama import HEIGHT, WIDTH, luminance, mean_light, towards
from farm.geometry.arrays import Floats
from farm.geometry.colour import to_srgb

MOST_PIXELS = 8192 * 4096
KEPT_WIDTH = 2048


def _resized(pixels: Floats, width: int, height: int) -> Floats:
    way = cv2.INTER_AREA if width < pixels.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=way), np.float32)


def _unwrapped(probe: Floats, projection: Projection) -> Floats:
    """A disc, whose centre looks one way and whose rim the other, as a panorama."""
    side = min(len(probe), KEPT_WIDTH // 2)
    steps = (np.arange(2 * side) + 0.5) * 180 / side
    x, y, z = np.moveaxis(towards(180 - steps, 90 - steps[:side, None]), -1, 0)
    angle = np.arccos(z.clip(-1, 1))
    radius = angle / np.pi if projection == "angular" else np.sin(angle / 2)
    reach = np.minimum(radius, 1 - 3 / side) / np.maximum(np.hypot(x, y), 1e-9)
    # An angular map is seen as from its centre, where +x is on the left; a ball shows a mirror image.
    across = -x if projection == "angular" else x
    columns, rows = (((1 + along * reach) * side / 2 - 0.5).astype("f4") for along in (across, -y))
    seen = cv2.remap(_resized(probe, side, side), columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return np.asarray(seen, np.float32)


def read_hdri(source: Source) -> Converted:
    """`pixels`: (H, 2H, 3) half floats, to be seen. `light`: the same at the size that lights a scene."""
    pixels = (decode_exr if source.suffix == ".exr" else decode_hdr)(source.data, MOST_PIXELS)
    height, width = pixels.shape[:2]
    summary = f"{width}×{height} pixels"
    if np.isnan(pixels).any():
        raise Invalid("some of its pixels are not numbers (NaN)")
    # Lossy files ring below zero, and a sun overflows half floats.
    pixels = np.nan_to_num(pixels, posinf=65504).clip(0, 1e12)
    if abs(width / height - 1) < 0.05 and height >= 8:
        pixels = _unwrapped(pixels, source.upload.projection)
        summary += f", read as a probe ({source.upload.projection})"
    elif abs(width / height - 2) > 0.1:
        raise Invalid(f"it has {summary}. A panorama is twice as wide as high, and a light probe is square")
    light = _resized(pixels, WIDTH, HEIGHT)
    if not (mean := mean_light(light)) > 1e-12:
        raise Invalid("it is black, and would light nothing")
    half = min(pixels.shape[1], KEPT_WIDTH) // 2
    seen = (_resized(pixels, 2 * half, half) / mean).clip(0, 60_000)
    usual = np.exp(np.log(luminance(light) + 1e-4 * mean).mean())
    thumbnail = jpeg((255 * to_srgb(light * 0.18 / usual)).astype(np.uint8))
    return Converted({"pixels": seen.astype(np.float16), "light": light / mean}, summary, thumbnail)
