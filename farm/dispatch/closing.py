"""A job's last step, once no lease is open: publish its manifest, or sweep its files away."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from sqlalchemy import Connection, delete

from farm.datasets.layout import file_name, kinds_with, parse_name
from farm.datasets.manifest import (
    MANIFEST,
    DatasetError,
    Generator,
    Manifest,
    OtherManifest,
    read_manifest,
    read_records,
    write_manifest,
)
from farm.datasets.records import Checksum, SampleRecord
from farm.dispatch.inventory import incomplete_images
from farm.errors import Conflict
from farm.ledger import holds, jobs, samples, tables, totals
from farm.ledger.database import Ledger
from farm.ledger.leases import hold_off
from farm.ledger.records import AT_REST, CLOSING, JobRecord, editing, find, load, move, note
from farm.store import FolderStore, Missing, Store, StoreUnavailable, open_store
from farm.work import store_failure

RESWEEP_SECONDS = (10, 86400)  # after a delete, at doubling intervals from the first to the second
LISTED_FAILURES = 1000  # The manifest's gaps are complete; only the reasons are cut short.


class _Overtaken(Exception):
    """The job has moved on, so what was about to be published is out of date."""


def close(ledger: Ledger, job_id: str) -> None:
    """End the job if it is ready for that. Doing so twice, or from two places at once, is harmless."""
    with ledger.read() as connection:
        job = load(connection, job_id)
        family = find(connection, tables.jobs.c.dataset_id == job.dataset_id)
        holds_location = jobs.holds_location(connection, job)
    if job.state not in CLOSING or ledger.clock() < job.not_before:
        return
    sweeping = job.state == "deleting" and job.owns_dataset
    if job.running or (sweeping and any(m.running or ledger.clock() < m.quiet_at for m in family)):
        if job.waiting != "leases":
            jobs.set_waiting(ledger, job, "leases", "Workers may still be writing this job's files.")
        return
    [dataset] = [member for member in family if member.owns_dataset]
    try:
        if sweeping and holds_location:
            _sweep(ledger, open_store(job.location), job)
        elif holds_location and (job.owns_dataset or dataset.state in AT_REST):
            publish(ledger, job, dataset)
            mends = job.kind == "repair" and dataset.failed_in_closing
            if job.state == "finishing" and job.done == job.count and (job.owns_dataset or mends):
                _require_files(ledger, dataset)
    except _Overtaken:
        return
    except Conflict as refusal:
        _conclude(ledger, job, str(refusal))
        return
    except StoreUnavailable as error:
        with ledger.write() as connection, editing(connection, job_id) as current:
            if current.revision == job.revision:
                hold_off(connection, current, store_failure(error), ledger.clock())
        return
    if job.state == "deleting":
        samples.forget(ledger, job, dataset.cursor)
    _conclude(ledger, job)


def sweep_again(ledger: Ledger) -> None:
    """Remove what workers wrote after a delete: one that was frozen in mid-upload finishes it on waking."""
    now, columns = ledger.clock(), tables.jobs.c
    with ledger.read() as connection:
        due = find(connection, columns.state == "deleted", columns.not_before.between(1, now), limit=20)
        held = {job.id for job in due if jobs.holds_location(connection, job)}
    for job in due:
        with suppress(StoreUnavailable):
            store = open_store(job.location)
            # A manifest means that somebody has put the dataset back.
            removed = _sweep(ledger, store, job) if job.id in held and not _has_manifest(store) else 0
            age = now - (job.finished_at or 0)
            with ledger.write() as connection, editing(connection, job.id) as current:
                current.not_before = now + age if age < RESWEEP_SECONDS[1] else 0
                if removed:
                    note(connection, current, f"Removed {removed} files that were written late", now)


def publish(ledger: Ledger, job: JobRecord, dataset: JobRecord) -> None:
    """Write the manifest of the dataset that `job` has worked on."""
    store = open_store(dataset.location)
    if _names_dataset(store, dataset) is False:
        raise Conflict(f"{dataset.location} now holds another dataset, so no manifest was written.")
    spec = json.loads(dataset.spec)
    if job.kind == "relabel" and job.done == dataset.done:  # Labels are announced once every sample has them.
        spec["labels"] = list(dict.fromkeys(spec["labels"] + json.loads(job.spec)["labels"]))
    with ledger.read() as connection:
        credits = holds.credits_of(connection, dataset)
        failures = samples.set_aside(connection, dataset.id, LISTED_FAILURES)
        ids = [member.id for member in find(connection, tables.jobs.c.dataset_id == dataset.id)]
        rows = [row for found in totals.rows_by_key(connection, "job", ids).values() for row in found]
        rows += totals.rows_by_key(connection, "inherited", [dataset.id])[dataset.id]

    def records() -> Iterator[SampleRecord]:
        yield from samples.stored_records(ledger, dataset)
        with ledger.read() as connection:
            if load(connection, job.id).revision != job.revision:
                raise _Overtaken

    manifest = write_manifest(
        store,
        spec,
        dataset.count,
        records(),
        usage=totals.usage(rows, ledger.rates.currency).model_dump(mode="json"),
        failures=failures,
        credits=credits,
        generator=Generator(**dataset.provenance["generator"]),
        fingerprint=dataset.provenance["fingerprint"],
    )
    if isinstance(store, FolderStore):
        store.sweep_partials()
    with ledger.write() as connection, editing(connection, dataset.id) as current:
        current.spec, current.manifest_digest = json.dumps(spec), manifest_digest(manifest)


def manifest_digest(manifest: Manifest) -> str:
    """Tells whether a manifest is still the one that this ledger wrote."""
    return f"{manifest.fingerprint}/{manifest.checksums.sha256}"


def is_published(store: Store) -> bool:
    """Whether the manifest and its checksums are there and whole."""
    with suppress(DatasetError):
        next(read_records(store, read_manifest(store)), None)
        return True
    return False


def files_bear_out(ledger: Ledger, store: Store, dataset: JobRecord) -> bool:
    """Whether the place has samples of this dataset. It may have been emptied and used for something else."""
    for record in islice(samples.stored_records(ledger, dataset), 100):
        name = file_name(record.index, "metadata")
        with suppress(Missing):
            if Checksum.of(store.get(name)) == record.files[name]:
                return True
    return False


def _require_files(ledger: Ledger, job: JobRecord) -> None:
    """Lost files are not rendered again unasked: they may have been moved on purpose, and cost much."""
    if lost := incomplete_images(ledger, open_store(job.location), job):
        raise Conflict(
            f"{len(lost)} of {job.count} images have lost files from {job.location}, first image {lost[0]}. "
            f"Render them again with `farm verify --job {job.id} --repair`, or put them back and retry."
        )


def _names_dataset(store: Store, dataset: JobRecord) -> bool | None:
    """Whether the manifest is this dataset's. None if it is missing or damaged."""
    try:
        return bool(read_manifest(store).fingerprint == dataset.provenance["fingerprint"])
    except OtherManifest:
        return False
    except DatasetError:
        return None


