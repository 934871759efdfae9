"""Whole samples from the real renderer."""

from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from farm_workers.blender import tracer as tracing
from ruamel.yaml import YAML
from scipy import ndimage
from scipy.spatial.transform import Rotation

from farm.classes import EyeClass, FaceClass
from farm.faces.generator import generate
from farm.labels.checks import check_labels, check_trace
from farm.labels.labeller import label_scene
from farm.sample import BadSample, DeviceUnavailable
from farm.spec.dataset import DatasetSpec, Label
from farm.spec.job import JobSpec

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.yaml"))
PLAIN = {
    "identity": {"age": 35, "sex": "male"},
    "expression": {"kind": "none", "shapes": {"jawOpen": 0.4}},
    "gaze": {"yaw": 0, "pitch": 0},
    "hair": {"style": "cropped"},
    "beard": {"style": "none"},
    "wardrobe": {"headwear": "none", "facewear": "none", "eyewear": "none"},
    "camera": {"yaw": 0, "pitch": 0},
    "occluder": {"kind": "none"},
}


def spec(**fields):
    return DatasetSpec.model_validate({"seed": 0, "size": 256, "quality": "draft"} | fields)


def labels(index=0, **fields):
    return label_scene(spec(**fields), generate(spec(**fields), index))


@pytest.fixture(scope="module")
def plain():
    return labels(**PLAIN, size=384, labels=list(get_args(Label)))


@pytest.mark.parametrize("index", range(3))
def test_the_3d_landmarks_project_onto_the_2d_ones(index):
    sample = labels(index, size=[96, 64])
    rays = np.array(sample.metadata["landmarks_3d"]) @ np.array(sample.metadata["camera"]["K"]).T
    assert sample.landmarks.shape == (70, 2)
    assert np.abs(rays[:, :2] / rays[:, 2:] - sample.landmarks).max() < 1e-4


def test_landmarks_lie_on_their_parts_with_the_subjects_right_on_the_images_left(plain):
    parts = {
        FaceClass.RIGHT_BROW: [19], FaceClass.LEFT_BROW: [24], FaceClass.NOSE: [28, 29, 30],
        FaceClass.RIGHT_EYE: [*range(36, 42), 68], FaceClass.LEFT_EYE: [*range(42, 48), 69],
        FaceClass.TOP_LIP: [49, 50, 51, 52, 53, 61, 62, 63], FaceClass.BOTTOM_LIP: [55, 56, 57, 58, 59, 65, 66, 67],
    }  # fmt: skip
    for part, points in parts.items():
        columns, rows = np.round(plain.landmarks[points]).astype(int).T
        assert ndimage.distance_transform_edt(plain.segmentation != part)[rows, columns].max() <= 2.3, (
            part.name
        )
    assert plain.landmarks[0, 0] < plain.landmarks[68, 0] < plain.landmarks[69, 0] < plain.landmarks[16, 0]
    columns, rows = np.round(plain.landmarks[68:]).astype(int).T
    assert (plain.extras["eye_parts"][rows, columns] == EyeClass.PUPIL).all()


def test_the_further_labels_agree_with_each_other(plain):
    extras, subject = plain.extras, plain.segmentation > 0
    dense = extras["dense_landmarks"]
    assert len(np.unique(dense[:, 2:5], axis=0)) >= 679
    assert np.array_equal(dense[:70, :2], plain.landmarks)
    seen = dense[dense[:, 5] == 1]
    columns, rows = np.round(seen[:, :2]).astype(int).T
    assert np.median(np.abs(extras["depth"][rows, columns] - seen[:, 4])) < 5e-4
    assert np.linalg.norm(extras["mesh"].vertices - dense[30, 2:5], axis=1).min() < 1e-6
    assert np.allclose(np.linalg.norm(extras["normals"][subject], axis=1), 1, atol=1e-4)
    assert (extras["uv"][plain.segmentation == FaceClass.NOSE] > 0).all()
    assert (extras["uv"][plain.segmentation == FaceClass.HAIR] == -1).all()
    assert (extras["alpha"][ndimage.binary_erosion(plain.segmentation == FaceClass.SKIN)] == 255).all()
    assert 0 <= extras["albedo"].min() < extras["albedo"].max() <= 1


