"""What passes between the ledger and a worker: a lease goes out, and a result comes back."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from farm.accounting.rates import Hardware, Measure
from farm.datasets.manifest import Generator
from farm.datasets.records import SampleRecord
from farm.views import FailureKind, JobKind, WaitingReason

type Files = dict[str, tuple[int, str]]  # a sample's files by name: bytes and SHA-256


@dataclass(frozen=True)
class Lease:
    id: int
    job_id: str
    kind: JobKind
    spec: str  # a DatasetSpec, as JSON
    location: str
    indices: list[int]
    work_seconds: float  # no image is begun after this long
    seconds: float  # after this long, the worker is killed
    expires_at: float  # the same moment by the calendar, after which the worker leaves the store alone
    stored: dict[int, SampleRecord] = field(default_factory=dict)  # what a repair or a relabel starts from
    assets: str | None = None  # the store that holds those that the spec names
    asset_cache_bytes: int = 0
    marker: str | None = None  # a file that shows a worker on another machine that it shares a folder store


class Failure(NamedTuple):
    kind: FailureKind
    error: str
    log: str = ""
    wait: WaitingReason | None = None  # set if the whole job should hold off for a while


class Receipt(NamedTuple):
    """One attempt at one image."""

    image: int
    measure: Measure
    files: Files | None = None
    device: str | None = None
    failure: Failure | None = None
    typical: bool = False  # rendered in full by a warm worker, so a fair guide for estimates


@dataclass(frozen=True)
class Result:
    """Images of the lease that have no receipt were not attempted."""

    receipts: list[Receipt]
    attributes: Counter[tuple[str, str]] = field(default_factory=Counter)  # (attribute, bin): images
    stages: Counter[tuple[str, str]] = field(default_factory=Counter)  # see farm.accounting.histograms
    idle: Measure | None = None  # the worker's time since its last lease
    memory_bytes: int = 0
    first: bool = False  # the worker's first lease, so `idle` is its start and the first image warmed it up
    lost: bool = False  # the worker may be alive, and write files until its lease is up


@dataclass(frozen=True)
class Identity:
    """A worker, as it describes itself."""

    id: str
    node: str
    hardware: Hardware
    generator: str = ""


Outcome = Literal["done", "idle"] | FailureKind


def generator_key(generator: Generator) -> str:
    """Equal for releases that draw the same faces."""
    return f"{generator.version}-{digest(json.dumps(generator.assets, sort_keys=True))}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def store_failure(error: Exception) -> Failure:
    reason: WaitingReason = "disk_full" if "disk is full" in str(error) else "store_unavailable"
    return Failure("infrastructure", printable(str(error)), wait=reason)


def printable(text: str, limit: int = 1000) -> str:
    """Text that any database will store."""
    return text[:limit].replace("\0", "").encode(errors="replace").decode()
