import io
import json
import re
from collections import Counter
from contextlib import chdir

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from farm.datasets.export import export
from farm.datasets.export.coco import _run_lengths
from farm.datasets.export.splits import SPLITS, Splitter
from farm.datasets.layout import KINDS
from farm.datasets.manifest import DatasetError
from farm.store import open_store
from tests.datasets.samples import HEIGHT, VIEWS, WIDTH, make_sample, make_spec, write_dataset

SIZES = {"train": 12, "validation": 4, "test": 4}
pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    write_dataset(folder, range(20))
    return folder


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    """Hugging Face's library, offline and with a cache of its own."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "HF_HUB_DISABLE_TELEMETRY"):
            patch.setenv(name, "1")
        patch.setenv("HF_HOME", str(tmp_path_factory.mktemp("huggingface")))
        import datasets

        yield datasets


def exported(source, folder, format):
    """Export, and run the card's example, which must end on a sample's landmarks."""
    assert export(source, folder, format, splits="60,20,20", shard_size=5) == SIZES
    card = (folder / "README.md").read_text()
    with chdir(folder):
        exec(re.search(r"```python\n(.*?)```", card, re.DOTALL)[1], names := {})
    assert len(names["landmarks"]) >= 68
    return card


def assert_splits(indices):
    assert {split: len(found) for split, found in indices.items()} == SIZES
    assert sorted(index for found in indices.values() for index in found) == list(range(20))
    assert sum(len({index // VIEWS for index in found}) for found in indices.values()) == 20 // VIEWS


def test_webdataset_reads_its_export(source, tmp_path):
    import webdataset

    exported(source, tmp_path, "webdataset")
    assert len(list(tmp_path.glob("train-*.tar"))) == 3
    indices = {}
    for split in SPLITS:
        shards = sorted(map(str, tmp_path.glob(f"{split}-*.tar")))
        for sample in webdataset.WebDataset(shards, shardshuffle=False).decode():
            original = make_sample(sample["json"]["index"])
            indices.setdefault(split, []).append(int(sample["__key__"]))
            assert_array_equal(Image.open(io.BytesIO(sample["png"])), original.image)
            assert_array_equal(Image.open(io.BytesIO(sample["seg.png"])), original.labels.segmentation)
            assert_array_equal(sample["dense_landmarks.npy"], original.labels.extras["dense_landmarks"])
    assert_splits(indices)


def test_hugging_face_reads_the_parquet_export(source, tmp_path, datasets):
    exported(source, tmp_path, "parquet")
    loaded = datasets.load_dataset(str(tmp_path))
    assert_splits({split: list(rows["index"]) for split, rows in loaded.items()})
    for row in loaded["train"]:
        original = make_sample(row["index"])
        assert_array_equal(row["image"], original.image)
        assert_array_equal(row["segmentation"], original.labels.segmentation)
        assert_array_equal(row["landmarks"], original.labels.landmarks)
        assert_array_equal(KINDS["depth"].decode(row["depth"]), original.labels.extras["depth"])
        assert json.loads(row["metadata"])["attributes"] == {"age": 30}


def test_pycocotools_reads_the_coco_export(source, tmp_path):
    exported(source, tmp_path, "coco")
    faces = {split: COCO(tmp_path / f"annotations/keypoints_{split}.json") for split in SPLITS}
    assert_splits({split: coco.getImgIds() for split, coco in faces.items()})
    parts = COCO(tmp_path / "annotations/instances_train.json")
    for index, image in parts.imgs.items():
        original = make_sample(index)
        assert_array_equal(Image.open(tmp_path / "train" / image["file_name"]), original.image)
        classes = sum(parts.annToMask(part) * part["category_id"] for part in parts.imgToAnns[index])
        assert_array_equal(classes, original.labels.segmentation)
        (face,) = faces["train"].imgToAnns[index]
        for region in [face, *parts.imgToAnns[index]]:
            assert coco_mask.toBbox(region["segmentation"]).tolist() == region["bbox"]
            assert coco_mask.area(region["segmentation"]) == region["area"]
        points, landmarks = np.reshape(face["keypoints"], (70, 3)), original.labels.landmarks
        inside = ((landmarks >= -0.5) & (landmarks < [WIDTH - 0.5, HEIGHT - 0.5])).all(axis=1)
        assert_array_equal(points[inside, :2], landmarks[inside])
        assert_array_equal(
            points[:, 2], inside * (1 + np.array(original.labels.metadata["landmarks_visible"]))
        )

    perfect = faces["train"].loadRes([face | {"score": 1} for face in faces["train"].anns.values()])
    scoring = COCOeval(faces["train"], perfect, "keypoints")
    scoring.params.kpt_oks_sigmas = np.full(70, 0.025)
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)


@given(arrays(np.bool_, array_shapes(min_dims=2, max_dims=2, max_side=60)))
def test_run_lengths_equal_pycocotools(mask):
    assert _run_lengths(mask) == coco_mask.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()


def test_pts_files_count_from_one(source, tmp_path):
    exported(source, tmp_path, "pts")
    assert_splits({split: [int(path.stem) for path in tmp_path.glob(f"{split}/*.png")] for split in SPLITS})
    for path in tmp_path.glob("*/*.pts"):
        lines = path.read_text().splitlines()
        assert [*lines[:3], lines[-1]] == ["version: 1", "n_points:  68", "{", "}"]
        assert_allclose(
            np.loadtxt(lines[3:-1]), make_sample(int(path.stem)).labels.landmarks[:68] + 1, atol=1e-9
        )


def test_the_card_tells_spec_conventions_credits_energy_and_cost(source, tmp_path):
    card = exported(source, tmp_path, "pts")
    for fact in (
        '"seed": 0',
        "top-left pixel",
        "MakeHuman",
        "0.0125",
        "estimated",
        "0.42",
        "USD",
        "13 `hair`",
    ):
        assert fact in card


@given(st.integers(0, 2**53 - 1), st.sampled_from(["80,10,10", "0.8, .1, 0.1", "8/1/1", "80%,10%,10%"]))
def test_shares_are_exact_however_they_are_typed(seed, shares):
    splits = list(map(Splitter(shares, seed).split_of, range(50)))
    assert Counter(splits) == {"train": 40, "validation": 5, "test": 5}
    assert splits == list(map(Splitter("80,10,10", seed).split_of, range(50)))


@pytest.mark.parametrize("shares", ["", "0,0,0", "1,1,1,1", "-1,2", "a", "1e99,1", "999999,1,0.000001"])
def test_bad_shares_are_refused(source, tmp_path, shares):
    with pytest.raises(DatasetError, match=r"[Ss]plits"):
        export(source, tmp_path / "out", "pts", splits=shares)
    assert not any(tmp_path.iterdir())


def test_a_folder_in_use_is_left_alone(source, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(DatasetError, match="new or empty folder"):
        export(source, tmp_path, "coco")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_damaged_dataset_exports_nothing(store_url, tmp_path):
    write_dataset(store_url, range(3), spec=make_spec())
    assert export(store_url, tmp_path / "whole", "parquet", splits="1") == {"train": 3}
    open_store(store_url).replace("000002.png", b"")
    with pytest.raises(DatasetError, match=r"000002\.png does not match"):
        export(store_url, tmp_path / "out", "parquet")
    assert not (tmp_path / "out").exists()
