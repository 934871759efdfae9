"""Users' rigs, from their files to an actor."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from farm.designs.actor import KeyMaps
from farm.designs.brought import brought_actor
from farm.errors import Invalid
from farm.faces.template import template
from tests.assets.files import flat
from tests.designs.rig_files import glb, mask, obj_files, read_rig_asset

RED, BLUE = flat((255, 0, 0)), flat((0, 0, 255))


def actor_of(files, **upload):
    return brought_actor("ann", read_rig_asset(files, **upload).arrays, 64)


@pytest.mark.parametrize(
    "files",
    [
        obj_files,
        lambda: obj_files(lambda points: 1000 * points[:, [0, 2, 1]] * (1, -1, 1)),
        lambda: {
            f"My Rig/{name}": b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")
            for name, data in obj_files().items()
        },
        glb,
    ],
    ids=["centimetres", "millimetres with z up", "saved on Windows", "glTF"],
)
def test_a_rig_comes_out_in_head_space(files):
    vertices, _, _, shapes = mask()
    rig = actor_of(files()).shapes
    shift = rig.neutral.mean(axis=0) - vertices.mean(axis=0)
    gaps, ids = KDTree(vertices + shift).query(rig.neutral)
    assert len(rig.neutral) == len(vertices) and gaps.max() < 1e-6 and np.abs(shift).max() < 0.003
    assert rig.names == ("jawOpen", "browDown_L")
    np.testing.assert_allclose(rig.deltas, [shapes[name][ids] for name in rig.names], atol=1e-6)
    ours = template().vertices[template().landmarks[17:68]]
    assert np.linalg.norm(rig.neutral[rig.landmarks[17:68]] - ours, axis=1).mean() < 0.005


def test_given_landmarks_are_kept():
    vertices = mask()[0]
    ids = KDTree(vertices).query(template().vertices[template().landmarks[:68]] + (0.004, 0, 0))[1]
    actor = actor_of(
        obj_files() | {"Landmarks.TXT": "\r\n".join(map(str, ids)), "identity000.obj": "v 0 0 0"}
    )
    assert actor.attributes["landmarks"] == "given"
    assert np.array_equal(actor.shapes.landmarks[:68], ids)


def with_materials():
    files = obj_files()
    for name, texture in {"Neutral": "C:\\maps\\Calm skin.png", "jawOpen": "wide.png"}.items():
        files[f"{name}.obj"] = f"mtllib {name}.mtl\nusemtl Skin\n".encode() + files[f"{name}.obj"]
        files[f"{name}.mtl"] = f"newmtl Skin\nKd 0.8 0.8 0.8\nmap_Kd {texture}\n"
    return files | {"textures/calm skin.png": RED, "wide.png": BLUE}


@pytest.mark.parametrize(
    "files",
    [
        lambda: (
            obj_files() | {"neutral_albedo.png": RED, "JawOpen_albedo.png": BLUE, "neutral_normal.png": BLUE}
        ),
        with_materials,
        lambda: glb({"face": RED, "jawOpen": BLUE}),
    ],
    ids=["by name", "by MTL", "glTF"],
)
def test_textures_blend_between_key_expressions(files):
    actor = actor_of(files())
    for weight in (0, 0.25, 1):
        skin = actor.pose(np.array([weight, 0.5])).meshes[0]
        np.testing.assert_allclose(
            (skin.material.colour * skin.material.colour_map)[5, 5], (1 - weight, 0, weight)
        )
    np.testing.assert_allclose(skin.uv, 0.5 + 3 * actor.shapes.neutral[skin.triangles, :2], atol=0.01)


def test_keys_add_up_apart_and_are_averaged_where_they_overlap():
    top, bottom = np.zeros((2, 128, 128), np.float32)
    top[:80], bottom[48:] = 1, 1
    blended = KeyMaps(0, "height_map", {"a": top, "b": bottom}).blend(0 * top, {"a": 1, "b": 1})
    np.testing.assert_allclose(blended[[10, 64, 120], 0], 1, atol=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: {"smile.obj": data + b"v 0 0 0\n"}, r"smile\.obj: .* topology of Neutral\.obj: it has"),
        (lambda data: {"smile.obj": data + b"f 1 50 900\n"}, r"smile\.obj: .* faces join other vertices"),
        (lambda data: {"smile.obj": data.replace(b"\nv ", b"\nv x", 1)}, r"smile\.obj: it is damaged"),
        (lambda data: {"smile.obj": obj_files(lambda points: 100 * points + (25, 160, 9))["jawOpen.obj"]},
         "'smile' moves the whole head"),
        (lambda data: {"neutral2.obj": data}, "both Neutral.obj and neutral2.obj"),
        (lambda data: {"jawOpen.png": BLUE}, "the neutral face has none"),
        (lambda data: {"albedo.png": b"text"}, r"albedo\.png: it is damaged"),
        (lambda data: {"landmarks.txt": "1 2 3"}, "needs 68"),
        (lambda data: {"Neutral.obj": b"mtllib a.mtl\nusemtl A\n" + data, "a.mtl": "newmtl A\nmap_Kd /etc/a.png"},
         "did not come with it"),
    ],
)  # fmt: skip
def test_a_faulty_file_is_refused_by_name(change, message):
    files = obj_files()
    with pytest.raises(Invalid, match=message):
        read_rig_asset(files | change(files["Neutral.obj"]))


def test_a_gltf_without_targets_or_cut_short_is_refused():
    with pytest.raises(Invalid, match="no morph targets"):
        read_rig_asset(glb().replace(b'"targets"', b'"targetz"'))
    with pytest.raises(Invalid, match="damaged"):
        read_rig_asset(glb()[:-5000])


def test_a_shape_that_is_no_face_says_so():
    corners = "v 1 0 0\nv -1 0 0\nv 0 1 0\nv 0 0 {}\nf 1 3 4\nf 3 2 4\nf 2 1 4\nf 1 2 3\n"
    assert (
        "NO FACE FOUND"
        in read_rig_asset({"neutral.obj": corners.format(1), "a.obj": corners.format(2)}).summary
    )
