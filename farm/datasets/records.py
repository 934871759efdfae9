"""What is known of a stored sample: one line of the checksums file."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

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

    def to_json(self) -> dict[str, Any]:
        files = {name: checksum._asdict() for name, checksum in self.files.items()}
        return {"index": self.index, "device": self.device, "files": files}

    @classmethod
    def from_json(cls, line: dict[str, Any]) -> Self:
        files = {
            checked_key(name): Checksum(file["size"], file["sha256"]) for name, file in line["files"].items()
        }
        return cls(line["index"], line["device"], files)
