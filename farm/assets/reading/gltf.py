"""The parts of a glTF file that mesh libraries leave out: morph targets, with the meshes that they move."""

import json
import struct
from base64 import b64decode
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from farm.errors import Invalid
from farm.geometry.arrays import Floats

MOST_NODES = 2000
MOST_ELEMENTS = 1_000_000  # in an accessor
_HARMLESS_EXTENSIONS = ("KHR_materials_", "KHR_lights_", "EXT_texture_webp")
_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}

type Entry = dict[str, Any]


def split_gltf(data: bytes) -> tuple[Entry, bytes]:
    """The document, and a `.glb`'s own buffer."""
    length = struct.unpack_from("<I", data, 12)[0] if data.startswith(b"glTF") else 0
    document = json.loads(data[20 : 20 + length] if length else data)
    for name in document.get("extensionsRequired", []):
        if not name.startswith(_HARMLESS_EXTENSIONS):
            raise Invalid(f"it needs the extension {name[:60]!r}. Export it without")
    return document, data[28 + length :] if length else b""


def _placing(node: Entry) -> Floats:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat(node.get("rotation", [0, 0, 0, 1])).as_matrix() * node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix


class Gltf:
    def __init__(self, data: bytes, beside: Callable[[str], bytes]) -> None:
        """`beside` gives the files that came with it, by name."""
        self.document, self._own = split_gltf(data)
        self._beside, self._buffer = (
            beside,
            cache(lambda number: self._bytes(self.document["buffers"][number])),
        )

    def _bytes(self, entry: Entry) -> bytes:
        if (uri := entry.get("uri")) is None:
            return self._own
        return b64decode(uri.partition(",")[2]) if uri.startswith("data:") else self._beside(unquote(uri))

    def _view(self, number: int) -> memoryview:
        view = self.document["bufferViews"][number]
        return memoryview(self._buffer(view["buffer"]))[view.get("byteOffset", 0) :][: view["byteLength"]]

    def image(self, number: int) -> bytes:
        entry = self.document["images"][number]
        return bytes(self._view(entry["bufferView"])) if "bufferView" in entry else self._bytes(entry)

    def _table(self, entry: Entry, component: int, rows: int, width: int) -> NDArray[Any]:
        kind = np.dtype(_TYPES[component])
        if "bufferView" not in entry:
            return np.zeros((rows, width), kind)
        stride = self.document["bufferViews"][entry["bufferView"]].get("byteStride", width * kind.itemsize)
        view, start = self._view(entry["bufferView"]), entry.get("byteOffset", 0)
        return np.ndarray((rows, width), kind, view, start, (stride, kind.itemsize)).copy()

    def array(self, number: int) -> NDArray[Any]:
        """An accessor's (count, width) values."""
        entry = self.document["accessors"][number]
        component, width, sparse = entry["componentType"], _WIDTHS[entry["type"]], entry.get("sparse")
        if max(entry["count"], sparse["count"] if sparse else 0) > MOST_ELEMENTS:
            raise Invalid(f"it has a mesh with more than {MOST_ELEMENTS:,} vertices or corners")
        values = self._table(entry, component, entry["count"], width)
        if sparse:
            rows = self._table(sparse["indices"], sparse["indices"]["componentType"], sparse["count"], 1)
            values[rows.ravel()] = self._table(sparse["values"], component, sparse["count"], width)
        return values / np.iinfo(values.dtype).max if entry.get("normalized") else values

    def meshes(self) -> Iterator[tuple[Entry, Floats]]:
        """Each mesh in the scene, with its 4×4 placing. A skinned one is in its bind pose."""
        nodes, scene = self.document["nodes"], self.document["scenes"][self.document.get("scene", 0)]
        waiting: list[tuple[int, Floats]] = [(number, np.eye(4)) for number in scene["nodes"]]
        for _ in range(MOST_NODES + 1):
            if not waiting:
                return
            number, above = waiting.pop(0)
            node = nodes[number]
            placing = above @ _placing(node)
            waiting += [(child, placing) for child in node.get("children", [])[:MOST_NODES]]
            if "mesh" in node:
                mesh = self.document["meshes"][node["mesh"]]
                yield {"name": node.get("name", "")} | mesh, np.eye(4) if "skin" in node else placing
        raise Invalid(f"it has more than {MOST_NODES:,} nodes")
