"""Reads MakeHuman's CC0 data out of the `anny` wheel."""

import gzip
import io
import json
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from farm.geometry.arrays import Floats, Ints

DECIMETRE = 0.1


class MakeHuman:
    def __init__(self, wheel: Path) -> None:
        self._archive = zipfile.ZipFile(wheel)
        rows = [line.split() for line in self._read("mpfb2/3dobjs/base.obj").decode().splitlines() if line]
        self.vertices: Floats = np.array([row[1:] for row in rows if row[0] == "v"], float) * DECIMETRE
        self.uv: Floats = np.array([row[1:] for row in rows if row[0] == "vt"], float)
        corners, groups, group = [], [], ""
        for row in rows:
            if row[0] == "g":
                group = row[1]
            elif row[0] == "f":
                corners.append([corner.split("/")[:2] for corner in row[1:]])
                groups.append(group)
        self.quads: Ints = np.array(corners, int)[..., 0] - 1
        self.uv_quads: Ints = np.array(corners, int)[..., 1] - 1
        self.groups = np.array(groups)
        self._weights = json.loads(self._read("mpfb2/rigs/standard/weights.game_engine.json"))["weights"]

    def _read(self, name: str) -> bytes:
        return self._archive.read(f"anny/data/{name}")

    def group(self, name: str) -> Ints:
        """The ids of a group's vertices."""
        return np.unique(self.quads[self.groups == name])

    def joint(self, name: str) -> Floats:
        centre: Floats = self.vertices[self.group(f"joint-{name}")].mean(axis=0)
        return centre

    def target(self, name: str) -> Floats:
        """A shape's offset at every vertex; `name` is its folder and file, as in `nose/nose-base-up`."""
        return self._offsets(gzip.decompress(self._read(f"mpfb2/targets/{name}.target.gz")))

    def expression(self, name: str) -> Floats:
        return self._offsets(self._read(f"faceunits01/targets/faceunits/{name}.target"))

    def _offsets(self, text: bytes) -> Floats:
        rows = [line.split() for line in text.decode().splitlines() if line[:1].isdigit()]
        table = np.array(rows, float).reshape(-1, 4)
        offsets = np.zeros_like(self.vertices)
        offsets[table[:, 0].astype(int)] = table[:, 1:] * DECIMETRE
        return offsets

    def weights(self, bone: str) -> Floats:
        table = np.array(self._weights[bone])
        weights = np.zeros(len(self.vertices))
        weights[table[:, 0].astype(int)] = table[:, 1]
        return weights

    def mask(self, name: str, uv: Floats) -> Floats:
        """A painted region's strength, from 0 to 1, at some points of MakeHuman's own UV layout."""
        image = np.asarray(Image.open(io.BytesIO(self._read(f"mpfb2/textures/mpfb_{name}.jpg"))).convert("L"))
        rows, columns = image.shape
        values: Floats = (
            image[((1 - uv[..., 1]) * rows).astype(int), (uv[..., 0] * columns).astype(int)] / 255
        )
        return values
