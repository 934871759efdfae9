"""Compares the files in a dataset's place with those that the ledger lists, by name and size."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from farm.datasets.layout import parse_name
from farm.ledger import samples
from farm.ledger.database import Ledger
from farm.ledger.records import JobRecord
from farm.store import Store


def incomplete_images(ledger: Ledger, store: Store, dataset: JobRecord) -> list[int]:
    """The done samples with a file that is missing or of another size. It reads no file."""
    # By kind and index, as the names of a million samples' files would fill 600 MB.
    sizes: dict[str, NDArray[np.int64]] = defaultdict(lambda: np.full(dataset.cursor, -1))
    for key, size in store.list():
        if (sample := parse_name(key)) and sample[0] < dataset.cursor:
            sizes[sample[1]][sample[0]] = size

    def differs(name: str, size: int) -> bool:
        sample = parse_name(name)  # None for a kind of file from a later release
        return sample is not None and sizes[sample[1]][sample[0]] != size

    return [
        record.index
        for record in samples.stored_records(ledger, dataset)
        if any(differs(name, checksum.size) for name, checksum in record.files.items())
    ]
