"""The counters here are stand-ins with the layout and the calls of the real ones."""

from types import SimpleNamespace

import psutil
import pynvml
import pytest
from farm_workers.energy import Meter, Nvml, Rapl

from farm.accounting.rates import Hardware


def zone(root, name, kind, microjoules):
    (root / name).mkdir(exist_ok=True)
    for file, value in {"name": kind, "energy_uj": microjoules, "max_energy_range_uj": 100_000_000}.items():
        (root / name / file).write_text(f"{value}\n")


def test_rapl_wraps_counts_nothing_twice_and_is_shared_by_cpu_time(tmp_path, monkeypatch):
    machine = SimpleNamespace(user=0.0, nice=0.0, system=0.0)
    monkeypatch.setattr(psutil, "cpu_times", lambda: machine)
    zones = {
        "intel-rapl:0": "package-0",
        "intel-rapl:0:0": "core",
        "intel-rapl:0:1": "dram",
        "intel-rapl:1": "psys",
    }
    for name, kind in zones.items():
        zone(tmp_path, name, kind, 90_000_000)
    rapl = Rapl(tmp_path)

    for name, kind in zones.items():
        zone(tmp_path, name, kind, 95_000_000 if kind == "dram" else 25_000_000)
    machine.user = 8.0

    assert rapl.lap(cpu_seconds=2) == pytest.approx((35 + 5) / 4)


def test_a_board_is_shared_among_its_processes(monkeypatch):
    millijoules, users = iter([1000, 61_000, 121_000]), iter([[1, 2, 3], []])
    monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByIndex", {5: "board"}.__getitem__)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetTotalEnergyConsumption", lambda _: next(millijoules))
    monkeypatch.setattr(pynvml, "nvmlDeviceGetComputeRunningProcesses", lambda _: next(users))

    board = Nvml("5", share=0.5)

    assert [board.lap(0), board.lap(0)] == pytest.approx([20, 30])


def test_without_counters_a_meter_claims_no_joules(tmp_path):
    meter = Meter(Hardware("gpu", "GPU", 1, 0.5), gpu="GPU-none", powercap=tmp_path)
    sum(range(100_000))

    lap = meter.lap(on_gpu=True, size=7)

    assert (lap.cpu_joules, lap.gpu_joules, lap.bytes, lap.gpu_seconds) == (
        None,
        None,
        7,
        lap.wall_seconds / 2,
    )
    assert lap.cpu_seconds > 0
