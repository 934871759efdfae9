"""Checks every file of a dataset against its checksum."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from farm.datasets.manifest import Manifest, read_manifest, read_records
from farm.datasets.prefetch import Progress, map_ahead
from farm.datasets.records import Checksum, SampleRecord
from farm.store import Missing, Store


@dataclass(frozen=True, slots=True)
class Problem:
    index: int
    file: str
    kind: Literal["missing", "truncated", "altered"]


@dataclass(frozen=True)
class Report:
    manifest: Manifest
    samples: int
    files: int
    problems: list[Problem]

    @property
    def ok(self) -> bool:
        """Every file is as it was written. The manifest may still list gaps."""
        return not self.problems

    @property
    def damaged(self) -> list[int]:
        return sorted({problem.index for problem in self.problems})


def verify(store: Store, progress: Progress | None = None) -> Report:
    manifest = read_manifest(store)
    samples, files, problems = 0, 0, []
    for record, found in map_ahead(partial(_checked, store), read_records(store, manifest), threads=16):
        samples, files = samples + 1, files + len(record.files)
        problems += found
        if progress:
            progress(samples, manifest.samples)
    return Report(manifest, samples, files, problems)


def find_problems(store: Store, record: SampleRecord) -> list[Problem]:
    problems = []
    for name, expected in record.files.items():
        try:
            found = Checksum.of(store.stream(name))
        except Missing:
            problems.append(Problem(record.index, name, "missing"))
            continue
        if found != expected:
            problems.append(
                Problem(record.index, name, "truncated" if found.size < expected.size else "altered")
            )
    return problems


def _checked(store: Store, record: SampleRecord) -> tuple[SampleRecord, list[Problem]]:
    return record, find_problems(store, record)
