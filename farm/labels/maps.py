"""The labels that are images. Each pixel takes one surface's value, so nothing is blended across an edge."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farm.classes import FaceClass
from farm.faces.scene import Mesh
from farm.geometry.arrays import Bytes, Floats, unit
from farm.geometry.meshes import vertex_normals
from farm.labels.view import MeshHits, StrandHits, View

BROWS = (FaceClass.RIGHT_BROW, FaceClass.LEFT_BROW)
BROW_STANDOFF = 0.03  # metres; a surface farther behind a brow than this is not the face that it grows on


def _fill(
    view: View,
    blank: NDArray[Any],
    on_mesh: Callable[[MeshHits], Any],
    on_strands: Callable[[StrandHits], Any],
) -> NDArray[Any]:
    shape = (view.camera.height, view.camera.width)
    image = np.full((shape[0] * shape[1], *blank.shape), blank)
    for hits in view.on_meshes:
        image[hits.pixels] = on_mesh(hits)
    for hairs in view.on_strands:
        image[hairs.pixels] = on_strands(hairs)
    return image.reshape(*shape, *blank.shape)


def _look_up(image: NDArray[Any], hits: MeshHits) -> NDArray[Any]:
    rows, columns = image.shape[:2]
    u, v = hits.uv.T
    texels: NDArray[Any] = image[
        np.floor((1 - v) * rows).astype(int) % rows, np.floor(u * columns).astype(int) % columns
    ]
    return texels


def segmentation(view: View) -> Bytes:
    behind = np.full(view.coverage.size, np.inf)
    for hits in view.on_meshes:
        behind[hits.pixels] = hits.depth

    def of_mesh(hits: MeshHits) -> Any:
        classes = hits.mesh.classes
        return classes if isinstance(classes, FaceClass) else _look_up(classes, hits)

    def of_strands(hairs: StrandHits) -> Any:
        face_class = hairs.strands.face_class
        beyond_outline = (face_class in BROWS) & ~(behind[hairs.pixels] < hairs.depth + BROW_STANDOFF)
        return np.where(beyond_outline, FaceClass.IGNORE, face_class)

    return _fill(view, np.array(0, np.uint8), of_mesh, of_strands)


def eye_parts(view: View) -> Bytes:
    def of_mesh(hits: MeshHits) -> Any:
        return 0 if hits.mesh.eye_classes is None else _look_up(hits.mesh.eye_classes, hits)

    return _fill(view, np.array(0, np.uint8), of_mesh, lambda _: 0)


def depth(view: View) -> Floats:
    return _fill(view, np.array(0, np.float32), lambda hits: hits.depth, lambda hairs: hairs.depth)


def alpha(view: View) -> Bytes:
    return np.round(view.coverage * 255).astype(np.uint8)


def uv(view: View, skin: Mesh) -> Floats:
    def of_mesh(hits: MeshHits) -> Any:
        return hits.uv if hits.mesh is skin and skin.uv is not None else -1

    return _fill(view, np.full(2, -1, np.float32), of_mesh, lambda _: -1)


def normals(view: View) -> Floats:
    camera = view.camera

    def of_mesh(hits: MeshHits) -> Floats:
        mesh = hits.mesh
        smooth = unit(hits.blend(vertex_normals(mesh.vertices, mesh.triangles)))
        a, b, c = mesh.vertices[mesh.triangles[hits.triangles]].transpose(1, 0, 2)
        from_behind = np.einsum("ij,ij->i", np.cross(b - a, c - a), a - camera.position) > 0
        return np.where(from_behind[:, None], -smooth, smooth) @ camera.rotation.T

    def of_strands(hairs: StrandHits) -> Floats:
        start, end = (
            camera.from_world(hairs.strands.points[hairs.numbers, hairs.segments + n]) for n in (0, 1)
        )
        along = unit(end - start)
        return unit(np.cross(np.cross(start, along), along))

    return _fill(view, np.zeros(3, np.float32), of_mesh, of_strands)


def albedo(view: View) -> Floats:
    def of_mesh(hits: MeshHits) -> Floats:
        material = hits.mesh.material
        colour = material.colour
        if material.colour_map is not None:
            colour = colour * _look_up(material.colour_map, hits)
        return colour if hits.mesh.colours is None else colour * hits.blend(hits.mesh.colours)

    return _fill(
        view,
        np.zeros(3, np.float32),
        of_mesh,
        lambda hairs: hairs.strands.colours[hairs.numbers, hairs.segments],
    )
