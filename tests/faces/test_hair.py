from typing import get_args

import numpy as np
import pytest
from scipy.spatial import KDTree

from farm.classes import FaceClass
from farm.faces.expression import draw_expression
from farm.faces.generator import generate
from farm.faces.hair.beard import usual_beards
from farm.faces.hair.colour import draw_colouring
from farm.faces.hair.groom import grow_hair
from farm.faces.hair.styles import usual_styles
from farm.faces.identity import draw_identity
from farm.faces.rig import pose_body, shape_figure
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.faces.wardrobe.outfit import dress
from farm.geometry.meshes import vertex_normals
from farm.labels.labeller import label_scene
from farm.spec.dataset import DatasetSpec
from farm.spec.hair import BeardStyle, HairSpec, HairStyle
from farm.spec.person import IdentitySpec

FAMILIES = [name for name in get_args(HairStyle) if name != "none"]
BEARDS = [name for name in get_args(BeardStyle) if name not in ("none", "shaved")]
BARE = {"top": "none", "headwear": "none", "facewear": "none", "eyewear": "none"}
UPRIGHT = {"yaw": 0, "pitch": 0, "roll": 0}


class Subject:
    def __init__(self, seed=0, mascara=False, **fields):
        spec = DatasetSpec.model_validate({"size": 128, "wardrobe": BARE} | fields)
        stream = Stream((seed,))
        figure = shape_figure(draw_identity(spec.identity, stream / "identity"), stream / "identity")
        expression = draw_expression(spec.expression, stream / "expression", spec.gaze, stream / "gaze")
        self.body = pose_body(figure, expression, spec.pose, stream / "pose")
        self.outfit = dress(spec.wardrobe, self.body, stream / "wardrobe")
        self.groom = grow_hair(spec, self.body, self.outfit, stream, skin_tone=0.3, mascara=mascara)

    def strands(self, face_class):
        return [group for group in self.groom.strands if group.face_class == face_class]

    def points(self, face_class):
        return np.concatenate([group.points[group.radii > 0] for group in self.strands(face_class)])

    def over_skin(self, points):
        """The nearest vertex to each point, and the height above it."""
        face, vertices = template(), self.body.vertices
        outer = np.flatnonzero((face.ear < 0.05) & (face.eye_ring > 6) & (face.mouth_ring > 6))
        nearest = outer[KDTree(vertices[outer]).query(points)[1]]
        normals = vertex_normals(vertices, face.triangles)[nearest]
        return nearest, ((points - vertices[nearest]) * normals).sum(axis=1)


@pytest.mark.parametrize(("seed", "family"), list(enumerate(FAMILIES)))
def test_each_family_lies_outside_the_body_and_off_the_face(seed, family):
    subject = Subject(seed, hair={"style": family})
    assert subject.groom.attributes["hair"] == family
    for group in subject.groom.strands:
        assert np.isfinite(group.points).all()
        assert (group.radii >= 0).all()
        assert ((group.colours > 0) & (group.colours < 1)).all()
    points = subject.points(FaceClass.HAIR)
    assert (subject.over_skin(points[::7])[1] < -0.002).mean() < 0.002
    nose_and_mouth = subject.body.vertices[template().landmarks[[30, 33, 51, 57]]]
    assert KDTree(points).query(nose_and_mouth)[0].min() > 0.01


@pytest.mark.parametrize("family", ["cropped", "curly", "ponytail"])
def test_a_portrait_keeps_to_its_budget(family):
    scalp = Subject(size=512, hair={"style": family}).strands(FaceClass.HAIR)
    assert sum(len(group.radii) for group in scalp) <= 36_000
    assert sum(group.radii.size for group in scalp) <= 720_000


@pytest.mark.parametrize("family", ["buzz", "wavy", "afro", "braids", "cornrows", "ponytail", "bun"])
def test_more_strands_are_the_same_strands_and_then_some(family):
    few, many = (
        Subject(hair={"style": family, "strands": count}).strands(FaceClass.HAIR) for count in (3000, 9000)
    )
    assert sum(len(group.points) for group in many) == 9000
    for some, more in zip(few, many, strict=True):
        np.testing.assert_allclose(some.points, more.points[: len(some.points)], atol=1e-6)
        np.testing.assert_allclose(some.colours, more.colours[: len(some.points)], atol=1e-5)
        assert some.radii.sum() == pytest.approx(more.radii.sum(), rel=0.05)


def test_a_groom_is_the_same_each_time_and_at_each_quality():
    first, second = (Subject(3, quality=quality, beard={"style": "full"}) for quality in ("draft", "high"))
    for one, other in zip(first.groom.strands, second.groom.strands, strict=True):
        assert one.points.tobytes() == other.points.tobytes()


def test_hair_hangs_down_from_a_tilted_head():
    (hair,) = Subject(hair={"style": "bob"}, pose=UPRIGHT | {"roll": 28}).strands(FaceClass.HAIR)
    upright = Subject(hair={"style": "bob"}, pose=UPRIGHT).strands(FaceClass.HAIR)[0]

    def lean(strands):
        x, y, _ = (strands.points[:, -2] - strands.points[:, -4]).mean(axis=0)
        return np.degrees(np.arctan2(x, -y))

    assert abs(lean(hair) - lean(upright)) < 14


@pytest.mark.parametrize("top", ["t_shirt", "hoodie", "puffer_jacket"])
def test_long_hair_falls_over_the_top(top):
    subject = Subject(hair={"style": "long"}, wardrobe=BARE | {"top": top})
    nearest, heights = subject.over_skin(subject.points(FaceClass.HAIR)[::5])
    thickness = subject.outfit.thickness[nearest]
    assert (thickness > 0).sum() > 100
    assert (heights < thickness - 0.003)[thickness > 0].mean() < 0.05


