"""What every store promises."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

CHUNK_BYTES = 1 << 20


class StoreUnavailable(Exception):
    """The store is down, full or refusing us. That is never a sample's fault: wait, then try again."""


class Missing(Exception):
    """The store works, and holds no such file."""


class Entry(NamedTuple):
    key: str
    size: int


class Store(Protocol):
    """Files under `/`-separated keys. A write is whole or absent, and durable once it returns.

    A store can be pickled, shared by threads and used after a fork.
    """

    @property
    def url(self) -> str:
        """What `open_store` takes to open this store again. It holds no secret."""

    def child(self, prefix: str) -> "Store":
        """The store of everything under `prefix/`."""

    def create(self, key: str, data: bytes) -> bool:
        """Write a file unless one is there, and say whether this call wrote it."""

    def swap(self, key: str, old: bytes, new: bytes) -> bool:
        """Replace a file only if it still holds `old`, and say whether this call replaced it."""

    def replace(self, key: str, data: bytes | Iterable[bytes]) -> None:
        """Write a file over whatever is there. Chunks are never all in memory."""

    def get(self, key: str) -> bytes: ...

    def stream(self, key: str, start: int = 0) -> Iterator[bytes]:
        """A file's bytes from `start` on. `Missing` is raised by the call, before any chunk."""

    def size(self, key: str) -> int: ...

    def list(self, prefix: str = "") -> Iterator[Entry]:
        """Every file under the folder `prefix`, with its whole key, in no set order."""

    def delete(self, key: str) -> None:
        """Remove a file, if it is there."""

    def delete_all(self, keys: Iterable[str]) -> int:
        """Remove many files in few requests, and say how many keys were given."""

    def check(self) -> None:
        """Write and remove a small file, raising `StoreUnavailable` if that can't be done."""


def checked_key(key: str) -> str:
    """Refuse a key that could reach outside its store."""
    if "\0" in key or "\\" in key or {"", ".", ".."} & set(key.split("/")):
        raise ValueError(f"{key!r} is not a file name within the store")
    return key


def checked_prefix(prefix: str) -> str:
    return checked_key(prefix.removesuffix("/"))
