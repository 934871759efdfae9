import dataclasses
import json

import pytest

from farm.datasets.fingerprint import dataset_fingerprint, scene_fingerprint
from farm.datasets.layout import KINDS, file_name, parse_name
from farm.datasets.verify import find_problems
from farm.datasets.writing import ForeignFile, NotReproduced, relabel_sample, repair_sample, store_sample
from farm.spec.job import JobSpec
from farm.store import open_store
from tests.datasets.samples import HEIGHT, SPEC, WIDTH, make_sample, make_spec, snapshot

GPU = "OPTIX NVIDIA L4"


@pytest.fixture
def store(store_url):
    return open_store(store_url)


@pytest.fixture
def folder(tmp_path):
    return open_store(tmp_path)


def test_names_go_both_ways():
    assert [file_name(7, kind) for kind in list(KINDS)[:4]] == [
        "000007.png",
        "000007_seg.png",
        "000007_ldmks.txt",
        "000007.json",
    ]
    for index in (0, 12_345_678):
        assert [parse_name(file_name(index, kind)) for kind in KINDS] == [(index, kind) for kind in KINDS]
    assert {parse_name(name) for name in ("7.png", "0000007.png", "000007.jpg", "manifest.json", ".png")} == {
        None
    }


def test_a_fingerprint_follows_only_what_decides_the_image():
    job = JobSpec.model_validate({"count": 9, "seed": 0, "size": [WIDTH, HEIGHT], "name": "x", "priority": 3})
    assert dataset_fingerprint(job) == dataset_fingerprint(SPEC)
    assert dataset_fingerprint(make_spec(size=64)) == dataset_fingerprint(make_spec(size=[64, 64]))
    others = [make_spec(), make_spec(seed=1), make_spec(size=64), make_spec(quality="draft")]
    assert len({scene_fingerprint(spec, index) for spec in others for index in (0, 1)}) == 8


def test_a_second_attempt_adopts_the_first(store):
    first = store_sample(store, SPEC, 3, make_sample(3), GPU)
    before = snapshot(store)
    assert store_sample(store, SPEC, 3, make_sample(3, noise=1), "CPU") == first
    assert snapshot(store) == before
    assert set(first.files) == set(before)
    assert find_problems(store, first) == []


def test_the_device_is_that_of_the_images_writer(folder):
    first = store_sample(folder, SPEC, 3, make_sample(3), GPU)
    for name in first.files.keys() - {"000003.png"}:
        folder.delete(name)
    assert store_sample(folder, SPEC, 3, make_sample(3, noise=1), "CPU") == first
    assert json.loads(folder.get("000003.json"))["device"] == GPU


def test_labels_that_differ_by_rounding_are_adopted(folder):
    sample = make_sample(3)
    first = store_sample(folder, SPEC, 3, sample, "CPU")
    nudged = dataclasses.replace(sample.labels, landmarks=sample.labels.landmarks + 2e-5)
    assert store_sample(folder, SPEC, 3, dataclasses.replace(sample, labels=nudged), "CPU") == first


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "rig"])
@pytest.mark.parametrize("content", ["junk", "another scene"])
def test_a_foreign_file_is_neither_adopted_nor_replaced(folder, kind, content):
    store_sample(folder, SPEC, 4, make_sample(4), "CPU")
    foreign = b"mine" if content == "junk" else folder.get(file_name(4, kind))
    folder.create(file_name(3, kind), foreign)
    with pytest.raises(ForeignFile, match=file_name(3, kind)):
        store_sample(folder, SPEC, 3, make_sample(3), "CPU")
    assert folder.get(file_name(3, kind)) == foreign


def test_a_repair_restores_the_very_bytes(store):
    record = store_sample(store, SPEC, 3, make_sample(3), "CPU")
    before = snapshot(store)
    store.delete("000003_ldmks.txt")
    store.replace("000003.png", before["000003.png"][:100])
    store.replace("000003.json", b"{}")
    assert repair_sample(store, SPEC, make_sample(3), "CPU", record) == record
    assert snapshot(store) == before


def test_a_repair_leaves_an_intact_image(folder):
    record = store_sample(folder, SPEC, 3, make_sample(3), GPU)
    folder.delete("000003.json")
    assert repair_sample(folder, SPEC, make_sample(3, noise=1), "CPU", record) == record


def test_a_late_repair_changes_nothing(store):
    record = store_sample(store, SPEC, 3, make_sample(3), "CPU")
    store.replace("000003.png", b"")
    mended = repair_sample(store, SPEC, make_sample(3, noise=1), GPU, record)
    before = snapshot(store)
    assert (mended.device, json.loads(before["000003.json"])["device"]) == (GPU, GPU)
    assert repair_sample(store, SPEC, make_sample(3, noise=2), "CPU", record) == mended
    assert snapshot(store) == before
    assert find_problems(store, mended) == []


def test_a_relabel_only_adds(folder):
    plain = store_sample(folder, make_spec(), 3, make_sample(3), GPU)
    before = snapshot(folder)
    record = relabel_sample(folder, make_spec(labels=["depth"]), make_sample(3).labels, plain)
    assert snapshot(folder) == before | {"000003_depth.exr": folder.get("000003_depth.exr")}
    assert (len(record.files), record.device, find_problems(folder, record)) == (5, GPU, [])


@pytest.mark.parametrize("lost", [[], ["000003_ldmks.txt"], ["000003_ldmks.txt", "000003.json"]])
def test_other_landmarks_are_refused(folder, lost):
    record = store_sample(folder, make_spec(), 3, make_sample(3), "CPU")
    for name in ["000003.png", *lost]:
        folder.delete(name)
    before = snapshot(folder)
    with pytest.raises(NotReproduced):
        repair_sample(folder, make_spec(), make_sample(4), "CPU", record)
    with pytest.raises(NotReproduced):
        relabel_sample(folder, SPEC, make_sample(4).labels, record)
    assert snapshot(folder) == before
