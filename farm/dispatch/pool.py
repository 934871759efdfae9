"""What the dispatcher needs of whatever runs its workers."""

from dataclasses import dataclass
from typing import Protocol

from farm.accounting.rates import Hardware
from farm.work import Identity, Lease, Result


@dataclass(frozen=True)
class Slot:
    """Room for one worker on a node."""

    node_id: str
    node: str
    number: int
    hardware: Hardware
    spare: bool = False  # a GPU node's free core, which only a job that requires a CPU may use


@dataclass(frozen=True)
class Remains:
    """What a dead worker left on its node."""

    image: int | None
    log: str


@dataclass(frozen=True)
class Started:
    identity: Identity
    error: str | None = None  # why it could not build its renderer, or failed the known-good scene
    remains: Remains | None = None


@dataclass(frozen=True)
class Died:
    preempted: bool = False


type Report = Started | Result | Died


class Pool(Protocol):
    """No method waits for a worker. Each `start` and `send` is answered by one report, unless killed."""

    @property
    def can_grow(self) -> bool:
        """Whether other nodes may join."""

    def slots(self) -> list[Slot]:
        """On the nodes that are alive and not draining."""

    def start(self, worker_id: str, slot: Slot, check: bool, predecessor: str | None) -> None: ...

    def send(self, worker_id: str, lease: Lease) -> None: ...

    def kill(self, worker_id: str) -> None: ...

    def poll(self, seconds: float) -> list[tuple[str, Report]]:
        """The reports that are in, waiting this long for the first."""

    def request(self, cpu_workers: int, gpu_workers: int) -> None:
        """Say how many workers the queue could use."""
