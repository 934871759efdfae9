"""What users have stored must open in every later release. Add fixtures; never make these again."""

import struct
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from farm.classes import FaceClass
from farm.datasets.export import export
from farm.datasets.export.splits import Splitter
from farm.datasets.layout import KINDS
from farm.datasets.reader import Dataset
from farm.datasets.verify import verify
from farm.store import open_store

# Two real renders with every label but the mesh, which is a megabyte.
FORMAT_1 = Path(__file__).with_name("fixtures") / "format-1"


def test_format_1_verifies():
    report = verify(open_store(FORMAT_1))
    assert (report.ok, report.samples, report.files) == (True, 2, 24)


def test_format_1_reads_as_it_was_meant():
    items = list(Dataset(FORMAT_1))
    assert [item["index"] for item in items] == [0, 1]
    for item in items:
        assert item["image"].shape == item["normals"].shape == item["albedo"].shape == (48, 48, 3)
        projected = item["landmarks_3d"] @ item["camera_matrix"].T
        assert_allclose(projected[:, :2] / projected[:, 2:], item["landmarks"], atol=0.01)
        nose = item["segmentation"] == FaceClass.NOSE
        assert np.median(item["depth"][nose]) == pytest.approx(item["landmarks_3d"][30, 2], abs=0.03)
        assert_allclose(np.linalg.norm(item["normals"][nose], axis=1), 1, atol=0.01)


@pytest.mark.parametrize("format", ["webdataset", "parquet", "coco", "pts"])
def test_format_1_exports(tmp_path, format):
    assert export(FORMAT_1, tmp_path, format, splits="1,1") == {"train": 1, "validation": 1}


def test_a_format_1_mesh_reads():
    header = (
        b"ply\nformat binary_little_endian 1.0\nelement vertex 3\nproperty float x\nproperty float y\n"
        b"property float z\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n"
    )
    mesh = KINDS["mesh"].decode(header + struct.pack("<9fB3i", *range(9), 3, 2, 0, 1))
    assert (mesh.vertices[2].tolist(), mesh.triangles.tolist()) == ([6, 7, 8], [[2, 0, 1]])


def test_subjects_stay_in_their_splits():
    splitter = Splitter("90,5,5", seed=1)
    held_out = {subject: split for subject in range(40) if (split := splitter.split_of(subject)) != "train"}
    assert held_out == {15: "validation", 17: "test", 21: "test", 35: "validation"}
