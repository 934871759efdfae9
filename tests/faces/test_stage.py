from functools import cache
from typing import get_args

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.spatial import KDTree

from farm.classes import FaceClass
from farm.faces.expression import draw_expression
from farm.faces.generator import generate
from farm.faces.identity import draw_identity
from farm.faces.rig import pose_body, shape_figure
from farm.faces.stage.light import FRONT
from farm.faces.stage.panorama import luminance, on_card, towards
from farm.faces.stage.staging import set_stage
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.geometry.meshes import vertex_normals
from farm.labels.labeller import label_scene
from farm.spec.dataset import DatasetSpec
from farm.spec.stage import BackgroundKind, Hdri, OccluderKind

LIGHT_SKIN, DARK_SKIN = np.array([0.64, 0.45, 0.37]), np.array([0.058, 0.031, 0.021])
PLAIN_FILM = {"exposure": 0, "sharpening": 0, "glare": 0, "vignette": 0, "noise": 0, "saturation": 1}
EVEN_LIGHT = {"kind": "uniform", "lamps": 0, "flash": 0}


def make_spec(**fields):
    return DatasetSpec.model_validate({"seed": 3, "size": 64, **fields})


@cache
def make_body(seed=0, age=30):
    spec, stream = make_spec(identity={"age": age}), Stream((seed,))
    figure = shape_figure(draw_identity(spec.identity, stream), stream)
    return pose_body(figure, draw_expression(spec.expression, stream, spec.gaze, stream), spec.pose, stream)


def stage(seed=0, body=None, skin=LIGHT_SKIN, **fields):
    return set_stage(make_spec(**fields), body or make_body(), skin, lambda aspect: Stream((seed, aspect)))


