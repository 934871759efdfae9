from collections import Counter
from types import SimpleNamespace

import psutil
import pytest

from farm.datasets.manifest import read_manifest
from farm.datasets.verify import verify
from farm.dispatch import policy
from farm.dispatch.crew import WARM_LEASES
from farm.errors import Conflict, Invalid
from farm.spec.job import JobChanges
from tests.farm_rig import GPU


def test_a_job_ends_with_a_dataset_that_verifies(rig):
    job = rig.until(rig.submit(7))

    assert (job.state, job.counts.done, job.usage.attempts) == ("succeeded", 7, 7)
    assert verify(rig.farm.store(job.id)).ok
    assert [event.state for event in rig.farm.events(job.id).items] == [
        "queued",
        "running",
        "finishing",
        "succeeded",
    ]
    assert sum(bin.count for bin in rig.farm.histograms(job.id)["yaw"]) == 7


def test_higher_priority_goes_first(rig):
    ordinary, urgent = rig.submit(6), rig.submit(6, priority=1)

    rig.until(urgent, lambda job: job.counts.pending == 0)

    assert rig.farm.job(ordinary).counts.done == 0
    assert rig.farm.job(ordinary).waiting.reason == "workers_busy"


def test_a_job_that_waits_its_turn_is_not_stalled_but_one_without_workers_is(rig):
    first, behind = rig.submit(10_000, priority=5), rig.submit(1, seed=2)
    rig.step(10, seconds=600)
    assert rig.farm.job(behind).waiting.reason == "workers_busy"
    assert rig.farm.overview().stalled_seconds <= 600

    rig.farm.cancel(first)
    rig.submit(1, device="gpu")
    rig.step(10, seconds=600)
    assert rig.farm.overview().stalled_seconds == 6000


def test_tokens_share_evenly_however_many_jobs_each_has(rig):
    rig.pool.add("b", count=2)
    greedy = [rig.submit(100, owner="greedy") for _ in range(4)]
    modest = rig.submit(100, owner="modest")

    rig.step(10)

    served = Counter(lease.job_id for _, lease in rig.pool.leases)
    assert served[modest] == sum(served[job] for job in greedy)
    assert max(served[job] for job in greedy) - min(served[job] for job in greedy) <= 1


def test_one_worker_alternates_between_jobs(make_rig):
    rig = make_rig()
    rig.pool.add("a")
    first, second = rig.submit(3), rig.submit(3)

    rig.until(second)

    assert [lease.job_id for _, lease in rig.pool.leases] == [first, second] * 3


def test_a_cap_on_workers_holds_until_it_is_lifted(rig):
    job = rig.submit(40, max_workers=1)
    rig.step(4)
    assert (rig.farm.job(job).counts.running, len(rig.pool.workers)) == (1, 1)

    rig.farm.update(job, JobChanges(max_workers=None))
    rig.step(3)
    assert rig.farm.job(job).counts.running == 2


def test_jobs_get_the_device_that_they_require(rig):
    rig.director.plan(gpu=True)
    on_gpu, on_cpu = rig.submit(2, device="gpu"), rig.submit(3, device="cpu")
    rig.step()
    assert rig.farm.job(on_gpu).waiting.reason == "no_workers"
    assert rig.pool.requested == (1, 1)

    rig.pool.add("g", GPU)
    rig.until(on_gpu), rig.until(on_cpu)

    assert {sample.device for sample in rig.farm.samples(on_gpu).items} == {"FAKE GPU"}
    assert {sample.device for sample in rig.farm.samples(on_cpu).items} == {"CPU"}
    assert rig.farm.job(on_gpu).usage.gpu_seconds > 0


def test_a_machine_without_a_gpu_says_so(rig):
    rig.pool.can_grow = False
    job = rig.until(rig.submit(2, device="gpu"))
    assert (job.state, job.error) == ("failed", "The job requires a GPU, and none was found on this machine.")


