"""What a worker uses: time from the clocks, and joules from NVML and RAPL where they can be read."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import psutil
import pynvml

from farm.accounting.rates import Hardware, Measure

POWERCAP = Path("/sys/class/powercap")


class EnergyCounter(Protocol):
    def lap(self, cpu_seconds: float) -> float | None:
        """This worker's share of the joules since the last lap, or None if they could not be read."""


class Rapl:
    """The processor packages and their memory, shared out by CPU time among all that ran on them."""

    def __init__(self, root: Path = POWERCAP) -> None:
        # Cores are part of a package, and `psys` holds packages, so neither may be added to it.
        zones = [zone for zone in sorted(root.glob("intel-rapl:*")) if self._counts(zone)]
        if not zones:
            raise FileNotFoundError(root)
        self._files = [zone / "energy_uj" for zone in zones]
        self._ranges = [int((zone / "max_energy_range_uj").read_text()) for zone in zones]
        self._last = self._read()

    def lap(self, cpu_seconds: float) -> float | None:
        try:
            (before, busy_before), (after, busy_after) = self._last, (now := self._read())
        except OSError:
            return None
        self._last = now
        microjoules = sum((b - a) % span for a, b, span in zip(before, after, self._ranges, strict=True))
        return microjoules / 1e6 * cpu_seconds / max(busy_after - busy_before, cpu_seconds, 1e-9)

    def _read(self) -> tuple[list[int], float]:
        times = psutil.cpu_times()
        return [int(file.read_text()) for file in self._files], times.user + times.nice + times.system

    @staticmethod
    def _counts(zone: Path) -> bool:
        return (zone / "name").read_text().startswith(("package", "dram"))


class Nvml:
    """A whole board, shared evenly among the processes that have it open."""

    def __init__(self, gpu: str, share: float) -> None:
        pynvml.nvmlInit()
        # NVML ignores CUDA_VISIBLE_DEVICES, so the board is named outright.
        by_index = gpu.isdigit()
        self._board = (
            pynvml.nvmlDeviceGetHandleByIndex(int(gpu)) if by_index else pynvml.nvmlDeviceGetHandleByUUID(gpu)
        )
        self._share = share
        self._last: int = pynvml.nvmlDeviceGetTotalEnergyConsumption(self._board)

    def lap(self, cpu_seconds: float) -> float | None:
        try:
            before, self._last = self._last, pynvml.nvmlDeviceGetTotalEnergyConsumption(self._board)
            users = len(pynvml.nvmlDeviceGetComputeRunningProcesses(self._board))
        except pynvml.NVMLError:
            return None
        if self._last < before:  # The driver was reloaded.
            return None
        # Some containers see no processes at all.
        return (self._last - before) / 1000 * (1 / users if users else self._share)


class Meter:
    """Cuts a worker's life into laps, so that every second of it is in exactly one."""

    def __init__(self, hardware: Hardware, gpu: str | None = None, powercap: Path = POWERCAP) -> None:
        self._gpus = hardware.gpus
        self._cpu: EnergyCounter | None = None
        self._gpu: EnergyCounter | None = None
        with suppress(OSError):
            self._cpu = Rapl(powercap)
        if gpu is not None:
            with suppress(pynvml.NVMLError):
                self._gpu = Nvml(gpu, hardware.gpus)
        self._wall, self._cpu_seconds = time.perf_counter(), time.process_time()

    def lap(self, *, on_gpu: bool = False, size: int = 0) -> Measure:
        wall, cpu_seconds = self._wall, self._cpu_seconds
        self._wall, self._cpu_seconds = time.perf_counter(), time.process_time()
        wall, cpu_seconds = self._wall - wall, self._cpu_seconds - cpu_seconds
        return Measure(
            wall,
            cpu_seconds,
            wall * self._gpus if on_gpu else 0.0,
            size,
            self._cpu.lap(cpu_seconds) if self._cpu else None,
            self._gpu.lap(cpu_seconds) if self._gpu else None,
        )
