"""Who is at work: the dispatcher that holds each scope's seat, and its workers."""

from collections.abc import Mapping

from sqlalchemy import Connection, bindparam, delete, select, update

from farm.accounting.rates import Measure
from farm.ledger import totals
from farm.ledger.database import Ledger, upsert
from farm.ledger.records import find
from farm.ledger.tables import attempts, jobs, seats, workers
from farm.ledger.tables import totals as totals_table
from farm.views import WorkerState
from farm.work import Identity

PRESENT: tuple[WorkerState, ...] = ("starting", "idle", "quarantined")  # `busy` is read off the leases
MINUTES_KEPT = 2 * 24 * 60
_PRUNE_BATCH = 20_000


def take_seat(
    ledger: Ledger, scope: str, holder: str, seconds: float, *, force: bool = False
) -> float | None:
    """Take or renew the scope's seat, and say when its holder was last seen. None while another holds it."""
    now = ledger.clock()
    mine = {"holder": holder, "seen_at": now, "expires_at": now + seconds}
    with ledger.write() as connection:
        empty = {"scope": scope, "holder": "", "seen_at": now, "expires_at": 0}
        connection.execute(upsert(connection, seats).on_conflict_do_nothing(), empty)
        seat = connection.execute(select(seats).where(seats.c.scope == scope).with_for_update()).one()
        if seat.holder != holder and seat.expires_at > now and not force:
            return None
        connection.execute(update(seats).where(seats.c.scope == scope), mine)
        if seat.holder != holder:
            _dismiss(connection, scope)
        return float(seat.seen_at)


def leave_seat(ledger: Ledger, scope: str, holder: str) -> None:
    with ledger.write() as connection:
        mine = update(seats).where(seats.c.scope == scope, seats.c.holder == holder)
        if connection.execute(mine.values(holder="", expires_at=0)).rowcount:
            _dismiss(connection, scope)


def served_scopes(connection: Connection, now: float) -> set[str]:
    return set(connection.scalars(select(seats.c.scope).where(seats.c.expires_at > now)))


def record_worker(
    ledger: Ledger,
    scope: str,
    worker: Identity,
    state: WorkerState,
    note: str | None = None,
    idle: Measure | None = None,
) -> None:
    """Enter a worker or change its state, and bill time that it was held outside any attempt."""
    now, hardware = ledger.clock(), worker.hardware
    changes = {"state": state, "note": note, "node": worker.node, "device": hardware.name}
    row = {"id": worker.id, "scope": scope, "kind": hardware.kind, "started_at": now, "memory_bytes": 0}
    row |= {"cores": hardware.cores, "gpus": hardware.gpus, **changes}
    with ledger.write() as connection:
        statement = upsert(connection, workers).values(row)
        connection.execute(statement.on_conflict_do_update(index_elements=["id"], set_=changes))
        if idle:
            payer = [(job.id, job.owner) for job in find(connection, jobs.c.id == scope)] if scope else []
            accounts = totals.accounts(now, worker.id, *(payer[0] if payer else (None, "")))
            sums = (0, *ledger.rates.charge(hardware, idle))
            totals.book(connection, [(account, "idle", sums) for account in accounts])


def record_pool(ledger: Ledger, scope: str, capacity: dict[str, int], memory: Mapping[str, int]) -> None:
    with ledger.write() as connection:
        connection.execute(update(seats).where(seats.c.scope == scope).values(capacity=capacity))
        if rows := [{"worker": worker, "memory_bytes": size} for worker, size in memory.items()]:
            connection.execute(update(workers).where(workers.c.id == bindparam("worker")), rows)


def prune(ledger: Ledger, attempt_days: float) -> None:
    """Forget some of the oldest attempts, old minutes and the seats of ended commands. Totals stay."""
    now = ledger.clock()
    cutoff = now - attempt_days * 86400
    with ledger.write() as connection:
        old = select(attempts.c.at).where(attempts.c.at < cutoff).order_by("at")
        edge = connection.scalar(old.offset(_PRUNE_BATCH).limit(1))
        connection.execute(delete(attempts).where(attempts.c.at <= (edge or cutoff)))
        stale = totals_table.c.key < totals.minute_key(int(now // 60) - MINUTES_KEPT)
        connection.execute(delete(totals_table).where(totals_table.c.scope == "minute", stale))
        connection.execute(delete(seats).where(seats.c.holder == "", seats.c.seen_at < cutoff))


def _dismiss(connection: Connection, scope: str) -> None:
    """A dispatcher's workers end with it."""
    present = workers.c.state.in_(PRESENT)
    connection.execute(update(workers).where(workers.c.scope == scope, present).values(state="gone"))
