"""Copies a dataset into the formats that training code reads, in one pass and constant memory."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Literal, get_args

from farm.datasets.export.card import dataset_card
from farm.datasets.export.coco import CocoWriter
from farm.datasets.export.pts import PtsWriter
from farm.datasets.export.splits import SPLITS, Splitter
from farm.datasets.export.stored import SplitWriter, stored_samples
from farm.datasets.export.webdataset import WebDatasetWriter
from farm.datasets.manifest import DatasetError, read_manifest
from farm.datasets.prefetch import Progress
from farm.store import open_store
from farm.store.folder import PARTIAL_PREFIX

Format = Literal["webdataset", "parquet", "coco", "pts"]


def export(
    location: str | os.PathLike[str],
    out: str | os.PathLike[str],
    format: Format,
    splits: str = "90,5,5",
    shard_size: int = 1000,
    progress: Progress | None = None,
) -> dict[str, int]:
    """Fill the new or empty folder `out`, and return the number of samples in each split that has any.

    Every file is checked against its checksum on the way, and a failed export leaves nothing.
    """
    writer_class = _writer_class(format)
    if shard_size < 1:
        raise DatasetError(f"A shard holds at least one sample, not {shard_size}")
    store = open_store(location)
    manifest = read_manifest(store)
    splitter = Splitter(splits, manifest.spec["seed"])
    if not manifest.samples:
        raise DatasetError(f"{store.url} has no samples to export")

    counts: Counter[str] = Counter()
    with _staging(out) as folder:
        with ExitStack() as stack:
            writers: dict[str, SplitWriter] = {}
            for sample in stored_samples(store, manifest, writer_class.kinds or manifest.files):
                # A design or a sequence has one subject, so its images are dealt out.
                split = splitter.split_of(sample.metadata["index" if "axes" in manifest.spec else "subject"])
                if split not in writers:
                    writer = writer_class(folder, split, manifest, shard_size)
                    writers[split] = stack.enter_context(closing(writer))
                writers[split].add(sample)
                counts[split] += 1
                if progress:
                    progress(counts.total(), manifest.samples)
        sizes = {split: counts[split] for split in SPLITS if counts[split]}
        (folder / "README.md").write_text(dataset_card(manifest, writer_class, sizes), encoding="utf-8")
    return sizes


def _writer_class(format: str) -> type[SplitWriter]:
    if format == "parquet":
        from farm.datasets.export.parquet import ParquetWriter  # pyarrow is slow to import.

        return ParquetWriter
    writers: dict[str, type[SplitWriter]] = {
        "webdataset": WebDatasetWriter,
        "coco": CocoWriter,
        "pts": PtsWriter,
    }
    if format not in writers:
        raise DatasetError(f"There is no format {format!r}, only {', '.join(get_args(Format))}")
    return writers[format]


@contextmanager
def _staging(out: str | os.PathLike[str]) -> Iterator[Path]:
    """A hidden folder inside `out`, whose content moves up only when the export is whole."""
    if "://" in os.fspath(out):
        raise DatasetError("An export goes to a local folder. Copy that to a bucket afterwards")
    target = Path(out).expanduser()
    staging = target / f"{PARTIAL_PREFIX}export"
    try:
        existed = target.exists()
        if existed and (not target.is_dir() or any(path != staging for path in target.iterdir())):
            raise DatasetError(f"{target} is in the way: an export needs a new or empty folder")
        shutil.rmtree(staging, ignore_errors=True)  # Left by an export that was killed.
        staging.mkdir(parents=True)
        try:
            yield staging
            for path in sorted(staging.iterdir(), key=lambda path: path.name == "README.md"):
                path.rename(target / path.name)
        finally:
            shutil.rmtree(staging)
            if not existed:
                with suppress(OSError):
                    target.rmdir()
    except OSError as error:
        raise DatasetError(f"Can't write to {target}: {error.strerror or error}") from error
