"""What a job will take, from the images of its kind that this farm has timed, at today's rates."""

import json

from sqlalchemy import select

from farm.accounting.rates import Charge, Hardware, Measure
from farm.ledger import tables, totals
from farm.ledger.database import Ledger
from farm.spec.job import JobSpec
from farm.views import Estimate

ENOUGH_IMAGES = 12


def estimate(ledger: Ledger, spec: JobSpec, profile: str) -> Estimate | None:
    with ledger.read() as connection:
        rows = connection.execute(select(tables.totals).where(tables.totals.c.scope == f"profile:{profile}"))
        history = [(Hardware(**json.loads(row.key)), row) for row in rows]
        history = [(hardware, row) for hardware, row in history if spec.device in ("auto", hardware.kind)]
        seats = tables.seats.c
        latest = select(seats.capacity).where(seats.capacity.is_not(None)).order_by(seats.seen_at.desc())
        capacity = (connection.scalar(latest.limit(1)) or {}).get(spec.device) or 1
    timed = sum(row.attempts for _, row in history)
    if timed < ENOUGH_IMAGES:
        return None
    charges: list[Charge] = []
    for hardware, row in history:
        measure = Measure(row.wall_seconds, row.cpu_seconds, row.gpu_seconds, row.bytes)
        if row.measured_joules:  # A model is applied afresh, but what was measured stands.
            measure = measure._replace(cpu_joules=row.measured_joules + row.estimated_joules, gpu_joules=0.0)
        charge = ledger.rates.charge(hardware, measure)
        if row.measured_joules:
            charge = charge._replace(
                measured_joules=row.measured_joules, estimated_joules=row.estimated_joules
            )
        charges.append(charge)
    total = Charge(*totals.summed(charges)[1:])  # type: ignore[arg-type]
    scaled = total._replace(**{name: value * spec.count / timed for name, value in total._asdict().items()})
    workers = min(capacity, spec.max_workers or spec.count, spec.count)
    return Estimate(
        count=spec.count,
        seconds=scaled.wall_seconds / workers,
        workers=workers,
        seconds_per_image=total.wall_seconds / timed,
        usage=totals.spend_of([spec.count, *scaled._replace(bytes=round(scaled.bytes))]),
        currency=ledger.rates.currency,
        based_on=timed,
    )
