"""Questions about one job, or a page of them."""

import json
import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, select, tuple_

from farm.accounting.histograms import ordered_bins
from farm.errors import NotFound
from farm.ledger import roster, totals
from farm.ledger.database import Ledger
from farm.ledger.paging import moment, numbers_after, page
from farm.ledger.records import CLOSING, RUNNABLE, JobRecord, find, load
from farm.ledger.tables import FAILED_ATTEMPT, NOT_DONE, attempts, events, jobs, samples
from farm.spec.job import MAX_COUNT, Budget
from farm.views import (
    Attempt,
    Bin,
    Counts,
    Event,
    FailureGroup,
    FileInfo,
    Job,
    JobState,
    Page,
    SampleInfo,
    Waiting,
)
from farm.work import printable

_RECENT_FAILURES = 10_000
_GROUPS = 50


def job(ledger: Ledger, job_id: str) -> Job:
    with ledger.read() as connection:
        return job_views(ledger, connection, [load(connection, job_id)])[0]


def job_page(
    ledger: Ledger, state: JobState | None, owner: str | None, after: str | None, limit: int
) -> Page[Job]:
    [before] = numbers_after(after, 2**62)
    conditions = [jobs.c.number < before, jobs.c.state == state if state else jobs.c.state != "deleted"]
    if owner is not None:
        conditions.append(jobs.c.owner == printable(owner))
    with ledger.read() as connection:
        found = find(connection, *conditions, limit=limit + 1)
        return page(job_views(ledger, connection, found), limit, [record.number for record in found])


def job_views(ledger: Ledger, connection: Connection, records: Sequence[JobRecord]) -> list[Job]:
    spent = totals.rows_by_key(connection, "job", [record.id for record in records])
    served = roster.served_scopes(connection, ledger.clock())
    return [_job_view(ledger, record, spent[record.id], served) for record in records]


def waiting(record: JobRecord, served: set[str]) -> Waiting | None:
    if record.state in RUNNABLE + CLOSING and record.scope not in served:
        advice = "Run its command again, or resume it." if record.scope else "Start `farm serve`."
        return Waiting(reason="no_dispatcher", detail=f"No dispatcher is running for this job. {advice}")
    if record.state == "queued" and not record.waiting:
        return Waiting(reason="workers_starting", detail="Workers are starting.")
    return record.waiting and Waiting(reason=record.waiting, detail=record.waiting_detail or "")


def pace(record: JobRecord, now: float) -> float | None:
    """Images a second. Silence for longer than usual counts against it."""
    if record.state != "running" or not record.recent_images or not record.recent_seconds:
        return None
    overdue = max(now - record.progress_at - 2 * record.recent_seconds / record.recent_images - 5, 0)
    return record.recent_images / (record.recent_seconds + overdue)


def event_page(ledger: Ledger, job_id: str, after: str | None, limit: int) -> Page[Event]:
    [last] = numbers_after(after, 0)
    query = select(events).where(events.c.job_id == job_id, events.c.id > last).order_by("id")
    rows = _rows_of(ledger, job_id, query.limit(limit + 1))
    found = [Event(at=moment(row.at), state=row.state, message=row.message) for row in rows]
    return page(found, limit, [row.id for row in rows])


def sample_page(ledger: Ledger, job_id: str, state: str, after: str | None, limit: int) -> Page[SampleInfo]:
    [last] = numbers_after(after, -1)
    query = select(samples).where(samples.c.job_id == job_id, samples.c.state == state)
    query = query.where(samples.c.image > min(max(last, -1), MAX_COUNT)).order_by("image").limit(limit + 1)
    rows = _rows_of(ledger, job_id, query if state == "done" else query.where(NOT_DONE))
    return page([_sample_view(row) for row in rows], limit, [row.image for row in rows])


def sample(ledger: Ledger, job_id: str, index: int) -> SampleInfo:
    image = index if 0 <= index < MAX_COUNT else -1
    query = select(samples).where(samples.c.job_id == job_id, samples.c.image == image)
    for row in _rows_of(ledger, job_id, query):
        return _sample_view(row)
    raise NotFound(f"Job {job_id} has rendered no image {index}.")


