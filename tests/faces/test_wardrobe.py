"""What is worn fits any figure in any pose, and does as the spec says."""

from collections import Counter
from functools import cache
from typing import get_args

import numpy as np
import pytest
from scipy.spatial import KDTree

from farm.classes import FaceClass
from farm.faces.expression import draw_expression
from farm.faces.identity import draw_identity
from farm.faces.rig import pose_body, shape_figure, turn
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.faces.wardrobe.outfit import choose, dress
from farm.faces.wardrobe.torso import neck_level
from farm.geometry.meshes import join, vertex_normals
from farm.geometry.raster import draw_triangles
from farm.spec.dataset import DatasetSpec
from farm.spec.wardrobe import Eyewear, Facewear, Headwear, Top, WardrobeSpec

TOPS, HEADWEAR, FACEWEAR, EYEWEAR = (get_args(kinds)[1:] for kinds in (Top, Headwear, Facewear, Eyewear))
NOTHING = dict.fromkeys(("top", "headwear", "facewear", "eyewear"), "none")
PEOPLE = [
    {"identity": {"age": 2, "weight": 0}, "pose": {"yaw": 60, "pitch": 30, "roll": -30}},
    {"identity": {"age": 55, "sex": "male", "weight": 1}, "pose": {"yaw": -60, "pitch": -30, "roll": 30}},
    {"identity": {"age": 25, "sex": "female", "weight": 1}, "expression": {"kind": "range_of_motion"}},
    {"identity": {"age": 90, "weight": 0, "distinctiveness": 1.5}},
]
ALL_ROUND = [(0, 0), (50, 35), (-50, 5), (100, 0), (-110, 40), (180, 15)]
X, Y, Z = (template().vertices * 1000).T


@cache
def person(number):
    spec = DatasetSpec.model_validate(PEOPLE[number] if number < len(PEOPLE) else {})
    stream = Stream((number,))
    figure = shape_figure(draw_identity(spec.identity, stream), stream)
    return pose_body(figure, draw_expression(spec.expression, stream, spec.gaze, stream), spec.pose, stream)


def wear(number, **wardrobe):
    return dress(
        WardrobeSpec.model_validate(NOTHING | wardrobe), person(number), Stream((number, "wardrobe"))
    )


def bare_pixels(body, outfit, region, views, frame=None):
    """How many square millimetres of a region of skin can be seen from some (yaw, pitch) directions."""
    face = template()
    worn = [(mesh.vertices, mesh.triangles) for mesh in outfit.meshes]
    vertices, triangles = join([(body.vertices, face.triangles), *worn])
    watched = np.zeros(len(triangles) + 1, bool)
    watched[: len(face.triangles)] = region[face.triangles].all(axis=1)
    seen = 0
    for view in views:
        points = vertices @ (turn(*view) if frame is None else frame @ turn(*view)) * 1000
        points += 1 - points.min(axis=0)
        ids = np.full(points.max(axis=0)[1::-1].astype(int) + 1, -1, np.int32)
        draw_triangles(points, triangles, 0, np.zeros(ids.shape), ids)
        seen += watched[ids].sum()
    return seen


def heights_over_skin(body, meshes):
    """In millimetres, negative under the skin, with the nearest of the skin's vertices."""
    points = np.concatenate([mesh.vertices for mesh in meshes])
    outer = np.flatnonzero((template().eye_ring > 2) & (template().ear < 0.1))
    nearest = outer[KDTree(body.vertices[outer]).query(points)[1]]
    normals = vertex_normals(body.vertices, template().triangles)
    return ((points - body.vertices[nearest]) * normals[nearest]).sum(axis=1) * 1000, nearest


everyone = pytest.mark.parametrize("number", range(len(PEOPLE) + 1))


@everyone
@pytest.mark.parametrize("top", TOPS)
def test_no_skin_shows_through_a_top(top, number):
    level = neck_level(template().vertices * 1000)
    necklines = {"scoop_neck": (110, -85, -45), "v_neck": (80, -75, -25), "turtleneck": (0, 0, 0)}
    width, front, back = necklines.get(top, (80, -62, -25))
    opening = (np.abs(X) < width) & (level > np.where(Z > -110, front, back))
    covered = (level < -2) & ~opening
    assert bare_pixels(person(number), wear(number, top=top), covered, ALL_ROUND) == 0


@everyone
@pytest.mark.parametrize("headwear", [kind for kind in HEADWEAR if kind != "headphones"])
def test_no_scalp_shows_through_a_hat_and_hair_stays_under_it(headwear, number):
    body, outfit = person(number), wear(number, headwear=headwear)
    scalp = (Y > 72) | ((Y > 45) & (Z < -100))
    if headwear == "hijab":
        scalp |= (Z < -55) & (Y > -60)
    assert bare_pixels(body, outfit, scalp, ALL_ROUND, body.head_rotation) == 0
    assert outfit.hair_room[scalp].max() < 0.003


