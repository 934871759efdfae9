"""What users do to jobs. Each function is one transaction."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, select, update

from farm.errors import Conflict, Invalid, OverBudget
from farm.ledger import holds, roster, samples, totals
from farm.ledger.database import Ledger, upsert
from farm.ledger.leases import abandon, token_overspent
from farm.ledger.records import (
    CLOSING,
    OPEN,
    RUNNABLE,
    SHARED,
    UNFINISHED,
    JobRecord,
    editing,
    find,
    load,
    move,
    note,
)
from farm.ledger.tables import jobs, seats
from farm.spec.job import Device, JobChanges
from farm.views import WaitingReason


def add(connection: Connection, job: JobRecord, message: str) -> str:
    """Enter a job and return its id, or the id of the job that its idempotency key already made."""
    job.progress_at = job.created_at
    row = {name: value for name, value in vars(job).items() if name != "number"}
    if not connection.scalar(upsert(connection, jobs).on_conflict_do_nothing().returning(jobs.c.id), row):
        [first] = find(connection, jobs.c.owner == job.owner, jobs.c.idempotency_key == job.idempotency_key)
        if first.request_digest != job.request_digest:
            raise Conflict(f"This idempotency key made job {first.id}, from a different spec.")
        return first.id
    if reached := token_overspent(connection, job.owner):
        raise OverBudget(reached)
    holds.hold(connection, job)
    note(connection, job, message, job.created_at)
    return job.id


def add_revisit(ledger: Ledger, job: JobRecord, revision: int, images: Collection[int] | None) -> None:
    """Enter a repair of some images, or a relabel of all, as planned at the dataset's `revision`."""
    with ledger.write() as connection, editing(connection, job.dataset_id) as dataset:
        require_at_rest(connection, dataset)
        if dataset.revision != revision:
            raise Conflict(f"The dataset of job {dataset.id} has just changed. Try again.")
        job.count = job.cursor = dataset.done if images is None else len(images)
        if not job.count:
            raise Conflict(f"Job {dataset.id} has no images to {job.kind}.")
        add(connection, job, f"Submitted to {job.kind} {job.count} images of job {dataset.id}")
        samples.enter_revisits(connection, job, images)
        note(connection, dataset, f"Job {job.id} will {job.kind} {job.count} images", job.created_at)


def pause(ledger: Ledger, job_id: str, message: str = "Paused") -> None:
    with ledger.write() as connection, editing(connection, job_id) as job:
        if job.state != "paused":
            move(connection, job, "pause", message, ledger.clock())


def resume(ledger: Ledger, job_id: str) -> None:
    with _taking_up(ledger, job_id) as (connection, job):
        if job.state not in RUNNABLE:
            if job.state == "paused" and (
                reached := totals.overspent(connection, ("job", job.id), job.budget)
            ):
                raise OverBudget(f"Job {job.id} {reached}. Raise the budget to go on.")
            move(connection, job, "resume", "Resumed", ledger.clock())


def cancel(ledger: Ledger, job_id: str) -> None:
    with _taking_up(ledger, job_id) as (connection, job):
        if job.state not in ("cancelling", "cancelled"):
            move(connection, job, "cancel", "Cancelling", ledger.clock())


def delete(ledger: Ledger, job_id: str) -> None:
    """Mark the job, and with a dataset the jobs that work on it. A dispatcher then sweeps."""
    with ledger.read() as connection:
        dataset_id = load(connection, job_id).dataset_id
        private = find(connection, jobs.c.dataset_id == dataset_id, jobs.c.scope != SHARED)
    for member in private:
        release(ledger, member.id)
    with ledger.write() as connection:
        # A revisit locks its dataset's job, so none can be added between the two lookups.
        load(connection, job_id, lock=True)
        for member in find(connection, (jobs.c.id == job_id) | (jobs.c.dataset_id == job_id)):
            with editing(connection, member.id) as job:
                if job.state not in ("deleting", "deleted"):
                    _share_if_unserved(ledger, connection, job)
                    move(connection, job, "delete", "Deleting", ledger.clock())


def retry(ledger: Ledger, job_id: str) -> None:
    """Give the images set aside three more tries, and go on with those that were never rendered."""
    with _taking_up(ledger, job_id) as (connection, job):
        if job.failed_in_closing:
            _recheck(connection, job, ledger.clock())
            return
        if not job.failed and (job.state in OPEN or not job.pending):
            raise Conflict(f"Job {job.id} has no failed images to retry.")
        if job.kind == "relabel" and job.count != load(connection, job.dataset_id).done:
            raise Conflict(f"The dataset has grown since job {job.id} began. Ask for the relabel again.")
        _reopen(connection, job, f"Retrying {job.failed} failed images", ledger.clock())
        samples.give_back_tries(connection, job)


def extend(ledger: Ledger, job_id: str, count: int) -> None:
    with _taking_up(ledger, job_id) as (connection, job):
        if not job.owns_dataset:
            raise Conflict(f"Job {job.id} is a {job.kind}. Extend its dataset's job, {job.dataset_id}.")
        if count < job.count:
            raise Invalid(f"count: this is the new total, so it must be at least the present {job.count}")
        if count > job.count:
            _reopen(connection, job, f"Extended from {job.count} to {count} images", ledger.clock())
            job.count, job.streak = count, 0


def change(ledger: Ledger, job_id: str, changes: JobChanges) -> None:
    with _taking_up(ledger, job_id, share="budget" in changes.model_fields_set) as (connection, job):
        if job.state in ("deleting", "deleted"):
            raise Conflict(f"Cannot change job {job.id}: its state is {job.state}.")
        apply_changes(connection, job, changes, ledger.clock())


