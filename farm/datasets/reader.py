"""Reads a dataset as NumPy arrays."""

import operator
import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any, SupportsIndex

import numpy as np

from farm.datasets.codecs import UNREADABLE
from farm.datasets.layout import KINDS, file_name
from farm.datasets.manifest import DatasetError, read_manifest
from farm.store import Missing, open_store


class Dataset:
    """The samples in a folder or under an `s3://` prefix. A PyTorch `DataLoader` takes it as it is.

    An item is a dict with `index` and an array for each of `kinds`, by default every kind of file there is.
    Of the JSON it holds only what can be batched: `subject`, `camera_matrix` (3, 3), `landmarks_3d` (70, 3),
    `landmarks_visible` (70,), `box` (4,) and `head_pose` (yaw, pitch, roll). `metadata` gives the whole.
    Gaps are skipped, so a position is the sample's index only in a dataset that has none.
    """

    def __init__(self, location: str | os.PathLike[str], kinds: Iterable[str] | None = None) -> None:
        self.store = open_store(location)
        self.manifest = read_manifest(self.store)
        available = [kind for kind in self.manifest.files if kind in KINDS]
        self.kinds = available if kinds is None else [kinds] if isinstance(kinds, str) else list(kinds)
        if lacking := [kind for kind in self.kinds if kind not in available]:
            raise DatasetError(
                f"{self.store.url} has no {', '.join(lacking)}, only {', '.join(available)}. "
                "`farm relabel` adds labels to a dataset"
            )
        self._ranges = self.manifest.index_ranges()
        self._offsets = [0, *accumulate(map(len, self._ranges))]

    def __len__(self) -> int:
        return self._offsets[-1]

    def __getitem__(self, position: SupportsIndex) -> dict[str, Any]:
        index = self.index_at(position)
        item: dict[str, Any] = {"index": index} | {kind: self.read(index, kind) for kind in self.kinds}
        metadata = item.pop("metadata", None)
        return item | batchable_metadata(metadata) if metadata else item

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (self[position] for position in range(len(self)))

    def metadata(self, position: SupportsIndex) -> dict[str, Any]:
        """All of a sample's JSON."""
        return dict(self.read(self.index_at(position), "metadata"))

    def index_at(self, position: SupportsIndex) -> int:
        """The number in the file names of the sample at this position."""
        if not -len(self) <= (place := operator.index(position)) < len(self):
            raise IndexError(f"There is no position {place} among {len(self)} samples")
        place %= len(self)
        run = bisect_right(self._offsets, place) - 1
        return self._ranges[run][place - self._offsets[run]]

    def read(self, index: int, kind: str) -> Any:
        """One decoded file, by the sample's index."""
        name = file_name(index, kind)
        try:
            return KINDS[kind].decode(self.store.get(name))
        except Missing:
            raise damaged(self.store.url, name, "is missing") from None
        except UNREADABLE as error:
            raise damaged(self.store.url, name, "can't be decoded") from error


def batchable_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    return {
        "subject": metadata["subject"],
        "camera_matrix": np.array(metadata["camera"]["K"], np.float64),
        "landmarks_3d": np.array(metadata["landmarks_3d"], np.float64),
        "landmarks_visible": np.array(metadata["landmarks_visible"], np.bool_),
        "box": np.array(metadata["box"], np.float64),
        "head_pose": np.array([metadata["head_pose"][axis] for axis in ("yaw", "pitch", "roll")], np.float64),
    }


def damaged(location: str, name: str, fault: str) -> DatasetError:
    return DatasetError(f"{location}/{name} {fault}. `farm verify --repair` mends a dataset")
