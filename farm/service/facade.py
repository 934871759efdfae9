"""All that can be asked of a farm. It is synchronous, safe to share between threads, and loads no Ray."""

from collections.abc import Collection, Iterable
from typing import Literal, Self

from farm.assets.catalogue import Catalogue
from farm.datasets.verify import verify
from farm.dispatch import closing
from farm.errors import Conflict, FarmError, Invalid
from farm.ledger import estimates, jobs, overview, reports, roster, tables
from farm.ledger.database import Ledger
from farm.ledger.records import RUNNABLE, SHARED, JobRecord, find, load
from farm.ledger.tokens import Tokens
from farm.service import designs, submission
from farm.service.submission import refusals
from farm.settings import Settings
from farm.spec.dataset import Label
from farm.spec.job import JobChanges, JobSpec
from farm.store import Store
from farm.views import (
    Attempt,
    Bin,
    Estimate,
    Event,
    FailureGroup,
    Job,
    JobState,
    Overview,
    Page,
    SampleInfo,
    ThroughputPoint,
    UsageGroup,
    UsageRow,
    Worker,
)
from farm.work import digest

PROBE_IMAGES = 24


class Farm:
    def __init__(self, settings: Settings, *, migrate: bool = True) -> None:
        self.settings = settings
        self.ledger = Ledger(settings.ledger_url, settings.rates)
        self.tokens = Tokens(self.ledger)
        self._root = submission.store_at(settings.datasets_url)
        self.assets = Catalogue(self.ledger, self._root)
        if migrate:
            self.migrate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.ledger.close()

    def migrate(self) -> None:
        self.ledger.migrate()

    def health(self) -> dict[str, str | None]:
        """For the database, the store and the dispatcher: None if it works, and otherwise why not."""
        found: dict[str, str | None] = dict.fromkeys(("database", "store", "dispatcher"))
        try:
            self.ledger.check()
            if SHARED not in self._served():
                found["dispatcher"] = "No dispatcher is running. Start `farm serve` or `farm dispatcher`."
        except FarmError as error:
            found["database"], found["dispatcher"] = str(error), "Unknown, without the database."
        try:
            with refusals():
                self._root.check()
        except FarmError as error:
            found["store"] = str(error)
        return found

    def submit(
        self,
        spec: JobSpec,
        *,
        owner: str = "local",
        idempotency_key: str | None = None,
        private: bool = False,
    ) -> Job:
        """A private job is rendered only by a dispatcher that was started for it."""
        with refusals():
            pinned = designs.settle(self.assets.pin(spec), self.assets)
        if pinned.awaits_count:
            if (estimate := self.estimate(pinned)) is None:
                raise Conflict(
                    "downsample: the farm has timed no such image, so it cannot tell how many the budget covers. "
                    f"Job {self.probe(spec, owner=owner).id} now times a few. Submit again when it has ended."
                )
            pinned = designs.revised(pinned, count=estimate.count, downsample=None)
        job = submission.new_job(pinned, "render", self._root, self.ledger.clock(), private=private)
        if idempotency_key is not None:
            job.idempotency_key = digest(idempotency_key)
            job.request_digest = digest(spec.model_dump_json(exclude_defaults=True))
        return self._add(job, owner, "Submitted")

    def pause(self, job_id: str) -> Job:
        jobs.pause(self.ledger, job_id)
        return self.job(job_id)

    def resume(self, job_id: str) -> Job:
        jobs.resume(self.ledger, job_id)
        return self.job(job_id)

    def cancel(self, job_id: str) -> Job:
        jobs.cancel(self.ledger, job_id)
        return self._close_if_unserved(job_id)

    def delete(self, job_id: str) -> Job:
        jobs.delete(self.ledger, job_id)
        return self._close_if_unserved(job_id)

    def retry(self, job_id: str) -> Job:
        jobs.retry(self.ledger, job_id)
        return self.job(job_id)

    def extend(self, job_id: str, count: int) -> Job:
        """`count` is the new total."""
        if (job := self.job(job_id)).spec.get("design") and count > job.counts.total:
            raise Invalid(
                f"count: a design's count decides its cells, so submit a new job for {count:,} images"
            )
        jobs.extend(self.ledger, job_id, count)
        return self.job(job_id)

    def update(self, job_id: str, changes: JobChanges) -> Job:
        jobs.change(self.ledger, job_id, changes)
        return self.job(job_id)

    def repair(self, job_id: str, *, owner: str = "local") -> Job | None:
        """Verify the job's dataset, and start a job that renders what is damaged. None if nothing is."""
        dataset = self._dataset_at_rest(job_id)
        store = self.store(job_id)
        with refusals():
            if not closing.is_published(store):
                closing.publish(self.ledger, dataset, dataset)
            damaged = verify(store).damaged
        return self.revisit(dataset, images=damaged, owner=owner) if damaged else None

    def relabel(self, job_id: str, labels: Iterable[Label], *, owner: str = "local") -> Job:
        return self.revisit(self._dataset_at_rest(job_id), labels=labels, owner=owner)

    def revisit(
        self,
        dataset: JobRecord,
        *,
        images: Collection[int] | None = None,
        labels: Iterable[Label] | None = None,
        owner: str = "local",
        private: bool = False,
    ) -> Job:
        """Repair `images`, or add `labels` to every image."""
        job = submission.revisit(dataset, labels, owner, self.ledger.clock(), private)
        jobs.add_revisit(self.ledger, job, dataset.revision, images)
        return self.job(job.id)

    def estimate(self, spec: JobSpec) -> Estimate | None:
        """None until the farm has timed enough images of this kind, which a `probe` sees to."""
        with refusals():
            spec = designs.settle(spec, self.assets)
        profile = submission.profile(spec)
        if (whole := estimates.estimate(self.ledger, spec, profile)) is None or not spec.design:
            return whole

        def price(count: int) -> Estimate:
            return estimates.estimate(self.ledger, spec.model_copy(update={"count": count}), profile) or whole

        chosen = price(designs.affordable(spec, price))
        return chosen.model_copy(update={"designs": designs.side_by_side(spec, price)})

    def probe(self, spec: JobSpec, *, owner: str = "local", private: bool = False) -> Job:
        with refusals():
            spec = designs.settle(self.assets.pin(spec), self.assets)
        if spec.design:
            spec = designs.with_points(spec, "ExV,ExI", (2, PROBE_IMAGES // 4, PROBE_IMAGES // 4))
        # Few enough workers that most images are timed on a warm one.
        small = spec.model_copy(update={"count": PROBE_IMAGES, "max_workers": min(spec.max_workers or 4, 4)})
        job = submission.new_job(small, "probe", self._root, self.ledger.clock(), private=private)
        job.name = job.name or "Probe for an estimate"
        columns = tables.jobs.c
        alike = (columns.kind == "probe", columns.profile == job.profile, columns.device == job.device)
        with self.ledger.read() as connection:
            under_way = find(connection, *alike, columns.scope == job.scope, columns.state.in_(RUNNABLE))
        return self.job(under_way[0].id) if under_way else self._add(job, owner, "Submitted to time a spec")

    def job(self, job_id: str) -> Job:
        return reports.job(self.ledger, job_id)

    def jobs(
        self,
        *,
        state: JobState | None = None,
        owner: str | None = None,
        after: str | None = None,
        limit: int = 50,
    ) -> Page[Job]:
        return reports.job_page(self.ledger, state, owner, after, limit)

    def events(self, job_id: str, *, after: str | None = None, limit: int = 100) -> Page[Event]:
        return reports.event_page(self.ledger, job_id, after, limit)

    def failures(self, job_id: str) -> list[FailureGroup]:
        return reports.failures(self.ledger, job_id)

    def histograms(self, job_id: str) -> dict[str, list[Bin]]:
        return reports.histograms(self.ledger, job_id)

    def samples(
        self,
        job_id: str,
        *,
        state: Literal["pending", "leased", "done", "failed"] = "done",
        after: str | None = None,
        limit: int = 100,
    ) -> Page[SampleInfo]:
        return reports.sample_page(self.ledger, job_id, state, after, limit)

    def sample(self, job_id: str, index: int) -> SampleInfo:
        return reports.sample(self.ledger, job_id, index)

    def attempts(self, job_id: str, *, after: str | None = None, limit: int = 100) -> Page[Attempt]:
        return reports.attempt_page(self.ledger, job_id, after, limit)

    def store(self, job_id: str) -> Store:
        with self.ledger.read() as connection:
            location = load(connection, job_id).location
        # A child shares the root's connections.
        if location.startswith(under := f"{self._root.url.rstrip('/')}/"):
            return self._root.child(location.removeprefix(under))
        return submission.store_at(location)

    def overview(self) -> Overview:
        return overview.overview(self.ledger)

    def workers(self, *, after: str | None = None, limit: int = 200) -> Page[Worker]:
        return overview.worker_page(self.ledger, after, limit)

    def throughput(self, job_id: str | None = None, *, minutes: int = 60) -> list[ThroughputPoint]:
        return overview.throughput(self.ledger, job_id, minutes)

    def usage(self, by: UsageGroup, *, after: str | None = None, limit: int = 100) -> Page[UsageRow]:
        return overview.usage_page(self.ledger, by, after, limit)

    def _add(self, job: JobRecord, owner: str, message: str) -> Job:
        job.owner = owner
        with self.ledger.write() as connection:
            job_id = jobs.add(connection, job, message)
        return self.job(job_id)

    def _dataset_at_rest(self, job_id: str) -> JobRecord:
        with self.ledger.read() as connection:
            dataset = load(connection, load(connection, job_id).dataset_id)
            jobs.require_at_rest(connection, dataset)
        return dataset

    def _served(self) -> set[str]:
        with self.ledger.read() as connection:
            return roster.served_scopes(connection, self.ledger.clock())

    def _close_if_unserved(self, job_id: str) -> Job:
        """With no dispatcher to do it, end the job here, so that an embedded farm needs none for this."""
        if SHARED not in self._served():
            jobs.abandon_unserved(self.ledger, SHARED)
            with self.ledger.read() as connection:
                family = find(connection, tables.jobs.c.dataset_id == load(connection, job_id).dataset_id)
            for member in family:
                if member.scope == SHARED:
                    closing.close(self.ledger, member.id)
        return self.job(job_id)
