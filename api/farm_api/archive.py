"""A job's files as a stream in the tar format."""

import tarfile
from collections.abc import Iterable, Iterator
from contextlib import suppress

from farm.errors import Conflict
from farm.store import Missing, Store
from farm.store.protocol import CHUNK_BYTES
from farm.views import FileInfo, Job


def tar(store: Store, job: Job, files: Iterable[FileInfo]) -> Iterator[bytes]:
    """In large chunks, since the server changes threads for each."""
    chunk = bytearray()
    for piece in _pieces(store, job, files):
        chunk += piece
        if len(chunk) >= CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk) + bytes(2 * tarfile.BLOCKSIZE)


def _pieces(store: Store, job: Job, files: Iterable[FileInfo]) -> Iterator[bytes]:
    # Not TarFile, which keeps every member's header in memory.
    for file in files:
        header = tarfile.TarInfo(f"{job.id}/{file.name}")
        header.size, header.mtime = file.bytes, int(job.created_at.timestamp())
        yield header.tobuf()
        sent = 0
        with suppress(Missing):
            for chunk in store.stream(file.name):
                sent += len(chunk)
                yield chunk
        if sent != file.bytes:
            raise Conflict(f"{file.name} of job {job.id} is damaged, so the archive was cut short")
        yield bytes(-sent % tarfile.BLOCKSIZE)