@pytest.mark.parametrize("family", ["afro", "quiff", "curly", "bun", "locs"])
def test_hair_stays_under_a_hat(family):
    subject = Subject(hair={"style": family}, wardrobe=BARE | {"headwear": "beanie"})
    nearest, heights = subject.over_skin(subject.points(FaceClass.HAIR)[::3])
    room = subject.outfit.hair_room[nearest]
    assert np.isfinite(room).any()
    assert (heights > room + 0.002).mean() < 0.002


@pytest.mark.parametrize("family", ["long", "ponytail", "braids"])
def test_no_hair_shows_through_a_hijab(family):
    assert not Subject(hair={"style": family}, wardrobe=BARE | {"headwear": "hijab"}).strands(FaceClass.HAIR)


def test_no_beard_shows_through_a_mask():
    subject = Subject(beard={"style": "long"}, wardrobe=BARE | {"facewear": "surgical_mask"})
    nearest, heights = subject.over_skin(subject.points(FaceClass.BEARD))
    assert (heights > subject.outfit.hair_room[nearest] + 0.002).mean() < 0.002


@pytest.mark.parametrize("style", BEARDS)
def test_each_beard_grows_below_the_eyes(style):
    subject = Subject(beard={"style": style}, hair={"style": "none"}, pose=UPRIGHT)
    assert subject.groom.attributes["beard"] == style
    assert subject.points(FaceClass.BEARD)[:, 1].max() < 0.015


@pytest.mark.parametrize(
    ("face_class", "shape", "rise"),
    [
        (FaceClass.BEARD, "jawOpen", -0.01),
        (FaceClass.LEFT_BROW, "browOuterUpLeft", 0.001),
        (FaceClass.SKIN, "eyeBlinkLeft", -0.002),
    ],
)
def test_hair_on_the_face_follows_the_expression(face_class, shape, rise):
    fields = {"beard": {"style": "goatee"}, "hair": {"style": "none"}, "pose": UPRIGHT}
    before, after = (
        Subject(expression={"kind": "none", "shapes": {shape: weight}}, **fields).points(face_class)
        for weight in (0, 1)
    )
    assert (after - before)[:, 1].mean() / rise > 1


def test_each_part_switches_off_alone():
    on = {"hair": {"style": "bob"}, "beard": {"style": "short"}}
    everything = {group.name: group.points for group in Subject(**on).groom.strands}
    for off, gone in [
        ({"hair": {"style": "none"}}, {"hair 0"}),
        ({"beard": {"style": "none"}}, {"beard"}),
        ({"brows": {"chance": 0}}, {"left brow", "right brow"}),
        ({"lashes": {"chance": 0}}, {"lashes"}),
    ]:
        left = Subject(**on | off).groom.strands
        assert {group.name for group in left} == set(everything) - gone
        assert all(np.array_equal(group.points, everything[group.name]) for group in left)


@pytest.mark.parametrize("size", [256, 512])
def test_even_thin_brows_are_in_the_mask_at_their_landmarks(size):
    fields = {"brows": {"fullness": 0.1}, "hair": {"style": "none"}, "camera": {"yaw": 0, "pitch": 0}}
    spec = DatasetSpec.model_validate({"seed": 2, "size": size, "wardrobe": BARE} | fields)
    labels = label_scene(spec, generate(spec, 0))
    for face_class, first in ((FaceClass.RIGHT_BROW, 17), (FaceClass.LEFT_BROW, 22)):
        pixels = np.argwhere(labels.segmentation == face_class)[:, ::-1]
        assert len(pixels) > 120 * (size / 512) ** 2
        assert KDTree(pixels).query(labels.landmarks[first + 1 : first + 4])[0].max() < size / 170


def test_the_eye_camera_gets_true_widths_and_mascara_thickens_lashes():
    plain, made_up = (Subject(camera={"kind": "eye"}, mascara=mascara) for mascara in (False, True))
    for face_class in (FaceClass.SKIN, FaceClass.LEFT_BROW):
        assert 2 * plain.strands(face_class)[0].radii.max() < 0.12e-3
    assert (
        made_up.strands(FaceClass.SKIN)[0].radii.mean() > 1.3 * plain.strands(FaceClass.SKIN)[0].radii.mean()
    )


def people(**fields):
    return [draw_identity(IdentitySpec(**fields), Stream((seed,))) for seed in range(30)]


def test_defaults_go_with_age_and_sex():
    for person in people(age=8) + people(sex="female"):
        assert {name for name, weight in usual_beards(person).items() if weight} == {"none"}
        assert usual_styles(person)["bald"] == 0

    def greys(age):
        drawn = enumerate(people(age=age))
        return [draw_colouring(HairSpec(), person, 0.3, Stream((n,))).grey for n, person in drawn]

    assert max(greys(20)) == 0
    assert np.mean(greys(80)) > 0.8


@pytest.mark.parametrize(
    ("fields", "name", "brightest"),
    [
        ({"dye": "blue"}, "blue", 2),
        ({"dye": "green"}, "green", 1),
        ({"melanin": 0.1, "redness": 0}, "blond", 0),
    ],
)
def test_a_colour_that_is_asked_for_is_given(fields, name, brightest):
    subject = Subject(hair={"style": "long", "grey": 0} | fields)
    assert subject.groom.attributes["hair_colour"] == name
    assert subject.strands(FaceClass.HAIR)[0].colours.mean(axis=(0, 1)).argmax() == brightest


def test_a_beard_grows_where_fewer_guides_take_root_than_were_sown():
    scene = generate(DatasetSpec(seed=1, size=32), 241)
    assert any(group.face_class == FaceClass.BEARD for group in scene.set.strands)