def test_a_gpu_that_does_not_work_is_not_replaced_by_the_cpu(make_rig):
    rig = make_rig()
    rig.pool.add("g", GPU)
    job = rig.submit(2)
    rig.step(3)
    assert "No GPU works here" in rig.farm.job(job).waiting.detail
    assert rig.farm.job(job).counts.done == 0


def test_a_job_goes_only_to_workers_with_its_generator(rig):
    rig.pool.generators["a"] = "another"
    job = rig.submit(2)
    rig.step(3)
    assert rig.farm.job(job).waiting.reason == "no_matching_generator"
    assert not rig.pool.leases

    rig.pool.add("b")
    assert rig.until(job).state == "succeeded"


def test_the_pool_follows_the_queue_down_to_nothing(rig):
    job = rig.submit(1000)
    rig.step(3)
    assert rig.pool.requested == (52, 0)  # a worker for each minute of work

    rig.farm.cancel(job)
    rig.step(25)

    assert (rig.pool.requested, rig.pool.workers, rig.farm.workers().items) == ((0, 0), {}, [])
    assert rig.farm.overview().usage.idle.wall_seconds > 2 * rig.settings.idle_seconds


def test_workers_are_recycled(make_rig):
    rig = make_rig(recycle_images=3)
    rig.pool.add("a")
    rig.until(rig.submit(9))
    assert list(Counter(worker for worker, _ in rig.pool.leases).values()) == [3, 3, 3]


def test_a_worker_that_keeps_growing_is_recycled(make_rig, monkeypatch):
    sizes = iter([100] * WARM_LEASES + [140, 160] + [100] * 10)
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: SimpleNamespace(rss=next(sizes)))
    rig = make_rig()
    rig.pool.add("a")
    rig.until(rig.submit(WARM_LEASES + 5))
    assert list(Counter(worker for worker, _ in rig.pool.leases).values()) == [WARM_LEASES + 2, 3]


def test_pause_lets_images_in_flight_finish_and_starts_no_more(rig):
    job = rig.submit(10)
    rig.until(job, lambda job: job.counts.running)
    rig.farm.pause(job)
    rig.step(5)
    assert (rig.farm.job(job).counts.done, rig.farm.job(job).counts.running) == (2, 0)

    rig.farm.resume(job)
    assert rig.until(job).counts.done == 10


def test_a_cancelled_job_keeps_what_it_rendered_and_can_go_on(rig):
    job = rig.submit(10)
    rig.until(job, lambda job: job.counts.running)
    rig.farm.cancel(job)

    assert rig.until(job).state == "cancelled"
    assert [(gap.first, gap.last) for gap in read_manifest(rig.farm.store(job)).gaps] == [(2, 9)]
    with pytest.raises(Conflict, match="cancelled"):
        rig.farm.resume(job)
    rig.farm.retry(job)
    assert rig.until(job).state == "succeeded"


def test_extending_renders_only_the_new_images(rig):
    job = rig.until(rig.submit(3)).id
    with pytest.raises(Invalid, match="new total"):
        rig.farm.extend(job, 2)

    rig.farm.extend(job, 5)
    rig.until(job)

    assert sorted(render["index"] for render in rig.director.renders(1)) == [0, 1, 2, 3, 4]
    assert read_manifest(rig.farm.store(job)).samples == 5


def test_a_subject_stays_on_one_worker(rig):
    rig.until(rig.submit(40, variations={"count": 5}))
    assert [10, 11, 12, 13, 14] in [lease.indices for _, lease in rig.pool.leases]


def test_leases_are_sized_by_time():
    assert policy.lease_size(None, 2, 1, 10**6, 2) == 1
    assert policy.lease_size(5, 2, 1, 10**6, 2) == 1
    assert policy.lease_size(0.1, 2, 1, 10**6, 2) == 20
    assert policy.lease_size(0.1, 2, 1, 10, 2) == 5
    assert policy.lease_size(1, 2, 1, 10**6, 1000) == 25
