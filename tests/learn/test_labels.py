"""Metrics, crops, augmentation and readers, on cases with known answers."""

# ruff: noqa: E402
import pytest

from tests.servers import require_module

torch = require_module("torch")

import cv2
import numpy as np

from farm.classes import FaceClass
from farm.errors import Invalid, NotFound
from farm.faces.rig import turn
from farm.faces.template import template
from farm.learn import metrics
from farm.learn.augment import Bend, random_look
from farm.learn.crops import crop_around, cut_image, move_points, paste_classes
from farm.learn.evaluation import PointPairs, score_masks, score_points
from farm.learn.model import Model
from farm.learn.outline import with_jaw_on_outline
from farm.learn.photos import draw_polygons, find_photos, read_image, read_pts
from farm.learn.recipes import recipe_for
from farm.learn.renders import Renders
from farm.learn.targets import PhotoClass, mirrored_points, photo_classes
from tests.learn.cartoons import cartoon, pts_text, write_cartoons, write_photos

POINTS = cartoon(0)[2][:68]


def test_nme_is_over_the_outer_eye_corners_and_fails_above_ten():
    truth = np.zeros((2, 68, 2))
    truth[:, 45] = (30, 40)
    errors = metrics.point_errors(truth + np.array([[[0.6, 0.8]], [[0, 6]]]), truth)
    assert errors.mean(axis=1) == pytest.approx([2, 12])
    assert metrics.failure_rate(errors) == 50


def test_f1_by_class_and_merged():
    truth, predicted = np.array([4, 4, 5, 5, 6, 6, 0, 255]), np.array([4, 5, 5, 5, 6, 0, 0, 4])
    counts = metrics.confusion(predicted, truth, 11)
    assert [metrics.f1(counts, [n]) for n in (4, 5, 6)] == pytest.approx([200 / 3, 80, 200 / 3])
    assert metrics.f1(counts, [4, 5]) == 100
    assert metrics.f1(counts, *metrics.MERGED.values()) == pytest.approx(100 * 10 / 11)
    assert metrics.f1(counts, [10]) is None


def test_mirrored_points_are_ibugs_pairs():
    twins = mirrored_points()
    assert twins[[0, 8, 17, 30, 31, 36, 37, 41, 48, 60, 65, 68]].tolist() == [
        16, 8, 26, 30, 35, 45, 44, 46, 54, 64, 67, 69,
    ]  # fmt: skip
    assert (twins[twins] == np.arange(len(twins))).all()


def head_seen_at(yaw, roll=0):
    """The template's dense landmarks, and its skin from below the eyes to the nose's base, in millimetres."""
    seen = (template().vertices @ (turn(0, 0, roll) @ turn(yaw, 0)).T)[:, :2] * (1000, -1000)
    _, y, z = template().vertices.T
    cheeks = seen[(y < -0.015) & (y > -0.05) & (z > -0.05) & (z < 0.015)]
    return np.insert(seen[template().landmarks], 68, np.zeros((2, 2)), axis=0), cheeks


def test_the_hidden_side_of_the_jaw_moves_to_the_outline_and_all_else_stays():
    dense, cheeks = head_seen_at(35)
    points = with_jaw_on_outline(dense)
    assert cheeks[:, 0].max() - dense[15, 0] > 15
    assert points[15, 0] == pytest.approx(cheeks[:, 0].max(), abs=2)
    assert points[:6] == pytest.approx(dense[:6], abs=1.5)
    assert np.array_equal(points[17:], dense[17:68])


def test_the_outline_turns_and_mirrors_with_the_face():
    points = with_jaw_on_outline(head_seen_at(35)[0])
    mirrored = with_jaw_on_outline(head_seen_at(-35)[0])[mirrored_points()[:68]] * (-1, 1)
    assert mirrored == pytest.approx(points, abs=0.01)
    upside_down = with_jaw_on_outline(head_seen_at(35, roll=180)[0])
    assert upside_down == pytest.approx(-points, abs=0.01)


@pytest.mark.parametrize("size", [32, 100, 400])
def test_a_crop_keeps_a_spot_on_its_point(size):
    rows, columns = np.mgrid[:301, :403]
    image = (255 * np.exp(-((columns - 190.3) ** 2 + (rows - 140.8) ** 2) / 200)).round().astype(np.uint8)
    matrix = crop_around(np.array([(130.0, 90), (280, 200)]), size, 1.25)
    moments = cv2.moments(cut_image(image, matrix, size))
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    assert centre == pytest.approx(move_points(np.array([(190.3, 140.8)]), matrix)[0], abs=0.05)


def test_classes_are_pasted_back_where_the_crop_was():
    scores = np.stack([np.zeros((10, 10), np.float32), np.ones((10, 10), np.float32)])
    mask = paste_classes(scores, crop_around(np.array([(4.5, 2.5), (14.5, 12.5)]), 10, 1), (20, 30))
    assert cv2.boundingRect(mask) == (5, 3, 10, 10)


def test_labels_move_with_the_image_and_sides_swap_in_a_mirror(tmp_path, monkeypatch):
    monkeypatch.setattr("farm.learn.renders.random_look", lambda rng, image: image)
    write_cartoons(tmp_path, 3)
    by_points, by_mask = (Renders([tmp_path], recipe_for(task, "quick")) for task in ("landmarks", "parsing"))
    for seed in range(12):
        image, points = by_points.example(1, np.random.default_rng(seed))
        mask = by_mask.example(1, np.random.default_rng(seed))[1]
        (right_x, right_y), (left_x, left_y) = (points[n : n + 6].mean(0).round().int() for n in (36, 42))
        assert right_x < left_x
        assert (mask[right_y, right_x], mask[left_y, left_x]) == (FaceClass.RIGHT_EYE, FaceClass.LEFT_EYE)
        assert image[:, right_y, right_x].argmax() == image[:, left_y, left_x].argmax() == 1  # eyes are green


