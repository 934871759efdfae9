"""Designs through the farm, on a real ledger, dispatcher and worker."""

import cv2
import numpy as np
import pytest
from farm_workers.blender.renderer import CyclesRenderer

from farm.assets.views import Upload
from farm.datasets.reader import Dataset
from farm.datasets.verify import verify
from farm.designs.rig import read_rig
from farm.errors import Conflict, Invalid
from farm.service import places
from farm.spec.job import JobSpec
from farm.spec.loading import validate
from farm.store import FolderStore
from tests.assets import files
from tests.designs.rig_files import DISTORTION, MATRIX, calibration, glb
from tests.farm_rig import IMAGE_SECONDS, make_rig, rig  # noqa: F401

AXES = {"expression": {"count": 73}}


@pytest.fixture
def farm(rig):  # noqa: F811
    return rig


def job(**fields):
    return validate(JobSpec, {"seed": 1, "size": 16} | fields)


def add(farm, name, data, kind=None):
    farm.farm.assets.add(name.partition(".")[0], data, Upload(filename=name, kind=kind))


def time_images(farm):
    farm.until(farm.farm.probe(job(design="E", axes=AXES)).id)


def test_one_probe_prices_every_design(farm):
    time_images(farm)
    estimate = farm.farm.estimate(job(design="ExI,V", axes=AXES))
    rows = {row.design: row for row in estimate.designs}
    assert (estimate.count, len(rows), rows["VxI,E"].count, rows["E,V,I"].count) == (5547, 12, 5473, 220)
    assert rows["ExI,V"].usage == estimate.usage
    assert rows["E,V,I"].usage.wall_seconds == pytest.approx(220 * IMAGE_SECONDS)


@pytest.mark.parametrize("limit", ["minutes", "kwh", "cost"])
def test_a_budget_buys_as_many_images_as_it_covers(farm, limit):
    time_images(farm)
    price = farm.farm.estimate(job(design="ExI,V", axes=AXES, count=922))
    amount = {"minutes": price.seconds / 60, "kwh": price.usage.kwh, "cost": price.usage.cost}[limit]
    spec = job(design="ExI,V", axes=AXES, downsample={limit: amount * 1.0005})
    submitted = farm.farm.submit(spec)
    assert (
        farm.farm.estimate(spec).count
        == submitted.counts.total
        == submitted.spec["downsample"]["count"]
        == 922
    )
    with pytest.raises(Invalid, match="needs 73 to keep its lone axes whole"):
        farm.farm.submit(job(design="ExI,V", axes=AXES, downsample={limit: amount / 20}))
    with pytest.raises(Invalid, match="submit a new job"):
        farm.farm.extend(submitted.id, 1000)


def test_a_budget_on_a_new_farm_starts_a_probe(farm):
    spec = job(design="ExI", downsample={"minutes": 1})
    with pytest.raises(Conflict, match="now times a few"):
        farm.farm.submit(spec)
    [probe] = farm.farm.jobs().items
    farm.until(probe.id)
    assert farm.farm.submit(spec).counts.total >= 60 / IMAGE_SECONDS


def begin(farm, store, affordable, **fields):
    spec = job(design="ExI", **fields)
    fitted = places.fit_to_budget(farm.farm.ledger, store, spec, lambda it: min(affordable, it.count))
    return farm.farm.job(places.begin(farm.farm.ledger, store, fitted)[0])


def test_a_folder_keeps_the_count_that_its_budget_bought(farm, tmp_path):
    store = FolderStore(tmp_path / "out")
    first = begin(farm, store, 100, downsample={"cost": 1})
    again = begin(farm, store, 90, downsample={"cost": 1})
    assert (again.id, again.counts.total, again.spec["downsample"]["cost"]) == (first.id, 100, None)


