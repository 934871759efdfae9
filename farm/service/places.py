"""Datasets that are named by their folder or prefix, whether or not this ledger has seen their jobs."""

import json
from collections.abc import Callable
from contextlib import suppress
from itertools import chain, islice

from farm.assets.catalogue import Catalogue
from farm.datasets.fingerprint import dataset_fingerprint
from farm.datasets.layout import parse_name
from farm.datasets.manifest import MANIFEST, DatasetError, Manifest, NoDataset, read_manifest, read_records
from farm.dispatch import closing
from farm.errors import Conflict, Invalid
from farm.ledger import jobs, roster, samples, tables, totals
from farm.ledger.database import Ledger
from farm.ledger.records import OPEN, SHARED, UNFINISHED, JobRecord, editing, find, load, move
from farm.service import designs
from farm.service.submission import new_job
from farm.spec.dataset import DatasetSpec
from farm.spec.job import JobChanges, JobSpec
from farm.store import Store
from farm.views import Spend

# Every function here expects its caller to be the only command at work on the place.


def pin_assets(ledger: Ledger, catalogue: Catalogue, store: Store, spec: JobSpec) -> JobSpec:
    """A dataset that is taken up again keeps its snapshot, as it keeps its seed."""
    if spec.assets and not spec.assets.snapshot:
        restore_manifest(ledger, store)
        with suppress(DatasetError):
            stored = read_manifest(store).renderable_spec()
            if stored.assets and stored.with_snapshot(None).assets == spec.assets:
                spec = spec.with_snapshot(stored.assets.snapshot)
    return designs.settle(catalogue.pin(spec), catalogue)


def fit_to_budget(
    ledger: Ledger, store: Store, spec: JobSpec, affordable: Callable[[JobSpec], int]
) -> JobSpec:
    """Under the same budget a design keeps its count too, though the farm may since have timed more images."""
    if not spec.awaits_count:
        return spec
    restore_manifest(ledger, store)
    with ledger.read() as connection:
        dataset = jobs.dataset_at(connection, store.url)
    if dataset and dataset.provenance.get("downsample") == _limits(spec):
        with suppress(DatasetError, Conflict, Invalid):
            resumed = designs.revised(spec, count=min(dataset.count, spec.count))
            _require_same(store, read_manifest(store), resumed)
            return resumed
    return designs.revised(spec, count=affordable(spec))


def _limits(spec: JobSpec) -> dict[str, float]:
    return spec.downsample.model_dump(exclude_none=True) if spec.downsample else {}


def begin(ledger: Ledger, store: Store, spec: JobSpec) -> tuple[str, bool]:
    """The job that renders `spec` into this place, as the caller's own, and whether it is a new dataset."""
    restore_manifest(ledger, store)
    try:
        manifest = read_manifest(store)
    except NoDataset:
        return _claim(ledger, store, spec), True
    try:
        _require_same(store, manifest, spec)
    except (Conflict, DatasetError):
        if not _is_unused_claim(ledger, store, manifest):
            raise
        store.delete(MANIFEST)
        store.delete(manifest.checksums.file)
        return _claim(ledger, store, spec), True
    dataset = known_dataset(ledger, store, manifest)
    if spec.count < max(dataset.count, manifest.count):
        raise Conflict(
            f"{store.url} holds this dataset with a count of {max(dataset.count, manifest.count)}. "
            "Ask for at least that many, or choose another folder."
        )
    changes = JobChanges(
        name=spec.name or dataset.name,
        priority=spec.priority,
        max_workers=spec.max_workers,
        budget=spec.budget,
    )
    jobs.run_again(ledger, dataset.id, spec.count, changes, spec.device)
    return dataset.id, False


def known_dataset(ledger: Ledger, store: Store, manifest: Manifest) -> JobRecord:
    """The dataset's job. If the ledger has none that agrees with the manifest, one is made from that."""
    spec = JobSpec(**vars(manifest.renderable_spec()), count=manifest.count)
    left = _leftovers(ledger, store)
    with ledger.read() as connection:
        dataset = jobs.dataset_at(connection, store.url)
    if (
        dataset
        and dataset.state != "deleted"
        and dataset.manifest_digest == closing.manifest_digest(manifest)
    ):
        for job in left:
            if not job.owns_dataset:
                _stop(ledger, job, "Cancelling: another command has taken up its dataset")
            closing.close(ledger, job.id)
        with ledger.read() as connection:
            return load(connection, dataset.id)
    _supersede(ledger, dataset)
    job = _job_at(ledger, store, spec)
    job.provenance["generator"] = manifest.generator.model_dump()
    job.manifest_digest = closing.manifest_digest(manifest)
    job.state = "succeeded" if manifest.samples == manifest.count else "cancelled"
    job.finished_at = job.created_at
    records = read_records(store, manifest)
    first = list(islice(records, 1))  # This downloads them all, for which no transaction should wait.
    with ledger.write() as connection:
        jobs.add(connection, job, f"Found in {store.url} with {manifest.samples} images")
        with editing(connection, job.id) as entered:
            samples.enter_records(connection, entered, chain(first, records))
        before = Spend(
            **{name: manifest.usage[name] for name in Spend.model_fields if name in manifest.usage}
        )
        totals.book(connection, [(("inherited", job.id), "done", totals.sums_of(before))])
    return entered


