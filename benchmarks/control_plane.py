"""How fast the farm leases and commits images that cost nothing: real SQL, a real dispatcher, Ray actors.

python -m benchmarks.control_plane [--images 1000000] [--database sqlite postgresql]
"""

import argparse
import hashlib
import json
import os
import statistics
import tempfile
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from farm_workers import logs
from farm_workers.attempt import Product
from farm_workers.supervisor import Supervisor
from farm_workers.worker import Worker
from pydantic import SecretStr

from farm.accounting.rates import Hardware, Measure
from farm.datasets.layout import ALWAYS, file_name
from farm.datasets.manifest import Generator
from farm.datasets.records import Checksum, SampleRecord
from farm.dispatch.dispatcher import Dispatcher
from farm.dispatch.pool import Report, Slot, Started
from farm.ledger import leases
from farm.service import Farm
from farm.settings import Settings
from farm.spec.job import JobSpec
from farm.work import Identity, Lease, Receipt, Result, generator_key
from tests.api.live_farm import LiveFarm
from tests.servers import ROOT, Postgres

CORE = Hardware("cpu", "CPU", 1)
CHECKSUM = Checksum(300_000, hashlib.sha256(b"").hexdigest())
METADATA = {"attributes": {"age": 30, "sex": "female"}, "head_pose": {"yaw": 1.0, "pitch": 2.0, "roll": 3.0}}


def record(index: int) -> SampleRecord:
    return SampleRecord(index, "CPU", {file_name(index, kind): CHECKSUM for kind in ALWAYS})


class NullWorker(Worker):
    """Draws and stores nothing, but meters and reports each image in full."""

    def attempts(self, lease: Lease) -> Callable[[int], Product]:
        return lambda index: Product(record(index), 0, METADATA, {"total": 0.0}, True)


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def cycle(farm: Farm, job_id: str, images: int) -> None:
    """Lease and commit the job's next images. The last is handed back once, as for a retry."""
    for end in (-1, None):
        lease = leases.grant(farm.ledger, job_id, "bench", images, 1, 60)
        assert lease
        receipts = [Receipt(i, Measure(1), dict(record(i).files), "CPU") for i in lease.indices[:end]]
        leases.settle(farm.ledger, job_id, lease.id, Identity("bench", "here", CORE), Result(receipts))


def late_over_early(farm: Farm, job_id: str, empty_url: str) -> float:
    """The cost of a commit in a long job over one near image 1,000 in a ledger of its own, taken in turns."""
    with Farm(farm.settings.model_copy(update={"database_url": SecretStr(empty_url)})) as young:
        young_job = young.submit(JobSpec(count=10_000_000)).id
        cycle(young, young_job, 500)
        turns = [partial(cycle, farm, job_id, 10), partial(cycle, young, young_job, 10)]
        late, early = zip(*([seconds(turn) for turn in turns] for _ in range(100)), strict=True)
    return float(statistics.median(late) / statistics.median(early))


class CrowdPool:
    """A thousand workers that are no processes, a tenth of which answer at each poll."""

    can_grow = False

    def __init__(self) -> None:
        self.answers: deque[tuple[str, Report]] = deque()
        self.leases = 0

    def slots(self) -> list[Slot]:
        return [Slot("node", "node", number, CORE) for number in range(1000)]

    def start(self, worker_id: str, slot: Slot, check: bool, predecessor: str | None) -> None:
        self.answers.append(
            (worker_id, Started(Identity(worker_id, "node", CORE, generator_key(Generator.current()))))
        )

    def send(self, worker_id: str, lease: Lease) -> None:
        self.leases += 1
        receipts = [Receipt(index, Measure(5), dict(record(index).files), "CPU") for index in lease.indices]
        self.answers.append((worker_id, Result(receipts)))

    def poll(self, seconds: float) -> list[tuple[str, Report]]:
        return [self.answers.popleft() for _ in range(min(len(self.answers), 100))]

    def kill(self, worker_id: str) -> None: ...

    def request(self, cpu_workers: int, gpu_workers: int) -> None: ...


