import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal

from farm.datasets.manifest import DatasetError
from farm.datasets.preview import PALETTE, Tile, contact_sheet, preview
from farm.datasets.reader import Dataset
from tests.datasets.samples import make_sample, make_spec, write_dataset
from tests.servers import require_module


def test_every_label_comes_back_exactly(store_url):
    write_dataset(store_url, [0, 3], count=5)
    dataset = pickle.loads(pickle.dumps(Dataset(store_url)))
    sample, item = make_sample(3), dataset[np.int64(-1)]
    assert [item["index"] for item in dataset] == [0, 3]
    assert_array_equal(item["image"], sample.image, strict=True)
    assert_array_equal(item["segmentation"], sample.labels.segmentation, strict=True)
    assert_array_equal(item["landmarks"], sample.labels.landmarks, strict=True)
    assert_equal({label: item[label] for label in sample.labels.extras}, sample.labels.extras)
    assert_array_equal(item["head_pose"], [3, 2, 3])
    assert dataset.metadata(1).items() >= sample.labels.metadata.items()
    # PyTorch warns about an array that it can't write to.
    assert all(value.flags.writeable for value in item.values() if isinstance(value, np.ndarray))
    with pytest.raises(IndexError):
        dataset[2]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_feeds_a_data_loader_with_several_processes(store_url):
    torch = require_module("torch")
    write_dataset(store_url, range(6))
    loader = torch.utils.data.DataLoader(Dataset(store_url), batch_size=2, num_workers=2, timeout=120)
    batches = list(loader)
    assert [batch["index"].tolist() for batch in batches] == [[0, 1], [2, 3], [4, 5]]
    assert_array_equal(batches[2]["image"][1], make_sample(5).image)
    assert batches[0]["landmarks_3d"].shape == (2, 70, 3)


def test_reads_only_the_kinds_asked_for(tmp_path):
    write_dataset(tmp_path, range(1), spec=make_spec())
    (tmp_path / "000000_seg.png").write_bytes(b"\x89PNG")
    assert set(Dataset(tmp_path, ["image"])[0]) == {"index", "image"}
    with pytest.raises(DatasetError, match=r"000000_seg\.png can't be decoded"):
        Dataset(tmp_path)[0]
    with pytest.raises(DatasetError, match="has no depth"):
        Dataset(tmp_path, ["depth"])


def test_reading_loads_neither_blender_nor_ray():
    script = "import sys, farm.datasets.reader; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"bpy", "ray", "fastapi", "sqlalchemy", "boto3", "numba"} & set(loaded)


def test_labels_are_drawn_where_they_are():
    classes = np.zeros((32, 32), np.uint8)
    classes[24:] = 13
    tile = Tile(np.zeros((32, 32, 3), np.uint8), classes, np.tile([9.0, 5.0], (70, 1)))
    picture = np.array(contact_sheet([tile], tile=256, overlay="over"))[4:-4, 4:-4].astype(float)
    weights = picture[:128].sum(axis=2)
    centre = [np.average(axis, weights=weights) for axis in np.indices(weights.shape)]
    assert centre == pytest.approx([5 * 8 + 3.5, 9 * 8 + 3.5], abs=0.4)
    assert picture[240, 128] == pytest.approx(PALETTE[13] * 0.42, abs=1)


def test_previews_a_dataset(tmp_path):
    write_dataset(tmp_path, range(6), spec=make_spec())
    assert preview(tmp_path, tile=40).size == (4 * 44 + 4, 3 * 36 + 4)
    with pytest.raises(DatasetError, match="has 6 samples"):
        preview(tmp_path, start=6)
