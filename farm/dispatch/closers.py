"""Closes jobs in the background, several at once, as a large one takes long."""

import time
from concurrent.futures import Future, ThreadPoolExecutor

import structlog

from farm.dispatch.closing import close
from farm.errors import Unavailable
from farm.ledger import tables
from farm.ledger.database import Ledger
from farm.ledger.records import CLOSING, find

THREADS = 3  # for each closing state, so that no number of deletes holds up a manifest

log = structlog.get_logger()


class Closers:
    def __init__(self, ledger: Ledger, scope: str) -> None:
        self._ledger, self._scope = ledger, scope
        self._threads = {state: ThreadPoolExecutor(THREADS) for state in CLOSING}
        self._under_way: dict[str, Future[None]] = {}

    def take_up(self) -> None:
        """Begin on each of the scope's closing jobs that is not in hand already, the oldest first."""
        self._under_way = {job_id: work for job_id, work in self._under_way.items() if not work.done()}
        columns = tables.jobs.c
        with self._ledger.read() as connection:
            closing = find(connection, columns.scope == self._scope, columns.state.in_(CLOSING))
        for job in reversed(closing):
            if job.dataset_id not in self._under_way:
                self._under_way[job.dataset_id] = self._threads[job.state].submit(self._close, job.id)

    def _close(self, job_id: str) -> None:
        try:
            close(self._ledger, job_id)
        except Unavailable:
            pass  # The next look finds the job again.
        except Exception:
            log.exception("could not close a job", job=job_id)
            time.sleep(1)
