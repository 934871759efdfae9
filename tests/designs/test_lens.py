"""Calibrations, held against OpenCV."""

import cv2
import numpy as np
import pytest

from farm.assets.reading.calibrations import read_lens
from farm.classes import FaceClass
from farm.errors import Invalid
from farm.faces.scene import Camera, Material, Mesh, Strands
from farm.geometry.lens import Lens
from farm.imaging.lens_projection import project
from farm.labels import maps
from farm.labels.view import View
from tests.designs.rig_files import DISTORTION, MATRIX, calibration

LENS = Lens.of(128, 96, MATRIX, DISTORTION)
CAMERA = Camera.through(LENS, np.eye(3), np.zeros(3))
ROS = b"""image_width: 128
image_height: 96
camera_matrix: {rows: 3, cols: 3, data: [150, 0, 70.5, 0, 156, 44, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.35, 0.12, 0.004, -0.003, -0.02]}
"""


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
def test_opencvs_files_are_read_as_any_editor_leaves_them(suffix):
    data = calibration(suffix)
    assert (
        read_lens(data) == read_lens(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")) == read_lens(ROS) == LENS
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (calibration(camera_matrix=None), "no camera_matrix"),
        (calibration(image_width=None), "no image_width"),
        (calibration(camera_matrix=MATRIX.T.copy()), "row by row"),
        (calibration(image_width=64), "does not suit"),
        (calibration(image_width=96, image_height=128), "Give the width first"),
        (calibration(distortion_coefficients=np.ones(3)), "distortion_coefficients must hold"),
        (calibration(distortion_coefficients=np.array([-9.0, 0, 0, 0, 0])), "folds over"),
        (calibration(distortion_coefficients=DISTORTION[:4]), "add a fifth"),
        (calibration(".xml", fisheye_model=1), "fisheye"),
        (ROS.replace(b"plumb_bob", b"equidistant"), "fisheye"),
        (calibration(".xml")[:-30], "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_calibration_that_would_mislead_is_refused(data, message):
    with pytest.raises(Invalid, match=message):
        read_lens(data)


def test_a_message_echoed_by_ros_is_read():
    echoed = f"height: 96\nwidth: 128\nd: {DISTORTION.tolist()}\nk: {MATRIX.ravel().tolist()}\n---\n"
    assert read_lens(echoed.encode()) == LENS


def test_four_coefficients_are_read_if_the_file_names_its_model():
    data = calibration(distortion_coefficients=DISTORTION[:4], fisheye_model=0)
    assert read_lens(data).distortion == tuple(DISTORTION[:4])


@pytest.mark.parametrize("count", [4, 5, 8, 12])
def test_the_model_and_its_inverse_are_opencvs(count):
    distortion = np.r_[DISTORTION, 0.1, -0.02, 0.01, 0.002, -0.001, 0.003, 0.001][:count]
    rays = Lens.of(128, 96, MATRIX, distortion).pixel_rays.reshape(-1, 2)
    pixels = cv2.projectPoints(np.c_[rays, np.ones(len(rays))], np.zeros(3), np.zeros(3), MATRIX, distortion)[
        0
    ]
    np.testing.assert_allclose(pixels.reshape(96, 128, 2), np.dstack(np.mgrid[:96, :128][::-1]), atol=1e-6)


def test_another_size_is_a_scaled_cut_from_the_middle():
    ray = np.array([0.1, -0.2])
    np.testing.assert_allclose(LENS.resized(48, 48).pixels(ray), (LENS.pixels(ray) + 0.5 - (16, 0)) / 2 - 0.5)


def test_labels_bend_with_the_lens_however_large_a_triangle():
    corners = np.array([[-0.4, -0.25, 1], [-0.4, 0.3, 1], [0.6, 0.6, 2], [0.6, -0.5, 2]])
    card = Mesh("card", corners, np.array([[0, 1, 2], [0, 2, 3]]), Material(), FaceClass.SKIN)
    points = np.array([[[-0.2, y, 0.6] for y in np.linspace(-0.3, 0.3, 30)]])
    hair = Strands("hair", points, np.full((1, 30), 0.004), np.ones((1, 30, 3)), FaceClass.HAIR)
    view = View(project(CAMERA, [card], [hair]))
    x, y = np.moveaxis(LENS.pixel_rays, -1, 0)
    mask, on_card = maps.segmentation(view), (x > -0.4) & (x < 0.3) & (y > -0.25) & (y < 0.3)
    hairy = mask == FaceClass.HAIR
    assert hairy.any(axis=1).all() and np.abs(x[hairy] + 1 / 3).max() < 0.009
    assert np.array_equal((mask == FaceClass.SKIN)[~hairy], on_card[~hairy])
    np.testing.assert_allclose(
        maps.depth(view)[on_card & ~hairy], (1.4 / (1 - x))[on_card & ~hairy], rtol=1e-6
    )


def test_the_picture_goes_through_the_same_lens():
    point, pinhole = np.array([-0.36, 0.24, 1.0]), CAMERA.pinhole
    places = np.dstack(np.mgrid[: pinhole.height, : pinhole.width][::-1])
    spot = np.exp(-((places - pinhole.project(point)) ** 2).sum(axis=-1) / 4)
    seen = CAMERA.expose(spot.astype(np.float32))
    centre = [np.average(axis, weights=seen) for axis in np.mgrid[:96, :128][::-1]]
    assert np.linalg.norm(centre - CAMERA.project(point)) < 0.05
