"""A small rig and a calibration, as other programs would save them."""

import json
import struct
from functools import cache

import cv2
import numpy as np

from farm.assets.reading import convert
from farm.assets.reading.wavefront import obj_text
from farm.assets.views import Upload
from farm.faces.template import EXPRESSION_NAMES, template
from tests.assets.files import archive

MATRIX = np.array([[150, 0, 70.5], [0, 156, 44], [0, 0, 1]])
DISTORTION = np.array([-0.35, 0.12, 0.004, -0.003, -0.02])


@cache
def mask():
    """The front of the template, thinned: vertices, triangles, UVs by corner, and two shapes."""
    face = template()
    _, y, z = face.vertices.T
    outer = (y > -0.13) & (y < 0.08) & (z > -0.06) & (face.eye_ring > 3) & (face.mouth_ring > 2)
    _, firsts, merged = np.unique(
        (face.vertices / 0.005).round(), axis=0, return_index=True, return_inverse=True
    )
    triangles = merged[face.triangles[outer[face.triangles].all(axis=1)]]
    triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    used, corners = np.unique(triangles, return_inverse=True)
    ids, triangles = firsts[used], corners.reshape(-1, 3)
    shapes = {
        name: (face.refine @ face.split(face.expression_basis[EXPRESSION_NAMES.index(shape)]).skin)[ids]
        for name, shape in {"browDown_L": "browDownLeft", "jawOpen": "jawOpen"}.items()
    }
    return face.vertices[ids], triangles, 0.5 + 3 * face.vertices[ids][triangles, :2], shapes


def obj_files(place=lambda points: 100 * points + (0, 160, 9)):
    vertices, triangles, uv, shapes = mask()
    return {
        f"{name}.obj": obj_text(place(vertices + offsets), triangles, uv).encode()
        for name, offsets in {"Neutral": 0, **shapes}.items()
    }


def glb(images=None):
    """In a scaled node, with a vertex for each corner, and one dense and one sparse target."""
    vertices, triangles, uv, shapes = mask()
    chunks, views, accessors = [], [], []

    def view(data):
        views.append({"buffer": 0, "byteOffset": sum(map(len, chunks)), "byteLength": len(data)})
        chunks.append(data + b"\0" * (-len(data) % 4))
        return {"bufferView": len(views) - 1}

    def accessor(values, sparse=False):
        values, rows = values.astype("<f4"), np.flatnonzero(values.any(axis=1)).astype("<u4")
        entry = {"componentType": 5126, "count": len(values), "type": f"VEC{values.shape[1]}"}
        if sparse:
            indices = view(rows.tobytes()) | {"componentType": 5125}
            entry["sparse"] = {"count": len(rows), "indices": indices, "values": view(values[rows].tobytes())}
        accessors.append(entry if sparse else entry | view(values.tobytes()))
        return len(accessors) - 1

    corners = triangles.ravel()
    primitive = {
        "attributes": {
            "POSITION": accessor(vertices[corners] * 4),
            "TEXCOORD_0": accessor(uv.reshape(-1, 2) * (1, -1) + (0, 1)),
        },
        "targets": [
            {"POSITION": accessor(offsets[corners] * 4, n == 0)} for n, offsets in enumerate(shapes.values())
        ],
    }
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"children": [1], "translation": [0, 1.6, 0]}, {"mesh": 0, "scale": [0.25] * 3}],
        "meshes": [{"name": "Head", "primitives": [primitive], "extras": {"targetNames": list(shapes)}}],
    }
    if images:
        primitive["material"] = 0
        document["images"] = [{"name": name} | view(data) for name, data in images.items()]
        document["textures"] = [{"source": 0}]
        document["materials"] = [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}]
    body = b"".join(chunks)
    text = json.dumps(
        document | {"accessors": accessors, "bufferViews": views, "buffers": [{"byteLength": len(body)}]}
    )
    text = text.encode() + b" " * (-len(text) % 4)
    header = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + len(body), len(text), b"JSON")
    return header + text + struct.pack("<I4s", len(body), b"BIN\0") + body


def read_rig_asset(files, **upload):
    name, data = ("ann.zip", archive(files)) if isinstance(files, dict) else ("ann.glb", files)
    return convert(data, Upload(filename=name, **upload), "rig")[1]


def calibration(suffix=".yml", **changes):
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    fields = {
        "image_width": 128,
        "image_height": 96,
        "camera_matrix": MATRIX,
        "distortion_coefficients": DISTORTION,
    }
    for name, value in (fields | changes).items():
        if value is not None:
            storage.write(name, value)
            storage.writeComment("flags: +fix_k4")
    return storage.releaseAndGetString().encode()
