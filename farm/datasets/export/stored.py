"""What an export reads, and what each format's writer provides."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from farm.datasets.layout import KINDS, stem
from farm.datasets.manifest import Manifest, read_records
from farm.datasets.prefetch import map_ahead
from farm.datasets.reader import damaged
from farm.datasets.records import Checksum, SampleRecord
from farm.store import Missing, Store


@dataclass
class StoredSample:
    index: int
    files: dict[str, bytes]  # by kind

    def decode(self, kind: str) -> Any:
        return KINDS[kind].decode(self.files[kind])

    @cached_property
    def metadata(self) -> dict[str, Any]:
        return dict(self.decode("metadata"))


class SplitWriter(ABC):
    """Writes one split of an export."""

    kinds: ClassVar[tuple[str, ...] | None] = None  # The files that it needs; None for all.
    shards: ClassVar[str | None] = None  # A pattern for a split's files, if Hugging Face reads them.
    instructions: ClassVar[str]  # For the dataset card.

    def __init__(self, folder: Path, split: str, manifest: Manifest, shard_size: int) -> None:
        self.folder, self.split, self.manifest, self.shard_size = folder, split, manifest, shard_size
        self.open()

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def add(self, sample: StoredSample) -> None: ...

    def close(self) -> None:  # noqa: B027  Not every format has something to finish.
        pass


def stored_samples(store: Store, manifest: Manifest, kinds: Collection[str]) -> Iterator[StoredSample]:
    def read(record: SampleRecord, kind: str) -> bytes:
        name = stem(record.index) + manifest.files[kind]
        try:
            data = store.get(name)
        except Missing:
            raise damaged(store.url, name, "is missing") from None
        if Checksum.of(data) != record.files.get(name):
            raise damaged(store.url, name, "does not match its checksum")
        return data

    def load(record: SampleRecord) -> StoredSample:
        return StoredSample(record.index, {kind: read(record, kind) for kind in kinds})

    return map_ahead(load, read_records(store, manifest))
