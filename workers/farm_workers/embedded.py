"""The whole farm inside one command. Ray itself runs in a child process, and is never imported here."""

import shutil
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from farm.datasets.manifest import Manifest, read_manifest
from farm.datasets.verify import verify
from farm.dispatch.inventory import incomplete_images
from farm.errors import Conflict, FarmError, Unavailable
from farm.ledger import jobs, roster
from farm.ledger.records import SHARED, JobRecord, load
from farm.service import Farm, places
from farm.service.submission import refusals, store_at
from farm.settings import Settings
from farm.spec.dataset import Label
from farm.spec.job import JobSpec
from farm.store import FolderStore, Store, StoreUnavailable
from farm.views import Estimate, Job, Waiting
from farm.work import digest
from farm_workers.supervisor import Supervisor

type OnProgress = Callable[[Job], None]

DISPATCHER_DEATHS = 3  # with no image in between, after which a command gives up
_START_SECONDS = 120


@contextmanager
def dispatching(settings: Settings) -> Iterator[Supervisor]:
    """Serve the farm's jobs meanwhile, and drain at the end."""
    supervisor = Supervisor(settings)
    supervisor.start()
    try:
        yield supervisor
    finally:
        supervisor.stop(drain=True)


def dispatch_forever(settings: Settings) -> None:
    """Serve the farm's jobs until SIGTERM or Ctrl-C."""
    with _sigterm_interrupts(), dispatching(settings) as supervisor, suppress(KeyboardInterrupt):
        # When a cluster's head dies, so does this machine's Ray node, which only a fresh start brings back.
        while not (settings.ray_address and supervisor.deaths):
            time.sleep(0.2)
        raise Unavailable("The dispatcher has lost its Ray cluster or its seat. Start it again.")


def render(farm: Farm, spec: JobSpec, out: str, on_progress: OnProgress) -> Job:
    """Render into a folder or prefix whatever it lacks of `spec`."""
    with _holding(farm, out) as store:
        spec = places.pin_assets(farm.ledger, farm.assets, store, spec)
        spec = places.fit_to_budget(
            farm.ledger, store, spec, lambda it: estimate(farm, it, on_progress).count
        )
        job_id, new = places.begin(farm.ledger, store, spec)
        job = _run(farm, job_id, on_progress)
        if new or job.counts.done < job.counts.total:
            return job
        with farm.ledger.read() as connection:
            dataset = load(connection, job_id)
        mended = _mend(farm, dataset, incomplete_images(farm.ledger, store, dataset), on_progress)
        return mended if mended and mended.state != "succeeded" else farm.job(job_id)


def repair(farm: Farm, location: str, on_progress: OnProgress) -> Job | None:
    """Render a dataset's damaged files again. None if it has none."""
    with _holding(farm, location) as store:
        places.restore_manifest(farm.ledger, store)
        report = verify(store)
        if not report.damaged:
            return None
        return _mend(farm, _dataset(farm, store, report.manifest), report.damaged, on_progress)


def relabel(farm: Farm, location: str, labels: Iterable[Label], on_progress: OnProgress) -> Job:
    with _holding(farm, location) as store:
        dataset = _dataset(farm, store, read_manifest(store))
        return _run(farm, farm.revisit(dataset, labels=labels, private=True).id, on_progress)


def estimate(farm: Farm, spec: JobSpec, on_progress: OnProgress) -> Estimate:
    if known := farm.estimate(spec):
        return known
    probe = _run(farm, farm.probe(spec, private=True).id, on_progress)
    farm.delete(probe.id)
    if timed := farm.estimate(spec):
        return timed
    raise Conflict(f"The probe gave too few images to go by. {probe.error or 'Its budget ran out.'}")


def wait(farm: Farm, job_id: str, on_progress: OnProgress) -> Job:
    """Serve the farm's jobs, or stand by if another dispatcher does, until this one ends or pauses."""
    jobs.release(farm.ledger, job_id)
    return _follow(farm, job_id, SHARED, on_progress)


