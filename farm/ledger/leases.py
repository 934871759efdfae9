"""Images go out to workers in leases, and come back as samples and bills."""

import json
import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from farm.accounting.rates import Charge, Hardware, busy
from farm.datasets.records import SampleRecord
from farm.dispatch import policy
from farm.ledger import holds, totals
from farm.ledger.database import Ledger, insert_rows
from farm.ledger.records import OPEN, RUNNABLE, JobRecord, editing, move, note
from farm.ledger.samples import files_json, sample_record
from farm.ledger.tables import NOT_DONE, attempts, jobs, leases, samples, tokens, workers
from farm.work import Failure, Identity, Lease, Outcome, Receipt, Result

_RATE_SECONDS = 120  # a job's pace is averaged over about this long

_SAMPLE = update(samples).where(samples.c.job_id == bindparam("job"), samples.c.image == bindparam("index"))
_CLOSE = delete(leases).where(leases.c.id == bindparam("lease_id")).returning(leases)
_OPEN = insert(leases).returning(leases.c.id)
_TOKEN_BUDGET = select(tokens.c.budget).where(tokens.c.name == bindparam("owner"))


def grant(
    ledger: Ledger, job_id: str, worker_id: str, size: int, work_seconds: float, seconds: float
) -> Lease | None:
    """Lease up to `size` images, those that came back first. None if the job has none to give now."""
    now = ledger.clock()
    with ledger.write() as connection, editing(connection, job_id) as job:
        if job.state not in RUNNABLE or not job.pending or now < job.not_before:
            return None
        if _pause_at_budget(connection, job, now) or _wait_for_token(connection, job, now):
            return None
        fresh = not job.returned
        if fresh:
            end = min(policy.lease_end(job.cursor, size, job.subject_size), job.count)
            indices, job.cursor = list(range(job.cursor, end)), end
        else:
            indices = _take_returned(connection, job, size)
        job.running += len(indices)
        if job.state == "queued":
            move(connection, job, "start", "Started", now)
        elif not job.outages:
            job.waiting = job.waiting_detail = None
        row = {"job_id": job.id, "worker_id": worker_id, "indices": indices, "fresh": fresh}
        lease_id = connection.execute(
            _OPEN, row | {"granted_at": now, "expires_at": now + seconds}
        ).scalar_one()
        lease = Lease(
            lease_id, job.id, job.kind, job.spec, job.location, indices, work_seconds, seconds, now + seconds
        )
        if not job.owns_dataset:
            lease.stored.update(_stored(connection, job.dataset_id, indices))
        if assets := holds.store_of(connection, job):
            return replace(lease, assets=assets)
        return lease


def settle(ledger: Ledger, job_id: str, lease_id: int, worker: Identity, result: Result) -> bool:
    """Record a lease's result. False, and nothing changes, if the lease was closed already."""
    now = ledger.clock()
    with ledger.write() as connection, editing(connection, job_id) as job:
        lease = connection.execute(_CLOSE, {"lease_id": lease_id}).first()
        if lease is None:
            return False
        job.running -= len(lease.indices)
        if result.lost:
            job.quiet_at = max(job.quiet_at, lease.expires_at)
        _record_samples(connection, job, lease, result.receipts, now)
        _bill(ledger, connection, job, lease_id, worker, result, now)
        if job.owns_dataset:
            totals.count(connection, job.id, result.attributes)
        totals.count(connection, "", result.stages)
        _follow_up(connection, job, result.receipts, now)
        return True


def abandon(ledger: Ledger, scope: str, keep: Collection[int], last_seen: float) -> int:
    """Close the scope's leases that nobody is watching, and bill them up to when somebody last was."""
    query = (
        select(leases, workers.c.node, workers.c.kind, workers.c.device, workers.c.cores, workers.c.gpus)
        .join(jobs, jobs.c.id == leases.c.job_id)
        .join(workers, workers.c.id == leases.c.worker_id)
        .where(jobs.c.scope == scope)
    )
    with ledger.read() as connection:
        orphans = [row for row in connection.execute(query) if row.id not in keep]
    for row in orphans:
        hardware = Hardware(row.kind, row.device, row.cores, row.gpus)
        seconds = max(min(last_seen, row.expires_at) - row.granted_at, 0)
        failure = Failure("infrastructure", "The dispatcher stopped while this image was in flight")
        result = Result([Receipt(row.indices[0], busy(hardware, seconds), failure=failure)], lost=True)
        settle(ledger, row.job_id, row.id, Identity(row.worker_id, row.node, hardware), result)
    return len(orphans)


def token_overspent(connection: Connection, owner: str) -> str | None:
    budget = connection.scalar(_TOKEN_BUDGET, {"owner": owner}) or {}
    reached = totals.overspent(connection, ("token", owner), budget)
    return reached and f"Token {owner} {reached}."


def hold_off(connection: Connection, job: JobRecord, failure: Failure, now: float) -> None:
    """Make the job wait out a fault of the store."""
    if not job.outages:
        note(connection, job, f"Waiting: {failure.error}", now)
    if now >= job.not_before:  # Many workers report one outage.
        job.outages += 1
        job.not_before = now + policy.backoff_seconds(job.outages)
    job.waiting, job.waiting_detail = failure.wait, failure.error


def _take_returned(connection: Connection, job: JobRecord, size: int) -> list[int]:
    pending = (samples.c.job_id == job.id, samples.c.state == "pending", NOT_DONE)
    indices = list(connection.scalars(select(samples.c.image).where(*pending).order_by("image").limit(size)))
    taken = samples.c.image.between(indices[0], indices[-1])
    connection.execute(update(samples).where(*pending, taken).values(state="leased"))
    return indices


