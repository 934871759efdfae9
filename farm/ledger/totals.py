"""Running sums, so that no question about progress or cost needs a recount.

| Scope | Key |
|---|---|
| farm | empty |
| job, worker, token | its id or name |
| day | the UTC date |
| minute | minutes since 1970, then a job's id or nothing |
| profile:P | the hardware that rendered images of profile P, as JSON; `idle` is a start and first image |
| inherited | a job's id: what its dataset had cost before this ledger saw it |
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from typing import Any

from sqlalchemy import Connection, Executable, Table, bindparam, select
from sqlalchemy.dialects import postgresql, sqlite

from farm.accounting.rates import Charge
from farm.ledger.tables import counters, totals
from farm.views import EnergySource, Spend, Usage
from farm.work import Outcome

SUMMED = ("attempts", *Charge._fields)
type Sums = Sequence[float]  # in the order of SUMMED
type Account = tuple[str, str]  # scope and key
type Entry = tuple[Account, Outcome, Sums]

_BUDGETS = {"cost": "cost budget of {}", "kwh": "budget of {} kWh", "co2_kg": "budget of {} kg of CO2"}
_LOOK_UP = select(totals).where(
    totals.c.scope == bindparam("scope"), totals.c.key.in_(bindparam("keys", expanding=True))
)


def minute_key(minute: int, job_id: str = "") -> str:
    return f"{minute:09d}:{job_id}"


def accounts(now: float, worker_id: str, job_id: str | None = None, owner: str = "") -> list[Account]:
    """Everything that a stretch of a worker's time is booked to."""
    minute = int(now // 60)
    day = datetime.fromtimestamp(now, UTC).date().isoformat()
    booked = [("farm", ""), ("worker", worker_id), ("day", day), ("minute", minute_key(minute))]
    if job_id:
        booked += [("job", job_id), ("token", owner), ("minute", minute_key(minute, job_id))]
    return booked


def summed(charges: Sequence[Charge]) -> Sums:
    return (len(charges), *map(sum, zip(*charges, strict=True)))


def book(connection: Connection, entries: Iterable[Entry]) -> None:
    # In one order, so that two transactions cannot deadlock.
    rows = [
        {"scope": scope, "key": key, "outcome": outcome, **dict(zip(SUMMED, sums, strict=True))}
        for (scope, key), outcome, sums in sorted(entries, key=lambda entry: entry[:2])
    ]
    if rows:
        connection.execute(_adding(connection.dialect.name, totals), rows)


def count(connection: Connection, scope: str, counts: Counter[tuple[str, str]]) -> None:
    rows = [{"scope": scope, "name": name, "bin": at, "count": n} for (name, at), n in sorted(counts.items())]
    if rows:
        connection.execute(_adding(connection.dialect.name, counters), rows)


def counted(connection: Connection, scope: str) -> dict[str, dict[str, int]]:
    found: dict[str, dict[str, int]] = defaultdict(dict)
    query = select(counters.c.name, counters.c.bin, counters.c["count"]).where(counters.c.scope == scope)
    for name, at, number in connection.execute(query.order_by(counters.c.name)):
        found[name][at] = number
    return found


def rows_by_key(connection: Connection, scope: str, keys: Sequence[str]) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {key: [] for key in keys}
    for row in connection.execute(_LOOK_UP, {"scope": scope, "keys": list(keys)}):
        found[row.key].append(row)
    return found


def spent(connection: Connection, scope: str, key: str) -> Spend:
    return spend(rows_by_key(connection, scope, [key])[key])


def spend(rows: Sequence[Any]) -> Spend:
    """The sum of rows that have the columns of SUMMED."""
    return spend_of([sum(getattr(row, name) for row in rows) for name in SUMMED])


def spend_of(sums: Sums) -> Spend:
    fields: dict[str, Any] = dict(zip(SUMMED, sums, strict=True))
    measured, estimated = fields["measured_joules"], fields.pop("estimated_joules")
    source: EnergySource = "estimated" if not measured else "mixed" if estimated else "measured"
    return Spend(**fields, joules=measured + estimated, energy_source=source)


def sums_of(amount: Spend) -> Sums:
    fields = {**vars(amount), "estimated_joules": amount.joules - amount.measured_joules}
    return [fields[name] for name in SUMMED]


def usage(rows: Sequence[Any], currency: str) -> Usage:
    return Usage(
        **vars(spend(rows)),
        currency=currency,
        failed=spend([row for row in rows if row.outcome not in ("done", "idle")]),
        idle=spend([row for row in rows if row.outcome == "idle"]),
    )


def budget_used(budget: Mapping[str, float], amount: Spend) -> float:
    """The largest share of any of the budget's limits."""
    return max((float(getattr(amount, name)) / limit for name, limit in budget.items()), default=0.0)


def overspent(connection: Connection, account: Account, budget: Mapping[str, float]) -> str | None:
    """Which limit of the budget has been reached, in words."""
    if not budget:
        return None
    amount = spent(connection, *account)
    for name, limit in budget.items():
        if getattr(amount, name) >= limit:
            return f"has reached its {_BUDGETS[name].format(_plain(limit))}"
    return None


def _plain(number: float) -> str:
    return f"{Decimal(str(number)).normalize():f}"


@cache
def _adding(dialect: str, table: Table) -> Executable:
    statement = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    sums = {c.name: c + statement.excluded[c.name] for c in table.columns if not c.primary_key}
    return statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=sums)
