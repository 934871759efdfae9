"""The ledger against a model, under any order of grants, results, repeats and users' actions."""

from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from farm.accounting.rates import Hardware, Measure
from farm.datasets.manifest import read_manifest
from farm.dispatch import policy
from farm.dispatch.closing import close
from farm.errors import Conflict
from farm.ledger import jobs, leases, roster
from farm.service import Farm
from farm.settings import Settings
from farm.spec.job import JobSpec
from farm.work import Failure, Identity, Receipt, Result
from tests.farm_rig import Clock

WORKER = Identity("w", "node", Hardware("cpu", "CPU", 1))
OUTCOMES = st.sampled_from(
    ["done", "done", "sample", "sample", "sample", "worker", "infrastructure", "preemption", None]
)


class LedgerMachine(RuleBasedStateMachine):
    def __init__(self, farm):
        super().__init__()
        self.farm, self.ledger = farm, farm.ledger
        self.open, self.closed = [], []
        self.done, self.tries, self.attempts = {}, Counter(), 0

    @initialize(count=st.integers(1, 4))
    def submit(self, count):
        self.count = count
        self.job = self.farm.submit(JobSpec(count=count, size=16), private=True).id
        roster.take_seat(self.ledger, self.job, "machine", 1e9)

    @property
    def failed(self):
        return {image for image, tries in self.tries.items() if tries >= policy.TRIES}

    @property
    def running(self):
        return [image for lease in self.open for image in lease.indices]

    @rule(size=st.integers(1, 3))
    def grant(self, size):
        free = set(range(self.count)) - self.done.keys() - self.failed - set(self.running)
        runnable = self.farm.job(self.job).state in ("queued", "running")
        lease = leases.grant(self.ledger, self.job, WORKER.id, size, 1, 10)
        assert bool(lease) == (runnable and bool(free))
        if lease:
            assert set(lease.indices) <= free
            self.open.append(lease)

    @precondition(lambda self: self.open)
    @rule(which=st.integers(0, 9), outcomes=st.lists(OUTCOMES, min_size=3, max_size=3))
    def settle(self, which, outcomes):
        lease = self.open.pop(which % len(self.open))
        result = self._result(lease, outcomes)
        assert leases.settle(self.ledger, self.job, lease.id, WORKER, result)
        self.closed.append(lease)
        self.attempts += len(result.receipts)
        for receipt in result.receipts:
            if receipt.failure:
                self.tries[receipt.image] += receipt.failure.kind == "sample"
            else:
                self.done[receipt.image] = str(lease.id)
                self.farm.store(self.job).create(f"{receipt.image:06d}.png", b"x")

    @rule(outcomes=st.lists(OUTCOMES, min_size=3, max_size=3), rounds=st.integers(1, 3))
    def work(self, outcomes, rounds):
        for _ in range(rounds):
            self.grant(2)
            if self.open:
                self.settle(-1, outcomes)

    @precondition(lambda self: self.closed)
    @rule(which=st.integers(0, 99))
    def settle_late_or_twice(self, which):
        lease = self.closed[which % len(self.closed)]
        assert not leases.settle(self.ledger, self.job, lease.id, WORKER, self._result(lease, ["done"] * 3))

    @precondition(lambda self: self.open)
    @rule()
    def lose_the_dispatcher(self):
        assert leases.abandon(self.ledger, self.job, (), self.ledger.clock()) == len(self.open)
        self.attempts += len(self.open)
        self.closed += self.open
        self.open = []

    @rule(action=st.sampled_from([jobs.pause, jobs.resume, jobs.resume, jobs.cancel]))
    def steer(self, action):
        with suppress(Conflict):
            action(self.ledger, self.job)

    @rule()
    def retry(self):
        with suppress(Conflict):
            jobs.retry(self.ledger, self.job)
            for image in self.failed:
                del self.tries[image]

    @precondition(lambda self: self.count < policy.EARLY_FAILURES - 2)
    @rule(more=st.integers(1, 2))
    def extend(self, more):
        with suppress(Conflict):
            jobs.extend(self.ledger, self.job, self.count + more)
            self.count += more

    @rule()
    def close(self):
        closing = self.farm.job(self.job).state in ("finishing", "cancelling")
        close(self.ledger, self.job)
        if closing:
            assert self.farm.job(self.job).ended == (not self.open)
        if closing and not self.open:
            listed = read_manifest(self.farm.store(self.job)).index_ranges()
            assert [image for span in listed for image in span] == sorted(self.done)

    @invariant()
    def counters_rows_and_bills_agree(self):
        job = self.farm.job(self.job)
        counts = job.counts
        assert (counts.total, counts.done, counts.failed) == (self.count, len(self.done), len(self.failed))
        assert counts.running == len(self.running) == len(set(self.running))
        assert {s.index: s.files[0].sha256 for s in self.farm.samples(self.job).items} == self.done
        attempts = self.farm.attempts(self.job, limit=1000).items
        assert job.usage.attempts == len(attempts) == self.attempts
        assert job.usage.cost == pytest.approx(sum(attempt.spend.cost for attempt in attempts))
        if job.state in ("queued", "running", "paused"):
            assert counts.pending + counts.running > 0
        if job.state in ("succeeded", "failed"):
            assert (job.state == "succeeded") == (counts.done == self.count)

    def teardown(self):
        if self.open:
            self.lose_the_dispatcher()
        if hasattr(self, "job"):
            jobs.delete(self.ledger, self.job)
            self.ledger.clock.now += 11
            close(self.ledger, self.job)
            assert (self.farm.job(self.job).state, self.farm.samples(self.job).items) == ("deleted", [])

    def _result(self, lease, outcomes):
        receipts = [
            Receipt(image, Measure(1), {f"{image:06d}.png": (1, str(lease.id))}, "CPU")
            if outcome == "done"
            else Receipt(image, Measure(1), failure=Failure(outcome, "It failed"))
            for image, outcome in zip(lease.indices, outcomes, strict=False)
            if outcome
        ]
        return Result(receipts)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_the_ledger_follows_its_model(database, request, tmp_path):
    url = request.getfixturevalue("postgres_url") if database == "postgresql" else None
    with Farm(Settings(home=tmp_path, database_url=url)) as farm:
        farm.ledger.clock = Clock()
        roster.record_worker(farm.ledger, "", WORKER, "idle")
        run_state_machine_as_test(
            lambda: LedgerMachine(farm), settings=settings(max_examples=25, stateful_step_count=25)
        )
