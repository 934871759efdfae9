"""What is known of a stored sample: one line of the checksums file."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

from pydantic_core import from_json, to_json

from farm.store.protocol import checked_key


class Checksum(NamedTuple):
    size: int
    sha256: str

    @classmethod
    def of(cls, data: bytes | Iterable[bytes]) -> Self:
        digest, size = hashlib.sha256(), 0
        for chunk in [data] if isinstance(data, bytes) else data:
            digest.update(chunk)
            size += len(chunk)
        return cls(size, digest.hexdigest())


@dataclass(frozen=True)
class SampleRecord:
    index: int
    device: str
    files: dict[str, Checksum]  # by file name

    @property
    def size(self) -> int:
        return sum(checksum.size for checksum in self.files.values())

    def to_line(self) -> bytes:
        """With sorted keys, as the file's name follows its bytes."""
        files = {
            name: {"sha256": sha256, "size": size} for name, (size, sha256) in sorted(self.files.items())
        }
        return (
            to_json({"device": self.device, "files": files, "index": self.index}, ensure_ascii=True) + b"\n"
        )

    @classmethod
    def from_line(cls, text: bytes) -> Self:
        line = from_json(text)
        files = {
            checked_key(name): Checksum(file["size"], file["sha256"]) for name, file in line["files"].items()
        }
        return cls(line["index"], line["device"], files)
