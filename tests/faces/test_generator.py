"""A scene is a pure function of spec, seed and index, and each aspect keeps to itself."""

import json
from pathlib import Path

import numpy as np
import pytest

from farm.faces.generator import generate
from farm.faces.version import GENERATOR_VERSION
from farm.spec.dataset import DatasetSpec

GOLDEN = Path(__file__).with_name("golden_scenes.json")


def scene(index=0, **fields):
    return generate(DatasetSpec.model_validate({"seed": 11, "size": 64} | fields), index)


def arrays(made):
    film_set = made.set
    yield from (mesh.vertices for mesh in film_set.meshes)
    yield from (part for group in film_set.strands for part in (group.points, group.radii, group.colours))
    yield from (made.anatomy[0].material.colour_map, made.anatomy[0].material.height_map * 1000)
    yield from (film_set.camera.position, film_set.camera.rotation, film_set.lighting.environment)


def summary(made):
    return [[array.size, float(np.abs(array, dtype=float).mean())] for array in arrays(made)]


def test_a_scene_is_the_same_in_any_order_and_at_any_quality():
    first = scene(3)
    scene(4)
    again = scene(3, quality="high")
    assert all(np.array_equal(a, b) for a, b in zip(arrays(first), arrays(again), strict=True))
    assert first.attributes == again.attributes


def test_scenes_change_only_with_the_generators_version():
    """After raising GENERATOR_VERSION, run this file as a script to record the new scenes."""
    golden = json.loads(GOLDEN.read_text())
    assert golden["version"] == GENERATOR_VERSION
    for index, expected in enumerate(golden["scenes"]):
        np.testing.assert_allclose(summary(scene(index)), expected, rtol=1e-4)


def test_two_seeds_share_no_face_and_zero_is_a_seed():
    ages = [scene(index, seed=seed).attributes["age"] for seed in (0, 1) for index in (0, 1)]
    assert len(set(ages)) == 4


@pytest.mark.parametrize(
    ("change", "own_words"),
    [
        ({"wardrobe": {"headwear": "none"}}, ("headwear",)),
        ({"wardrobe": {"eyewear": "none"}}, ("eyewear", "lens")),
        ({"wardrobe": {"top": "none"}}, ("top",)),
        ({"hair": {"style": "none"}}, ("hair",)),
        ({"beard": {"style": "none"}}, ("beard",)),
        ({"makeup": {"lipstick": 0}}, ("lipstick",)),
        ({"occluder": {"kind": "none"}}, ("occluder",)),
        ({"skin": {"freckles": 0}}, ("freckles",)),
    ],
)
def test_switching_one_aspect_off_changes_no_other(change, own_words):
    everything = {
        "wardrobe": {"headwear": "beanie", "eyewear": "round"},
        "hair": {"style": "bob"},
        "beard": {"style": "full"},
        "makeup": {"lipstick": 1},
        "occluder": {"kind": "chin_rest"},
        "skin": {"freckles": 1},
    }
    on = scene(**everything)
    off = scene(**everything | {aspect: everything[aspect] | fields for aspect, fields in change.items()})
    changed = {name for name, value in on.attributes.items() if off.attributes[name] != value}
    assert changed
    assert all(name.startswith(own_words) for name in changed)
    assert np.array_equal(on.body.vertices, off.body.vertices)
    assert np.array_equal(on.set.camera.position, off.set.camera.position)
    assert np.array_equal(on.set.lighting.environment, off.set.lighting.environment)


@pytest.mark.parametrize("aspect", ["camera", "expression", "light"])
def test_variations_hold_the_person_and_vary_what_is_asked(aspect):
    first, second, stranger = (scene(index, variations={"count": 2, "vary": [aspect]}) for index in (0, 1, 2))
    assert (first.subject, second.subject, stranger.subject) == (0, 0, 1)
    assert np.array_equal(first.body.figure.vertices, second.body.figure.vertices)
    assert not np.array_equal(first.body.figure.vertices, stranger.body.figure.vertices)
    parts = {
        "camera": lambda made: made.set.camera.position,
        "expression": lambda made: made.body.expression.weights,
        "light": lambda made: made.set.lighting.environment,
    }
    assert {name for name, part in parts.items() if not np.array_equal(part(first), part(second))} == {aspect}


def test_without_a_top_the_subject_is_head_and_neck_alone():
    skin = scene(wardrobe={"top": "none"}, pose={"yaw": 0, "pitch": 0, "roll": 0}).anatomy[0]
    assert np.abs(skin.vertices[skin.triangles][..., 0]).max() < 0.11


if __name__ == "__main__":
    GOLDEN.write_text(
        json.dumps({"version": GENERATOR_VERSION, "scenes": [summary(scene(n)) for n in range(8)]})
    )
