"""Image files, whose size is checked before any pixel is decoded; and background photos."""

import io
import re
from typing import Any

import cv2
import numpy as np
import OpenEXR
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps

from farm.assets.reading.common import Converted, Source, decoding
from farm.assets.thumbnails import jpeg
from farm.errors import Invalid
from farm.geometry.arrays import Bytes, Floats

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF")  # Pillow hands some others to outside programs.
MOST_PIXELS = 8192 * 8192
PHOTO_SIDE = 1536


def check_size(width: int, height: int, most: int = MOST_PIXELS) -> None:
    if width * height > most:
        raise Invalid(f"it has {width}×{height} pixels, and the most is {most / 1e6:.0f} million")
    if min(width, height) < 1:
        raise Invalid("it has no pixels")


def shrunk(pixels: NDArray[Any], longest: int) -> NDArray[Any]:
    height, width = pixels.shape[:2]
    if (scale := longest / max(height, width)) >= 1:
        return pixels
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def srgb_pixels(image: Image.Image, longest: int) -> Bytes:
    """(H, W, 3), upright, and out of any colour profile of its own."""
    if image.format not in (*FORMATS, "MPO"):
        raise Invalid(f"an image is one of {', '.join(FORMATS)}, not {image.format}")
    check_size(*image.size)
    profile = image.info.get("icc_profile")
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode == "F":
        image = Image.fromarray((np.asarray(image).clip(0, 1) ** (1 / 2.2) * 255).astype(np.uint8))
    elif profile and image.mode in ("RGB", "RGBA", "CMYK"):
        theirs = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        image = (
            ImageCms.profileToProfile(image, theirs, ImageCms.createProfile("sRGB"), outputMode="RGB")
            or image
        )
    return shrunk(np.asarray(image.convert("RGB")), longest)


def decode_photo(data: bytes, longest: int) -> Bytes:
    with decoding("a JPEG, PNG, WebP or TIFF image"):
        return srgb_pixels(Image.open(io.BytesIO(data), formats=FORMATS), longest)


def decode_grey(data: bytes) -> NDArray[Any]:
    """(H, W) at the file's own depth, of which Pillow would keep 8 bits in a colour image."""
    with decoding("a JPEG, PNG, WebP or TIFF image"):
        check_size(*Image.open(io.BytesIO(data), formats=FORMATS).size)
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH)
        if pixels is None:
            raise ValueError("its pixels cannot be decoded")
        return pixels


def decode_exr(data: bytes, most: int = MOST_PIXELS) -> Floats:
    """(H, W, 3); one channel stands for all three."""
    with decoding("an OpenEXR image"):
        if not data.startswith(b"\x76\x2f\x31\x01"):
            raise ValueError("it does not start as one")
        with OpenEXR.File(io.BytesIO(data), header_only=True) as file:
            header = file.header()
            if len(file.parts) > 1 or len(header["channels"]) > 4 or "deep" in str(header.get("type")):
                raise Invalid("it has several layers. Save it as a plain RGB image")
            low, high = header["dataWindow"]
            check_size(int(high[0]) - int(low[0]) + 1, int(high[1]) - int(low[1]) + 1, most)
        with OpenEXR.File(io.BytesIO(data), separate_channels=True) as file:
            if not file.parts:
                raise ValueError("its pixels cannot be decoded")
            planes = {name.rpartition(".")[2]: plane.pixels for name, plane in file.channels().items()}
            names = [name for name in planes if name != "A"]
            if sorted(names) != ["B", "G", "R"] and len(names) != 1:
                raise Invalid(f"its channels are {', '.join(names)}, not R, G and B")
            return np.stack([planes[name] for name in (names * 3 if len(names) == 1 else "RGB")], -1).astype(
                "f4"
            )


def decode_hdr(data: bytes, most: int) -> Floats:
    with decoding("a Radiance HDR image"):
        size = re.search(rb"\n\n-Y (\d+) \+X (\d+)\n", data[:65536])
        if not data.startswith(b"#?") or not size:
            raise ValueError("it has no header with a size of the form -Y H +X W")
        check_size(int(size[2]), int(size[1]), most)
        # The decoder is given a header of ours, so that it can find no other size in there.
        plain = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe" + data[size.start() :]
        if b"32-bit_rle_xyze" in data[: size.start()]:
            raise Invalid("its colours are XYZ. Save it as RGB")
        pixels = cv2.imdecode(np.frombuffer(plain, np.uint8), cv2.IMREAD_UNCHANGED)
        if pixels is None:
            raise ValueError("its pixels are cut short")
        return np.asarray(pixels[..., ::-1], np.float32)


def read_photo(source: Source) -> Converted:
    """`pixels`: (H, W, 3) 8-bit sRGB."""
    pixels = decode_photo(source.data, PHOTO_SIDE)
    return Converted({"pixels": pixels}, f"{pixels.shape[1]}×{pixels.shape[0]} pixels", jpeg(pixels))
