from collections import Counter

import pytest

from farm.accounting.histograms import attribute_bins, count_stages, latency, ordered_bins
from farm.accounting.rates import Hardware, Measure, RateCard, busy
from farm.errors import Invalid
from farm.settings import load_settings


def test_the_papers_run():
    """150 GPUs for 48 hours at $1 an hour, and 3,000 kWh at 457 g/kWh."""
    measure = Measure(48 * 3600, cpu_joules=0.0, gpu_joules=3000 * 3.6e6 / 150)
    charge = RateCard(gpu_hour=1, grid_g_per_kwh=457).charge(Hardware("gpu", "M60", 6, 1), measure)

    assert 150 * charge.cost == pytest.approx(7200)
    assert 150 * charge.kwh == pytest.approx(3000)
    assert round(150 * charge.co2_kg / 1000, 2) == 1.37
    assert charge.estimated_joules == 0


def test_the_model_stands_in_for_each_counter_that_is_missing():
    rates = RateCard(core_watts=10, core_idle_watts=2, gpu_watts=200, pue=1.5)
    hardware = Hardware("gpu", "L4", 4, 0.5)

    mixed = rates.charge(hardware, Measure(10, cpu_seconds=15, gpu_seconds=5, gpu_joules=700))

    assert (mixed.measured_joules, mixed.estimated_joules) == (700, 15 * 10 + 25 * 2)
    assert mixed.kwh == pytest.approx(900 * 1.5 / 3.6e6)
    assert rates.charge(hardware, busy(hardware, 10)).estimated_joules == 40 * 10 + 5 * 200


def test_prices_go_by_model_and_include_storage():
    rates = RateCard(gpu_hour=9, gpu_hour_by_model={"l4": 1, "A100": 2, "A100 80GB": 3}, storage_months=12)
    names = ["OPTIX NVIDIA L4", "OPTIX NVIDIA L40S", "CUDA NVIDIA A100-SXM4", "CUDA NVIDIA A100 80GB PCIe"]

    assert [rates.hourly_price(Hardware("gpu", name, 1, 1)) for name in names] == [1, 9, 2, 3]
    assert rates.charge(Hardware("cpu", "CPU", 2), Measure(3600, bytes=10**9)).cost == pytest.approx(
        0.08 + 0.276
    )


@pytest.mark.parametrize(
    ("name", "value"), [("FARM_RATES__PUE", "0.5"), ("FARM_RATES", "{"), ("FARM_WORKERS", "x")]
)
def test_a_bad_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(Invalid, match=name):
        load_settings()


def test_histograms_show_their_gaps():
    samples = [{"head_pose": {"yaw": yaw}, "attributes": {"tone": 0.3}} for yaw in (-0.5, 25.0, 29.9)]
    counts = Counter(found for sample in samples for found in attribute_bins(sample))

    yaws = ordered_bins({at: n for (name, at), n in counts.items() if name == "yaw"})

    assert [(bin.value, bin.count) for bin in yaws] == [
        ("-10 to 0", 1),
        ("0 to 10", 0),
        ("10 to 20", 0),
        ("20 to 30", 2),
    ]
    assert counts["tone", "0.3 to 0.4"] == 3


def test_stage_times_are_cumulative():
    counts = Counter()
    for seconds in (0.1, 2, 500):
        count_stages(counts, {"trace": seconds})

    found = latency({at: n for (_, at), n in counts.items()})

    assert (dict(found.buckets)[0.1], dict(found.buckets)[300], found.count, found.sum) == (1, 2, 3, 502.1)
