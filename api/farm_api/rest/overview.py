"""The farm as a whole: its state, its workers and its books."""

from itertools import chain, islice
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from farm.accounting.rates import RateCard
from farm.views import Overview, Page, ThroughputPoint, UsageGroup, UsageRow, Worker
from farm_api.messages import Caller, Example
from farm_api.paging import every
from farm_api.presets import all_examples
from farm_api.rest.auth import Reader, TheFarm
from farm_api.rest.inputs import PRINTABLE, After, Limit
from farm_api.usage_csv import usage_csv

router = APIRouter(prefix="/v1", tags=["farm"])


@router.get("/me")
def who_am_i(caller: Reader) -> Caller:
    """The name and role of the token."""
    return caller


@router.get("/overview")
def get_overview(farm: TheFarm) -> Overview:
    """The farm at a glance."""
    return farm.overview()


@router.get("/workers")
def list_workers(farm: TheFarm, after: After = None, limit: Limit = 200) -> Page[Worker]:
    """The workers, with device, load and power."""
    return farm.workers(after=after, limit=limit)


@router.get("/throughput")
def get_throughput(
    farm: TheFarm,
    job_id: Annotated[str | None, Query(max_length=64, pattern=PRINTABLE)] = None,
    minutes: Annotated[int, Query(ge=1, le=1440)] = 60,
) -> list[ThroughputPoint]:
    """Images, failures, energy and cost in each of the last minutes."""
    return farm.throughput(job_id, minutes=minutes)


@router.get("/usage")
def list_usage(
    farm: TheFarm, by: UsageGroup = "job", after: After = None, limit: Limit = 100
) -> Page[UsageRow]:
    """Time, energy, CO2 and cost by job, worker, token or day."""
    return farm.usage(by, after=after, limit=limit)


@router.get("/usage.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def export_usage(farm: TheFarm, by: UsageGroup = "job") -> Response:
    """The same, whole, as CSV."""
    rows = every(farm.usage, by)
    first = list(islice(rows, 1))  # An outage shows here, while an error can still be sent.
    return StreamingResponse(
        # The byte order mark tells Excel that this is UTF-8.
        chain(["\ufeff"], usage_csv(by, chain(first, rows))),
        media_type="text/csv",
        headers={"Content-Disposition": f'attachment; filename="usage-by-{by}.csv"'},
    )


@router.get("/rates")
def get_rates(farm: TheFarm) -> RateCard:
    """The rate card that prices new work."""
    return farm.rates()


@router.get("/examples")
def list_examples() -> list[Example]:
    """The example specs."""
    return all_examples()
