"""Repairs, relabels and deletes, by job and by place."""

import shutil
from pathlib import Path

import pytest

from farm.datasets.manifest import read_manifest
from farm.datasets.verify import verify
from farm.dispatch.closing import sweep_again
from farm.errors import Conflict
from farm.ledger import jobs, leases
from farm.service import places
from farm.service.submission import refusals
from farm.spec.job import JobSpec
from farm.store import FolderStore


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def changed(before, folder):
    now = contents(folder)
    return {name for name in before if name[0].isdigit() and now[name] != before[name]}


def render_into(rig, folder, condition=lambda job: job.ended, **spec):
    spec = JobSpec(**{"count": 4, "size": 16, "seed": 1} | spec)
    job, _ = places.begin(rig.farm.ledger, FolderStore(folder), spec)
    rig.serve(job)
    return rig.until(job, condition)


def test_a_repair_renders_just_what_is_damaged(rig):
    rig.director.plan(noisy=True)
    job = rig.until(rig.submit(6))
    assert rig.farm.repair(job.id) is None
    folder, before = Path(job.location), contents(job.location)
    (folder / "000001.png").unlink()
    (folder / "000004_seg.png").write_bytes(b"altered")

    repair = rig.farm.repair(job.id)
    with pytest.raises(Conflict, match=repair.id):
        rig.farm.extend(job.id, 9)
    repair = rig.until(repair.id)

    assert (repair.kind, repair.state, repair.usage.attempts) == ("repair", "succeeded", 2)
    assert changed(before, folder) == {"000001.png"}
    assert verify(FolderStore(folder)).ok
    assert read_manifest(FolderStore(folder)).usage["attempts"] == 8


def test_a_lost_manifest_comes_back_from_the_ledger(rig):
    job = rig.until(rig.submit(2))
    (Path(job.location) / "manifest.json").unlink()
    assert rig.farm.repair(job.id) is None
    assert verify(rig.farm.store(job.id)).samples == 2


def test_a_relabel_only_adds_files_and_later_images_get_them_too(rig):
    job = rig.until(rig.submit(3))
    before = contents(job.location)

    assert rig.until(rig.farm.relabel(job.id, ["depth"]).id).state == "succeeded"
    assert (changed(before, job.location), len(rig.director.renders(1))) == (set(), 3)
    rig.farm.extend(job.id, 4)
    rig.until(job.id)

    report = verify(rig.farm.store(job.id))
    assert (report.ok, report.files, report.manifest.spec["labels"]) == (True, 20, ["depth"])


def test_a_cancelled_relabel_announces_no_label(rig):
    job = rig.until(rig.submit(8))
    relabel = rig.farm.relabel(job.id, ["alpha"]).id
    rig.until(relabel, lambda job: job.counts.done)
    rig.farm.cancel(relabel)
    rig.until(relabel)

    report = verify(rig.farm.store(job.id))
    assert (report.ok, report.manifest.spec["labels"]) == (True, [])


def test_a_delete_outwaits_a_lost_lease_and_keeps_the_bill(rig):
    job = rig.submit(10)
    rig.until(job, lambda job: job.counts.done)
    leases.abandon(rig.farm.ledger, "", (), rig.clock())
    rig.farm.delete(job)
    rig.step(5)
    assert (rig.farm.job(job).state, rig.farm.job(job).waiting.reason) == ("deleting", "leases")

    rig.step(seconds=rig.settings.image_timeout)

    gone = rig.farm.job(job)
    assert (gone.state, Path(gone.location).exists(), rig.farm.jobs().items) == ("deleted", False, [])
    assert gone.usage.cost > 0


def test_a_file_that_lands_after_a_delete_is_swept_too(rig):
    job = rig.until(rig.submit(2)).id
    rig.farm.delete(job)
    rig.until(job, lambda job: job.state == "deleted")
    store = rig.farm.store(job)

    for seconds in (15, 3600):
        store.create("000001.png", b"late")
        rig.clock.now += seconds
        sweep_again(rig.farm.ledger)
        assert list(store.list()) == []


def test_a_delete_leaves_the_users_own_files(rig, tmp_path):
    folder = tmp_path / "faces"
    job = render_into(rig, folder)
    for name in ("notes.txt", "000099.png"):
        (folder / name).write_text("mine")
    jobs.release(rig.farm.ledger, job.id, gone=True)

    assert rig.farm.delete(job.id).state == "deleted"
    assert set(contents(folder)) == {"notes.txt", "000099.png"}


def test_an_old_job_cannot_touch_the_dataset_that_took_its_place(rig, tmp_path):
    folder = tmp_path / "faces"
    old = render_into(rig, folder)
    shutil.rmtree(folder)
    render_into(rig, folder)
    before = contents(folder)

    with pytest.raises(Conflict, match="another job's dataset"):
        rig.farm.extend(old.id, 9)
    assert rig.farm.delete(old.id).state == "deleted"
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"seed": 2}, "its seed is 1, not 2"),
        ({"size": 24}, "its size is 16"),
        ({"count": 3}, "count of 4"),
        ({"labels": ["uv"]}, "relabel"),
    ],
)
def test_a_folder_with_another_dataset_is_refused_and_untouched(rig, tmp_path, spec, words):
    render_into(rig, tmp_path / "faces")
    before = contents(tmp_path / "faces")
    with pytest.raises(Conflict, match=words):
        render_into(rig, tmp_path / "faces", **spec)
    assert contents(tmp_path / "faces") == before


@pytest.mark.parametrize("name", ["000002.png", "manifest.json"])
def test_a_folder_with_files_in_the_way_is_refused_and_untouched(rig, tmp_path, name):
    folder = tmp_path / "faces"
    folder.mkdir()
    (folder / name).write_text("{}")
    with pytest.raises(Conflict, match=name), refusals():
        render_into(rig, folder)
    assert (contents(folder), rig.farm.jobs().items) == ({name: b"{}"}, [])


def test_a_folder_in_which_nothing_was_rendered_takes_another_spec(rig, tmp_path):
    render_into(rig, tmp_path / "faces", lambda job: True, seed=5)
    assert render_into(rig, tmp_path / "faces", seed=6).state == "succeeded"


def test_another_farm_resumes_a_folder_with_its_drawn_seed(make_rig, tmp_path):
    first = make_rig("first")
    first.pool.add("a")
    begun = render_into(first, tmp_path / "faces", lambda job: job.counts.done == 2, seed=None)
    second = make_rig("second")
    second.pool.add("a")

    job = render_into(second, tmp_path / "faces", seed=None)

    assert (job.state, job.spec["seed"]) == ("succeeded", begun.spec["seed"])
    assert [render["index"] for render in second.director.renders(job.spec["seed"])] == [2, 3]


def test_a_farm_that_never_saw_a_dataset_repairs_it(make_rig, tmp_path):
    first = make_rig("first")
    first.pool.add("a")
    cost = render_into(first, tmp_path / "faces").usage.cost
    store = FolderStore((tmp_path / "faces").rename(tmp_path / "moved"))
    store.delete("000003.json")
    second = make_rig("second")
    second.pool.add("a")

    dataset = places.known_dataset(second.farm.ledger, store, read_manifest(store))
    repair = second.until(second.farm.revisit(dataset, images=verify(store).damaged).id)

    assert verify(store).ok
    assert second.farm.overview().usage.cost == repair.usage.cost
    assert read_manifest(store).usage["cost"] == pytest.approx(cost + repair.usage.cost)
