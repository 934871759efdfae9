"""What a job will take, from the images of its kind that this farm has timed, at today's rates."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from farm.accounting.rates import Hardware, Measure, RateCard
from farm.ledger import tables, totals
from farm.ledger.database import Ledger
from farm.spec.job import JobSpec
from farm.views import Estimate

ENOUGH_IMAGES = 12


def estimate(ledger: Ledger, spec: JobSpec, profile: str) -> Estimate | None:
    seats = tables.seats.c
    latest = select(seats.capacity).where(seats.capacity.is_not(None)).order_by(seats.seen_at.desc()).limit(1)
    with ledger.read() as connection:
        rows = connection.execute(select(tables.totals).where(tables.totals.c.scope == f"profile:{profile}"))
        history = [row for row in rows if spec.device in ("auto", _hardware(row).kind)]
        capacity = (connection.scalar(latest) or {}).get(spec.device) or 1
    images = [row for row in history if row.outcome == "done"]
    timed = sum(row.attempts for row in images)
    if timed < ENOUGH_IMAGES:
        return None
    workers = min(capacity, spec.max_workers or spec.count, spec.count)
    image = _mean(ledger.rates, images)
    first_image = _mean(ledger.rates, [row for row in history if row.outcome == "idle"] or images)
    attempts, wall, cpu, gpu, size, *rest = (first_image * workers + image * (spec.count - workers)).tolist()
    return Estimate(
        count=spec.count,
        seconds=wall / workers,
        workers=workers,
        seconds_per_image=sum(row.wall_seconds for row in images) / timed,
        usage=totals.spend_of([round(attempts), wall, cpu, gpu, round(size), *rest]),
        currency=ledger.rates.currency,
        based_on=timed,
    )


def _mean(rates: RateCard, rows: list[Any]) -> NDArray[np.float64]:
    sums = np.zeros(len(totals.SUMMED))
    for row in rows:
        measure = Measure(row.wall_seconds, row.cpu_seconds, row.gpu_seconds, row.bytes)
        if row.measured_joules:  # The model is applied afresh, but not in place of a measurement.
            measure = measure._replace(cpu_joules=row.measured_joules + row.estimated_joules, gpu_joules=0.0)
        charge = rates.charge(_hardware(row), measure)
        # A prediction is never a measurement.
        joules = charge.measured_joules + charge.estimated_joules
        sums += (row.attempts, *charge._replace(measured_joules=0, estimated_joules=joules))
    return sums / float(sums[0])


def _hardware(row: Any) -> Hardware:
    return Hardware(**json.loads(row.key))