def publish_if_paused(ledger: Ledger, job_id: str) -> None:
    """Make what an interrupted command has rendered so far readable."""
    with ledger.read() as connection:
        job = load(connection, job_id)
        dataset = load(connection, job.dataset_id)
    if job.state == "paused" and job.done:
        closing.publish(ledger, job, dataset)


def restore_manifest(ledger: Ledger, store: Store) -> None:
    """If the manifest or its checksums are lost or damaged, write them again from the ledger."""
    if closing.is_published(store):
        return
    with ledger.read() as connection:
        dataset = jobs.dataset_at(connection, store.url)
    if dataset is None or dataset.state in ("deleting", "deleted"):
        return
    if closing.files_bear_out(ledger, store, dataset):
        closing.publish(ledger, dataset, dataset)


def _claim(ledger: Ledger, store: Store, spec: JobSpec) -> str:
    if name := _first_sample_file(store):
        raise Conflict(f"{store.url} holds other files in the way, such as {name}. Choose another folder.")
    store.check()
    _leftovers(ledger, store)
    with ledger.read() as connection:
        earlier = jobs.dataset_at(connection, store.url)
    _supersede(ledger, earlier)
    job = _job_at(ledger, store, spec)
    if spec.awaits_count:
        job.provenance["downsample"] = _limits(spec)
    with ledger.write() as connection:
        jobs.add(connection, job, "Submitted")
    # A manifest that lists no samples yet says whose place this is, and keeps a seed that was drawn.
    closing.publish(ledger, job, job)
    return job.id


def _first_sample_file(store: Store) -> str | None:
    names = (entry.key.partition("/")[0] for entry in store.list())
    return next(filter(parse_name, names), None)


def _is_unused_claim(ledger: Ledger, store: Store, manifest: Manifest) -> bool:
    """Whether a command of this farm claimed the place, and ended before its first image."""
    with ledger.read() as connection:
        dataset = jobs.dataset_at(connection, store.url)
    if not (dataset and dataset.scope and dataset.manifest_digest == closing.manifest_digest(manifest)):
        return False
    return not manifest.samples and not _first_sample_file(store)


def _job_at(ledger: Ledger, store: Store, spec: JobSpec) -> JobRecord:
    job = new_job(spec, "render", store, ledger.clock(), private=True)
    job.location = store.url
    return job


def _require_same(store: Store, manifest: Manifest, spec: JobSpec) -> None:
    stored = manifest.renderable_spec()
    wanted = spec.dataset().model_copy(update={"seed": stored.seed} if spec.seed is None else {})
    if dataset_fingerprint(wanted) != manifest.fingerprint:
        theirs, ours = (one.model_dump(mode="json", exclude_none=True) for one in (stored, wanted))
        theirs, ours = (dict.fromkeys(DatasetSpec.model_fields) | fields for fields in (theirs, ours))
        name = next(name for name in ours if name != "labels" and ours[name] != theirs[name])
        raise Conflict(
            f"{store.url} holds a different dataset: its {name} is {json.dumps(theirs[name])}, "
            f"not {json.dumps(ours[name])}. Choose another folder."
        )
    if lacking := sorted(set(wanted.labels) - set(stored.labels)):
        raise Conflict(
            f"{store.url} holds this dataset without {', '.join(lacking)}. `farm relabel` adds labels."
        )


def _leftovers(ledger: Ledger, store: Store) -> list[JobRecord]:
    """The jobs that earlier commands left unfinished here, with their leases closed."""
    columns = tables.jobs.c
    with ledger.read() as connection:
        left = find(connection, columns.location == store.url, columns.state.in_(UNFINISHED))
        farm_is_up = SHARED in roster.served_scopes(connection, ledger.clock())
    for job in left:
        if job.scope == SHARED and job.state in ("queued", "running"):
            if farm_is_up:
                raise Conflict(f"The farm is at work on {store.url}, as job {job.id}.")
            raise Conflict(
                f"Job {job.id} is queued for {store.url} on a farm that is not running. "
                f"Start `farm serve`, or `farm pause {job.id}` and run this again."
            )
        jobs.release(ledger, job.id, gone=True)
    return left


def _supersede(ledger: Ledger, dataset: JobRecord | None) -> None:
    """End the jobs of a dataset that is no longer in its place, without touching the place."""
    if dataset is None:
        return
    with ledger.write() as connection:
        for member in find(connection, tables.jobs.c.dataset_id == dataset.id):
            with editing(connection, member.id) as job:
                message, now = f"{job.location} now holds another job's dataset", ledger.clock()
                if job.state in OPEN:
                    move(connection, job, "cancel", "Cancelling", now)
                if job.state in ("cancelling", "finishing"):
                    job.error = message if job.state == "finishing" else None
                    move(connection, job, "fail" if job.error else "cancelled", message, now)


def _stop(ledger: Ledger, left: JobRecord, message: str) -> None:
    with ledger.write() as connection, editing(connection, left.id) as job:
        if job.state in OPEN:
            move(connection, job, "cancel", message, ledger.clock())
