"""What makes tracing cheaper must leave the light as it was."""

import bpy
import numpy as np
import pytest
from farm_workers.blender.world import make_world

from farm.classes import FaceClass
from farm.faces.scene import Camera, Lighting, Material, Mesh, Set
from farm.faces.stage.panorama import soft_box
from farm.geometry.meshes import folding, grid_triangles

SIDE = 32
CAMERA = Camera(SIDE, SIDE, SIDE * 2 / 0.15, np.diag([1.0, -1, -1]), np.array([0, 0, 2.0]))
INSIDE = np.hypot(*(np.indices((SIDE, SIDE)) - (SIDE - 1) / 2)) < 0.42 * SIDE
WHITE = np.ones(3, np.float32)
ROOM = 0.3 + soft_box(40, 30, (25, 25), WHITE) + soft_box(170, 10, (20, 20), WHITE)


def ball(material, radii=(0.07, 0.07, 0.07)):
    around, down = np.meshgrid(np.arange(96) * np.pi / 48, np.linspace(0.01, np.pi - 0.01, 64))
    points = np.stack([np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around)], axis=-1)
    triangles = grid_triangles(64, 96, closed=True)
    return Mesh("ball", points.reshape(-1, 3) * radii, triangles, material, FaceClass.SKIN)


def test_a_broad_surface_has_no_folding_and_a_thin_one_is_all_fold():
    broad, thin = ball(Material()), ball(Material(), (0.03, 0.03, 0.001))
    assert folding(broad.vertices, broad.triangles, 0.007).max() < 0.02
    assert np.median(folding(thin.vertices, thin.triangles, 0.007)) > 0.7


def test_aimed_rays_find_the_same_light_with_less_noise(tracer):
    film_set = Set((ball(Material(colour=WHITE * 0.5)),), (), CAMERA, Lighting(ROOM))

    def two_images():
        return np.array([tracer.trace_shown(32, seed)[INSIDE, :3] for seed in (1, 2)])

    tracer.objects.show(film_set, keep=False)
    aimed = two_images()
    bpy.context.scene.world = make_world(ROOM)
    plain = two_images()
    assert aimed.mean() == pytest.approx(plain.mean(), rel=0.01)
    assert np.diff(aimed, axis=0).std() < 0.9 * np.diff(plain, axis=0).std()


@pytest.mark.parametrize("colour", [(0.6, 0.42, 0.35), (0.12, 0.06, 0.035)])
def test_lean_skin_has_the_colour_of_the_full_walk(tracer, colour):
    film_set = Set((ball(Material("skin", np.array(colour), specular=0.4)),), (), CAMERA, Lighting(ROOM))
    lean, full = (tracer.trace(film_set, 64, 0, lean_skin=way)[INSIDE, :3] for way in (True, False))
    assert lean.mean(axis=0) == pytest.approx(full.mean(axis=0), rel=0.05)


def test_light_shines_through_a_thin_part_of_lean_skin(tracer):
    ear = ball(Material("skin", np.array([0.6, 0.42, 0.35])), (0.07, 0.07, 0.002))
    film_set = Set((ear,), (), CAMERA, Lighting(soft_box(180, 0, (30, 30), WHITE)))
    lean, full = (tracer.trace(film_set, 32, 0, lean_skin=way)[INSIDE, 0].mean() for way in (True, False))
    assert full > 0.1
    assert lean == pytest.approx(full, rel=0.2)
