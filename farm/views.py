"""What the farm tells its users: frozen values that serve as JSON too."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from farm.spec.job import Budget, Device

JobKind = Literal["render", "probe", "repair", "relabel"]
JobState = Literal[
    "queued", "running", "paused", "finishing", "cancelling", "deleting",
    "succeeded", "failed", "cancelled", "deleted",
]  # fmt: skip
ENDED: tuple[JobState, ...] = ("succeeded", "failed", "cancelled", "deleted")
FailureKind = Literal["sample", "worker", "infrastructure", "preemption"]
WaitingReason = Literal[
    "no_dispatcher", "no_workers", "workers_starting", "workers_busy", "workers_quarantined",
    "no_matching_generator", "store_unavailable", "disk_full", "budget", "token_budget", "leases",
    "database_unavailable",
]  # fmt: skip
WorkerState = Literal["starting", "idle", "busy", "quarantined", "gone"]
Role = Literal["read", "submit", "admin"]
UsageGroup = Literal["job", "worker", "token", "day"]
EnergySource = Literal["measured", "estimated", "mixed"]


class View(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Page[Item](View):
    items: list[Item]
    next: str | None = None
    """Pass it as `after` for the next page. The last page has none."""


class Spend(View):
    attempts: int = 0
    wall_seconds: float = 0
    """Workers' time, summed."""
    cpu_seconds: float = 0
    gpu_seconds: float = 0
    bytes: int = 0
    joules: float = 0
    """At the computers, before PUE."""
    measured_joules: float = 0
    """The part of `joules` that was read from hardware counters. The rest is estimated."""
    energy_source: EnergySource = "estimated"
    kwh: float = 0
    """At the meter, after PUE."""
    co2_kg: float = 0
    cost: float = 0


class Usage(Spend):
    """Everything that was spent. `failed` and `idle` are parts of it."""

    currency: str = "USD"
    failed: Spend = Spend()
    """Attempts that gave no image."""
    idle: Spend = Spend()
    """Workers that were held but starting or waiting."""


class UsageRow(View):
    key: str
    """The job's or worker's id, the token's name, or the UTC date."""
    name: str = ""
    """The job's name, or the worker's node."""
    usage: Usage


class Counts(View):
    total: int
    done: int
    failed: int
    """Set aside after three tries."""
    running: int
    pending: int


class Waiting(View):
    reason: WaitingReason
    detail: str


class Job(View):
    id: str
    kind: JobKind
    name: str
    state: JobState
    owner: str
    """The name of the token that submitted it."""
    dataset_id: str
    """The job whose dataset this one writes: its own id, except for a repair or a relabel."""
    location: str
    """The dataset's folder or `s3://` prefix."""
    spec: dict[str, Any]
    """The whole spec, with its seed and every default filled in."""
    priority: int
    device: Device
    max_workers: int | None
    budget: Budget
    budget_used: float
    """The largest share of any of the budget's limits; 0 without a budget."""
    counts: Counts
    usage: Usage
    waiting: Waiting | None
    error: str | None
    """Why the job failed."""
    images_per_second: float | None
    eta_seconds: float | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def ended(self) -> bool:
        return self.state in ENDED


class Event(View):
    at: datetime
    state: JobState
    """The job's state after the event."""
    message: str


class FileInfo(View):
    name: str
    bytes: int
    sha256: str


class SampleInfo(View):
    index: int
    state: Literal["pending", "leased", "done", "failed"]
    tries: int
    """Failures that were the sample's own."""
    device: str | None
    files: list[FileInfo]
    error: str | None


class Attempt(View):
    index: int
    worker: str
    at: datetime
    outcome: Literal["done"] | FailureKind
    spend: Spend
    error: str | None
    log: str | None


class FailureGroup(View):
    kind: FailureKind
    error: str
    attempts: int
    indices: list[int]
    """The first few images that it struck."""
    log: str
    """The log tail of the latest one."""
    last_at: datetime


class Worker(View):
    id: str
    node: str
    kind: Literal["cpu", "gpu"]
    device: str
    state: WorkerState
    job_id: str | None
    images: int
    load: float
    """The share of its time that it has spent on attempts, from 0 to 1."""
    watts: float
    """Its mean power so far."""
    memory_bytes: int
    usage: Usage
    note: str | None
    """Why it was quarantined or released."""
    started_at: datetime


class ThroughputPoint(View):
    at: datetime
    """The start of the interval."""
    done: int
    failed: int
    """Failed attempts."""
    kwh: float
    cost: float


class Bin(View):
    value: str
    """A category, or a range such as `20 to 30`."""
    count: int


class Latency(View):
    buckets: list[tuple[float, int]]
    """Upper bounds in seconds, each with its cumulative count. What is left of `count` lies above them."""
    count: int
    sum: float


class Overview(View):
    """The farm at a glance. It is read from counters, so it is cheap and the same on every replica."""

    state: Literal["idle", "rendering", "waiting", "stopped"]
    """`stopped` means that no dispatcher is running."""
    jobs: dict[JobState, int]
    queued_images: int
    running_images: int
    done_images: int
    """Since the farm began."""
    images_per_second: float
    failures: dict[FailureKind, int]
    """Failed attempts since the farm began."""
    waiting: dict[WaitingReason, int]
    """How many jobs wait, for each reason."""
    workers: dict[Literal["cpu", "gpu"], dict[WorkerState, int]]
    stalled_seconds: float
    """The longest time that a queued or running job has gone without an image."""
    budget_used: float
    """The largest share of a budget that an unfinished job or a token has spent."""
    stages: dict[str, Latency]
    usage: Usage


class DesignEstimate(View):
    design: str
    count: int
    seconds: float
    usage: Spend


class Estimate(View):
    count: int
    seconds: float
    """From start to finish, if the job has `workers` workers to itself."""
    workers: int
    seconds_per_image: float
    """On one worker."""
    usage: Spend
    currency: str
    based_on: int
    """How many images of this kind the farm has timed."""
    designs: list[DesignEstimate] = Field(default=[], exclude_if=lambda designs: not designs)
    """For a spec with a design: that and the paper's, each whole and along the same axes."""


class Token(View):
    name: str
    role: Role
    budget: Budget
    usage: Usage
    created_at: datetime
    revoked_at: datetime | None


class NewToken(Token):
    secret: str
    """Shown this once. Only its hash is stored."""
