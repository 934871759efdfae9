"""The loop that matches jobs with workers."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable
from typing import get_args

import structlog

from farm.dispatch import policy
from farm.dispatch.crew import Crew, Member
from farm.dispatch.pool import Died, Pool, Slot
from farm.errors import Unavailable
from farm.ledger import jobs, leases, roster, tables
from farm.ledger.database import Ledger
from farm.ledger.records import RUNNABLE, SHARED, JobRecord, find
from farm.settings import Settings
from farm.spec.job import Device
from farm.views import WaitingReason

QUEUE_SECONDS = 0.25  # between looks at the queue
OCCUPIED_SECONDS = 2.0  # added to that while every worker is rendering, as looks take CPU time from them
CLUSTER_SECONDS = 2.0  # between looks at the cluster
STEADY_SECONDS = 8.0  # added to that while every worker of a single machine is rendering
WORTH_A_NODE_SECONDS = 60  # the least work for which a further worker is requested
MOST_REQUESTED = 1000

log = structlog.get_logger()


class Dispatcher:
    """Serves one scope. Its caller holds that scope's seat, and calls `step` over and over."""

    def __init__(
        self,
        ledger: Ledger,
        pool: Pool,
        settings: Settings,
        scope: str = SHARED,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.crew = Crew(ledger, pool, settings, scope, clock)
        self.draining = False
        self._ledger, self._pool, self._settings = ledger, pool, settings
        self._scope, self._clock = scope, clock
        self._queue: dict[str, JobRecord] = {}
        self._pending: dict[str, int] = {}  # what each job is thought to have left to lease
        self._served_at: dict[str, float] = {}
        self._next_queue = self._next_cluster = -math.inf
        self._database_down = False

    @property
    def at_rest(self) -> bool:
        return not self.crew.open_leases() and not self.crew.backlog

    @property
    def occupied(self) -> bool:
        """Every worker is rendering."""
        return {member.state for member in self.crew.members.values()} == {"busy"}

    def step(self, wait: float = 0.1) -> None:
        for worker_id, report in self._pool.poll(wait):
            self.crew.receive(worker_id, report)
            if isinstance(report, Died):  # If its node went with it, no successor may be tried there.
                self._next_cluster = -math.inf
        steady = self.occupied and not self._pool.can_grow
        if look_at_cluster := self._clock() >= self._next_cluster + STEADY_SECONDS * steady:
            self.crew.slots = dict.fromkeys(self._pool.slots())
            self._next_cluster = self._clock() + CLUSTER_SECONDS
        self.crew.review()
        try:
            self.flush()
            if look_at_queue := self._clock() >= self._next_queue + OCCUPIED_SECONDS * self.occupied:
                self._read_queue()
            if not self.draining:
                self._assign()
            if look_at_queue:
                self._staff()
                self._explain()
            if look_at_cluster:
                self._keep_house()
        except Unavailable as error:
            if not self._database_down:
                log.warning("waiting for the database", error=str(error))
            self._database_down = True
            time.sleep(wait * 5)
        else:
            self._database_down = False

    def flush(self) -> None:
        backlog = self.crew.backlog
        while backlog:
            backlog[0]()
            backlog.popleft()

    def _read_queue(self) -> None:
        began = self._clock()
        with self._ledger.read() as connection:
            found = find(connection, tables.jobs.c.scope == self._scope, tables.jobs.c.state.in_(RUNNABLE))
            held_back = {job.owner for job in found if job.waiting == "token_budget"}
            spent = {owner for owner in held_back if leases.token_overspent(connection, owner)}
        now = self._ledger.clock()
        self._queue = {job.id: job for job in sorted(found, key=lambda job: (-job.priority, job.number))}
        self._pending = {job.id: job.pending for job in found}
        for job in found:
            if now < job.not_before or (job.waiting == "token_budget" and job.owner in spent):
                self._pending[job.id] = 0
        # However long the queue, reading it takes a small share of the loop's time.
        self._next_queue = self._clock() + min(max(QUEUE_SECONDS, 20 * (self._clock() - began)), 2)

    def _assign(self) -> None:
        idle = [member for member in self.crew.members.values() if member.state == "idle"]
        if not idle:
            return
        held = self._held()
        by_owner = Counter[str]()
        for queued in self._queue.values():
            by_owner[queued.owner] += held[queued.id]
        # GPUs first, then whoever worked last, so that a worker too many falls idle and is released.
        for member in sorted(idle, key=lambda member: (member.slot.hardware.kind != "gpu", -member.since)):
            while job := policy.next_job(self._wanting(member.slot, held), held, by_owner, self._served_at):
                if self._lease(job, member):
                    held[job.id] += 1
                    by_owner[job.owner] += 1
                    break

    def _lease(self, job: JobRecord, member: Member) -> bool:
        settings, workers = self._settings, len(self.crew.members)
        pace = self.crew.paces.get((job.id, member.slot.hardware.kind))
        size = policy.lease_size(
            pace, settings.lease_seconds, job.subject_size, self._pending[job.id], workers
        )
        work_seconds = max(2 * size * (pace or 0), settings.lease_seconds)
        seconds = work_seconds + settings.image_timeout
        lease = leases.grant(self._ledger, job.id, member.identity.id, size, work_seconds, seconds)
        if lease is None:
            self._pending[job.id] = 0
            return False
        self._pending[job.id] = max(self._pending[job.id] - len(lease.indices), 0)
        self._served_at[job.id] = self._clock()
        self.crew.send(member, lease)
        return True

    def _staff(self) -> None:
        """Start a worker in each empty slot that has a loss to judge, or work that nobody else will take."""
        crew = self.crew
        taken = {member.slot for member in crew.members.values()}
        for slot in crew.losses.keys() - taken:
            crew.hire(slot)
            taken.add(slot)
        if self.draining:
            return
        held = self._held()
        unmet = {job.id: min(self._pending[job.id], _cap(job) - held[job.id]) for job in self._queue.values()}
        needy = [job for job in self._queue.values() if unmet[job.id] > 0]

        def claim(slot: Slot) -> bool:
            job = next((job for job in needy if unmet[job.id] > 0 and self._fits(job, slot)), None)
            if job:
                unmet[job.id] -= 1
            return job is not None

        working = [member for member in crew.members.values() if member.state != "quarantined"]
        for member in working:
            if member.state != "busy":
                claim(member.slot)
        room = (self._settings.workers or math.inf) - len(working)
        for slot in sorted(crew.slots, key=lambda slot: slot.hardware.kind != "gpu"):
            if room > 0 and slot not in taken and claim(slot):
                crew.hire(slot)
                room -= 1

    def _explain(self) -> None:
        """Give every job that has no worker its reason, and fail those that this pool can never serve."""
        held, reasons = self._held(), {}
        for job in self._queue.values():
            if held[job.id] or not self._pending[job.id] or job.outages or self.draining:
                continue
            needs = job.device, job.generator
            if needs not in reasons:
                reasons[needs] = self._why_waiting(job)
            reason, detail = reasons[needs]
            # A server's workers may yet be mended or upgraded, but nobody waits for that at a prompt.
            at_a_prompt = self._scope != SHARED and reason in ("workers_quarantined", "no_matching_generator")
            stuck = reason == "no_workers" or at_a_prompt
            if stuck and not self._pool.can_grow:
                jobs.give_up(self._ledger, job.id, detail)
            elif (reason, detail) != (job.waiting, job.waiting_detail):
                jobs.set_waiting(self._ledger, job, reason, detail)

    def _why_waiting(self, job: JobRecord) -> tuple[WaitingReason, str]:
        suited = [slot for slot in self.crew.slots if _suits(job.device, slot)]
        if not suited:
            wanted = "node" if job.device == "auto" else job.device.upper()
            if self._pool.can_grow:
                return "no_workers", f"The Ray cluster has no {wanted} for this job. One has been requested."
            return "no_workers", f"The job requires a {wanted}, and none was found on this machine."
        fitting = {slot for slot in suited if self._fits(job, slot)}
        if not fitting:
            release = job.provenance["generator"]["release"]
            return (
                "no_matching_generator",
                f"No worker has this job's generator: facefarm {release}, same assets.",
            )
        members = [member for member in self.crew.members.values() if member.slot in fitting]
        broken = [member for member in members if member.state == "quarantined"]
        if len(broken) == len(fitting):
            return "workers_quarantined", f"No worker can render: {broken[0].note}"
        if any(member.state == "starting" for member in members) or not self.crew.members:
            return "workers_starting", "Workers are starting."
        return "workers_busy", "The workers are busy with other jobs."

    def _keep_house(self) -> None:
        crew = self.crew
        # A grant whose answer was lost in an outage leaves a lease that no worker holds.
        leases.abandon(self._ledger, self._scope, {lease.id for lease in crew.open_leases()}, 0)
        most = self._settings.workers or len(crew.slots)
        capacity = {d: min(sum(_suits(d, slot) for slot in crew.slots), most) for d in get_args(Device)}
        memory = {worker_id: member.memory for worker_id, member in crew.members.items() if member.memory}
        roster.record_pool(self._ledger, self._scope, capacity, memory)
        crew.paces = {key: pace for key, pace in crew.paces.items() if key[0] in self._queue}
        self._served_at = {job_id: at for job_id, at in self._served_at.items() if job_id in self._queue}

        wanted, held = Counter[str](), self._held()
        for job in () if self.draining else self._queue.values():
            kind = self._settings.scale_on if job.device == "auto" else job.device
            pace = crew.paces.get((job.id, kind), WORTH_A_NODE_SECONDS / 10)
            more = math.ceil(self._pending[job.id] * min(pace / WORTH_A_NODE_SECONDS, 1))
            if job.waiting in ("no_matching_generator", "workers_quarantined"):
                more = min(more, 1)  # Further nodes would most likely be no use either.
            wanted[kind] += int(min(held[job.id] + more, _cap(job)))
        most = self._settings.workers or MOST_REQUESTED
        self._pool.request(min(wanted["cpu"], most), min(wanted["gpu"], most))

    def _held(self) -> Counter[str]:
        return Counter(lease.job_id for lease in self.crew.open_leases())

    def _wanting(self, slot: Slot, held: Counter[str]) -> Iterable[JobRecord]:
        for job in self._queue.values():
            if self._pending[job.id] and held[job.id] < _cap(job) and self._fits(job, slot):
                yield job

    def _fits(self, job: JobRecord, slot: Slot) -> bool:
        return (
            _suits(job.device, slot)
            and self.crew.generators.get(slot.node_id, job.generator) == job.generator
        )


def _suits(device: Device, slot: Slot) -> bool:
    return not slot.spare if device == "auto" else device == slot.hardware.kind


def _cap(job: JobRecord) -> float:
    # While the store is failing, one worker is enough to find out when it is back.
    return 1 if job.outages else job.max_workers or math.inf
