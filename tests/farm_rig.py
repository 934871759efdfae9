"""A real ledger, dispatcher and worker in one process, with a clock and a pool that the test controls."""

from collections import deque
from dataclasses import replace

import pytest
from farm_workers.recorder import Recorder
from farm_workers.worker import Worker

from farm.accounting.rates import Hardware
from farm.dispatch.closing import close
from farm.dispatch.dispatcher import Dispatcher
from farm.dispatch.pool import Died, Remains, Slot
from farm.ledger import roster
from farm.service import Farm
from farm.settings import Settings
from farm.spec.job import JobSpec
from farm.work import Identity, Result
from tests.fake_renderer import Director

CPU, GPU = Hardware("cpu", "CPU", 1), Hardware("gpu", "GPU", 4, 1)
IMAGE_SECONDS = 3.0


class Clock:
    def __init__(self):
        self.now = 4e9  # Ahead of the calendar, by which a worker judges its lease.

    def __call__(self):
        return self.now


class HandPool:
    """Real workers, which run when the pool is polled. Every image is reported to take IMAGE_SECONDS."""

    def __init__(self, folder):
        self.folder = folder
        self.can_grow = True
        self.available, self.requested = [], None
        self.workers, self.calls, self.leases = {}, deque(), []
        self.generators, self.broken = {}, set()  # by node
        self.deadly, self.stuck = set(), set()  # images
        self._remains = {}

    def add(self, node, hardware=CPU, count=1):
        self.available += [Slot(node, node, number, hardware) for number in range(count)]

    def slots(self):
        return list(self.available)

    def start(self, worker_id, slot, check, predecessor):
        identity = Identity(worker_id, slot.node, slot.hardware)
        self.workers[worker_id] = Worker(identity, "tests.fake_renderer:FakeRenderer", str(self.folder))

        def call():
            started = self.workers[worker_id].start(check, None)
            if check and slot.node in self.broken:
                return replace(started, error="The worker failed a known-good scene")
            generator = self.generators.get(slot.node, started.identity.generator)
            identity = replace(started.identity, generator=generator)
            return replace(started, identity=identity, remains=self._remains.get(predecessor))

        self.calls.append((worker_id, call))

    def send(self, worker_id, lease):
        self.leases.append((worker_id, lease))

        def call():
            for image in sorted((self.deadly | self.stuck) & set(lease.indices)):
                self._remains[worker_id] = Remains(image, "Segmentation fault")
                return Died() if image in self.deadly else None
            return self.workers[worker_id].run(lease)

        self.calls.append((worker_id, call))

    def kill(self, worker_id):
        self.workers.pop(worker_id, None)

    def poll(self, seconds):
        calls, self.calls = self.calls, deque()
        reports = [(worker_id, call()) for worker_id, call in calls if worker_id in self.workers]
        return [(worker_id, _timed(report)) for worker_id, report in reports if report]

    def request(self, cpu_workers, gpu_workers):
        self.requested = cpu_workers, gpu_workers


def _timed(report):
    if not isinstance(report, Result):
        return report
    times = {"wall_seconds": IMAGE_SECONDS, "cpu_seconds": IMAGE_SECONDS, "cpu_joules": None}
    receipts = [receipt._replace(measure=receipt.measure._replace(**times)) for receipt in report.receipts]
    return replace(report, receipts=receipts, idle=None)


class FarmRig:
    def __init__(self, folder, database_url=None, **settings):
        self.folder, self.clock = folder, Clock()
        self.director = Director(folder / "director")
        self.settings = Settings(home=folder / "home", database_url=database_url, **settings)
        self.farm = Farm(self.settings)
        self.farm.ledger.clock = self.clock
        self.pool = HandPool(folder)
        self.serve()

    def serve(self, scope=""):
        self.scope = scope
        self.dispatcher = Dispatcher(self.farm.ledger, self.pool, self.settings, scope, self.clock)

    def submit(self, count, owner="local", **spec):
        return self.farm.submit(JobSpec(**{"count": count, "size": 16, "seed": 1} | spec), owner=owner).id

    def step(self, times=1, seconds=IMAGE_SECONDS):
        for _ in range(times):
            self.clock.now += seconds
            roster.take_seat(self.farm.ledger, self.scope, "rig", 10)
            self.dispatcher.step(0)
            for state in ("finishing", "cancelling", "deleting"):
                for job in self.farm.jobs(state=state).items:
                    close(self.farm.ledger, job.id)

    def until(self, job_id, condition=lambda job: job.ended):
        for _ in range(2000):
            if condition(job := self.farm.job(job_id)):
                return job
            self.step()
        raise AssertionError(f"The job never got there: {job}")


@pytest.fixture
def make_rig(tmp_path, monkeypatch):
    monkeypatch.setattr(Recorder, "capture_output", lambda self: None)
    for name in ("NUMBA_NUM_THREADS", "CUDA_DEVICE_ORDER"):  # A worker sets these for its process.
        monkeypatch.setenv(name, "1")
        monkeypatch.delenv(name)
    rigs = []

    def make(name="rig", **settings):
        rigs.append(FarmRig(tmp_path / name, **settings))
        monkeypatch.setenv("FAKE_RENDERER_FOLDER", str(rigs[-1].director.folder))
        return rigs[-1]

    yield make
    for rig in rigs:
        rig.farm.close()


@pytest.fixture
def rig(make_rig):
    """With two CPU slots on one node."""
    rig = make_rig()
    rig.pool.add("a", count=2)
    return rig
