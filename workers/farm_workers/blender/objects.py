"""A set's meshes, camera and light as Blender's objects."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from farm.faces.scene import Camera, Lamp, Mesh, Set, Strands
from farm.geometry.arrays import Floats
from farm.geometry.meshes import folding
from farm_workers.blender.hair import strand_curves
from farm_workers.blender.materials import COLOUR_ATTRIBUTE, mesh_material
from farm_workers.blender.skin import FOLDING_ATTRIBUTE, FOLDING_REACH
from farm_workers.blender.world import make_world

Z_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])  # Blender's world from ours
SENSOR_MM = 36.0


def _place(data: Any, rotation: Floats | None = None, position: Floats | None = None) -> Any:
    pose = np.eye(4)
    pose[:3, :3] = np.eye(3) if rotation is None else rotation
    pose[:3, 3] = 0 if position is None else position
    placed = bpy.data.objects.new(data.name, data)
    placed.matrix_world = Matrix((Z_UP @ pose).tolist())
    bpy.context.scene.collection.objects.link(placed)
    return placed


def _mesh(mesh: Mesh, lean_skin: bool) -> Any:
    data = bpy.data.meshes.new(mesh.name)
    data.vertices.add(len(mesh.vertices))
    data.loops.add(mesh.triangles.size)
    data.polygons.add(len(mesh.triangles))
    data.attributes["position"].data.foreach_set("vector", mesh.vertices.astype(np.float32).ravel())
    data.attributes[".corner_vert"].data.foreach_set("value", mesh.triangles.astype(np.int32).ravel())
    data.polygons.foreach_set("loop_start", np.arange(0, mesh.triangles.size, 3, dtype=np.int32))
    data.update(calc_edges=True)
    if mesh.uv is not None:
        data.uv_layers.new(do_init=False).uv.foreach_set("vector", mesh.uv.astype(np.float32).ravel())
    if mesh.colours is not None:
        colours = data.attributes.new(COLOUR_ATTRIBUTE, "FLOAT_VECTOR", "POINT")
        colours.data.foreach_set("vector", mesh.colours.astype(np.float32).ravel())
    if lean_skin and mesh.material.kind == "skin":
        folds = folding(mesh.vertices, mesh.triangles, FOLDING_REACH).astype(np.float32)
        data.attributes.new(FOLDING_ATTRIBUTE, "FLOAT", "POINT").data.foreach_set("value", folds)
    data.materials.append(
        mesh_material(mesh.material, has_vertex_colours=mesh.colours is not None, lean_skin=lean_skin)
    )
    return data


def _camera(camera: Camera) -> Any:
    data = bpy.data.cameras.new("camera")
    data.sensor_fit, data.sensor_width = "HORIZONTAL", SENSOR_MM
    data.lens = camera.focal_px * SENSOR_MM / camera.width
    data.clip_start = 0.002
    data.dof.use_dof = camera.aperture_radius > 0
    if data.dof.use_dof:
        data.dof.focus_distance = camera.focus_distance
        data.dof.aperture_fstop = data.lens / 1000 / (2 * camera.aperture_radius)
    # Blender's camera looks down its -z, with y up.
    return _place(data, camera.rotation.T * (1, -1, -1), camera.position)


def _lamp(lamp: Lamp) -> None:
    data = bpy.data.lights.new("lamp", "POINT")
    peak = max(float(lamp.intensity.max()), 1e-12)
    data.color, data.energy = tuple(lamp.intensity / peak), peak * 4 * np.pi**2
    data.shadow_soft_size, data.use_soft_falloff = lamp.radius, False
    _place(data, position=lamp.position).visible_camera = False


class Objects:
    """Blender's copy of a set. It is kept while only the camera and the light change."""

    def __init__(self) -> None:
        self._parts: tuple[Mesh | Strands, ...] = ()
        self._lean_skin = False

    def show(self, film_set: Set, *, keep: bool, lean_skin: bool = False) -> None:
        """`keep` has Cycles hold on to the geometry for the next set."""
        scene = bpy.context.scene
        parts: tuple[Mesh | Strands, ...] = (*film_set.meshes, *film_set.strands)
        same = parts == self._parts and lean_skin == self._lean_skin
        self._parts = ()
        # Cycles knows a kept image by its address, which a new one may reuse. So the old world outlives the
        # making of the new, and all that Cycles kept is dropped before any other image is.
        world = make_world(film_set.lighting.environment, -film_set.camera.rotation[2])
        if not same:
            scene.render.use_persistent_data = False
        scene.world = world
        bpy.data.batch_remove(
            [old for old in bpy.data.objects if not same or old.type in ("CAMERA", "LIGHT")]
        )
        bpy.data.orphans_purge(do_recursive=True)
        for part in () if same else parts:
            _place(_mesh(part, lean_skin) if isinstance(part, Mesh) else strand_curves(part))
        for lamp in film_set.lighting.lamps:
            _lamp(lamp)
        scene.camera = _camera(film_set.camera)
        scene.render.resolution_x, scene.render.resolution_y = film_set.camera.width, film_set.camera.height
        scene.render.use_persistent_data = keep
        self._parts, self._lean_skin = parts, lean_skin