def leases_a_second(farm: Farm) -> float:
    pool = CrowdPool()
    dispatcher = Dispatcher(farm.ledger, pool, farm.settings.model_copy(update={"workers": None}))

    def lease(count: int) -> None:
        while pool.leases < count:
            dispatcher.step(0)

    lease(1500)
    before = pool.leases
    elapsed = seconds(partial(lease, before + 1500))
    return (pool.leases - before) / elapsed


def measure(new_database: Callable[[], str], images: int, folder: Path) -> dict[str, float]:
    url = new_database()
    settings = Settings(
        home=folder,
        database_url=SecretStr(url),
        renderer="tests.fake_renderer:FakeRenderer",
        workers=2,
        recycle_images=10**9,
        log_level="warning",
    )
    logs.configure(settings)
    with Farm(settings) as farm, LiveFarm("--no-dispatcher", FARM_DATABASE_URL=url) as api:
        api.client.submit({"count": 1})  # This one warms the API up.
        figures = {
            f"accept {count:,} images, ms": 1000 * seconds(partial(api.client.submit, {"count": count}))
            for count in (1_000_000, 10_000_000)
        }
        job, *others = [job.id for job in farm.jobs().items]
        for other in others:
            farm.cancel(other)
        supervisor = Supervisor(settings, worker="benchmarks.control_plane:NullWorker")
        supervisor.start()
        try:
            figures |= _under_load(farm, api, job, images)
        finally:
            supervisor.stop(drain=True)
        figures[f"commit at image {images:,} over 1,000"] = late_over_early(farm, job, new_database())
        figures["leases a second to 1,000 simulated workers"] = leases_a_second(farm)
        figures["ledger bytes an image"] = _ledger_bytes(farm) / farm.job(job).counts.done
        figures["cancel and write the manifest, s"] = seconds(partial(farm.cancel, job))
    return figures


def _under_load(farm: Farm, api: LiveFarm, job_id: str, images: int) -> dict[str, float]:
    while (first := farm.job(job_id).counts.done) < 3000:
        time.sleep(0.1)
    began, cpu_before = time.perf_counter(), _cpu_seconds()
    latencies: dict[str, list[float]] = {f"/v1/jobs/{job_id}": [], "/metrics": []}
    while (done := farm.job(job_id).counts.done) < images:
        for path, times in latencies.items():
            times.append(api.http.get(path).raise_for_status().elapsed.total_seconds())
            time.sleep(0.05)
    status, metrics = (1000 * statistics.quantiles(times, n=100)[98] for times in latencies.values())
    return {
        "images a second": (done - first) / (time.perf_counter() - began),
        "images a CPU second, all processes": (done - first) / (_cpu_seconds() - cpu_before),
        "job status p99, ms": status,
        "/metrics p99, ms": metrics,
    }


def _ledger_bytes(farm: Farm) -> int:
    with farm.ledger.read() as connection:
        query = "SELECT pg_database_size(current_database())"
        if connection.dialect.name == "sqlite":
            query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(connection.exec_driver_sql(query).scalar_one())


def _cpu_seconds() -> float:
    me = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in (me, *me.children(recursive=True)))


def _new_sqlite(folder: Path) -> str:
    return f"sqlite:///{tempfile.mkdtemp(dir=folder)}/ledger.db"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1_000_000)
    parser.add_argument("--database", nargs="+", default=["sqlite", "postgresql"])
    options = parser.parse_args()
    os.environ["PYTHONPATH"] = str(ROOT)
    for database in options.database:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            new_database = partial(_new_sqlite, folder)
            if database == "postgresql":
                new_database = stack.enter_context(DurablePostgres()).new_database  # type: ignore[no-untyped-call]
            found = measure(new_database, options.images, folder)
        figures = {name: round(value, 2) for name, value in found.items()}
        print(database, json.dumps(figures, indent=2, ensure_ascii=False))


class DurablePostgres(Postgres):
    def command(self) -> list[Any]:
        return [*super().command(), "-c", "fsync=on"]  # type: ignore[no-untyped-call]


if __name__ == "__main__":
    main()
