"""The pool on a real Ray cluster that changes under it."""

import pytest
from farm_workers import embedded
from farm_workers.slots import node_slots

from farm.service import Farm
from farm.settings import Settings
from farm.spec.job import JobSpec
from tests.fake_renderer import Director
from tests.ray_cluster import RayCluster
from tests.servers import wait_until


def test_it_asks_for_nodes_grows_onto_them_drains_and_lets_go(tmp_path, monkeypatch):
    director = Director(tmp_path / "director")
    director.plan(seconds=0.3, gpu=True)
    with RayCluster(**director.environment) as cluster:
        for name, value in cluster.environment.items():
            monkeypatch.setenv(name, value)
        settings = Settings(
            home=tmp_path,
            ray_address=cluster.address,
            renderer="tests.fake_renderer:FakeRenderer",
            idle_seconds=1,
            lease_seconds=0.5,
        )
        with Farm(settings) as farm:
            with embedded.dispatching(settings):
                job = farm.submit(JobSpec(count=100_000, size=16, device="gpu", max_workers=3)).id
                wait_until(
                    lambda: (wait := farm.job(job).waiting) and wait.reason == "no_workers", "a reason"
                )
                assert cluster.requested() == [{"GPU": 1}] * 3

                first = cluster.add_node(gpus=1)
                wait_until(lambda: farm.job(job).counts.done, "an image")
                assert farm.sample(job, 0).device == "FAKE GPU"

                cluster.drain(first)
                wait_until(lambda: not farm.workers().items, "the node to be left")
                second = cluster.add_node(gpus=1)
                wait_until(lambda: farm.job(job).counts.running, "the next node")
                farm.pause(job)
                wait_until(lambda: not second.workers(), "the idle worker to end")
                farm.resume(job)
                wait_until(lambda: farm.job(job).counts.running, "work")

            stopped = farm.job(job)
    assert (stopped.counts.running, stopped.usage.failed.attempts) == (0, 0)


@pytest.mark.parametrize(
    ("resources", "settings", "expected"),
    [
        ({"CPU": 4, "memory": 64e9}, {}, [("cpu", 1, 0, False)] * 4),
        ({"CPU": 8, "memory": 64e9}, {"threads": 4}, [("cpu", 4, 0, False)] * 2),
        ({"CPU": 64, "memory": 5e9}, {"worker_memory_gb": 1.5}, [("cpu", 1, 0, False)] * 3),
        (
            {"CPU": 4, "GPU": 1, "memory": 64e9},
            {"workers_per_gpu": 2},
            [("gpu", 2, 0.5, False)] * 2 + [("cpu", 1, 0, True)] * 2,
        ),
        ({"memory": 64e9}, {}, []),
    ],
)
def test_what_fits_on_a_node(resources, settings, expected):
    slots = node_slots("id", "name", resources, Settings(**settings))
    assert [(s.hardware.kind, s.hardware.cores, s.hardware.gpus, s.spare) for s in slots] == expected
