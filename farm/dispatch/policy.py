"""The farm's decisions, as functions that do no I/O."""

from collections.abc import Iterable, Mapping
from typing import Protocol

TRIES = 3
EARLY_FAILURES = 10  # with no image done, this many set aside stop the job
LATE_FAILURES = 500  # and once some are done, this many in a row
LARGEST_LEASE = 1000
SUBJECT_SECONDS = 60  # the longest lease that is granted to keep one subject's views on one worker
LEASES_A_SECOND = 40  # leases grow with the pool, so that one dispatcher keeps up


class Contender(Protocol):
    id: str
    owner: str
    priority: int
    number: int


def hopeless(done: int, streak: int) -> bool:
    return streak >= (LATE_FAILURES if done else EARLY_FAILURES)


def backoff_seconds(outages: int) -> float:
    return float(2 ** min(outages - 1, 5))


def lease_size(
    seconds_per_image: float | None, lease_seconds: float, subject_size: int, pending: int, workers: int
) -> int:
    """How many images to lease: one until their pace is known, and at the end only a worker's share."""
    if seconds_per_image is None:
        return 1
    pace = max(seconds_per_image, 1e-6)
    by_time = max(lease_seconds, workers / LEASES_A_SECOND) / pace
    by_subject = min(subject_size, SUBJECT_SECONDS / pace)
    return max(int(min(max(by_time, by_subject), pending / max(workers, 1), LARGEST_LEASE)), 1)


def lease_end(start: int, size: int, subject_size: int) -> int:
    """End with a subject's last view where there is one: a worker keeps the scene between views."""
    end = start + size
    boundary = end - end % subject_size
    return boundary if boundary > start else end


def next_job[Job: Contender](
    jobs: Iterable[Job],
    held: Mapping[str, int],
    held_by_owner: Mapping[str, int],
    served_at: Mapping[str, float],
) -> Job | None:
    """Priority first; then the token, and the job, with the fewest workers; then whoever waited longest."""

    def claim(job: Job) -> tuple[float, ...]:
        shares = held_by_owner.get(job.owner, 0), held.get(job.id, 0)
        return -job.priority, *shares, served_at.get(job.id, 0), job.number

    return min(jobs, key=claim, default=None)
