"""Copies a job's dataset into a folder: in parallel, checked against the ledger, and resumable."""

import hashlib
import json
import re
import tarfile
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import partial
from itertools import batched, groupby
from pathlib import Path
from typing import Protocol

from filelock import FileLock, Timeout

from farm.errors import Conflict, FarmError, Invalid, NotFound, Unavailable
from farm.views import FileInfo, Job, Page, View
from farm_api.paging import pages

MANIFEST = "manifest.json"
# Names the job while a download is unfinished. After that the manifest says whose the folder is.
MARKER = ".facefarm-download"
_DATASET_FILE = re.compile(r"\d{6,}[\w.]*|manifest\.json|checksums-\w+\.jsonl")
_TRIES = 3
_BUNDLE = 16  # samples in one request, since a request costs far more than a file

OnProgress = Callable[[int, int], None]
"""Called with the number of samples that are in place, and the number that the job has."""


class Damaged(FarmError):
    """A file keeps arriving with the wrong checksum."""


class Downloaded(View):
    folder: Path
    samples: int
    fetched: int
    """Files that were copied."""
    kept: int
    """Files that were there already, with the right checksum."""
    bytes: int
    complete: bool
    """False if the job had not ended, so that there is no manifest yet. Download again for the rest."""


class Source(Protocol):
    def job(self, job_id: str, /) -> Job: ...
    def files(self, job_id: str, /, *, after: str | None, limit: int) -> Page[FileInfo]: ...
    def stream(self, job_id: str, name: str, /) -> Iterator[bytes]: ...
    def samples_tar(self, job_id: str, /, *, after: str | None, limit: int) -> Iterator[bytes]: ...


def download(
    source: Source, job_id: str, out: Path, parallel: int, on_progress: OnProgress | None
) -> Downloaded:
    job = source.job(source.job(job_id).dataset_id)
    if job.state in ("deleting", "deleted"):
        raise Conflict(f"Job {job.id} is {job.state}, and so are its files")
    _refuse_foreign(source, job, out)
    out.mkdir(parents=True, exist_ok=True)
    lock = out / f"{MARKER}.lock"
    try:
        with FileLock(lock, blocking=False):
            (out / MARKER).write_text(job.id)
            try:
                return _copy(source, job, out, parallel, on_progress)
            finally:
                lock.unlink(missing_ok=True)
    except Timeout:
        raise Conflict(f"Another download into {out} is under way") from None


def _copy(source: Source, job: Job, out: Path, parallel: int, on_progress: OnProgress | None) -> Downloaded:
    samples = fetched = files = size = 0
    manifest = None
    with ThreadPoolExecutor(parallel) as pool:
        for page in pages(source.files, job.id, limit=_BUNDLE * min(2 * parallel, 60)):
            manifest = next((file for file in page if file.name == MANIFEST), None)
            wanted = [file for file in page if file is not manifest]
            for file, copied in _fetch_page(pool, source, job, wanted, out):
                files, fetched, size = files + 1, fetched + copied, size + copied * file.bytes
                samples += file.name.endswith(".json")
                if on_progress:
                    on_progress(samples, max(samples, job.counts.done))
    # Last, and only if the list was whole from its first page, so that it never promises a missing file.
    complete = manifest is not None and job.ended and source.job(job.id).finished_at == job.finished_at
    if manifest and complete:
        copied = _fetch(source, job, manifest, out)
        files, fetched, size = files + 1, fetched + copied, size + copied * manifest.bytes
        current = json.loads((out / MANIFEST).read_bytes())["checksums"]["file"]
        for outdated in [path for path in out.glob("checksums-*.jsonl") if path.name != current]:
            outdated.unlink()
        (out / MARKER).unlink()
    return Downloaded(
        folder=out, samples=samples, fetched=fetched, kept=files - fetched, bytes=size, complete=complete
    )


