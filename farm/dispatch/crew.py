"""The lives of workers: started, busy, lost, blamed or cleared, quarantined, recycled and released."""

import secrets
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import structlog

from farm.accounting.rates import Measure, busy
from farm.dispatch.pool import Died, Pool, Remains, Report, Slot, Started
from farm.ledger import leases, roster
from farm.ledger.database import Ledger
from farm.settings import Settings
from farm.views import FailureKind, WorkerState
from farm.work import Failure, Identity, Lease, Receipt, Result

START_TRIES = 3
WARM_LEASES = 20  # a worker's warm size is the largest that it reaches in these

log = structlog.get_logger()


@dataclass
class Member:
    identity: Identity
    slot: Slot
    state: Literal["starting", "idle", "busy", "quarantined"]
    since: float
    billed_until: float
    lease: Lease | None = None
    leases: int = 0
    images: int = 0
    memory: int = 0
    warm_memory: int = 0
    note: str = ""


@dataclass(frozen=True)
class Loss:
    """A lease whose worker crashed or hung. The next worker in its slot decides who is to blame."""

    worker: Identity
    lease: Lease
    seconds: float
    error: str


class Crew:
    """It never waits for the database: what must be recorded queues in `backlog`, in order."""

    def __init__(
        self, ledger: Ledger, pool: Pool, settings: Settings, scope: str, clock: Callable[[], float]
    ) -> None:
        self.members: dict[str, Member] = {}
        self.slots: dict[Slot, None] = {}  # an ordered set
        self.losses: dict[Slot, Loss] = {}
        self.generators: dict[str, str] = {}  # by node
        self.paces: dict[tuple[str, str], float] = {}  # seconds an image, by job and kind of worker
        self.backlog: deque[Callable[[], object]] = deque()
        self._suspicion: Counter[Slot] = Counter()  # failed starts since the last good one
        self._ledger, self._pool, self._settings = ledger, pool, settings
        self._scope, self._clock = scope, clock

    def open_leases(self) -> list[Lease]:
        held = [member.lease for member in self.members.values() if member.lease]
        return held + [loss.lease for loss in self.losses.values()]

    def hire(self, slot: Slot) -> None:
        identity = Identity(secrets.token_hex(6), slot.node, slot.hardware)
        self.members[identity.id] = Member(identity, slot, "starting", self._clock(), self._clock())
        loss = self.losses.get(slot)
        # A GPU may have kernels to compile, which must not count against an image's time.
        check = bool(loss) or slot in self._suspicion or slot.hardware.kind == "gpu"
        self._record(identity, "starting")
        self._pool.start(identity.id, slot, check, loss.worker.id if loss else None)

    def send(self, member: Member, lease: Lease) -> None:
        member.state, member.lease, member.since = "busy", lease, self._clock()
        self._pool.send(member.identity.id, lease)

    def receive(self, worker_id: str, report: Report) -> None:
        member = self.members[worker_id]
        match report:
            case Started():
                self._started(member, report)
            case Result():
                self._finished(member, report)
            case Died(preempted=True):
                self.release(member, "Its node was preempted")
            case Died():
                self._lose(member, "The worker crashed")

    def review(self) -> None:
        """Act on whatever has taken too long, and on slots that have gone."""
        settings, now = self._settings, self._clock()
        for member in list(self.members.values()):
            waited = now - member.since
            if member.lease:
                if waited > member.lease.seconds:
                    self._lose(member, f"The render hung, and was killed after {settings.image_timeout:g} s")
            elif member.slot not in self.slots:
                self.release(member, "Its node is leaving")
            elif member.state == "starting" and waited > settings.start_timeout:
                self._lose(member, f"The worker did not start within {settings.start_timeout:g} s")
            elif member.state == "idle" and waited > settings.idle_seconds:
                self.release(member, "Idle")
            elif member.state == "quarantined" and waited > settings.quarantine_seconds:
                self.release(member, member.note)
        for slot in [slot for slot in self.losses if slot not in self.slots]:
            self._blame(slot, "infrastructure", "The worker's node was lost")

    def release(self, member: Member, why: str) -> None:
        """Let a worker go through no fault of its own, or of the image that it may be rendering."""
        if loss := self._remove(member, why):
            self._settle_loss(loss, Failure("preemption", why), None)

    def disband(self, why: str) -> None:
        for member in list(self.members.values()):
            self.release(member, why)
        for slot in list(self.losses):
            self._blame(slot, "infrastructure", self.losses[slot].error)

    def _started(self, member: Member, report: Started) -> None:
        member.identity = report.identity
        if report.error:
            self._quarantine(member, report.error)
            return
        member.state, member.since = "idle", self._clock()
        self.generators[member.slot.node_id] = report.identity.generator
        del self._suspicion[member.slot]
        self._record(member.identity, "idle")
        if loss := self.losses.get(member.slot):
            self._blame(member.slot, "sample", loss.error, report.remains)

    def _finished(self, member: Member, result: Result) -> None:
        lease, settings = member.lease, self._settings
        assert lease is not None
        self.backlog.append(
            partial(leases.settle, self._ledger, lease.job_id, lease.id, member.identity, result)
        )
        member.state, member.lease, member.since = "idle", None, self._clock()
        member.billed_until = member.since
        member.leases += 1
        member.images += len(result.receipts)
        member.memory = result.memory_bytes
        if member.leases <= WARM_LEASES:
            member.warm_memory = max(member.warm_memory, member.memory)
        if seconds := [receipt.measure.wall_seconds for receipt in result.receipts if not receipt.failure]:
            self.paces[lease.job_id, member.slot.hardware.kind] = sum(seconds) / len(seconds)

        failures = [receipt.failure for receipt in result.receipts if receipt.failure]
        for failure in failures[:1]:
            log.warning("attempt failed", job=lease.job_id, kind=failure.kind, error=failure.error)
        if broken := next((failure for failure in failures if failure.kind == "worker"), None):
            self._quarantine(member, broken.error)
        elif member.slot not in self.slots:
            self.release(member, "Its node is leaving")
        elif member.images >= settings.recycle_images:
            self.release(member, f"Recycled after {member.images} images")
        elif member.memory > member.warm_memory * settings.recycle_growth:
            self.release(member, f"Recycled at {member.memory / 1e9:.2f} GB")

    def _lose(self, member: Member, error: str) -> None:
        if member.state == "starting":
            self._suspicion[member.slot] += 1
            if self._suspicion[member.slot] >= START_TRIES:
                self._pool.kill(member.identity.id)
                self._quarantine(member, f"{error}, in each of {START_TRIES} starts")
                return
        if loss := self._remove(member, error):
            self.losses[member.slot] = loss

    def _remove(self, member: Member, why: str) -> Loss | None:
        del self.members[member.identity.id]
        self._pool.kill(member.identity.id)
        seconds = self._clock() - member.since
        idle = member.since - member.billed_until + (0 if member.lease else seconds)
        self._record(member.identity, "gone", why, Measure(idle))
        return Loss(member.identity, member.lease, seconds, why) if member.lease else None

    def _quarantine(self, member: Member, error: str) -> None:
        """The worker stays, so that its GPU is not handed to another."""
        member.state, member.note = "quarantined", error
        self._suspicion[member.slot] = 0
        self._record(member.identity, "quarantined", error)
        if member.slot in self.losses:
            self._blame(member.slot, "worker", error)

    def _blame(self, slot: Slot, kind: FailureKind, error: str, remains: Remains | None = None) -> None:
        failure = Failure(kind, error, remains.log if remains else "")
        self._settle_loss(self.losses.pop(slot), failure, remains)

    def _settle_loss(self, loss: Loss, failure: Failure, remains: Remains | None) -> None:
        lease, image = loss.lease, remains.image if remains else None
        if image is None or image not in lease.indices:
            image = lease.indices[0]
            if failure.kind == "sample":  # It was between leases, or waiting for the store.
                failure = failure._replace(kind="infrastructure")
        receipt = Receipt(image, busy(loss.worker.hardware, loss.seconds), failure=failure)
        # Out of reach is not the same as dead, except on this machine or once its place has been taken.
        result = Result([receipt], lost=self._pool.can_grow and remains is None)
        self.backlog.append(partial(leases.settle, self._ledger, lease.job_id, lease.id, loss.worker, result))

    def _record(
        self, worker: Identity, state: WorkerState, note: str | None = None, idle: Measure | None = None
    ) -> None:
        log.info("worker", worker=worker.id, node=worker.node, state=state, note=note)
        self.backlog.append(
            partial(roster.record_worker, self._ledger, self._scope, worker, state, note, idle)
        )
