import pytest

from farm.accounting.rates import RateCard
from farm.errors import OverBudget
from farm.ledger import roster
from farm.spec.job import Budget, JobChanges, JobSpec
from tests.farm_rig import IMAGE_SECONDS

A_UNIT_AN_IMAGE = RateCard(cpu_core_hour=3600 / IMAGE_SECONDS, storage_gb_month=0)


@pytest.fixture
def rig(rig):
    rig.farm.ledger.rates = A_UNIT_AN_IMAGE
    return rig


def test_usage_adds_up_the_same_by_image_job_worker_token_and_day(rig):
    rig.director.plan(**{"raise": [[1, 0]]})
    jobs = [rig.submit(4, owner="ann"), rig.submit(3, owner="bo", seed=2)]
    for job in jobs:
        rig.until(job)

    for group in ("job", "worker", "token", "day"):
        assert sum(row.usage.cost for row in rig.farm.usage(group).items) == pytest.approx(9)
    assert sum(a.spend.cost for job in jobs for a in rig.farm.attempts(job).items) == pytest.approx(9)
    ann = rig.farm.usage("token").items[0].usage
    assert (ann.cost, ann.failed.cost, ann.energy_source) == (pytest.approx(6), pytest.approx(3), "estimated")
    assert sum(point.done for point in rig.farm.throughput()) == 6


def test_new_rates_do_not_rewrite_the_past(rig):
    job = rig.until(rig.submit(2)).id
    rig.farm.ledger.rates = RateCard(cpu_core_hour=10 * 3600 / IMAGE_SECONDS, storage_gb_month=0)
    rig.farm.extend(job, 3)
    assert rig.until(job).usage.cost == pytest.approx(12)


def test_old_attempts_are_forgotten_and_their_totals_kept(rig):
    job = rig.until(rig.submit(2))
    rig.clock.now += 31 * 86400
    roster.prune(rig.farm.ledger, 30)
    assert (rig.farm.attempts(job.id).items, rig.farm.job(job.id).usage) == ([], job.usage)


@pytest.mark.parametrize("limit", ["cost", "kwh", "co2_kg"])
def test_a_job_pauses_at_its_budget_and_goes_on_when_that_is_raised(rig, limit):
    each = getattr(rig.until(rig.submit(1)).usage, limit)
    job = rig.submit(20, budget={limit: 4.5 * each})

    rig.step(15)

    paused = rig.farm.job(job)
    assert (paused.state, paused.waiting.reason) == ("paused", "budget")
    assert 5 <= paused.counts.done <= 6  # over by no more than what was in flight
    with pytest.raises(OverBudget):
        rig.farm.resume(job)
    rig.farm.update(job, JobChanges(budget=Budget(**{limit: 100 * each})))
    assert rig.until(job).state == "succeeded"


def test_a_tokens_budget_holds_all_its_jobs(rig):
    rig.farm.tokens.create("ann", "submit", Budget(cost=3.5))
    jobs = [rig.submit(10, owner="ann"), rig.submit(10, owner="ann")]

    rig.step(40)

    assert (rig.pool.workers, rig.pool.requested) == ({}, (0, 0))
    assert {rig.farm.job(job).waiting.reason for job in jobs} == {"token_budget"}
    assert 3.5 <= rig.farm.tokens.get("ann").usage.cost < 5.5
    with pytest.raises(OverBudget, match="ann"):
        rig.submit(1, owner="ann")
    rig.farm.tokens.set_budget("ann", Budget())
    assert rig.until(jobs[0]).state == "succeeded"


def test_an_estimate_needs_a_probe_of_its_own_kind(rig):
    spec = JobSpec(count=200, size=16)
    assert rig.farm.estimate(spec) is None
    probe = rig.farm.probe(spec)
    assert rig.farm.probe(spec).id == probe.id
    assert rig.until(probe.id).usage.cost > 0

    estimate = rig.farm.estimate(spec)

    assert (estimate.usage.cost, estimate.workers, estimate.seconds) == (
        pytest.approx(200),
        2,
        pytest.approx(300),
    )
    assert rig.farm.estimate(JobSpec(count=200, size=32)) is None
    rig.farm.ledger.rates = RateCard(cpu_core_hour=0, storage_gb_month=0)
    assert rig.farm.estimate(spec).usage.cost == 0


def test_a_running_job_has_a_pace_and_an_eta(rig):
    job = rig.until(rig.submit(100), lambda job: job.counts.done >= 20)
    assert job.eta_seconds == pytest.approx(80 * IMAGE_SECONDS / 2, rel=0.05)