def _fetch_page(
    pool: ThreadPoolExecutor, source: Source, job: Job, files: list[FileInfo], out: Path
) -> Iterator[tuple[FileInfo, bool]]:
    """Put the files in place, and say of each whether it had to be copied."""
    if strange := [file.name for file in files if not _DATASET_FILE.fullmatch(file.name)]:
        raise Invalid(f"The server listed {strange[0]!r}, which is no name of a dataset's file")
    samples = {index: list(group) for index, group in groupby(files, _index) if index is not None}
    bundles = map(dict, batched(samples.items(), _BUNDLE, strict=False))
    landed = set[str]()
    for bundle in pool.map(partial(_fetch_bundle, source, job, out), bundles):
        landed.update(file.name for file in bundle)
        yield from ((file, True) for file in bundle)
    rest = [file for file in files if file.name not in landed]
    yield from zip(rest, pool.map(lambda file: _fetch(source, job, file, out), rest), strict=True)


def _index(file: FileInfo) -> int | None:
    digits = re.match(r"\d+", file.name)
    return int(digits[0]) if digits else None


def _fetch_bundle(source: Source, job: Job, out: Path, samples: dict[int, list[FileInfo]]) -> list[FileInfo]:
    """Copy samples that are wholly absent in one request. What doesn't arrive intact is left to `_fetch`."""
    wanted = {f"{job.id}/{file.name}": file for sample in samples.values() for file in sample}
    if any((out / file.name).exists() for file in wanted.values()):
        return []
    landed = []
    with tempfile.TemporaryFile(dir=out, prefix=MARKER) as spool, suppress(FarmError, tarfile.TarError):
        spool.writelines(source.samples_tar(job.id, after=str(min(samples) - 1), limit=len(samples)))
        spool.seek(0)
        with tarfile.TarFile(fileobj=spool) as archive:
            for member in archive:
                file, content = wanted.pop(member.name, None), archive.extractfile(member)
                if file and content and _put([content.read()], file, out):
                    landed.append(file)
    return landed


def _fetch(source: Source, job: Job, file: FileInfo, out: Path) -> bool:
    """Put one file in place, and say whether it had to be copied."""
    if _matches(out / file.name, file):
        return False
    for tries_left in reversed(range(_TRIES)):
        with suppress(Unavailable) if tries_left else nullcontext():
            if _put(source.stream(job.id, file.name), file, out):
                return True
    raise Damaged(f"{file.name} does not match its checksum. Run: farm verify --job {job.id} --repair")


def _put(chunks: Iterable[bytes], file: FileInfo, out: Path) -> bool:
    """Give the chunks the file's name, if they have its checksum."""
    draft, digest = out / f"{MARKER}.{file.name}", hashlib.sha256()
    try:
        with draft.open("wb") as sink:
            for chunk in chunks:
                digest.update(chunk)
                sink.write(chunk)
        if intact := digest.hexdigest() == file.sha256:
            draft.replace(out / file.name)
        return intact
    finally:
        draft.unlink(missing_ok=True)


def _matches(path: Path, file: FileInfo) -> bool:
    with suppress(FileNotFoundError), path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == file.sha256
    return False


def _refuse_foreign(source: Source, job: Job, out: Path) -> None:
    if not out.exists():
        return
    if not out.is_dir():
        raise Conflict(f"{out} is a file, not a folder")
    in_the_way = next((path.name for path in out.iterdir() if _DATASET_FILE.fullmatch(path.name)), None)
    if in_the_way and not _holds_this_dataset(source, job, out):
        raise Conflict(f"{out} holds {in_the_way}, which is not from job {job.id}. Choose another folder")


def _holds_this_dataset(source: Source, job: Job, out: Path) -> bool:
    if (out / MARKER).exists():
        return (out / MARKER).read_text() == job.id
    with suppress(FileNotFoundError, NotFound, ValueError, KeyError, TypeError):
        here = json.loads((out / MANIFEST).read_bytes())
        there = json.loads(b"".join(source.stream(job.id, MANIFEST)))
        # The same faces, with no sample or label that the job lacks and its manifest would disown.
        return bool(
            here["fingerprint"] == there["fingerprint"]
            and here["count"] <= job.counts.total
            and here["samples"] <= job.counts.done
            and here["files"].keys() <= there["files"].keys()
        )
    return False