def _is_farms_own(job: JobRecord) -> bool:
    """Whether the farm chose the place. The user may have other plans for a folder of their own."""
    return job.location.endswith(f"/jobs/{job.id}")


def _has_manifest(store: Store) -> bool:
    with suppress(Missing):
        store.size(MANIFEST)
        return True
    return False


def _sweep(ledger: Ledger, store: Store, job: JobRecord) -> int:
    """Remove the dataset's own files, and nothing else that the user keeps beside them."""
    named = _names_dataset(store, job)
    if named is False or not (named or _is_farms_own(job) or files_bear_out(ledger, store, job)):
        return 0
    with ledger.read() as connection:
        family = find(connection, tables.jobs.c.dataset_id == job.id)
    kinds = kinds_with(label for member in family for label in json.loads(member.spec)["labels"])

    def ours(name: str) -> bool:
        if sample := parse_name(name):
            return sample[0] < job.count and (sample[1] in kinds or sample == (0, "rig"))
        return re.fullmatch(r"checksums-[0-9a-f]+\.jsonl", name) is not None

    removed = store.delete_all(entry.key for entry in store.list() if ours(entry.key))
    store.delete(MANIFEST)  # Last, as it tells a sweep that is cut short whose the rest is.
    if isinstance(store, FolderStore):
        store.sweep_partials()
        with suppress(OSError):
            store.root.rmdir()
    return removed


def _conclude(ledger: Ledger, closed: JobRecord, refusal: str | None = None) -> None:
    now = ledger.clock()
    with ledger.write() as connection, editing(connection, closed.id) as job:
        if job.revision != closed.revision:
            return
        job.outages = 0
        if job.state == "deleting":
            connection.execute(delete(tables.counters).where(tables.counters.c.scope == job.id))
            move(connection, job, "deleted", "Deleted", now)
            job.not_before = now + RESWEEP_SECONDS[0] if _is_farms_own(job) else 0
        elif job.state == "cancelling":
            move(connection, job, "cancelled", f"Cancelled with {job.done} of {job.count} images done", now)
        elif refusal:
            job.error = refusal
            move(connection, job, "fail", refusal, now)
        elif job.done == job.count:
            job.error = None
            move(connection, job, "succeed", f"Finished {job.count} images", now)
            if job.kind == "repair":
                _mend_dataset(connection, job, now)
        else:
            if job.error is None:
                [(image, error)] = samples.set_aside(connection, job.id, 1).items()
                job.error = f"{job.failed} of {job.count} images were set aside. Image {image}: {error}"
            move(connection, job, "fail", job.error, now)


def _mend_dataset(connection: Connection, repair: JobRecord, now: float) -> None:
    with editing(connection, repair.dataset_id) as dataset:
        if dataset.failed_in_closing:
            dataset.error = None
            move(connection, dataset, "mend", f"Made whole by job {repair.id}", now)