def photograph(staging, light):
    """Develops a square of skin that sends back some light, in the middle of an empty frame."""
    height, width = staging.camera.height, staging.camera.width
    traced = np.zeros((height, width, 4), np.float32)
    traced[height // 4 : -height // 4, width // 4 : -width // 4] = (*light, 1)
    return staging.develop(traced, (traced[..., 3] * FaceClass.SKIN).astype(np.uint8))


@pytest.mark.parametrize(("yaw", "pitch"), [(0, 0), (35, -20), (-90, 30), (150, 10)])
def test_the_labels_give_back_the_yaw_and_pitch_asked_for(yaw, pitch):
    spec = make_spec(size=[80, 48], camera={"yaw": yaw, "pitch": pitch, "shift": 0.1})
    pose = label_scene(spec, generate(spec, 0)).metadata["head_pose"]
    assert (pose["yaw"], pose["pitch"]) == pytest.approx((yaw, pitch), abs=1e-4)


def test_roll_turns_the_picture_clockwise_from_level():
    right, down, _ = stage(camera={"roll": 20}).camera.rotation[:, 1]
    assert np.degrees(np.arctan2(right, -down)) == pytest.approx(20)


@pytest.mark.parametrize("age", [2, 40])
@pytest.mark.parametrize("size", [[100, 100], [300, 100], [100, 300]])
def test_a_head_of_any_size_fills_about_two_thirds_of_the_shorter_side(age, size):
    body = make_body(age=age)
    camera = stage(body=body, size=size, camera={"zoom": 1, "yaw": 0, "pitch": 0, "shift": 0}).camera
    head = camera.project(camera.from_world(body.vertices[template().skin_weights[:, 1] > 0.95]))
    assert 60 < np.ptp(head[:, 1]) < 78
    assert np.abs((head.min(axis=0) + head.max(axis=0) - size) / 2).max() < 8


def test_the_lens_is_focused_on_the_nearer_eye_and_its_blur_can_be_switched_off():
    blurred, sharp = (stage(camera={"yaw": 50, "depth_of_field": chance}).camera for chance in (1, 0))
    assert blurred.focus_distance == pytest.approx(blurred.from_world(make_body().pupils)[:, 2].min())
    assert blurred.aperture_radius > sharp.aperture_radius == 0


def test_light_film_background_and_blur_move_no_label():
    changes = {
        "light": {"kind": "studio", "flash": 1},
        "film": {"exposure": 2},
        "background": {"kind": "noise"},
        "camera": {"f_number": 1.4},
    }
    specs = (make_spec(occluder={"kind": "cup"}, **fields) for fields in ({}, changes))
    first, second = (label_scene(spec, generate(spec, 1)) for spec in specs)
    assert (first.segmentation == FaceClass.IGNORE).sum() > 20
    assert np.array_equal(first.segmentation, second.segmentation)
    assert np.array_equal(first.landmarks, second.landmarks)


def test_light_and_hand_stay_where_they_are_as_the_camera_moves():
    first, second = (stage(camera={"yaw": yaw}, occluder={"kind": "phone"}) for yaw in (-40, 70))
    assert np.array_equal(first.lighting.environment, second.lighting.environment)
    assert np.array_equal(first.occluders[0].vertices, second.occluders[0].vertices)


@pytest.mark.parametrize("kind", ["sky", "room", "studio", *(f"hdri {name}" for name in get_args(Hdri))])
def test_the_main_light_comes_from_the_side_asked_for_and_the_front_is_filled(kind):
    source = dict(zip(("kind", "hdri"), kind.split(), strict=False))
    for seed, azimuth in enumerate((-90, 90, -90, 90)):
        light = stage(
            seed, light={**source, "azimuth": azimuth, "lamps": 0, "fill": 0.5}
        ).lighting.environment
        near, far, front = (
            luminance(on_card(light, way)) for way in (towards(azimuth, 0), towards(-azimuth, 0), FRONT)
        )
        assert light.min() >= 0
        assert near > 1.5 * far
        assert front > 0.499


@pytest.mark.parametrize("kind", get_args(BackgroundKind))
@pytest.mark.filterwarnings("error")
def test_every_background_is_repeatable_and_fits_any_frame(kind):
    for seed, (width, height) in enumerate([(64, 64), (16, 200), (120, 17)]):
        staging = stage(seed, size=[width, height], background={"kind": kind})
        image = photograph(staging, LIGHT_SKIN)
        assert image.shape == (height, width, 3)
        assert image[:, :3].max() > 8
        assert np.array_equal(image, photograph(staging, LIGHT_SKIN))


def test_a_fixed_background_colour_comes_out_exact():
    image = photograph(stage(background={"kind": "colour", "colour": "#00b140"}), LIGHT_SKIN)
    assert (image[:12] == (0x00, 0xB1, 0x40)).all()


def test_a_wider_aperture_blurs_the_background_more():
    def detail(f_number):
        staging = stage(
            size=128, camera={"f_number": f_number}, background={"kind": "shelves"}, film=PLAIN_FILM
        )
        return np.abs(np.diff(photograph(staging, LIGHT_SKIN)[:24].astype(float), axis=1)).mean()

    assert detail(1.4) < 0.7 * detail(32)


def test_exposure_follows_the_face_and_keeps_dark_skin_dark_but_readable():
    def level(skin, strength):
        return photograph(stage(skin=skin, light=EVEN_LIGHT, film=PLAIN_FILM), skin * strength)[32, 32]

    assert np.abs(level(LIGHT_SKIN, 0.6).astype(int) - level(LIGHT_SKIN, 20)).max() <= 1
    assert 180 < level(LIGHT_SKIN, 20).max() < 230
    assert 60 < level(DARK_SKIN, 1).max() < 110


def test_white_balance_takes_out_the_lights_colour():
    def warmth(share):
        light = {"kind": "studio", "temperature": 2800, "lamps": 0, "flash": 0}
        staging = stage(light=light, film={**PLAIN_FILM, "white_balance": share})
        red, _, blue = photograph(staging, 0.5 * on_card(staging.lighting.environment, FRONT))[32, 32]
        return int(red) - int(blue)

    assert warmth(0) > 60
    assert abs(warmth(1)) <= 2


def test_the_film_moves_no_pixel():
    film = {"sharpening": 2, "glare": 0.3, "noise": 0}
    image = photograph(stage(film=film, background={"kind": "colour"}), LIGHT_SKIN).astype(int)
    assert np.abs(image - image[::-1, ::-1]).max() <= 1


@pytest.mark.parametrize("kind", [kind for kind in get_args(OccluderKind) if kind != "none"])
def test_a_hand_is_near_the_face_outside_the_body_and_its_arm_leaves_the_frame(kind):
    for seed, age in enumerate((5, 30, 70, 30)):
        body = make_body(seed, age)
        staging = stage(seed, body, occluder={"kind": kind})
        points = np.concatenate([mesh.vertices for mesh in staging.occluders])
        face = template()
        outer = (face.mouth_ring > 3) & (face.eye_ring > 3)
        skin, normals = body.vertices[outer], vertex_normals(body.vertices, face.triangles)[outer]
        gaps, nearest = KDTree(skin).query(points, distance_upper_bound=0.02)
        close = np.isfinite(gaps)
        assert (
            np.einsum("ij,ij->i", points[close] - skin[nearest[close]], normals[nearest[close]]) > 0
        ).all()
        assert KDTree(points).query(body.vertices[face.landmarks[:68]])[0].min() < 0.13
        camera = staging.camera
        assert camera.project(camera.from_world(points[points[:, 1].argmin()]))[1] > camera.height
        assert {mesh.classes for mesh in staging.occluders} == {FaceClass.IGNORE}


@pytest.mark.parametrize(("eye", "side"), [("right", 0), ("left", 1)])
def test_the_eye_camera_sees_one_eye_in_monochrome_by_its_leds(eye, side):
    staging = stage(camera={"kind": "eye", "eye": eye, "leds": 5}, occluder={"kind": "wave"})
    camera = staging.camera
    in_frame = (np.abs(camera.project(camera.from_world(make_body().pupils)) - 32) < 32).all(axis=1)
    assert in_frame.tolist() == [side == 0, side == 1]
    assert (len(staging.lighting.lamps), staging.occluders) == (5, ())
    image = photograph(staging, LIGHT_SKIN)
    assert image[32, 32, 0] > 100
    assert not np.ptp(image, axis=2).any()


def test_an_eye_camera_spec_reads_back_as_it_was_stored():
    spec = make_spec(camera={"kind": "eye", "pitch": 5})
    assert (spec.camera.pitch, spec.camera.distance) == (5, [0.04, 0.06])
    assert DatasetSpec.model_validate_json(spec.model_dump_json()) == spec


@pytest.mark.parametrize("distance", [0.1, [0.1, 1], {"mean": 1, "sd": 1, "min": 0.1}])
def test_a_portrait_camera_inside_the_subject_is_refused(distance):
    with pytest.raises(ValidationError, match=r"between 0\.3 and 10"):
        make_spec(camera={"distance": distance})
