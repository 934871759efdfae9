"""Questions about the whole farm. None of them reads a table that grows with the number of images."""

from collections import Counter
from typing import Any, get_args

from sqlalchemy import Connection, func, select

from farm.accounting.histograms import latency
from farm.ledger import reports, roster, totals
from farm.ledger.database import Ledger
from farm.ledger.paging import moment, page, text_after
from farm.ledger.records import RUNNABLE, SHARED, UNFINISHED, JobRecord, find, load
from farm.ledger.tables import jobs, leases, tokens, workers
from farm.ledger.tables import totals as totals_table
from farm.views import (
    FailureKind,
    JobState,
    Overview,
    Page,
    ThroughputPoint,
    UsageGroup,
    UsageRow,
    Worker,
    WorkerState,
)


def overview(ledger: Ledger) -> Overview:
    now = ledger.clock()
    with ledger.read() as connection:
        states = connection.execute(select(jobs.c.state, func.count()).group_by(jobs.c.state)).all()
        unfinished = find(connection, jobs.c.state.in_(UNFINISHED))
        served = roster.served_scopes(connection, now)
        spent = totals.rows_by_key(connection, "farm", [""])[""]
        stages = totals.counted(connection, "")
        present = Counter((row.kind, _state(row)) for row in connection.execute(_present_workers(served)))
        budget_used = _budget_used(connection, unfinished)
    runnable = [job for job in unfinished if job.state in RUNNABLE]
    attempts = {row.outcome: row.attempts for row in spent}
    running = sum(job.running for job in unfinished if job.scope in served)
    waits = [wait for job in unfinished if (wait := reports.waiting(job, served))]
    working = running or any(job.state == "running" and not reports.waiting(job, served) for job in runnable)
    due = [job for job in runnable if job.waiting not in ("workers_busy", "token_budget")]
    return Overview(
        state="rendering"
        if working
        else "stopped"
        if SHARED not in served
        else "waiting"
        if runnable
        else "idle",
        jobs=dict.fromkeys(get_args(JobState), 0) | {row[0]: row[1] for row in states},
        queued_images=sum(job.pending for job in runnable),
        running_images=running,
        done_images=attempts.get("done", 0),
        images_per_second=sum(reports.pace(job, now) or 0 for job in runnable if job.scope in served),
        failures={kind: attempts.get(kind, 0) for kind in get_args(FailureKind)},
        waiting=Counter(wait.reason for wait in waits),
        workers={
            "cpu": {state: present["cpu", state] for state in _SHOWN},
            "gpu": {state: present["gpu", state] for state in _SHOWN},
        },
        stalled_seconds=max((max(now - job.progress_at, 0) for job in due), default=0),
        budget_used=budget_used,
        stages={stage: latency(counts) for stage, counts in stages.items()},
        usage=totals.usage(spent, ledger.rates.currency),
    )


def worker_page(ledger: Ledger, after: str | None, limit: int) -> Page[Worker]:
    with ledger.read() as connection:
        query = _present_workers(roster.served_scopes(connection, ledger.clock()))
        query = query.where(workers.c.id > text_after(after)).order_by(workers.c.id).limit(limit + 1)
        rows = connection.execute(query).all()
        spent = totals.rows_by_key(connection, "worker", [row.id for row in rows])
    return page([_worker_view(ledger, row, spent[row.id]) for row in rows], limit, [row.id for row in rows])


def throughput(ledger: Ledger, job_id: str | None, minutes: int) -> list[ThroughputPoint]:
    last = int(ledger.clock() // 60)
    span = range(last - min(minutes, 24 * 60) + 1, last + 1)
    with ledger.read() as connection:
        suffix = load(connection, job_id).id if job_id is not None else ""
        found = totals.rows_by_key(connection, "minute", [totals.minute_key(at, suffix) for at in span])
    return [
        ThroughputPoint(
            at=moment(minute * 60),
            done=sum(row.attempts for row in rows if row.outcome == "done"),
            failed=sum(row.attempts for row in rows if row.outcome != "done"),
            kwh=sum(row.kwh for row in rows),
            cost=sum(row.cost for row in rows),
        )
        for minute, rows in zip(span, found.values(), strict=True)
    ]


def usage_page(ledger: Ledger, by: UsageGroup, after: str | None, limit: int) -> Page[UsageRow]:
    key = totals_table.c.key
    query = select(key).where(totals_table.c.scope == by, key > text_after(after)).distinct().order_by(key)
    with ledger.read() as connection:
        keys = list(connection.scalars(query.limit(limit + 1)))
        spent = totals.rows_by_key(connection, by, keys)
        names: dict[str, str] = {}
        if by in ("job", "worker"):
            id_column, name = (jobs.c.id, jobs.c.name) if by == "job" else (workers.c.id, workers.c.node)
            names = {
                row[0]: row[1]
                for row in connection.execute(select(id_column, name).where(id_column.in_(keys)))
            }
    currency = ledger.rates.currency
    rows = [UsageRow(key=k, name=names.get(k, ""), usage=totals.usage(spent[k], currency)) for k in keys]
    return page(rows, limit, keys)


_SHOWN: tuple[WorkerState, ...] = ("starting", "idle", "busy", "quarantined")


def _present_workers(served: set[str]) -> Any:
    """A worker whose dispatcher has gone has gone with it."""
    return (
        select(workers, leases.c.job_id)
        .outerjoin(leases, leases.c.worker_id == workers.c.id)
        .where(workers.c.state.in_(roster.PRESENT), workers.c.scope.in_(served))
    )


def _state(row: Any) -> WorkerState:
    return "busy" if row.job_id else row.state


def _worker_view(ledger: Ledger, row: Any, spent: list[Any]) -> Worker:
    usage = totals.usage(spent, ledger.rates.currency)
    held = usage.wall_seconds
    return Worker(
        id=row.id,
        node=row.node,
        kind=row.kind,
        device=row.device,
        state=_state(row),
        job_id=row.job_id,
        images=usage.attempts - usage.failed.attempts,
        load=held and 1 - usage.idle.wall_seconds / held,
        watts=held and usage.joules / held,
        memory_bytes=row.memory_bytes,
        usage=usage,
        note=row.note,
        started_at=moment(row.started_at),
    )


def _budget_used(connection: Connection, unfinished: list[JobRecord]) -> float:
    live = connection.execute(select(tokens.c.name, tokens.c.budget).where(tokens.c.revoked_at.is_(None)))
    budgets = {
        "token": {name: budget for name, budget in live if budget},
        "job": {job.id: job.budget for job in unfinished if job.budget},
    }
    shares = [
        totals.budget_used(limits[key], totals.spend(rows))
        for scope, limits in budgets.items()
        if limits
        for key, rows in totals.rows_by_key(connection, scope, list(limits)).items()
    ]
    return max(shares, default=0)
