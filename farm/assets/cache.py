"""A node's copies of the files in the store, shared by its workers and bounded in size."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from farm.assets.stored import content_hash, content_key
from farm.sample import BadSample
from farm.store import Missing, Store


class AssetLost(BadSample):
    """The store no longer holds an asset as it was uploaded."""


class Cache:
    """Every read is checked against its hash. Trouble with the local disk only costs another download."""

    def __init__(self, store: Store, folder: Path, most_bytes: int) -> None:
        self._store, self._folder, self._most_bytes = store, folder, most_bytes

    def get(self, digest: str, title: str) -> bytes:
        path = self._folder / digest
        with suppress(OSError):
            if content_hash(data := path.read_bytes()) == digest:
                path.touch()
                return data
        with suppress(Missing):
            if content_hash(data := self._store.get(content_key(digest))) == digest:
                with suppress(OSError):
                    self._keep(path, data)
                return data
        raise AssetLost(f"{title} is missing from {self._store.url}, or damaged there. Add it again")

    def _keep(self, path: Path, data: bytes) -> None:
        if len(data) > self._most_bytes:
            return
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._shrink_to(self._most_bytes - len(data))
        partial = path.with_suffix(f".{secrets.token_hex(4)}")
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        self._shrink_to(self._most_bytes)  # Another worker may have written meanwhile.

    def _shrink_to(self, size: int) -> None:
        """Removes the files that were read longest ago."""
        files = []
        for entry in os.scandir(self._folder):
            with suppress(FileNotFoundError):
                files.append((entry.stat().st_mtime_ns, entry.stat().st_size, Path(entry.path)))
        for _, taken, path in sorted(files, reverse=True):
            size -= taken
            if size < 0:
                path.unlink(missing_ok=True)
