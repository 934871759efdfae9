"""Cycles' image and the labels, held against scenes whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from farm.classes import FaceClass
from farm.faces.scene import Camera, Lighting, Material, Mesh, Set, Strands
from farm.imaging.projection import Projection
from farm.labels import maps
from farm.labels.view import View

WHITE_SKY = Lighting(np.ones((8, 16, 3), np.float32))


def camera(width=64, height=48):
    rotation = Rotation.from_euler("xyz", [170, 25, -8], degrees=True).as_matrix()
    return Camera(width, height, 90.0, rotation, np.array([0.3, -0.2, 0.9]))


def look(lens, meshes, strands):
    return View(Projection(lens, meshes, strands))


def at_pixels(lens, pixels, depth):
    rays = np.concatenate(
        [(pixels - lens.intrinsics[:2, 2]) / lens.focal_px, np.ones((*pixels.shape[:-1], 1))], -1
    )
    return (rays * depth) @ lens.rotation + lens.position


def card(lens, box, depth, face_class=FaceClass.SKIN, **material):
    left, top, right, bottom = box
    corners = np.array([[left, top], [left, bottom], [right, bottom], [right, top]], float)
    triangles = np.array([[0, 1, 2], [0, 2, 3]])
    return Mesh("card", at_pixels(lens, corners, depth), triangles, Material(**material), face_class)


def upright_strands(lens, columns, width_px, depth, face_class=FaceClass.HAIR):
    pixels = np.array([[[x, y] for y in np.linspace(-20, 80, 5)] for x in columns])
    radii = np.full(pixels.shape[:2], width_px / 2 * depth / lens.focal_px)
    return Strands("hair", at_pixels(lens, pixels, depth), radii, np.full((*radii.shape, 3), 0.3), face_class)


@pytest.mark.parametrize(("width", "height"), [(48, 48), (80, 40), (37, 71)])
def test_a_marker_lands_on_its_projection(tracer, width, height):
    lens = camera(width, height)
    x, y = 0.8 * width - 0.27, 0.2 * height + 0.41
    turns = 0.3 - np.arange(4) * np.pi / 2
    corners = at_pixels(lens, (x, y) + 3.5 * np.c_[np.cos(turns), np.sin(turns)], 1.3)
    marker = replace(card(lens, (0, 0, 1, 1), 1.3), vertices=corners)
    projected = lens.project(lens.from_world(marker.vertices.mean(axis=0)))
    traced = tracer.trace(Set((marker,), (), lens, WHITE_SKY), 256, 0)
    rows, columns = np.indices((height, width))
    for weights in (traced[..., 3], look(lens, [marker], []).coverage):
        centre = np.array([(columns * weights).sum(), (rows * weights).sum()]) / weights.sum()
        assert np.linalg.norm(centre - projected) < 0.1


def test_a_wall_at_one_metre_reads_one_and_faces_the_camera():
    lens = camera()
    view = look(lens, [card(lens, (-50, -50, 150, 150), 1.0)], [])
    assert (maps.depth(view) == 1.0).all()
    assert np.allclose(maps.normals(view), (0, 0, -1), atol=1e-6)


def test_a_slanted_wall_has_the_depth_of_its_plane():
    lens = camera()
    wall = card(lens, (-50, -50, 150, 150), np.array([[0.5], [0.5], [2.0], [2.0]]))
    nearness = np.interp(np.arange(lens.width), [-50, 150], [1 / 0.5, 1 / 2.0])
    assert np.allclose(maps.depth(look(lens, [wall], [])), 1 / nearness, atol=1e-6)


def test_a_silhouette_pixel_holds_one_of_its_two_surfaces():
    lens = camera()
    wall = card(lens, (-50, -50, 150, 150), 2.0, FaceClass.FACEWEAR)
    view = look(lens, [wall, card(lens, (10.3, 5.6, 30.4, 20.9), 1.0)], [])
    mask, depth = maps.segmentation(view), maps.depth(view)
    assert set(zip(mask.ravel(), depth.ravel(), strict=True)) == {
        (FaceClass.SKIN, 1.0),
        (FaceClass.FACEWEAR, 2.0),
    }
    rows, columns = np.nonzero(mask == FaceClass.SKIN)
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == (11, 6, 30, 20)


def test_a_clear_lens_takes_the_class_behind_it():
    lens = camera()
    glass = card(lens, (-50, -50, 150, 150), 0.5, FaceClass.GLASSES, kind="clear")
    view = look(lens, [glass, card(lens, (10, 10, 20, 20), 1.0)], [])
    assert set(np.unique(maps.segmentation(view))) == {FaceClass.BACKGROUND, FaceClass.SKIN}


@pytest.mark.parametrize(
    ("cover", "expected", "depth"), [(0.4, FaceClass.SKIN, 1.0), (0.6, FaceClass.HAIR, 0.99)]
)
def test_hair_takes_the_pixels_that_it_covers_half_of(cover, expected, depth):
    lens = camera()
    hair = upright_strands(lens, np.arange(-5, 70) + 0.07, cover, 0.99)
    view = look(lens, [card(lens, (-50, -50, 150, 150), 1.0)], [hair])
    assert (maps.segmentation(view) == expected).all()
    assert np.allclose(maps.depth(view), depth, atol=1e-5)


def test_brow_hair_beyond_the_face_is_ignored():
    lens = camera()
    brow = upright_strands(lens, [20.0], 3, 0.999, FaceClass.LEFT_BROW)
    mask = maps.segmentation(look(lens, [card(lens, (-50, -50, 150, 23.5), 1.0)], [brow]))
    assert (mask[:24, 20] == FaceClass.LEFT_BROW).all()
    assert (mask[24:, 20] == FaceClass.IGNORE).all()


def test_cycles_draws_a_curved_strand_where_the_labels_do(tracer):
    lens = camera()
    pixels = np.array([[[8, 6], [30, 10], [36, 24], [30, 36], [52, 42]]], float)
    strand = Strands(
        "hair", at_pixels(lens, pixels, 1.0), np.full((1, 5), 0.012), np.full((1, 5, 3), 0.3), FaceClass.HAIR
    )
    marker = card(lens, (1.5, 40.5, 4.5, 44.5), 1.0)
    traced = tracer.trace(Set((marker,), (strand,), lens, WHITE_SKY), 64, 0)[..., 3]
    labelled = look(lens, [marker], [strand]).coverage
    assert labelled.sum() == pytest.approx(traced.sum(), rel=0.05)
    assert (np.abs(labelled - traced) > 0.4).sum() <= 3