def attempt_page(ledger: Ledger, job_id: str, after: str | None, limit: int) -> Page[Attempt]:
    lease_id, image = numbers_after(after, 0, 0)
    later = tuple_(attempts.c.lease_id, attempts.c.image) > (lease_id, min(max(image, -1), MAX_COUNT))
    query = select(attempts).where(attempts.c.job_id == job_id, later).order_by("lease_id", "image")
    rows = _rows_of(ledger, job_id, query.limit(limit + 1))
    found = [
        Attempt(
            index=row.image,
            worker=row.worker_id,
            at=moment(row.at),
            outcome=row.outcome,
            spend=totals.spend_of([1, *(getattr(row, name) for name in totals.SUMMED[1:])]),
            error=row.error,
            log=row.log,
        )
        for row in rows
    ]
    return page(found, limit, [f"{row.lease_id}.{row.image}" for row in rows])


def failures(ledger: Ledger, job_id: str) -> list[FailureGroup]:
    """The latest failed attempts by cause, the most frequent first."""
    failed = (attempts.c.job_id == job_id, FAILED_ATTEMPT)
    query = select(attempts.c.outcome, attempts.c.error, attempts.c.image, attempts.c.lease_id, attempts.c.at)
    causes: dict[tuple[str, str], list[Any]] = {}
    for row in _rows_of(
        ledger, job_id, query.where(*failed).order_by(attempts.c.at.desc()).limit(_RECENT_FAILURES)
    ):
        # Messages that differ only in an image's index or a file's name have one cause.
        causes.setdefault((row.outcome, re.sub(r"\d+", "", row.error)), []).append(row)
    groups = []
    with ledger.read() as connection:
        for rows in sorted(causes.values(), key=len, reverse=True)[:_GROUPS]:
            latest = rows[0]
            key = (attempts.c.lease_id == latest.lease_id, attempts.c.image == latest.image)
            log = connection.scalar(select(attempts.c.log).where(attempts.c.job_id == job_id, *key))
            groups.append(
                FailureGroup(
                    kind=latest.outcome,
                    error=latest.error,
                    attempts=len(rows),
                    indices=sorted({row.image for row in rows})[:20],
                    log=log or "",
                    last_at=moment(latest.at),
                )
            )
    return groups


def histograms(ledger: Ledger, job_id: str) -> dict[str, list[Bin]]:
    with ledger.read() as connection:
        counted = totals.counted(connection, load(connection, job_id).dataset_id)
    return {name: ordered_bins(counts) for name, counts in counted.items()}


def _rows_of(ledger: Ledger, job_id: str, query: Any) -> Sequence[Any]:
    with ledger.read() as connection:
        load(connection, job_id)
        return connection.execute(query).all()


def _job_view(ledger: Ledger, record: JobRecord, spent: list[Any], served: set[str]) -> Job:
    usage, budget = totals.usage(spent, ledger.rates.currency), Budget(**record.budget)
    rate = pace(record, ledger.clock()) if record.scope in served else None
    scheduling = {name: getattr(record, name) for name in ("name", "priority", "device", "max_workers")}
    return Job(
        **scheduling,
        id=record.id,
        kind=record.kind,
        state=record.state,
        owner=record.owner,
        dataset_id=record.dataset_id,
        location=record.location,
        spec=json.loads(record.spec) | scheduling | {"count": record.count, "budget": budget.model_dump()},
        budget=budget,
        budget_used=totals.budget_used(record.budget, usage),
        counts=Counts(
            total=record.count,
            done=record.done,
            failed=record.failed,
            running=record.running,
            pending=record.pending,
        ),
        usage=usage,
        waiting=waiting(record, served),
        error=record.error,
        images_per_second=rate,
        eta_seconds=rate and (record.pending + record.running) / rate,
        created_at=moment(record.created_at),
        started_at=moment(record.started_at) if record.started_at else None,
        finished_at=moment(record.finished_at) if record.finished_at else None,
    )


def _sample_view(row: Any) -> SampleInfo:
    stored = json.loads(row.files or "{}")
    files = [FileInfo(name=name, bytes=size, sha256=sha256) for name, (size, sha256) in stored.items()]
    return SampleInfo(
        index=row.image, state=row.state, tries=row.tries, device=row.device, files=files, error=row.error
    )