@everyone
@pytest.mark.parametrize("facewear", [kind for kind in FACEWEAR if kind != "eye_patch"])
def test_a_mask_covers_nose_and_mouth_and_leaves_the_eyes(facewear, number):
    body, outfit = person(number), wear(number, facewear=facewear)
    muzzle = (np.abs(X) < 28) & (Y < -30) & (Y > -98) & (Z > 5)
    views = [(0, 0), (45, 0), (-45, -20)]
    assert bare_pixels(body, outfit, muzzle, views, body.head_rotation) == 0
    assert outfit.hair_room[muzzle].max() == 0
    lids = (template().eye_ring < 4) & (Y > 0)
    seen, unmasked = (
        bare_pixels(body, worn, lids, views[:1], body.head_rotation) for worn in (outfit, wear(number))
    )
    assert seen > 0.9 * unmasked


@everyone
@pytest.mark.parametrize("eyewear", EYEWEAR)
def test_glasses_rest_on_the_face_and_the_ears(eyewear, number):
    heights, nearest = heights_over_skin(person(number), wear(number, eyewear=eyewear).meshes)
    assert heights.min() > -4
    assert heights[(np.abs(X[nearest]) < 20) & (Z[nearest] > 10)].min() < 3
    for side in (-1, 1):
        assert heights[(side * X[nearest] > 55) & (Z[nearest] < -65)].min() < 3


def test_any_combination_is_sound_and_within_its_budget():
    for n, top in enumerate(TOPS):
        names = {"headwear": HEADWEAR, "facewear": FACEWEAR, "eyewear": EYEWEAR}
        asked = {"top": top} | {field: kinds[n % len(kinds)] for field, kinds in names.items()}
        outfit = wear(n % len(PEOPLE), **asked)
        assert asked.items() <= outfit.attributes.items()
        assert {mesh.classes for mesh in outfit.meshes} == {15, 16, 17, 18}
        assert all(np.isfinite(mesh.vertices).all() for mesh in outfit.meshes)
        assert sum(len(mesh.triangles) for mesh in outfit.meshes) < 65_000
        assert 0.001 < outfit.thickness[Y < -170].min() < outfit.thickness[Y > -300].max() < 0.1


@pytest.mark.parametrize(("lenses", "clear"), [("clear", True), ("dark", False), ("mirrored", False)])
def test_only_clear_lenses_are_seen_through(lenses, clear):
    meshes = wear(0, eyewear="square", lenses=lenses).meshes
    assert any(mesh.material.kind == "clear" for mesh in meshes) == clear
    assert {mesh.classes for mesh in meshes} == {FaceClass.GLASSES}


def test_everything_can_be_switched_off():
    outfit = wear(0)
    assert (outfit.meshes, outfit.has_top) == ((), False)
    assert outfit.attributes == dict.fromkeys(wear(0, top="polo", eyewear="round").attributes, "none")
    assert np.isinf(outfit.hair_room).all()


def test_one_item_changes_no_other():
    dressed = wear(1, top="shirt", eyewear="oval", headwear="beanie")
    meshes = {mesh.name: mesh for mesh in dressed.meshes}
    for mesh in wear(1, top="shirt", eyewear="oval").meshes:
        assert np.array_equal(mesh.vertices, meshes[mesh.name].vertices)
        assert np.array_equal(mesh.material.colour_map, meshes[mesh.name].material.colour_map)


def test_colour_and_pattern_reach_the_cloth():
    plain, striped = (
        wear(0, top="sweater", top_colour="red", top_pattern=pattern).meshes[0].material.colour_map
        for pattern in ("plain", "stripes")
    )
    red, green, blue = plain.mean(axis=(0, 1))
    assert red > 5 * max(green, blue)
    assert np.ptp(striped.mean(axis=1)[:, 1]) > 5 * np.ptp(plain.mean(axis=1)[:, 1])


def test_default_rates():
    streams = [Stream((n,)) for n in range(2000)]
    spec = DatasetSpec()
    drawn = [choose(spec.wardrobe, draw_identity(spec.identity, s / "who"), s) for s in streams]
    tops, headwear, facewear, eyewear = (Counter(kinds) for kinds in zip(*drawn, strict=True))
    assert set(tops) == set(TOPS)
    for counts, rate in ((headwear, 0.18), (facewear, 0.04), (eyewear, 0.22)):
        assert 1 - counts["none"] / len(drawn) == pytest.approx(rate, rel=0.25)