def _stored(connection: Connection, job_id: str, indices: list[int]) -> dict[int, SampleRecord]:
    query = select(samples.c.image, samples.c.device, samples.c.files).where(
        samples.c.job_id == job_id, samples.c.image.in_(indices)
    )
    return {row.image: sample_record(row) for row in connection.execute(query)}


def _record_samples(
    connection: Connection, job: JobRecord, lease: Any, receipts: list[Receipt], now: float
) -> None:
    tries = {} if lease.fresh else _tries(connection, job, lease.indices)
    by_image = {receipt.image: receipt for receipt in receipts}
    rows = []
    for image in lease.indices:
        receipt = by_image.get(image)
        state, used, device, files, error = "pending", tries.get(image, 0), None, None, None
        if receipt and receipt.failure:
            error = receipt.failure.error
            used += receipt.failure.kind == "sample"
            if used >= policy.TRIES:
                state = "failed"
                job.failed += 1
                job.streak += 1
                if job.failed <= policy.EARLY_FAILURES:
                    note(connection, job, f"Image {image} was set aside: {error}", now)
        elif receipt:
            state, device, files = "done", receipt.device, files_json(receipt.files or {})
            job.done += 1
            job.streak = 0
        rows.append((job.id, image, state, used, device, files, error))
    if lease.fresh:
        insert_rows(connection, samples, rows)
        return
    names = ("job", "index", "state", "tries", "device", "files", "error")
    changes = [dict(zip(names, row, strict=True)) for row in rows]
    connection.execute(_SAMPLE, changes)
    if not job.owns_dataset and (done := [change for change in changes if change["state"] == "done"]):
        keep = ("index", "device", "files")
        connection.execute(_SAMPLE, [{"job": job.dataset_id} | {n: row[n] for n in keep} for row in done])


def _tries(connection: Connection, job: JobRecord, indices: list[int]) -> dict[int, int]:
    query = select(samples.c.image, samples.c.tries).where(
        samples.c.job_id == job.id, samples.c.image.in_(indices)
    )
    return {row.image: row.tries for row in connection.execute(query)}


def _bill(
    ledger: Ledger,
    connection: Connection,
    job: JobRecord,
    lease_id: int,
    worker: Identity,
    result: Result,
    now: float,
) -> None:
    rows, typical = [], []
    charges: dict[Outcome, list[Charge]] = defaultdict(list)
    for receipt in result.receipts:
        charge, failure = ledger.rates.charge(worker.hardware, receipt.measure), receipt.failure
        outcome: Outcome = failure.kind if failure else "done"
        charges[outcome].append(charge)
        if receipt.typical:
            typical.append(charge)
        error, log = (failure.error, failure.log) if failure else (None, None)
        rows.append((job.id, lease_id, receipt.image, worker.id, outcome, now, error, log, *charge))
    insert_rows(connection, attempts, rows)

    accounts = totals.accounts(now, worker.id, job.id, job.owner)
    entries: list[totals.Entry] = []
    for outcome, group in charges.items():
        sums = totals.summed(group)
        entries += [(account, outcome, sums) for account in accounts]
    profile = (f"profile:{job.profile}", json.dumps(asdict(worker.hardware)))
    if typical and job.owns_dataset:
        entries.append((profile, "done", totals.summed(typical)))
    if result.idle:
        # Workers that a command starts for itself are held for that job alone.
        payers = accounts if job.scope else totals.accounts(now, worker.id)
        idle = ledger.rates.charge(worker.hardware, result.idle)
        entries += [(account, "idle", (0, *idle)) for account in payers]
        if result.first and job.owns_dataset and "done" in charges:
            entries.append((profile, "idle", (1, *totals.summed([idle, charges["done"][0]])[1:])))
    totals.book(connection, entries)


def _follow_up(connection: Connection, job: JobRecord, receipts: list[Receipt], now: float) -> None:
    failures = [receipt.failure for receipt in receipts if receipt.failure]
    if done := len(receipts) - len(failures):
        kept = math.exp(-max(now - job.progress_at, 0) / _RATE_SECONDS)
        job.recent_images = job.recent_images * kept + done
        job.recent_seconds = job.recent_seconds * kept + (1 - kept) * _RATE_SECONDS
        job.progress_at = now
    if job.state not in OPEN:
        return
    outage = next((failure for failure in failures if failure.wait), None)
    if outage and job.state in RUNNABLE:
        hold_off(connection, job, outage, now)
    elif done and job.outages:
        job.outages, job.not_before = 0, 0
        if job.state in RUNNABLE:
            job.waiting = job.waiting_detail = None
        note(connection, job, "The store works again", now)

    if job.done + job.failed == job.count:
        move(connection, job, "finish", "Writing the manifest", now)
    elif failures and policy.hopeless(job.done, job.streak):
        job.error = f"Stopped early, because {job.streak} images in a row failed: {failures[-1].error}"
        move(connection, job, "finish", job.error, now)
    elif job.state in RUNNABLE and job.pending:
        _pause_at_budget(connection, job, now)


def _pause_at_budget(connection: Connection, job: JobRecord, now: float) -> bool:
    if reached := totals.overspent(connection, ("job", job.id), job.budget):
        move(connection, job, "pause", f"Paused: the job {reached}", now)
        job.waiting, job.waiting_detail = "budget", f"The job {reached}. Raise it to go on."
    return bool(reached)


def _wait_for_token(connection: Connection, job: JobRecord, now: float) -> bool:
    if reached := token_overspent(connection, job.owner):
        job.waiting, job.waiting_detail, job.not_before = "token_budget", reached, now + 2
    return bool(reached)
