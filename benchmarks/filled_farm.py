"""Large jobs at small cost: a few made-up samples, linked under many names and entered as a worker would."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from farm.accounting.rates import Hardware, Measure
from farm.datasets.layout import ALWAYS, file_name
from farm.datasets.writing import store_sample
from farm.dispatch.closing import close
from farm.ledger import leases
from farm.sample import Labels, Sample
from farm.service import Farm
from farm.spec.dataset import DatasetSpec
from farm.spec.job import JobSpec
from farm.store import FolderStore
from farm.work import Files, Identity, Receipt, Result
from tests.fake_renderer import FakeRenderer

SPEC = DatasetSpec(seed=1, size=256)
ORIGINALS = 20
WORKER = Identity("bench", "here", Hardware("cpu", "CPU", 1))


class RepeatingRenderer:
    """Gives the linked samples' labels, for next to nothing."""

    device = "CPU"

    def __init__(self, gpu: bool, threads: int) -> None:
        self._labels: dict[int, Labels] = {}

    def label(self, spec: DatasetSpec, index: int) -> Labels:
        if (original := index % ORIGINALS) not in self._labels:
            self._labels[original] = FakeRenderer().label(spec, original)
        return self._labels[original]


def add_dataset(farm: Farm, images: int) -> str:
    """A job that has succeeded, with all its files."""
    originals = farm.settings.home / "originals"
    job = farm.submit(JobSpec(**vars(SPEC), count=images))
    Path(job.location).mkdir(parents=True)

    def link(index: int) -> Files:
        for kind in ALWAYS:
            original = originals / file_name(index % ORIGINALS, kind)
            Path(job.location, file_name(index, kind)).hardlink_to(original)
        return _files(originals, index)

    _store_originals(originals)
    _commit(farm, job.id, images, link)
    close(farm.ledger, job.id)
    return job.id


def add_unfinished_job(farm: Farm, images: int) -> str:
    """A job that is in the ledger alone, with so many images done and one to go."""
    job = farm.submit(JobSpec(**vars(SPEC), count=images + 1))
    _commit(farm, job.id, images, lambda index: _files(farm.settings.home / "originals", index))
    return job.id


def add_small_jobs(farm: Farm, count: int) -> None:
    for _ in range(count):
        farm.pause(farm.submit(JobSpec(count=1)).id)


def _commit(farm: Farm, job_id: str, images: int, files_of: Callable[[int], Files]) -> None:
    for done in range(0, images, 1000):
        lease = leases.grant(farm.ledger, job_id, WORKER.id, min(images - done, 1000), 1, 60)
        assert lease
        receipts = [Receipt(index, Measure(1), files_of(index), "CPU") for index in lease.indices]
        leases.settle(farm.ledger, job_id, lease.id, WORKER, Result(receipts))


def _files(originals: Path, index: int) -> Files:
    checksums = _store_originals(originals)[index % ORIGINALS]
    return {file_name(index, kind): checksum for kind, checksum in zip(ALWAYS, checksums, strict=True)}


@cache
def _store_originals(folder: Path) -> list[list[tuple[int, str]]]:
    checksums = []
    for index in range(ORIGINALS):
        # Noise of this strength makes a PNG of about a real image's size.
        image = np.random.default_rng(index).integers(12, size=(SPEC.height, SPEC.width, 3), dtype=np.uint8)
        sample = Sample(image, FakeRenderer().label(SPEC, index))
        files = store_sample(FolderStore(folder), SPEC, index, sample, "CPU").files
        checksums.append([(*files[file_name(index, kind)],) for kind in ALWAYS])
    return checksums
