"""What an artist needs to make assets: the template's mesh, its UV layout and a guide to what lies where."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from farm.assets.reading.wavefront import obj_text
from farm.datasets.preview import PALETTE
from farm.faces.skin.regions import class_map
from farm.faces.template import template
from farm.geometry.arrays import Floats

SIDE = 4096


def _quad_uv() -> Floats:
    return template().uv.reshape(-1, 6, 2)[:, [0, 1, 2, 5]]


def head_obj(vertices: Floats) -> str:
    """The template's topology and UVs, on any (N, 3) vertices."""
    return obj_text(vertices, template().quads, _quad_uv())


def write_kit(folder: Path) -> list[Path]:
    face = template()
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / name for name in ("template.obj", "uv_layout.png", "uv_regions.png", "landmarks.txt")]
    mesh, layout, regions, landmarks = paths
    mesh.write_text(head_obj(face.vertices))
    lines = np.full((SIDE, SIDE), 255, np.uint8)
    corners = (_quad_uv() * (SIDE, -SIDE) + (-0.5, SIDE - 0.5)) * 16
    cv2.polylines(lines, list(corners.round().astype(np.int32, order="C")), True, 0, 1, cv2.LINE_AA, 4)
    Image.fromarray(lines).save(layout)
    Image.fromarray(PALETTE[class_map()]).save(regions)
    np.savetxt(landmarks, face.landmarks[:68], "%d")
    return paths
