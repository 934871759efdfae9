"""Which jobs use which assets. A job holds the assets of its snapshot until it is deleted."""

import json

from sqlalchemy import Connection, insert, select, text

from farm.assets.stored import Snapshot
from farm.errors import Conflict
from farm.ledger.records import JobRecord
from farm.ledger.tables import assets, holds, jobs, snapshots

_ASSETS_LOCK = 0xFACEFA13


def lock(connection: Connection) -> None:
    """Until the transaction ends, no other adds, removes or holds an asset. SQLite has one writer anyway."""
    if connection.dialect.name != "sqlite":
        connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _ASSETS_LOCK})


def snapshot(connection: Connection, digest: str) -> Snapshot | None:
    document = connection.scalar(select(snapshots.c.document).where(snapshots.c.digest == digest))
    return Snapshot.model_validate_json(document) if document else None


def hold(connection: Connection, job: JobRecord) -> None:
    """Called in the transaction that enters the job."""
    if not (digest := _digest(job)):
        return
    lock(connection)
    if not (pinned := snapshot(connection, digest)):
        raise Conflict("This farm does not have the assets that the dataset was rendered with.")
    for name, contents in pinned.collections.items():
        present = set(connection.scalars(select(assets.c.id).where(assets.c.collection == name)))
        if gone := [member.name for member in contents.members if member.id not in present]:
            raise Conflict(f"The asset {name}/{gone[0]} has been removed. Add it again.")
    connection.execute(insert(holds), {"job_id": job.id, "snapshot": digest})


def holders(connection: Connection, collection: str, asset_id: str) -> list[str]:
    live = select(holds).join(jobs, jobs.c.id == holds.c.job_id).where(jobs.c.state != "deleted")
    # A repair or a relabel lasts no longer than its dataset.
    live = live.where(jobs.c.id == jobs.c.dataset_id).order_by(jobs.c.number)
    rows = connection.execute(live).all()

    def has_it(digest: str) -> bool:
        pinned = snapshot(connection, digest)
        contents = pinned.collections.get(collection) if pinned else None
        return contents is not None and any(member.id == asset_id for member in contents.members)

    using = set(filter(has_it, {row.snapshot for row in rows}))
    return [row.job_id for row in rows if row.snapshot in using]


def store_of(connection: Connection, job: JobRecord) -> str | None:
    """Where the job's assets lie, if it has any."""
    if not (digest := _digest(job)):
        return None
    return str(connection.scalar(select(snapshots.c.store).where(snapshots.c.digest == digest)))


def credits_of(connection: Connection, job: JobRecord) -> list[dict[str, str]]:
    pinned = snapshot(connection, digest) if (digest := _digest(job)) else None
    return pinned.credits() if pinned else []


def _digest(job: JobRecord) -> str | None:
    if '"snapshot"' not in job.spec:  # Every lease asks, and most specs name no assets.
        return None
    digest: str | None = (json.loads(job.spec).get("assets") or {}).get("snapshot")
    return digest
