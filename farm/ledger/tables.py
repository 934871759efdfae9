"""The schema. Times are seconds since 1970. A change here needs a migration; a test compares the two."""

from typing import Any

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, MetaData, Table, Text, text
from sqlalchemy.types import TypeEngine

metadata = MetaData()

# SQLite numbers rows only in a column of type INTEGER, which there has 64 bits.
_Serial = BigInteger().with_variant(Integer(), "sqlite")

# Queries must spell these out exactly as the partial indexes do, or SQLite won't use those.
NOT_DONE = text("state <> 'done'")
FAILED_ATTEMPT = text("outcome <> 'done'")


def _required(kind: type[TypeEngine[Any]], *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _optional(kind: type[TypeEngine[Any]], *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


def _keys(kind: type[TypeEngine[Any]], *names: str) -> list[Column[Any]]:
    return [Column(name, kind, primary_key=True, autoincrement=False) for name in names]


def _charge() -> list[Column[Any]]:
    return [
        *_required(Double, "wall_seconds", "cpu_seconds", "gpu_seconds"),
        *_required(BigInteger, "bytes"),
        *_required(Double, "measured_joules", "estimated_joules", "kwh", "co2_kg", "cost"),
    ]


# farm.ledger.records.JobRecord explains the columns.
jobs = Table(
    "jobs",
    metadata,
    Column("number", _Serial, primary_key=True),
    *_required(Text, "id", "kind", "state", "name", "owner", "scope", "dataset_id", "location"),
    *_required(Text, "spec", "generator", "profile", "device"),
    *_required(JSON, "budget", "provenance"),
    *_required(Integer, "priority", "subject_size", "count", "cursor", "done", "failed", "running"),
    *_required(Integer, "streak", "outages", "revision"),
    *_optional(Integer, "max_workers"),
    *_optional(Text, "idempotency_key", "request_digest", "manifest_digest"),
    *_optional(Text, "waiting", "waiting_detail", "error"),
    *_required(Double, "created_at", "progress_at", "not_before", "quiet_at"),
    *_required(Double, "recent_images", "recent_seconds"),
    *_optional(Double, "started_at", "finished_at"),
    Index("jobs_by_id", "id", unique=True),
    Index("jobs_by_key", "owner", "idempotency_key", unique=True),
    Index("jobs_by_state", "state", "number"),
    Index("jobs_by_dataset", "dataset_id"),
    Index("jobs_by_location", "location"),
    sqlite_autoincrement=True,
)

# Open leases only. Deleting the row is what entitles a result to be recorded.
leases = Table(
    "leases",
    metadata,
    Column("id", _Serial, primary_key=True),
    *_required(Text, "job_id", "worker_id"),
    *_required(JSON, "indices"),
    *_required(Boolean, "fresh"),  # taken from the job's cursor, so the images have no rows yet
    *_required(Double, "granted_at", "expires_at"),
    sqlite_autoincrement=True,
)

# An image gets its row when its first lease closes.
samples = Table(
    "samples",
    metadata,
    *_keys(Text, "job_id"),
    *_keys(Integer, "image"),
    *_required(Text, "state"),
    *_required(Integer, "tries"),
    *_optional(Text, "device", "files", "error"),  # files: farm.work.Files, as JSON
    Index("samples_open", "job_id", "state", "image", sqlite_where=NOT_DONE, postgresql_where=NOT_DONE),
)

attempts = Table(
    "attempts",
    metadata,
    *_keys(Text, "job_id"),
    *_keys(BigInteger, "lease_id"),
    *_keys(Integer, "image"),
    *_required(Text, "worker_id", "outcome"),
    *_required(Double, "at"),
    *_optional(Text, "error", "log"),
    *_charge(),
    Index("attempts_by_age", "at"),
    Index("attempts_failed", "job_id", "at", sqlite_where=FAILED_ATTEMPT, postgresql_where=FAILED_ATTEMPT),
)

# Running sums of attempts and idle time; farm.ledger.totals lists the scopes.
totals = Table(
    "totals",
    metadata,
    *_keys(Text, "scope", "key", "outcome"),
    *_required(BigInteger, "attempts"),
    *_charge(),
)

# Histograms: of a job's attributes (the scope is its id), and of stage times (the scope is empty).
counters = Table("counters", metadata, *_keys(Text, "scope", "name", "bin"), *_required(BigInteger, "count"))

events = Table(
    "events",
    metadata,
    Column("id", _Serial, primary_key=True),
    *_required(Text, "job_id", "state", "message"),
    *_required(Double, "at"),
    Index("events_by_job", "job_id", "id"),
    sqlite_autoincrement=True,
)

workers = Table(
    "workers",
    metadata,
    *_keys(Text, "id"),
    *_required(Text, "scope", "node", "kind", "device", "state"),
    *_required(Integer, "cores"),
    *_required(Double, "gpus", "started_at"),
    *_required(BigInteger, "memory_bytes"),
    *_optional(Text, "note"),
    Index("workers_by_state", "state"),
)

# Which dispatcher serves each scope.
seats = Table(
    "seats",
    metadata,
    *_keys(Text, "scope"),
    *_required(Text, "holder"),
    *_required(Double, "seen_at", "expires_at"),
    *_optional(JSON, "capacity"),  # how many workers a job could have, by the device that it asks for
)

tokens = Table(
    "tokens",
    metadata,
    *_keys(Text, "name"),
    *_required(Text, "digest", "role"),
    *_required(JSON, "budget"),
    *_required(Double, "created_at"),
    *_optional(Double, "revoked_at"),
    Index("tokens_by_digest", "digest", unique=True),
)

# A collection is the rows that share its name. They share its kind and its owner too.
assets = Table(
    "assets",
    metadata,
    *_keys(Text, "collection", "id"),
    *_required(Text, "kind", "owner", "name", "summary", "credit", "licence"),
    *_required(BigInteger, "bytes"),
    *_required(Boolean, "retired"),
    *_required(Double, "created_at"),
    Index("assets_by_id", "id"),
)

# The document is a farm.assets.stored.Snapshot, as JSON.
snapshots = Table("snapshots", metadata, *_keys(Text, "digest"), *_required(Text, "document", "store"))

holds = Table("holds", metadata, *_keys(Text, "job_id"), *_required(Text, "snapshot"))
