import errno
import os

import pytest

from farm.datasets.manifest import read_manifest
from farm.datasets.verify import verify
from farm.dispatch import policy
from farm.dispatch.pool import Died
from farm.ledger import leases


def outcomes(rig, job):
    return [(attempt.index, attempt.outcome) for attempt in rig.farm.attempts(job).items if attempt.error]


def test_a_bad_seed_is_set_aside_after_three_tries(rig):
    rig.director.plan(**{"raise": [[1, 2]]})

    job = rig.until(rig.submit(6))

    assert (job.state, job.counts.done, job.counts.failed) == ("failed", 5, 1)
    assert outcomes(rig, job.id) == [(2, "sample")] * 3
    assert job.usage.failed.attempts == 3
    [group] = rig.farm.failures(job.id)
    assert "Cannot draw image 2" in group.error
    assert "Traceback" in group.log
    manifest = read_manifest(rig.farm.store(job.id))
    assert [(gap.first, gap.last) for gap in manifest.gaps] == [(2, 2)]
    assert verify(rig.farm.store(job.id)).ok

    rig.director.plan()
    rig.farm.retry(job.id)
    assert rig.until(job.id).state == "succeeded"


@pytest.mark.parametrize(("how", "words"), [("deadly", "crashed"), ("stuck", "hung")])
def test_a_crash_or_a_hang_counts_against_the_image_in_flight(make_rig, how, words):
    rig = make_rig(lease_seconds=15, image_timeout=20)
    rig.pool.add("a")
    getattr(rig.pool, how).add(3)

    job = rig.until(rig.submit(12))

    assert outcomes(rig, job.id) == [(3, "sample")] * 3
    assert job.counts.done == 11
    assert words in job.error
    assert rig.farm.failures(job.id)[0].log == "Segmentation fault"
    assert job.usage.failed.cost > 0


def test_a_worker_that_fails_the_known_good_scene_takes_the_blame(rig):
    rig.director.plan(broken=True)
    job = rig.submit(2)
    rig.step(5)

    assert [worker.state for worker in rig.farm.workers().items] == ["quarantined"] * 2
    assert rig.farm.job(job).waiting.reason == "workers_quarantined"
    assert [sample.tries for sample in rig.farm.samples(job, state="pending").items] == [0, 0]

    rig.director.plan()
    rig.step(seconds=rig.settings.quarantine_seconds)
    assert rig.until(job).state == "succeeded"


def test_a_crash_on_a_broken_node_costs_the_image_no_try(make_rig):
    rig = make_rig()
    rig.pool.add("a")
    rig.pool.deadly.add(0)
    rig.pool.broken.add("a")
    job = rig.submit(1)

    rig.step(6)

    assert outcomes(rig, job) == [(0, "worker")]
    assert rig.farm.sample(job, 0).tries == 0


@pytest.mark.parametrize(("preempted", "kind"), [(True, "preemption"), (False, "infrastructure")])
def test_a_lost_node_costs_the_image_no_try(make_rig, preempted, kind):
    rig = make_rig()
    rig.pool.add("a")
    job = rig.submit(1)
    rig.until(job, lambda job: job.counts.running)
    [(worker, _)] = rig.pool.calls
    rig.pool.calls[0] = worker, lambda: Died(preempted)
    rig.pool.available.clear()

    rig.step(2)

    assert outcomes(rig, job) == [(0, kind)]
    assert rig.farm.sample(job, 0).tries == 0


def test_a_draining_node_finishes_its_images_and_gets_no_more(rig):
    job = rig.submit(10)
    rig.until(job, lambda job: job.counts.running)
    rig.pool.available.clear()

    rig.step(3)

    assert (rig.farm.job(job).counts.done, rig.farm.job(job).usage.failed.attempts, rig.pool.workers) == (
        2,
        0,
        {},
    )


def test_a_job_whose_images_all_fail_stops_early(rig):
    rig.director.plan(**{"raise": [[1, index] for index in range(100)]})

    job = rig.until(rig.submit(1_000_000))

    assert job.state == "failed"
    assert job.error.startswith("Stopped early")
    assert "Cannot draw image" in job.error
    assert job.usage.attempts <= (policy.EARLY_FAILURES + 2) * policy.TRIES


def test_a_full_disk_makes_the_job_wait_and_fails_no_image(rig, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    job = rig.submit(6)
    rig.until(job, lambda job: job.counts.done)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        rig.step(40)
        waiting = rig.farm.job(job)

    assert (waiting.state, waiting.waiting.reason, waiting.counts.failed) == ("running", "disk_full", 0)
    assert waiting.usage.failed.attempts < 12
    assert rig.until(job).state == "succeeded"


def test_results_wait_out_a_database_outage(make_rig, postgres):
    rig = make_rig(database_url=postgres.new_database())
    rig.pool.add("a")
    job = rig.submit(3)
    rig.until(job, lambda job: job.counts.running)

    postgres.stop()
    rig.dispatcher.step(0)
    postgres.start()

    assert rig.until(job).usage.attempts == len(rig.director.renders(1)) == 3


def test_an_image_whose_receipt_was_lost_is_not_rendered_again(rig):
    rig.director.plan(noisy=True)
    job = rig.submit(2)
    rig.until(job, lambda job: job.counts.running == 2)
    rig.pool.poll(0)  # Both are stored, and the dispatcher dies before it hears of that.

    assert leases.abandon(rig.farm.ledger, "", (), rig.clock() + 2) == 2
    rig.serve()
    done = rig.until(job)

    assert len(rig.director.renders(1)) == 2
    assert (done.usage.attempts, done.usage.failed.wall_seconds) == (4, 4)
    assert verify(rig.farm.store(job)).ok


def test_a_worker_past_its_lease_writes_nothing(rig):
    rig.clock.now = 1e9
    job = rig.submit(1)
    rig.step(3)
    assert outcomes(rig, job) == [(0, "infrastructure")]
    assert list(rig.farm.store(job).list()) == []