@pytest.mark.parametrize("points", ["outline", "dense"])
def test_a_brought_rigs_few_dense_landmarks_are_refused(tmp_path, points):
    write_cartoons(tmp_path, 2, dense=70)
    with pytest.raises(Invalid, match="has 70"):
        Renders([tmp_path], recipe_for("landmarks", points=points)).example(0)


def test_looks_vary_and_stay_in_range():
    image = torch.rand(3, 32, 32, generator=torch.Generator().manual_seed(0))
    looks = torch.stack([random_look(np.random.default_rng(seed), image) for seed in range(60)])
    assert looks.min() >= 0 and looks.max() <= 1 + 1e-6
    assert 0 < (looks[:, 0] == looks[:, 1]).flatten(1).all(1).sum() < 20
    assert torch.equal(looks[7], random_look(np.random.default_rng(7), image))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\t") + "\n\n",
        lambda text: text.partition("{")[2].replace("}", ""),
    ],
)
def test_pts_files_count_from_one(tmp_path, saved):
    (tmp_path / "a.pts").write_bytes(saved(pts_text(POINTS)).encode())
    assert read_pts(tmp_path / "a.pts") == pytest.approx(POINTS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (pts_text(POINTS[:39]), "39 points"),
        (pts_text(POINTS).replace(".", ","), "rows of `x y`"),
        (pts_text(POINTS * np.nan), "no place in an image"),
        (pts_text(POINTS * 0), "no scale"),
    ],
)
def test_bad_pts_files_are_named(tmp_path, text, cause):
    (tmp_path / "a.pts").write_text(text)
    with pytest.raises(Invalid, match=f"a.pts .*{cause}"):
        read_pts(tmp_path / "a.pts")


def test_no_photo_is_left_out_in_silence(tmp_path):
    with pytest.raises(NotFound, match="no photo"):
        find_photos(tmp_path)
    folder = write_photos(tmp_path / "deep" / "er", range(2))
    (folder / "._0.pts").write_bytes(b"\0")
    (folder / "0.png").rename(folder / "0.PNG")
    assert len(find_photos(tmp_path)) == 2
    (folder / "1.png").write_bytes(b"")
    with pytest.raises(Invalid, match=r"1\.png is damaged"):
        read_image(folder / "1.png")
    (folder / "1.png").unlink()
    with pytest.raises(Invalid, match=r"1\.pts needs one image"):
        find_photos(tmp_path)


def test_a_polygon_has_its_own_area():
    points = np.zeros((68, 2))
    points[36:42] = np.array([(10, 10), (15, 10), (20, 10), (20, 14), (15, 14), (10, 14)]) - 0.5
    assert (draw_polygons(points, (30, 30)) == PhotoClass.RIGHT_EYE).sum() == 40


@pytest.mark.parametrize("layout", ["lapa", "helen"])
def test_true_masks_score_a_hundred(tmp_path, layout, monkeypatch):
    truth = photo_classes()[mask := cartoon(0)[1]].astype(np.uint8)
    for folder in ("images", "labels/a"):
        (tmp_path / folder).mkdir(parents=True)
    cv2.imwrite(tmp_path / "images/a.png", np.dstack([mask] * 3))
    if layout == "lapa":
        cv2.imwrite(tmp_path / "labels/a.png", truth)
    for number in PhotoClass if layout == "helen" else []:
        soft = np.where(truth == number, 200, 5).astype(np.uint8)
        cv2.imwrite(tmp_path / f"labels/a/a_lbl{number:02d}.png", soft)

    # The photo holds its own class ids, and this network reads them off.
    monkeypatch.setattr(
        "farm.learn.evaluation.cut_image",
        lambda image, matrix, size: cv2.warpPerspective(image, matrix, (size, size), flags=cv2.INTER_NEAREST),
    )
    model = Model.untrained(recipe_for("parsing", pretrained=False, augment="none"))
    model.network.forward = lambda images: -50 * (255 * images[:, :1] - torch.arange(19)[:, None, None]).abs()
    score = score_masks(model, find_photos(tmp_path, masks=True), lambda *_: None)
    assert (score.overall, score.f1["left_eye"], score.f1["hair"], score.proxy) == (100, 100, None, False)


def test_a_score_of_known_errors():
    truth = torch.tensor(np.stack([POINTS] * 4))
    predicted = truth.clone()
    predicted[0, :17, 0] += 0.68 * np.linalg.norm(POINTS[36] - POINTS[45])
    score = score_points(
        Model.untrained(recipe_for("landmarks", pretrained=False)), PointPairs(predicted, truth)
    )
    assert (score.nme, score.failure_rate) == pytest.approx((17 / 4, 25))
    assert score.nme_by_region == pytest.approx({"jaw": 17, "brows": 0, "nose": 0, "eyes": 0, "mouth": 0})


@pytest.mark.parametrize("seed", range(5))
def test_a_bend_takes_points_where_it_takes_pixels(seed):
    bend, rows_and_columns = Bend(np.random.default_rng(seed), 128), np.mgrid[:128, :128].astype(np.float32)
    origins = bend.image(np.ascontiguousarray(rows_and_columns.T))
    pixels = np.random.default_rng(seed).integers(20, 108, (30, 2))
    assert bend.points(origins[pixels[:, 1], pixels[:, 0]]) == pytest.approx(pixels, abs=0.15)
