"""A user who submits, extends, repairs, relabels and deletes while the farm is broken, and the audit after.

For a long run: python -m tests.faults.ordeal --faults 200 --seed 1
"""

import argparse
import json
import os
import random
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from sqlalchemy import text

from farm.datasets.layout import file_name
from farm.datasets.verify import verify
from farm.errors import Conflict, Unavailable
from farm.store import StoreUnavailable
from tests.faults.rig import Rig
from tests.servers import Postgres, SeaweedFS, wait_until

# How often each is drawn in a long run. Those that restart many processes are the rarest.
FAULTS = {
    "kill_actor": 30,
    "freeze_actor": 10,
    "kill_node": 8,
    "kill_head": 4,
    "kill_dispatcher": 12,
    "freeze_dispatcher": 6,
    "kill_api": 10,
    "stop_database": 15,
    "stop_store": 5,
}


def patiently(action, seconds=600):
    deadline = time.monotonic() + seconds
    while True:
        try:
            return action()
        except (Unavailable, StoreUnavailable):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)


class User:
    def __init__(self, rig, seed, count, spec):
        self.rig, self.client, self.count, self.spec = rig, rig.api.client, count, spec
        self.random = random.Random(seed)
        self.kept, self.deleted, self.damaged = {}, [], {}
        self.phase, self.retries = "render", 0
        self.enough = threading.Event()

    def work(self):
        while True:
            self.round()
            if self.enough.is_set():
                return

    def round(self):
        self.phase = "render"
        job = self.submit(self.count)
        self.finish(job.id)

        self.phase = "extend"
        total = self.count + self.random.randint(self.count // 2, self.count)
        self.ask(lambda: self.client.extend(job.id, total))
        self.finish(job.id)
        self.kept[job.id] = total

        self.phase = "repair"
        self.damaged[job.id] = set(self.random.sample(range(total), self.count // 2))
        store = self.rig.farm.store
        for index in self.damaged[job.id]:
            name = file_name(index, self.random.choice(["image", "segmentation", "metadata"]))
            if self.random.random() < 0.5:
                patiently(lambda name=name: store(job.id).delete(name))
            else:
                patiently(lambda name=name: store(job.id).replace(name, b"damaged"))
        self.revisit(job.id, "repair", lambda: self.client.repair(job.id))

        self.phase = "relabel"
        self.revisit(job.id, "relabel", lambda: self.client.relabel(job.id, ["alpha"]))

        self.phase = "delete"
        doomed = self.submit(100_000)
        self.watch(doomed.id, lambda now: now.counts.done >= self.count // 2)
        patiently(lambda: self.client.delete(doomed.id))
        self.watch(doomed.id, lambda now: now.state == "deleted")
        self.deleted.append(doomed.id)

    def submit(self, count):
        seed = self.random.getrandbits(40)
        spec = self.spec | {"count": count, "seed": seed}
        return patiently(lambda: self.client.submit(spec, idempotency_key=str(seed)))

    def ask(self, action):
        """An answer may be lost after the request took effect, so that asking again is refused."""
        with suppress(Conflict):
            patiently(action)

    def revisit(self, dataset_id, kind, action):
        self.ask(action)
        jobs = patiently(self.client.jobs).items
        self.finish(next(job.id for job in jobs if (job.dataset_id, job.kind) == (dataset_id, kind)))

    def finish(self, job_id):
        # A kill cannot be told from a crash, so three kills during one image rightly set it aside.
        while (job := self.watch(job_id, lambda now: now.ended)).state == "failed":
            assert "crashed" in job.error or "hung" in job.error, job.error
            self.retries += 1
            self.ask(lambda: self.client.retry(job_id))
        assert job.state == "succeeded"

    def watch(self, job_id, condition):
        deadline = time.monotonic() + 900
        while not condition(job := patiently(lambda: self.client.job(job_id))):
            assert time.monotonic() < deadline, job
            time.sleep(0.4)
        return job


def run(rig, faults, seed, count, spec):
    """Inject the faults at seeded moments, and audit. Returns what happened, in figures."""
    user, phases = User(rig, seed, count, spec), Counter()
    with ThreadPoolExecutor(1) as background:
        working = background.submit(user.work)
        try:
            for fault in faults:
                if working.done():
                    break
                if rig.random.random() < 0.75:  # Otherwise it strikes while the farm is still recovering.
                    rig.wait_for_progress()
                time.sleep(rig.random.uniform(0, 1.5))
                phases[user.phase] += 1
                print(f"{phases.total():3} {fault} during {user.phase}", flush=True)
                rig.inject(fault)
        finally:
            user.enough.set()
        while not working.done():
            rig.revive()
            time.sleep(0.5)
        working.result()
    return audit(rig, user) | {"faults": dict(rig.injected), "during": dict(phases), "retries": user.retries}


def audit(rig, user):
    farm = rig.farm

    def rows(query, **parameters):
        with farm.ledger.read() as connection:
            return connection.execute(text(query), parameters).all()

    for job_id, total in user.kept.items():
        job, store = farm.job(job_id), farm.store(job_id)
        report = verify(store)
        assert report.ok, report.problems
        assert job.counts.done == report.samples == total
        assert report.files == 5 * total == len(list(store.list())) - 2

        committed = rows("SELECT image, at FROM attempts WHERE job_id = :j AND outcome = 'done'", j=job_id)
        assert sorted(image for image, _ in committed) == list(range(total))
        committed_at = dict(committed)
        renders = rig.director.renders(job.spec["seed"])
        again = {render["index"] for render in renders if render["at"] > committed_at[render["index"]]}
        assert again <= user.damaged[job_id]

        for image, old, new, state in rows(
            "SELECT image, old_files, new_files, new_state FROM rewritten WHERE job_id = :j", j=job_id
        ):
            assert state == "done"
            assert image in user.damaged[job_id] or json.loads(old).items() <= json.loads(new).items()

    for job_id in user.deleted:
        wait_until(lambda job_id=job_id: not list(farm.store(job_id).list()), f"job {job_id} to be swept")

    assert rows("SELECT * FROM leases") == []
    assert rows("SELECT lease_id FROM granted EXCEPT SELECT lease_id FROM attempts") == []
    bills = rows("SELECT job_id, count(*), sum(cost), sum(kwh) FROM attempts GROUP BY job_id")
    for job_id, attempts, cost, kwh in bills:
        usage = farm.job(job_id).usage
        assert (usage.attempts, usage.cost, usage.kwh) == pytest.approx((attempts, cost, kwh), rel=1e-9)
    whole = farm.overview().usage
    assert whole.cost - whole.idle.cost == pytest.approx(sum(bill[2] for bill in bills), rel=1e-9)
    return {
        "datasets": len(user.kept),
        "samples": sum(user.kept.values()),
        "deleted": len(user.deleted),
        "swept again": [
            list(row)
            for row in rows(
                "SELECT message, quiet_at > 0, at - finished_at FROM events JOIN jobs ON jobs.id = job_id "
                "WHERE message LIKE 'Removed %'"
            )
        ],
        "attempts": dict(rows("SELECT outcome, count(*) FROM attempts GROUP BY outcome")),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    faults = random.Random(options.seed).choices(list(FAULTS), list(FAULTS.values()), k=options.faults)
    with Postgres() as postgres, SeaweedFS() as s3, tempfile.TemporaryDirectory() as folder:
        os.environ.update(s3.environment)
        with Rig(postgres, s3, folder, options.seed) as rig:
            rig.open()
            rig.director.plan(seconds=0.3, noisy=True)
            rig.start_dispatchers()
            print(json.dumps(run(rig, faults, options.seed, 24, {"size": 16}), indent=2))


if __name__ == "__main__":
    main()
