"""A dataset's samples as the ledger lists them, and as its checksums file does."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import batched
from typing import Any

from pydantic_core import from_json
from sqlalchemy import Connection, delete, insert, literal, select, update

from farm.datasets.records import Checksum, SampleRecord
from farm.ledger.database import Ledger, insert_rows
from farm.ledger.records import JobRecord
from farm.ledger.tables import NOT_DONE, samples

_BATCH = 5000


def files_json(files: Mapping[str, tuple[int, str]]) -> str:
    return json.dumps(files, separators=(",", ":"))


def sample_record(row: Any) -> SampleRecord:
    image, device, files = row
    return SampleRecord(image, device, {name: Checksum(*pair) for name, pair in from_json(files).items()})


def stored_records(ledger: Ledger, job: JobRecord) -> Iterator[SampleRecord]:
    """The done samples in order, in short transactions and constant memory."""
    query = select(samples.c.image, samples.c.device, samples.c.files)
    query = query.where(samples.c.job_id == job.id, samples.c.state == "done").order_by("image")
    for start in range(0, job.cursor, _BATCH):
        with ledger.read() as connection:
            rows = connection.execute(query.where(samples.c.image.between(start, start + _BATCH - 1))).all()
        yield from map(sample_record, rows)


def set_aside(connection: Connection, job_id: str, limit: int) -> dict[int, str]:
    query = select(samples.c.image, samples.c.error).where(*_failed(job_id)).order_by("image").limit(limit)
    return {row.image: row.error for row in connection.execute(query)}


def give_back_tries(connection: Connection, job: JobRecord) -> None:
    connection.execute(update(samples).where(*_failed(job.id)).values(state="pending", tries=0))
    job.failed = job.streak = 0


def enter_records(connection: Connection, job: JobRecord, records: Iterable[SampleRecord]) -> None:
    """Enter a dataset that was rendered elsewhere. Its gaps become pending images."""

    def rows() -> Iterator[tuple[Any, ...]]:
        for record in records:
            yield from (_pending(job, gap) for gap in range(job.cursor, record.index))
            yield job.id, record.index, "done", 0, record.device, files_json(record.files), None
            job.cursor, job.done = record.index + 1, job.done + 1

    for batch in batched(rows(), _BATCH, strict=False):
        insert_rows(connection, samples, batch)


def enter_revisits(connection: Connection, job: JobRecord, images: Iterable[int] | None) -> None:
    """Queue some of the dataset's done samples, or all of them, for a repair or a relabel."""
    if images is None:
        done = select(literal(job.id), samples.c.image, literal("pending"), literal(0)).where(
            samples.c.job_id == job.dataset_id, samples.c.state == "done"
        )
        connection.execute(insert(samples).from_select(["job_id", "image", "state", "tries"], done))
    else:
        insert_rows(connection, samples, [_pending(job, image) for image in images])


def forget(ledger: Ledger, job: JobRecord, last: int) -> None:
    """Remove a job's rows up to image `last`, a few at a time so that other writers get their turn."""
    for end in range(_BATCH, last + _BATCH + 1, _BATCH):
        with ledger.write() as connection:
            connection.execute(delete(samples).where(samples.c.job_id == job.id, samples.c.image < end))


def _pending(job: JobRecord, image: int) -> tuple[Any, ...]:
    return job.id, image, "pending", 0, None, None, None


def _failed(job_id: str) -> tuple[Any, ...]:
    return samples.c.job_id == job_id, samples.c.state == "failed", NOT_DONE
