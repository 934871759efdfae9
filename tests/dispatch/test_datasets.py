"""Repairs, relabels and deletes, by job and by place."""

import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from farm_workers.attempt import Attempts

from farm.datasets.manifest import read_manifest
from farm.datasets.verify import verify
from farm.dispatch.closers import THREADS
from farm.dispatch.closing import sweep_again
from farm.dispatch.duty import Duty
from farm.errors import Conflict
from farm.ledger import jobs, leases
from farm.service import places
from farm.service.submission import refusals
from farm.spec.job import JobSpec
from farm.store import FolderStore, StoreUnavailable
from farm.work import Lease
from tests.servers import wait_until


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


@pytest.mark.parametrize("action", ["extend", "resume"])
@pytest.mark.parametrize(
    "lose",
    [
        shutil.rmtree,
        lambda folder: (folder / "000000_seg.png").unlink(),
        lambda folder: (folder / "000000.png").write_bytes(b""),
    ],
    ids=["emptied", "removed", "truncated"],
)
def test_a_job_that_has_lost_files_fails_until_it_is_repaired(rig, action, lose):
    job = rig.submit(8)
    if action == "resume":
        rig.until(job, lambda job: job.counts.done)
        rig.farm.pause(job)
    lose(
        Path(
            rig.until(
                job, lambda job: job.ended or (job.state == "paused" and not job.counts.running)
            ).location
        )
    )

    rig.farm.extend(job, 9) if action == "extend" else rig.farm.resume(job)
    failed = rig.until(job)

    assert failed.state == "failed"
    assert (
        f"{len(verify(rig.farm.store(job)).damaged)} of {failed.counts.total} images have lost"
        in failed.error
    )
    assert rig.until(rig.farm.repair(job).id).state == "succeeded"
    assert (rig.farm.job(job).state, rig.farm.job(job).error) == ("succeeded", None)
    assert verify(rig.farm.store(job)).ok


def test_a_repair_makes_no_job_whole_that_has_since_lost_more(rig):
    job = rig.until(rig.submit(2))
    Path(job.location, "000000.png").unlink()
    rig.until(rig.farm.extend(job.id, 3).id)
    repair = rig.farm.repair(job.id)
    Path(job.location, "000001.png").unlink()

    assert "first image 1" in rig.until(repair.id).error
    assert rig.farm.job(job.id).state == "failed"
    rig.until(rig.farm.repair(job.id).id)
    assert rig.farm.job(job.id).state == "succeeded"


def test_a_retry_looks_again_for_lost_files_and_renders_nothing(rig, tmp_path):
    job = rig.until(rig.submit(2))
    image = Path(job.location, "000001.png")
    away = image.rename(tmp_path / "away.png")
    rig.until(rig.farm.extend(job.id, 3).id)

    assert "first image 1" in rig.until(rig.farm.retry(job.id).id).error
    away.rename(image)
    assert rig.until(rig.farm.retry(job.id).id).state == "succeeded"
    assert len(rig.director.renders(1)) == 3


def test_deletes_that_take_long_hold_up_no_other_job(rig, monkeypatch):
    doomed = [rig.until(rig.submit(1)).id for _ in range(THREADS + 1)]
    release, delete_all = threading.Event(), FolderStore.delete_all
    monkeypatch.setattr(FolderStore, "delete_all", lambda *given: release.wait() and delete_all(*given))
    for job in doomed:
        rig.farm.delete(job)
    other, duty = rig.submit(2), Duty(rig.farm.ledger, rig.settings, "")
    rig.dispatcher.crew.disband("Another dispatcher takes over")
    rig.clock.now += 60

    def states(*job_ids):
        return {rig.farm.job(job).state for job in job_ids}

    monkeypatch.setattr(rig.pool, "poll", lambda seconds, poll=rig.pool.poll: time.sleep(0.01) or poll(0))
    with ThreadPoolExecutor(1) as background:
        background.submit(duty.run, lambda: rig.pool)
        try:
            wait_until(lambda: states(other) == {"succeeded"}, "the other job", 60)
            assert states(*doomed) == {"deleting"}
            release.set()
            wait_until(lambda: states(*doomed) == {"deleted"}, "the deletes", 60)
        finally:
            release.set()
            duty.stop(0)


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


@pytest.mark.parametrize("names", [["000000.png"], ["000000.png", "000000_seg.png", "manifest.json"]])
def test_a_delete_spares_files_that_the_user_has_since_put_in_its_place(rig, tmp_path, names):
    folder = tmp_path / "faces"
    job = render_into(rig, folder)
    jobs.release(rig.farm.ledger, job.id, gone=True)
    folder.rename(tmp_path / "moved")
    folder.mkdir()
    for name in names:
        (folder / name).write_text("{}")

    assert rig.farm.delete(job.id).state == "deleted"
    assert set(contents(folder)) == set(names)


def test_a_delete_spares_a_kind_of_label_that_the_dataset_never_had(rig, tmp_path):
    folder = tmp_path / "faces"
    job = render_into(rig, folder)
    jobs.release(rig.farm.ledger, job.id, gone=True)
    (folder / "000000_depth.exr").write_text("mine")

    rig.farm.delete(job.id)
    assert set(contents(folder)) == {"000000_depth.exr"}


def test_another_programs_manifest_is_never_replaced(rig):
    job = rig.until(rig.submit(2))
    manifest = Path(job.location) / "manifest.json"
    manifest.write_text('{"mine": true}')

    rig.farm.extend(job.id, 3)
    assert rig.until(job.id).state == "failed"
    assert manifest.read_text() == '{"mine": true}'


def test_a_worker_that_cannot_see_the_folder_writes_nothing(tmp_path):
    folder = tmp_path / "faces"
    spec = JobSpec(count=1, size=16, seed=1).dataset().model_dump_json()
    lease = Lease(1, "job", "render", spec, str(folder), [0], 9, 9, 9e9, marker=str(folder / "marker"))
    with pytest.raises(StoreUnavailable, match="don't share the folder"):
        Attempts(None, lease, None, tmp_path).run(0)
    assert not folder.exists()


def half_relabelled(rig):
    job = rig.until(rig.submit(40))
    relabel = rig.farm.relabel(job.id, ["alpha"])
    rig.until(relabel.id, lambda relabel: relabel.counts.done)
    rig.farm.cancel(relabel.id)
    assert rig.until(relabel.id).counts.done < 40
    return job, relabel


@pytest.mark.parametrize("mend", ["repair", "relabel"])
def test_the_files_of_a_cancelled_relabel_can_be_made_again(rig, mend):
    job, _ = half_relabelled(rig)
    for path in Path(job.location).glob("*_alpha.png"):
        path.unlink()
    mending = rig.farm.repair(job.id) if mend == "repair" else rig.farm.relabel(job.id, ["alpha"])
    assert rig.until(mending.id).state == "succeeded"
    assert verify(rig.farm.store(job.id)).ok


def test_a_relabel_is_not_retried_on_a_dataset_that_has_grown(rig):
    job, relabel = half_relabelled(rig)
    rig.farm.extend(job.id, 42)
    rig.until(job.id)
    with pytest.raises(Conflict, match="has grown"):
        rig.farm.retry(relabel.id)
