import json

import pytest

from farm.datasets.manifest import (
    DatasetError,
    Generator,
    NoDataset,
    read_manifest,
    read_records,
    write_manifest,
)
from farm.datasets.reader import Dataset
from farm.datasets.verify import Problem, verify
from farm.faces.version import CREDITS
from farm.store import FolderStore, StoreUnavailable, open_store
from tests.datasets.samples import SPEC, make_spec, write_dataset


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_lists_the_gaps(tmp_path):
    records = write_dataset(tmp_path, [1, 2, 5], count=10_000_000)
    store = open_store(tmp_path)
    manifest = read_manifest(store)
    assert [(gap.first, gap.last) for gap in manifest.gaps] == [(0, 0), (3, 4), (6, 9_999_999)]
    assert manifest.index_ranges() == [range(1, 3), range(5, 6)]
    assert list(read_records(store, manifest)) == records
    assert manifest.renderable_spec() == SPEC


def test_credits_a_users_assets_after_its_own(tmp_path):
    credit = {"asset": "A hat", "source": "Its maker", "licence": "CC-BY-4.0"}
    write_manifest(open_store(tmp_path), SPEC, 1, [], credits=[credit])
    assert read_manifest(open_store(tmp_path)).credits == [*CREDITS, credit]


def test_a_crash_before_the_manifest_leaves_the_old_snapshot(tmp_path):
    class Crashing(FolderStore):
        def replace(self, key, data):
            if key == "manifest.json":
                raise StoreUnavailable
            super().replace(key, data)

    records = write_dataset(tmp_path, range(3))
    store = open_store(tmp_path)
    with pytest.raises(StoreUnavailable):
        write_manifest(Crashing(tmp_path), SPEC, 3, records[:2])
    assert (verify(store).ok, verify(store).samples) == (True, 3)
    write_manifest(store, SPEC, 3, records[:2], failures={2: "crashed"})
    assert (verify(store).samples, len(list(tmp_path.glob("*.jsonl")))) == (2, 1)


def test_verify_tells_what_is_wrong(store_url):
    write_dataset(store_url, range(4), spec=make_spec())
    store = open_store(store_url)
    assert (verify(store).ok, verify(store).files) == (True, 16)
    store.delete("000000_seg.png")
    store.replace("000001.png", store.get("000001.png")[:-1])
    store.replace("000003.json", store.get("000003.json").replace(b"30", b"31"))
    report = verify(store)
    assert report.problems == [
        Problem(0, "000000_seg.png", "missing"),
        Problem(1, "000001.png", "truncated"),
        Problem(3, "000003.json", "altered"),
    ]
    assert (report.ok, report.damaged) == (False, [0, 1, 3])


def test_checksums_that_lost_a_line_are_noticed(tmp_path):
    write_dataset(tmp_path, range(2))
    (path,) = tmp_path.glob("*.jsonl")
    path.write_text(path.read_text().splitlines(keepends=True)[0])
    with pytest.raises(DatasetError, match="itself damaged"):
        verify(open_store(tmp_path))


def test_another_releases_dataset_is_read_but_not_rendered_into(tmp_path):
    records = write_dataset(tmp_path, range(2))
    spec = {"seed": 0, "size": [40, 32], "labels": [], "renamed_since": 1}
    generator = Generator(release="0.0.7", version=0, assets={})
    write_manifest(open_store(tmp_path), spec, 2, records, generator=generator, fingerprint="theirs")
    edit_manifest(tmp_path, unknown_key=1)
    assert verify(open_store(tmp_path)).ok
    assert Dataset(tmp_path)[1]["index"] == 1
    with pytest.raises(DatasetError, match=r"facefarm 0\.0\.7"):
        read_manifest(open_store(tmp_path)).renderable_spec()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 99}, "Upgrade"),
        ({"format": "other"}, "not a Facefarm manifest"),
        ({"count": None}, "damaged: count"),
    ],
)
def test_a_manifest_that_cant_be_used_says_why(tmp_path, changes, message):
    with pytest.raises(NoDataset):
        read_manifest(open_store(tmp_path))
    write_dataset(tmp_path, range(1))
    edit_manifest(tmp_path, **changes)
    with pytest.raises(DatasetError, match=message):
        read_manifest(open_store(tmp_path))
