"""Prometheus metrics. All but the HTTP ones come from the ledger, so every replica gives the same values."""

from collections.abc import Iterator, Mapping
from typing import Any, get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from farm.errors import Unavailable
from farm.service import Farm
from farm.views import FailureKind, JobState, Overview, WaitingReason, WorkerState

_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"})


class Metrics(Collector):
    def __init__(self, farm: Farm) -> None:
        self._farm = farm
        self._registry = CollectorRegistry()
        self._registry.register(self)
        self._requests = Counter(
            "farm_http_requests",
            "Requests that this replica has answered.",
            ["method", "route", "status"],
            registry=self._registry,
        )
        self._durations = Histogram(
            "farm_http_request_duration_seconds",
            "The time that this replica took to answer.",
            ["method", "route"],
            registry=self._registry,
        )

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        method = method if method in _METHODS else "other"
        self._requests.labels(method, route, status).inc()
        self._durations.labels(method, route).observe(seconds)

    def exposition(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        try:
            overview = self._farm.overview()
        except Unavailable:
            overview = None
        yield GaugeMetricFamily("farm_ledger_up", "1 if the database answers.", overview is not None)
        if overview:
            yield from _queue(overview)
            yield from _work(overview)
            yield from _spending(overview)


def _queue(farm: Overview) -> Iterator[Metric]:
    gauge = GaugeMetricFamily
    yield gauge("farm_dispatcher_up", "1 if a dispatcher is running.", farm.state != "stopped")
    yield _by(gauge, "farm_jobs", "Jobs in each state.", "state", _filled(JobState, farm.jobs))
    waiting = _filled(WaitingReason, farm.waiting)
    yield _by(gauge, "farm_jobs_waiting", "Jobs that wait, for each reason.", "reason", waiting)
    yield gauge("farm_queue_images", "Images still to render.", farm.queued_images)
    yield gauge("farm_images_in_flight", "Images that workers hold.", farm.running_images)
    yield gauge(
        "farm_job_stalled_seconds",
        "The longest that an active job has gone without an image.",
        farm.stalled_seconds,
    )
    yield gauge(
        "farm_budget_used_ratio",
        "The largest share spent of a token's or an active job's budget.",
        farm.budget_used,
    )


def _work(farm: Overview) -> Iterator[Metric]:
    yield CounterMetricFamily("farm_images_rendered", "Images rendered and stored.", farm.done_images)
    failures = _filled(FailureKind, farm.failures)
    yield _by(CounterMetricFamily, "farm_attempt_failures", "Failed attempts of each kind.", "kind", failures)

    workers = GaugeMetricFamily("farm_workers", "Workers in each state.", labels=["device", "state"])
    for device in ("cpu", "gpu"):
        for state, number in _filled(WorkerState, farm.workers.get(device, {})).items():
            if state != "gone":
                workers.add_metric([device, state], number)
    yield workers

    stages = HistogramMetricFamily(
        "farm_stage_duration_seconds", "The time of each stage of an image.", labels=["stage"]
    )
    for stage, latency in farm.stages.items():
        buckets = [(floatToGoString(bound), number) for bound, number in latency.buckets]  # type: ignore[no-untyped-call]
        stages.add_metric([stage], [*buckets, ("+Inf", latency.count)], latency.sum)
    yield stages


def _spending(farm: Overview) -> Iterator[Metric]:
    counter, usage = CounterMetricFamily, farm.usage
    joules = {"measured": usage.measured_joules, "estimated": usage.joules - usage.measured_joules}
    yield _by(counter, "farm_energy_joules", "Energy at the computers, before PUE.", "source", joules)
    yield counter("farm_co2_grams", "Emissions.", usage.co2_kg * 1000)
    yield _by(counter, "farm_cost", "Money spent.", "currency", {usage.currency: usage.cost})
    yield counter("farm_stored_bytes", "Bytes written to the store.", usage.bytes)
    seconds = {"failed": usage.failed.wall_seconds, "idle": usage.idle.wall_seconds}
    seconds["rendered"] = usage.wall_seconds - sum(seconds.values())
    yield _by(counter, "farm_worker_seconds", "Workers' time, by what it went on.", "use", seconds)


def _filled(names: Any, counts: Mapping[Any, int]) -> dict[str, float]:
    """With zeros, because a series that comes and goes breaks rates and alerts."""
    return {name: counts.get(name, 0) for name in get_args(names)}


def _by(
    family: type[CounterMetricFamily | GaugeMetricFamily],
    name: str,
    text: str,
    label: str,
    values: dict[str, float],
) -> Metric:
    metric = family(name, text, labels=[label])
    for key, value in values.items():
        # A difference of two sums wobbles in its last bits, and Prometheus takes any fall for a reset.
        metric.add_metric([key], max(0.0, round(value, 3)) if label in ("source", "use") else value)
    return metric
