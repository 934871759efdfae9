"""A store in a local or mounted folder."""

import errno
import fcntl
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from farm.store.protocol import (
    CHUNK_BYTES,
    Entry,
    Missing,
    StoreUnavailable,
    checked_key,
    checked_prefix,
)

# A file is written under such a name, and gets its own only when it is whole and on the disk.
PARTIAL_PREFIX = ".facefarm-partial-"
_NO_SUCH_FILE = (errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG)
_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.ENOSYS)


@dataclass(frozen=True)
class FolderStore:
    root: Path

    def __post_init__(self) -> None:
        # Workers run in other folders than whoever named this one.
        object.__setattr__(self, "root", self.root.absolute())

    @property
    def url(self) -> str:
        return str(self.root)

    def child(self, prefix: str) -> "FolderStore":
        return FolderStore(self.root / checked_prefix(prefix))

    def create(self, key: str, data: bytes) -> bool:
        path = self._path(key)
        with self._staged(path, [data]) as partial:
            return _name_if_free(partial, path)

    def swap(self, key: str, old: bytes, new: bytes) -> bool:
        path = self._path(key)
        with self._staged(path, [new]) as partial:
            try:
                current = path.open("r+b")
            except FileNotFoundError:
                return False
            with current:
                # Waiting for the lock would hang on a holder that is frozen.
                fcntl.flock(current, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if not os.path.samestat(os.fstat(current.fileno()), path.stat()) or current.read() != old:
                    return False
                partial.replace(path)
                return True

    def replace(self, key: str, data: bytes | Iterable[bytes]) -> None:
        path = self._path(key)
        with self._staged(path, [data] if isinstance(data, bytes) else data) as partial:
            partial.replace(path)

    def get(self, key: str) -> bytes:
        with self._reading(key) as path:
            return path.read_bytes()

    def stream(self, key: str, start: int = 0) -> Iterator[bytes]:
        with self._reading(key) as path:
            return self._chunks(path.open("rb"), start)

    def size(self, key: str) -> int:
        with self._reading(key) as path, path.open("rb") as file:
            return file.seek(0, os.SEEK_END)

    def list(self, prefix: str = "") -> Iterator[Entry]:
        folder = f"{checked_prefix(prefix)}/" if prefix else ""
        with (
            folder_outages(self.root),
            suppress(FileNotFoundError),
            os.scandir(self.root / folder) as entries,
        ):
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    yield from self.list(folder + entry.name)
                elif not entry.name.startswith(PARTIAL_PREFIX):
                    with suppress(FileNotFoundError):
                        yield Entry(folder + entry.name, entry.stat().st_size)

    def delete(self, key: str) -> None:
        with folder_outages(self.root):
            self._path(key).unlink(missing_ok=True)

    def delete_all(self, keys: Iterable[str]) -> int:
        count = 0
        for key in keys:
            self.delete(key)
            count += 1
        return count

    def check(self) -> None:
        with self._staged(self.root / "check", [bytes(4096)]):
            pass

    def sweep_partials(self) -> None:
        """Remove what killed writers left in this folder. A live writer would have to try again."""
        with folder_outages(self.root):
            for partial in self.root.glob(f"{PARTIAL_PREFIX}*"):
                partial.unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        return self.root / checked_key(key)

    def _chunks(self, file: BinaryIO, start: int) -> Iterator[bytes]:
        with folder_outages(self.root), file:
            file.seek(start)
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    @contextmanager
    def _reading(self, key: str) -> Iterator[Path]:
        with folder_outages(self.root):
            try:
                yield self._path(key)
            except OSError as error:
                if error.errno in _NO_SUCH_FILE:
                    raise Missing(f"{self.root / key} does not exist") from None
                raise

    @contextmanager
    def _staged(self, path: Path, chunks: Iterable[bytes]) -> Iterator[Path]:
        """Put the bytes on the disk beside `path`, and afterwards make whatever name they got durable."""
        partial = path.with_name(PARTIAL_PREFIX + uuid.uuid4().hex)
        with folder_outages(self.root):
            _make_folder(path.parent)
            try:
                with partial.open("xb") as file:
                    file.writelines(chunks)
                    file.flush()
                    os.fsync(file.fileno())
                yield partial
            finally:
                partial.unlink(missing_ok=True)
            with _opened(path.parent) as folder:
                os.fsync(folder)


@contextmanager
def folder_outages(folder: Path | str) -> Iterator[None]:
    """Turns what goes wrong with a disk into `StoreUnavailable`."""
    try:
        yield
    except OSError as error:
        cause = "the disk is full" if error.errno in (errno.ENOSPC, errno.EDQUOT) else error.strerror
        raise StoreUnavailable(f"Can't use the folder {folder}: {cause or error}") from error


def _name_if_free(partial: Path, path: Path) -> bool:
    try:
        path.hardlink_to(partial)
    except FileExistsError:
        return False
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        # exFAT, which most portable drives have, makes no links. It is local, so a lock does as well.
        with _opened(path.parent) as folder:
            fcntl.flock(folder, fcntl.LOCK_EX)
            if path.exists():
                return False
            partial.rename(path)
    return True


def _make_folder(path: Path) -> None:
    if not path.is_dir():
        _make_folder(path.parent)
        path.mkdir(exist_ok=True)
        with _opened(path.parent) as parent:
            os.fsync(parent)


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