def _dataset(farm: Farm, store: Store, manifest: Manifest) -> JobRecord:
    farm.assets.pin(manifest.renderable_spec())
    return places.known_dataset(farm.ledger, store, manifest)


def _mend(farm: Farm, dataset: JobRecord, images: list[int], on_progress: OnProgress) -> Job | None:
    return _run(farm, farm.revisit(dataset, images=images, private=True).id, on_progress) if images else None


def _run(farm: Farm, job_id: str, on_progress: OnProgress) -> Job:
    """Run a private job on a dispatcher of its own."""
    roster.take_seat(farm.ledger, job_id, "starting", _START_SECONDS, force=True)
    try:
        _follow(farm, job_id, job_id, on_progress)
    finally:
        with suppress(FarmError, StoreUnavailable):  # Running the command again does this too.
            jobs.release(farm.ledger, job_id, gone=True)
            places.publish_if_paused(farm.ledger, job_id)
    return farm.job(job_id)


def _follow(farm: Farm, job_id: str, scope: str, on_progress: OnProgress) -> Job:
    job = farm.job(job_id)
    if _at_rest(job):
        return job
    log_path = farm.settings.home / "logs" / f"{job_id}.log"
    log_path.parent.mkdir(parents=True, exist_ok=True)
    with log_path.open("ab") as output, _sigterm_interrupts():
        supervisor = Supervisor(farm.settings, scope, output)
        supervisor.start()
        try:
            forgiven, began = 0, time.monotonic()
            while not _at_rest(job):
                on_progress(job)
                # Each look takes CPU time from the workers, so a long job gets fewer.
                time.sleep(min(0.1 + (time.monotonic() - began) / 50, 2))
                before, job = job, _look(farm, job)
                if job.counts.done > before.counts.done:
                    forgiven = supervisor.deaths
                if supervisor.deaths - forgiven >= DISPATCHER_DEATHS:
                    last = log_path.read_text(errors="replace").strip().rpartition("\n")[2][-300:]
                    raise Unavailable(
                        f"The dispatcher keeps failing. Its log is {log_path}, and ends: {last}"
                    )
            on_progress(job)
        finally:
            supervisor.stop(drain=_at_rest(job))
    if job.state == "succeeded":
        log_path.unlink(missing_ok=True)
    return job


def _look(farm: Farm, job: Job) -> Job:
    try:
        job = farm.job(job.id)
    except Unavailable as error:
        waiting = Waiting(reason="database_unavailable", detail=str(error))
    else:
        if not job.waiting or job.waiting.reason != "no_dispatcher":
            return job
        # This command runs one. It is starting, unless it cannot even write its heartbeat.
        waiting = Waiting(reason="workers_starting", detail="Workers are starting.")
        if shutil.disk_usage(farm.settings.home).free < 2**20:
            waiting = Waiting(reason="disk_full", detail=f"The disk that holds {farm.settings.home} is full.")
    return job.model_copy(update={"waiting": waiting})


def _at_rest(job: Job) -> bool:
    return job.ended or (job.state == "paused" and not job.counts.running)


@contextmanager
def _holding(farm: Farm, location: str) -> Iterator[Store]:
    """The place, which no other command of this farm may work on meanwhile."""
    store = store_at(location)
    if isinstance(store, FolderStore):
        store = FolderStore(store.root.resolve())
        if store.root.exists() and not store.root.is_dir():
            raise Conflict(f"{store.url} is a file, not a folder.")
    locks = farm.settings.home / "locks"
    locks.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(locks / digest(store.url), blocking=False).acquire()
    except Timeout:
        raise Conflict(f"Another farm command is at work on {store.url}.") from None
    with lock, refusals():
        yield store


@contextmanager
def _sigterm_interrupts() -> Iterator[None]:
    """Take SIGTERM as Ctrl-C, so that cleaning up happens."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
