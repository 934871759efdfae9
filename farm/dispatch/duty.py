"""A dispatcher's term of duty: wait for the seat, keep it, dispatch, close jobs, and drain at the end."""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import structlog

from farm.dispatch.closers import Closers
from farm.dispatch.closing import sweep_again
from farm.dispatch.dispatcher import OCCUPIED_SECONDS, Dispatcher
from farm.dispatch.pool import Pool
from farm.errors import Unavailable
from farm.ledger import jobs, leases, roster, tables
from farm.ledger.database import Ledger
from farm.ledger.records import CLOSING, RUNNABLE, SHARED, find
from farm.settings import Settings

STUCK_SECONDS = 300  # a loop that is silent for this long gives up its seat
TIDY_SECONDS = 10

log = structlog.get_logger()


class Duty:
    def __init__(self, ledger: Ledger, settings: Settings, scope: str) -> None:
        self._ledger, self._settings, self._scope = ledger, settings, scope
        self._name = secrets.token_hex(6)
        self._over = threading.Event()
        self._seat_lock = threading.Lock()
        self._stop_at: float | None = None
        self._stepped_at = self._looked_at = time.monotonic()
        self._occupied = False
        self._closers = Closers(ledger, scope)

    def stop(self, grace_seconds: float) -> None:
        """Lease no more, and give images in flight this long. A signal handler may call it."""
        self._stop_at = min(self._stop_at or float("inf"), time.monotonic() + grace_seconds)

    def run(self, open_pool: Callable[[], Pool]) -> None:
        """Returns once stopped, or when another dispatcher has taken the seat."""
        if not self._wait_for_seat():
            return
        log.info("dispatching", dispatcher=self._name)
        self._stepped_at = time.monotonic()
        self._repeat(self._keep_seat, self._settings.takeover_seconds / 5)
        self._repeat(self._close_jobs, 0.2)
        self._repeat(self._tidy, TIDY_SECONDS)
        try:
            self._dispatch(Dispatcher(self._ledger, open_pool(), self._settings, self._scope))
        finally:
            self._over.set()
            with self._seat_lock, suppress(Unavailable):
                roster.leave_seat(self._ledger, self._scope, self._name)

    def _dispatch(self, dispatcher: Dispatcher) -> None:
        while not self._over.is_set():
            self._stepped_at = time.monotonic()
            if self._stop_at is not None:
                dispatcher.draining = True
                if dispatcher.at_rest or time.monotonic() >= self._stop_at:
                    break
            # A worker's report ends the wait at once.
            dispatcher.step(1 if self._occupied and not dispatcher.draining else 0.1)
            self._occupied = dispatcher.occupied
        dispatcher.crew.disband("The dispatcher stopped")
        with suppress(Unavailable):  # The next dispatcher closes what could not be recorded.
            dispatcher.flush()

    def _wait_for_seat(self) -> bool:
        said = None
        while self._stop_at is None:
            try:
                self._ledger.migrate()
                # A command holds a lock on its own job, so whoever had that seat before is dead.
                last_seen = self._take_seat(force=self._scope != SHARED)
                if last_seen is not None:
                    leases.abandon(self._ledger, self._scope, (), last_seen)
                    return True
                why = "Another dispatcher is at work"
            except Unavailable as error:
                why = str(error)
            if why != said:
                log.info("standing by", reason=(said := why))
            time.sleep(min(self._settings.takeover_seconds / 5, 1))
        return False

    def _take_seat(self, *, force: bool = False) -> float | None:
        seconds = self._settings.takeover_seconds
        return roster.take_seat(self._ledger, self._scope, self._name, seconds, force=force)

    def _keep_seat(self) -> None:
        with self._seat_lock:
            stuck = time.monotonic() - self._stepped_at > STUCK_SECONDS
            if not self._over.is_set() and (stuck or self._take_seat() is None):
                log.warning("lost the seat", dispatcher=self._name)
                self._over.set()

    def _close_jobs(self) -> None:
        if not self._occupied or time.monotonic() - self._looked_at > OCCUPIED_SECONDS:
            self._looked_at = time.monotonic()
            self._closers.take_up()

    def _tidy(self) -> None:
        ledger, columns = self._ledger, tables.jobs.c
        if self._scope == SHARED:
            sweep_again(ledger)
        roster.prune(ledger, self._settings.attempt_days)
        with ledger.read() as connection:
            private = find(connection, columns.scope != SHARED, columns.state.in_(RUNNABLE + CLOSING))
        for job in private:
            if job.scope != self._scope and ledger.clock() - job.progress_at > STUCK_SECONDS:
                jobs.release(ledger, job.id)

    def _repeat(self, chore: Callable[[], None], seconds: float) -> None:
        def loop() -> None:
            try:
                while not self._over.wait(seconds):
                    with suppress(Unavailable):
                        chore()
            finally:
                self._over.set()

        threading.Thread(target=loop, daemon=True).start()
