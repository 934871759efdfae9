"""The forms in which assets lie in the store. Each file is named after its SHA-256, and never changes.

An asset is an uncompressed `.npz` of plain arrays; the readers in `farm.assets.reading` list them.
A snapshot is JSON that says what some collections held at one moment.
"""

import hashlib
import io

import numpy as np

from farm.sample import Arrays as Arrays
from farm.spec.assets import AssetKind
from farm.views import View

FOLDER = "assets"  # under the farm's store


def content_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def content_key(digest: str) -> str:
    return f"sha256/{digest}"


def thumbnail_key(digest: str) -> str:
    return f"thumbnails/{digest}.jpg"


def pack(arrays: Arrays) -> bytes:
    buffer = io.BytesIO()
    ordered = {name: np.array(arrays[name], order="C") for name in sorted(arrays)}
    np.savez(buffer, allow_pickle=False, **ordered)
    return buffer.getvalue()


class Member(View):
    id: str
    name: str
    credit: str
    licence: str


class Contents(View):
    kind: AssetKind
    members: list[Member]  # by id


class Snapshot(View):
    collections: dict[str, Contents]  # by name

    def credits(self) -> list[dict[str, str]]:
        return [
            {
                "asset": f"{name}/{member.name}",
                "source": member.credit or "Not stated",
                "licence": member.licence or "Not stated",
                "kind": contents.kind,
                "sha256": member.id,
            }
            for name, contents in self.collections.items()
            for member in sorted(contents.members, key=lambda member: member.name)
        ]