def apply_changes(connection: Connection, job: JobRecord, changes: JobChanges, now: float) -> None:
    values = vars(changes) | {"budget": changes.budget.model_dump(exclude_none=True)}
    for name in sorted(changes.model_fields_set):
        if values[name] != getattr(job, name):
            setattr(job, name, values[name])
            note(connection, job, f"Changed {name} to {values[name]}", now)
    if job.waiting == "budget" and not totals.overspent(connection, ("job", job.id), job.budget):
        move(connection, job, "resume", "Resumed with a larger budget", now)


def run_again(ledger: Ledger, job_id: str, count: int, changes: JobChanges, device: Device) -> None:
    """Make a dataset's job the calling command's own, with all that it lacks of `count` images pending."""
    now = ledger.clock()
    with ledger.write() as connection, editing(connection, job_id) as job:
        if job.scope == SHARED and job.state in RUNNABLE:
            raise Conflict(f"The farm is rendering into {job.location}, as job {job.id}.")
        job.scope, job.device = job.id, device
        apply_changes(connection, job, changes, now)
        if job.state == "paused":
            move(connection, job, "resume", "Resumed", now)
        if job.done < count:
            _reopen(connection, job, f"Rendering what is missing of {count} images", now)
            samples.give_back_tries(connection, job)
            job.count = count
        elif job.failed_in_closing:
            _recheck(connection, job, now)


def release(ledger: Ledger, job_id: str, *, gone: bool = False) -> None:
    """Tidy up after the command that ran a job for itself, if that command has gone."""
    with ledger.read() as connection:
        job = load(connection, job_id)
    if job.scope == SHARED or not abandon_unserved(ledger, job.scope, gone=gone):
        return
    with ledger.write() as connection, editing(connection, job_id) as job:
        if job.state in RUNNABLE:
            move(connection, job, "pause", "Paused: the command that ran it has ended", ledger.clock())
        elif job.state in CLOSING:
            job.scope = SHARED


def abandon_unserved(ledger: Ledger, scope: str, *, gone: bool = False) -> bool:
    """Close the scope's leases, unless its dispatcher may be alive. `gone` says that it is not."""
    with ledger.read() as connection:
        seat = connection.execute(select(seats).where(seats.c.scope == scope)).first()
    if seat and seat.expires_at > ledger.clock() and not gone:
        return False
    if seat and seat.holder:
        roster.leave_seat(ledger, scope, seat.holder)
    abandon(ledger, scope, (), seat.seen_at if seat else 0)
    return True


def give_up(ledger: Ledger, job_id: str, error: str) -> None:
    with ledger.write() as connection, editing(connection, job_id) as job:
        if job.state in RUNNABLE:
            job.error = error
            move(connection, job, "finish", error, ledger.clock())


def set_waiting(ledger: Ledger, job: JobRecord, reason: WaitingReason | None, detail: str | None) -> None:
    """Say why a job waits, unless it has moved on since it was read."""
    unchanged = (jobs.c.id == job.id, jobs.c.revision == job.revision, jobs.c.not_before == job.not_before)
    with ledger.write() as connection:
        connection.execute(update(jobs).where(*unchanged).values(waiting=reason, waiting_detail=detail))


def dataset_at(connection: Connection, location: str) -> JobRecord | None:
    """The job that a folder or prefix belongs to: the last one that began a dataset there."""
    found = find(connection, jobs.c.location == location, jobs.c.dataset_id == jobs.c.id, limit=1)
    return found[0] if found else None


def holds_location(connection: Connection, job: JobRecord) -> bool:
    holder = dataset_at(connection, job.location)
    return holder is not None and holder.id == job.dataset_id


def require_at_rest(connection: Connection, dataset: JobRecord) -> None:
    """One job at a time works on a dataset."""
    if dataset.state == "deleted":
        raise Conflict(f"Job {dataset.id} has been deleted.")
    if not holds_location(connection, dataset):
        raise Conflict(f"{dataset.location} now holds another job's dataset.")
    for other in find(connection, jobs.c.dataset_id == dataset.id, jobs.c.state.in_(UNFINISHED), limit=1):
        raise Conflict(f"Job {other.id} is {other.state} on this dataset. Wait for it to end, or cancel it.")


def _reopen(connection: Connection, job: JobRecord, message: str, now: float) -> None:
    if job.state in OPEN:
        note(connection, job, message, now)
        return
    if job.state not in CLOSING:
        require_at_rest(connection, load(connection, job.dataset_id, lock=True))
    move(connection, job, "reopen", message, now)
    job.error = None


def _recheck(connection: Connection, job: JobRecord, now: float) -> None:
    require_at_rest(connection, load(connection, job.dataset_id, lock=True))
    move(connection, job, "recheck", "Checking the files again", now)
    job.error = None


@contextmanager
def _taking_up(ledger: Ledger, job_id: str, share: bool = True) -> Iterator[tuple[Connection, JobRecord]]:
    """Edit a job. If it was a command's own and that command has gone, the farm takes it up."""
    release(ledger, job_id)
    with ledger.write() as connection, editing(connection, job_id) as job:
        if share:
            _share_if_unserved(ledger, connection, job)
        yield connection, job


def _share_if_unserved(ledger: Ledger, connection: Connection, job: JobRecord) -> None:
    served = select(seats.c.scope).where(seats.c.scope == job.scope, seats.c.expires_at > ledger.clock())
    if connection.scalar(served) is None:
        job.scope = SHARED