@pytest.mark.parametrize(
    "first",
    [{}, {"count": 8}, {"downsample": {"cost": 5}}],
    ids=["the whole design", "a glimpse", "another budget"],
)
def test_a_budget_does_not_take_over_a_count_that_it_did_not_buy(farm, tmp_path, first):
    store = FolderStore(tmp_path / "out")
    begun = begin(farm, store, 500, **first)
    farm.serve(begun.id)
    farm.until(begun.id, lambda job: job.counts.done)
    with pytest.raises(Conflict, match="different dataset: its downsample is"):
        begin(farm, store, 100, downsample={"cost": 1})


def test_assets_that_do_not_fit_the_design_are_refused_at_once(farm):
    add(farm, "cameras.yml", calibration())
    add(farm, "cameras.xml", calibration(".xml", image_width=130))
    add(farm, "take.csv", files.recording(JawOpen=0.5))
    with pytest.raises(Invalid, match="takes one camera"):
        farm.farm.submit(job(design="E", assets={"camera": "cameras"}))
    with pytest.raises(Invalid, match="recordings of 2 rows"):
        farm.farm.submit(job(design="E", assets={"expression": "take"}))


def test_brought_assets_make_a_dataset_that_stands_alone_and_can_be_mended(farm, monkeypatch):
    monkeypatch.setattr("tests.fake_renderer.FakeRenderer", CyclesRenderer)
    farm.pool.available.pop()  # A process has one Blender.
    add(farm, "ann.glb", glb({"face": files.flat((200, 200, 200))}), "rig")
    add(farm, "lens.yml", calibration())
    add(farm, "blue.hdr", files.panorama((0.1, 0.1, 1)))
    add(farm, "take.csv", b"JawOpen,BrowDownLeft\n0.25,0\n0.5,0.75\n0.25,0\n")
    fields = {
        "design": "E,V", "quality": "draft", "film": {"white_balance": 0},
        "axes": {"viewpoint": {"count": 2}, "illumination": {"lamps": []}},
        "assets": {"rig": "ann", "camera": "lens", "hdri": "blue", "expression": "take"},
    }  # fmt: skip
    done = farm.until(farm.farm.submit(validate(JobSpec, fields)).id)
    assert (done.state, done.counts.total) == ("succeeded", 3 + 2), done.error
    store = farm.farm.store(done.id)
    original = store.get("000000_rig.npz")
    store.delete("000000_rig.npz")
    farm.until(farm.farm.repair(done.id).id)
    farm.until(farm.farm.relabel(done.id, ["mesh"]).id)
    with pytest.raises(Invalid, match="no `eye_parts`"):
        farm.farm.relabel(done.id, ["eye_parts"])
    assert verify(store).ok and store.get("000000_rig.npz") == original

    dataset = Dataset(done.location)
    actor, weights = read_rig(dataset), []
    assert actor.calibration == actor.camera.lens and actor.camera.distortion == tuple(DISTORTION)
    for position, sample in enumerate(dataset):
        told = dataset.metadata(position)
        weights.append([told["expression"][name] for name in actor.names])
        vertices, camera = actor.posed(np.array(weights[-1])), told["camera"]
        rvec, tvec = cv2.Rodrigues(np.array(camera["rotation"]))[0], np.array(camera["translation"])
        pixels = cv2.projectPoints(
            vertices[actor.landmarks], rvec, tvec, MATRIX, np.array(camera["distortion"])
        )[0]
        np.testing.assert_allclose(sample["landmarks"], pixels[:, 0], atol=1e-3)
        np.testing.assert_allclose(
            sample["mesh"].vertices, vertices @ np.transpose(camera["rotation"]) + tvec, atol=1e-6
        )
        inside = cv2.erode(sample["segmentation"], np.ones((3, 3))) > 0
        outside = cv2.dilate(sample["segmentation"], np.ones((3, 3))) == 0
        red, _, blue = sample["image"].astype(int).transpose(2, 0, 1)
        assert (blue > red)[inside].mean() > 0.99
        assert red[outside].std() == pytest.approx(255 / 12**0.5, rel=0.1)
    assert weights == [[0, 0]] * 3 + [[0.5, 0.75], [0.25, 0]]

    farm.farm.delete(done.id)
    farm.until(done.id)
    assert not list(store.list())
