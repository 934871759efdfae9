"""From a spec, or a dataset that exists, to a job's first row."""

import json
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from farm.datasets.fingerprint import dataset_fingerprint
from farm.datasets.manifest import DatasetError, Generator
from farm.errors import Conflict, Invalid, Unavailable
from farm.ledger.records import SHARED, JobRecord
from farm.service.designs import checked, with_points
from farm.spec.dataset import MAX_SEED, DatasetSpec, Label
from farm.spec.job import JobSpec
from farm.store import Store, StoreUnavailable, open_store
from farm.views import JobKind
from farm.work import digest, generator_key


def new_job(spec: JobSpec, kind: JobKind, root: Store, now: float, *, private: bool) -> JobRecord:
    """The job's dataset goes under `root`. A seed that was left out is drawn here."""
    job_id, dataset = secrets.token_hex(6), spec.dataset()
    if dataset.seed is None:
        dataset = dataset.model_copy(update={"seed": secrets.randbelow(MAX_SEED + 1)})
    generator = Generator.current()
    return JobRecord(
        id=job_id,
        kind=kind,
        dataset_id=job_id,
        location=root.child(f"jobs/{job_id}").url,
        spec=dataset.model_dump_json(),
        generator=generator_key(generator),
        provenance={"generator": generator.model_dump(), "fingerprint": dataset_fingerprint(dataset)},
        profile=profile(spec),
        count=spec.count,
        created_at=now,
        name=spec.name,
        scope=job_id if private else SHARED,
        device=spec.device,
        budget=spec.budget.model_dump(exclude_none=True),
        priority=spec.priority,
        max_workers=spec.max_workers,
        subject_size=dataset.run_length,
    )


def revisit(
    dataset: JobRecord, labels: Iterable[Label] | None, owner: str, now: float, private: bool
) -> JobRecord:
    """A relabel of the dataset, or without labels a repair."""
    job_id, spec = secrets.token_hex(6), json.loads(dataset.spec)
    if labels is not None:
        spec["labels"] = list(dict.fromkeys([*spec["labels"], *labels]))
        if "axes" in spec:  # Not every actor has every label.
            checked(DatasetSpec, spec)
    return JobRecord(
        id=job_id,
        kind="repair" if labels is None else "relabel",
        dataset_id=dataset.id,
        location=dataset.location,
        spec=json.dumps(spec),
        generator=dataset.generator,
        provenance=dataset.provenance,
        count=0,
        created_at=now,
        name=dataset.name,
        owner=owner,
        scope=job_id if private else SHARED,
        device=dataset.device if labels is None and not private else "auto",
        priority=dataset.priority,
        max_workers=dataset.max_workers,
        subject_size=dataset.subject_size,
    )


def profile(spec: JobSpec) -> str:
    """Equal for specs whose images cost the same, whatever their seed and count."""
    dataset = spec.dataset().model_copy(update={"seed": 0}).with_snapshot(None)
    if dataset.design:
        dataset = with_points(dataset, "E", (1, 1, 1))
    return digest(dataset_fingerprint(dataset) + ",".join(sorted(set(spec.labels))))


def store_at(location: str) -> Store:
    try:
        return open_store(location)
    except ValueError as error:
        raise Invalid(str(error)) from None


@contextmanager
def refusals() -> Iterator[None]:
    """Give the store's and the dataset's errors the farm's own types."""
    try:
        yield
    except StoreUnavailable as error:
        raise Unavailable(str(error)) from None
    except DatasetError as error:
        raise Conflict(str(error)) from None