def test_head_pose_follows_its_stated_convention():
    sample = labels(**PLAIN | {"camera": {"yaw": 70, "pitch": 15}}, size=128)
    pose = sample.metadata["head_pose"]
    assert (pose["yaw"], pose["pitch"]) == pytest.approx((70, 15), abs=3)
    rebuilt = Rotation.from_euler("ZXY", [pose["roll"], -pose["pitch"], -pose["yaw"]], degrees=True)
    assert np.allclose(rebuilt.as_matrix(), pose["rotation"], atol=1e-5)
    assert sample.landmarks[30, 0] > sample.landmarks[68, 0], "the nose points to the image's right"
    visible = sample.metadata["landmarks_visible"]
    assert visible[36] and not visible[45] and not visible[14]


def test_every_class_occurs_and_face_parts_lie_under_what_covers_them(plain):
    worn = {"headwear": "beanie", "facewear": "none", "eyewear": "round", "lenses": "dark"}
    covered = labels(
        **PLAIN | {"wardrobe": worn, "beard": {"style": "full"}}, size=384, labels=["face_parts"]
    )
    masked = labels(
        **PLAIN | {"wardrobe": worn | {"facewear": "surgical_mask"}, "occluder": {"kind": "chin_rest"}}
    )
    found = {
        *np.unique(plain.segmentation),
        *np.unique(covered.segmentation),
        *np.unique(masked.segmentation),
    }
    assert found == set(FaceClass)
    assert FaceClass.LEFT_EYE not in covered.segmentation
    assert np.array_equal(covered.extras["face_parts"], plain.extras["face_parts"])


def test_light_blur_and_quality_leave_the_labels_as_they_are(renderer):
    changes = [{}, {"quality": "high"}, {"light": {"kind": "uniform"}}, {"camera": {"f_number": 1.4}}]
    first, *others = (renderer.render(spec(size=48, **change), 5) for change in changes)
    assert all(not np.array_equal(other.image, first.image) for other in others)
    for other in [sample.labels for sample in others] + [renderer.label(spec(size=48), 5)]:
        assert other.segmentation.tobytes() == first.labels.segmentation.tobytes()
        assert np.array_equal(other.landmarks, first.labels.landmarks)


@pytest.mark.parametrize("index", range(3))
def test_nothing_that_cycles_sees_as_opaque_is_background(tracer, index):
    sharp = spec(size=96, camera={"f_number": 32}, occluder={"kind": "chin_rest"})
    scene = generate(sharp, index)
    subject = label_scene(sharp, scene).segmentation > 0
    coverage = tracer.trace(scene.set, 8, 0)[..., 3]
    assert subject[ndimage.binary_erosion(coverage > 0.9)].all()
    assert not subject[ndimage.binary_erosion(coverage < 0.1)].any()


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_renders(renderer, path):
    example = JobSpec.model_validate(YAML(typ="safe").load(path) | {"size": [64, 48], "quality": "draft"})
    sample = renderer.render(example, 1)
    assert sample.image.shape == (48, 64, 3)
    assert sample.image.std() > 5
    assert set(sample.labels.extras) == set(example.labels)


def test_the_eye_camera_sees_sclera_iris_and_pupil():
    close_up = labels(**PLAIN | {"camera": {"kind": "eye"}}, size=96, labels=["eye_parts"])
    assert set(np.unique(close_up.extras["eye_parts"])) == set(EyeClass)


def test_a_sample_that_contradicts_itself_is_refused(plain):
    depth, visible = plain.extras["depth"], np.array(plain.metadata["landmarks_visible"])
    with pytest.raises(BadSample, match="not finite"):
        check_labels(replace(plain, landmarks=plain.landmarks * np.nan), depth, visible)
    with pytest.raises(BadSample, match="mask and the depth"):
        check_labels(plain, depth[::-1], visible)
    with pytest.raises(BadSample, match="on the background"):
        check_labels(replace(plain, landmarks=plain.landmarks * 0), depth, visible)
    image = np.repeat(plain.extras["alpha"][..., None] / 255, 4, axis=2)
    check_trace(image, plain.segmentation, 0)
    with pytest.raises(BadSample, match="image and the mask"):
        check_trace(image[::-1], plain.segmentation, 0)


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="this machine has a GPU")
def test_asking_for_a_missing_gpu_is_an_error(renderer):
    with pytest.raises(DeviceUnavailable, match="OptiX or CUDA"):
        tracing.use_gpu()
    assert renderer.device == "CPU"


def test_an_image_owes_nothing_to_those_rendered_before_it(renderer):
    views = spec(size=48, variations={"count": 4, "vary": ["camera", "light"]}, occluder={"kind": "none"})
    in_order = [renderer.render(views, index).image for index in range(6)]
    for index in (3, 5, 2):
        assert np.abs(renderer.render(views, index).image.astype(int) - in_order[index]).mean() < 1
