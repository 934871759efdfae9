"""A file on the worker's node with its output and the image in flight, which outlives a crash."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from farm.dispatch.pool import Remains
from farm.work import printable

TAIL_BYTES = 4000
_STALE_SECONDS = 86400
_HEADER = 16  # bytes that hold the index


class Recorder:
    def __init__(self, folder: Path, worker_id: str) -> None:
        self._folder = folder
        self._path = self._path_of(worker_id)
        self._header = os.open(self._path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600)
        self.mark(None)
        # Workers are ended by a kill, so the next ones tidy up.
        for path in folder.glob(self._path_of("*").name):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > _STALE_SECONDS:
                    path.unlink()

    def capture_output(self) -> None:
        """Take this process's standard streams, and so Blender's."""
        output = os.open(self._path, os.O_WRONLY | os.O_APPEND)
        os.dup2(output, 1)
        os.dup2(output, 2)

    @contextmanager
    def excused(self) -> Iterator[None]:
        """A crash or a hang meanwhile is not the image's doing."""
        image = self._image
        self.mark(None)
        try:
            yield
        finally:
            self.mark(image)

    def mark(self, image: int | None) -> None:
        self._image = image
        with suppress(OSError):  # A full disk must not stop the worker.
            os.pwrite(self._header, f"{'' if image is None else image:<{_HEADER - 1}}\n".encode(), 0)

    def clear(self) -> None:
        os.ftruncate(self._header, _HEADER)

    def tail(self) -> str:
        remains = _read(self._path)
        return remains.log if remains else ""

    def take_remains(self, worker_id: str) -> Remains | None:
        path = self._path_of(worker_id)
        remains = _read(path)
        path.unlink(missing_ok=True)
        return remains

    def _path_of(self, worker_id: str) -> Path:
        return self._folder / f"facefarm-worker-{worker_id}.log"


def _read(path: Path) -> Remains | None:
    with suppress(FileNotFoundError), path.open("rb") as file:
        header = file.read(_HEADER).strip(b" \n\0")
        file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, _HEADER))
        log = printable(file.read().decode(errors="replace"), TAIL_BYTES)
        return Remains(int(header) if header else None, log)
    return None
