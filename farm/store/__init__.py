"""Where datasets live: a local folder or an S3 bucket, behind one protocol."""

import os
from pathlib import Path

from farm.store.folder import FolderStore
from farm.store.protocol import Entry, Missing, Store, StoreUnavailable

__all__ = ["Entry", "FolderStore", "Missing", "Store", "StoreUnavailable", "open_store"]


def open_store(location: str | os.PathLike[str]) -> Store:
    """Open a folder's path, `file:///path` or `s3://bucket/prefix`. Nothing is read or created yet."""
    scheme, separator, rest = os.fspath(location).partition("://")
    if not separator:
        return FolderStore(Path(location).expanduser())
    if scheme == "file" and rest.startswith("/"):
        return FolderStore(Path.from_uri(os.fspath(location)))
    if scheme == "s3":
        from farm.store.s3 import S3Store  # boto3 is slow to import, and a folder has no use for it.

        return S3Store.from_url(os.fspath(location))
    raise ValueError(f"A store is a folder, file:///path or s3://bucket/prefix, not a {scheme}:// address")
