"""A job's row, and the one way to change it: lock it, edit it, and move it along the table of states."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

from sqlalchemy import ColumnElement, Connection, bindparam, insert, select, update

from farm.errors import Conflict, NotFound
from farm.ledger.tables import events, jobs
from farm.spec.job import Device
from farm.views import ENDED, JobKind, JobState, WaitingReason

SHARED = ""  # the scope of the jobs that the farm's own dispatcher serves

RUNNABLE: tuple[JobState, ...] = ("queued", "running")
OPEN: tuple[JobState, ...] = (*RUNNABLE, "paused")
CLOSING: tuple[JobState, ...] = ("finishing", "cancelling", "deleting")
AT_REST: tuple[JobState, ...] = ("succeeded", "failed", "cancelled")
UNFINISHED = (*OPEN, *CLOSING)

Move = (
    Literal["start", "pause", "resume", "finish", "cancel", "delete", "reopen", "recheck"]
    | Literal["succeed", "fail", "mend", "cancelled", "deleted"]
)
MOVES: dict[Move, tuple[tuple[JobState, ...], JobState]] = {
    "start": (("queued",), "running"),
    "pause": (RUNNABLE, "paused"),
    "resume": (("paused",), "queued"),
    "finish": (OPEN, "finishing"),
    "cancel": (OPEN, "cancelling"),
    "delete": (tuple(state for state in get_args(JobState) if state != "deleted"), "deleting"),
    "reopen": (AT_REST, "queued"),
    "recheck": (("failed",), "finishing"),
    "succeed": (("finishing",), "succeeded"),
    "fail": (("finishing",), "failed"),
    "mend": (("failed",), "succeeded"),
    "cancelled": (("cancelling",), "cancelled"),
    "deleted": (("deleting",), "deleted"),
}


@dataclass
class JobRecord:
    id: str
    kind: JobKind
    dataset_id: str  # the job whose rows list the dataset's files
    location: str
    spec: str  # a DatasetSpec with its seed, as JSON
    generator: str  # only a worker with the same one may render for this job
    count: int
    created_at: float
    number: int = 0
    state: JobState = "queued"
    name: str = ""
    owner: str = "local"
    scope: str = SHARED  # a job that a command runs for itself has a scope of its own
    provenance: dict[str, Any] = field(default_factory=dict)  # how its dataset came to be
    profile: str = ""  # jobs with one profile cost the same an image
    device: Device = "auto"
    budget: dict[str, float] = field(default_factory=dict)
    priority: int = 0
    max_workers: int | None = None
    subject_size: int = 1
    cursor: int = 0  # no image from here on has ever been leased
    done: int = 0
    failed: int = 0
    running: int = 0
    streak: int = 0  # images set aside since the last one that was done
    outages: int = 0  # times in a row that the store has failed
    revision: int = 0  # counts moves, so that a slow publisher can tell that it is out of date
    idempotency_key: str | None = None
    request_digest: str | None = None
    manifest_digest: str | None = None
    waiting: WaitingReason | None = None
    waiting_detail: str | None = None
    error: str | None = None
    progress_at: float = 0
    not_before: float = 0  # when to try the store again; for a deleted job, when to sweep again
    quiet_at: float = 0  # when the last lease that never answered is up
    recent_images: float = 0
    recent_seconds: float = 0
    started_at: float | None = None
    finished_at: float | None = None

    @property
    def pending(self) -> int:
        return self.count - self.done - self.failed - self.running

    @property
    def returned(self) -> int:
        """Pending images that lie behind the cursor, and so have rows."""
        return self.cursor - self.done - self.failed - self.running

    @property
    def failed_in_closing(self) -> bool:
        """Every image was rendered, and then the dataset's place was not as it should be."""
        return self.state == "failed" and self.done == self.count

    @property
    def owns_dataset(self) -> bool:
        return self.dataset_id == self.id


_RECORDS = select(*(jobs.c[one.name] for one in fields(JobRecord)))
_BY_ID = _RECORDS.where(jobs.c.id == bindparam("job_id"))
_LOCK = _BY_ID.with_for_update()
_SAVE = update(jobs).where(jobs.c.id == bindparam("job_id"))


def load(connection: Connection, job_id: str, *, lock: bool = False) -> JobRecord:
    if re.fullmatch(r"[0-9a-f]{12}", job_id):
        for row in connection.execute(_LOCK if lock else _BY_ID, {"job_id": job_id}):
            return JobRecord(*row)
    raise NotFound(f"There is no job {job_id[:40]!r}.")


def find(
    connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[JobRecord]:
    """Newest first."""
    query = _RECORDS.where(*conditions).order_by(jobs.c.number.desc()).limit(limit)
    return [JobRecord(*row) for row in connection.execute(query).all()]


@contextmanager
def editing(connection: Connection, job_id: str) -> Iterator[JobRecord]:
    """The job, locked until the transaction ends. Every change to its leases and samples holds this lock."""
    job = load(connection, job_id, lock=True)
    before = vars(job).copy()
    yield job
    if changes := {name: value for name, value in vars(job).items() if value != before[name]}:
        connection.execute(_SAVE, {"job_id": job_id, **changes})


def move(connection: Connection, job: JobRecord, name: Move, message: str, now: float) -> None:
    origins, state = MOVES[name]
    if job.state not in origins:
        raise Conflict(f"Cannot {name} job {job.id}: its state is {job.state}.")
    job.state = state
    job.revision += 1
    job.waiting = job.waiting_detail = None
    job.finished_at = now if state in ENDED else None
    if state in RUNNABLE:
        job.progress_at = now
        job.recent_images = job.recent_seconds = job.not_before = 0
    if state == "running":
        job.started_at = job.started_at or now
    note(connection, job, message, now)


def note(connection: Connection, job: JobRecord, message: str, now: float) -> None:
    connection.execute(insert(events), {"job_id": job.id, "state": job.state, "message": message, "at": now})
