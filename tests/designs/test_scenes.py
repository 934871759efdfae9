"""The scenes of a generated actor."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from farm.designs import studio
from farm.designs.rig import Rig
from farm.faces.generator import generate
from farm.faces.stage.panorama import luminance
from farm.spec.job import JobSpec
from farm.spec.loading import validate

AXES = {"expression": {"count": 6}, "viewpoint": {"count": 4}, "illumination": {"count": 3}}


@pytest.fixture(scope="module", autouse=True)
def one_bake():
    """Every spec here has the same actor, whom it takes seconds to bake."""
    actor = studio.Studio(spec(design="E")).actor
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(studio, "generated_actor", lambda *_: actor)
        yield


def spec(**fields):
    return validate(JobSpec, {"seed": 4, "size": 64, "axes": AXES} | fields).dataset()


def scenes(count=None, step=1, **fields):
    made = spec(**fields, **{"count": count} if count else {})
    return [generate(made, index) for index in range(0, count or made.grid.size, step)]


def state(scene):
    light = scene.set.lighting
    return tuple(scene.head.expression.values()), tuple(scene.camera.position), light.environment.tobytes()


def test_each_axis_changes_its_own_aspect_in_every_design():
    points = {}
    for scene in scenes(design="ExI,V") + scenes(design="ExVxI", count=30):
        for axis, point, value in zip("EVI", scene.notes["cell"], state(scene), strict=True):
            assert points.setdefault((axis, point), value) == value
    assert len(set(points.values())) == 6 + 4 + 3


def test_the_rig_the_weights_and_the_offset_give_what_is_rendered():
    made = scenes(design="ExV", axes=AXES | {"expression": {"count": 55}, "viewpoint": {"count": 2}})
    rig = Rig.from_arrays(made[0].rig)
    assert rig.names[0] == "jawOpen" and not any(made[0].head.expression.values())
    assert made[2].head.expression["jawOpen"] == sum(made[2].head.expression.values()) == 1
    blend = made[-1]
    weights = np.array([blend.head.expression[name] for name in rig.names])
    assert (weights > 0).sum() > 1
    drawn = blend.camera.from_world(np.concatenate([mesh.vertices for mesh in blend.set.meshes]))
    moved = Rotation.from_rotvec(blend.offset[0]).apply(rig.posed(weights)) + blend.offset[1]
    np.testing.assert_allclose(rig.camera.from_world(moved), drawn, atol=1e-9)


def test_images_of_one_expression_share_their_geometry():
    made = scenes(design="ExI,V")
    assert len({id(scene.set.meshes) for scene in made}) == 6


def test_lamps_go_with_the_camera_and_only_a_static_head_turns_in_the_light():
    rest, slipped, *_ = scenes(design="V")
    for before, after in zip(rest.set.lighting.lamps, slipped.set.lighting.lamps, strict=True):
        np.testing.assert_allclose(
            slipped.camera.from_world(after.position), rest.camera.from_world(before.position), atol=1e-9
        )
    assert state(rest)[2] == state(slipped)[2]
    rest, turned, *_ = scenes(design="V", axes={"viewpoint": {"mount": "static", "count": 2}})
    assert not rest.set.lighting.lamps and state(rest)[2] != state(turned)[2]


def test_a_probe_is_turned_about_the_vertical():
    axes = {"illumination": {"count": 2, "tilt": 0, "brightness": 0}}
    reference, turned = scenes(design="I", axes=axes)
    before, after = (luminance(s.set.lighting.environment).sum(axis=0).argmax() for s in (reference, turned))
    assert ((before - after) * 360 / 256 - turned.attributes["light_azimuth"] + 180) % 360 == pytest.approx(
        180, abs=3
    )


def test_opencvs_pose_can_be_the_rest_pose():
    pose = {"rvec": [3.0, 0.2, -0.1], "tvec": [0.01, -0.02, 0.3], "count": 1}
    [scene] = scenes(design="V", axes={"viewpoint": pose})
    point = np.array([0.03, 0.01, 0.02])
    expected = Rotation.from_rotvec(pose["rvec"]).apply(point) + pose["tvec"]
    np.testing.assert_allclose(scene.camera.from_world(point), expected)


def test_a_sequence_moves_smoothly_from_the_origin_through_unseen_states():
    seen = [state(scene) for scene in scenes(design="E,V,I")]
    frames = scenes(count=60, sequence={"fps": 30})
    assert state(frames[0]) == seen[0]
    shared = {value for frame in frames[1:] for value in state(frame)} & {
        value for one in seen for value in one
    }
    assert shared <= {seen[0][0]}  # The face may pass through neutral.
    weights = np.array([state(frame)[0] for frame in frames])
    assert weights[:, :5].max() > 0.3 and not weights[:, 5:].any()
    assert np.abs(np.diff(weights, axis=0)).max() < 0.13
    assert np.abs(np.diff([frame.camera.position for frame in frames], axis=0)).max() < 0.008


@pytest.mark.parametrize(("switch", "aspect"), [("slip", 1), ("light_change", 2)])
def test_slip_and_light_change_are_switched_off_alone(switch, aspect):
    full, held = (
        [state(s) for s in scenes(count=60, step=25, sequence=one)] for one in ({}, {switch: False})
    )
    for at in range(3):
        assert [one[at] for one in held] == [(full[0] if at == aspect else one)[at] for one in full]


@pytest.mark.parametrize(
    ("kind", "photo", "held"), [(None, False, False), ("wall", False, True), (None, True, True)]
)
def test_a_sequence_keeps_its_backdrop_unless_that_is_noise(monkeypatch, kind, photo, held):
    if photo:
        pixels = np.random.default_rng(0).integers(256, size=(99, 99, 3), dtype=np.uint8)
        monkeypatch.setattr(studio.Picks, "draw", lambda *_: {"pixels": pixels})
    frames = scenes(count=2, sequence={"slip": False}, background={"kind": kind})
    first, second = (frame.staging.backdrop.paint(frame.camera, np.ones(3, np.float32)) for frame in frames)
    assert np.array_equal(first, second) == held
