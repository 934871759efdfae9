"""What a process and all its descendants use.

They are sampled, because Ray's processes are killed and so never counted among their parent's children.
"""

import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import psutil

SAMPLE_SECONDS = 0.1


class ProcessTree:
    def __init__(self, pid: int) -> None:
        self.root = psutil.Process(pid)
        self.peak_bytes = 0
        self._cpu_seconds: dict[int, float] = {}
        self._began = time.monotonic()

    @property
    def cpu_seconds(self) -> float:
        return sum(self._cpu_seconds.values())

    @property
    def wall_seconds(self) -> float:
        return self._sampled - self._began

    def sample(self) -> Self:
        resident = 0
        for process in (self.root, *self.root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                times = process.cpu_times()
                self._cpu_seconds[process.pid] = times.user + times.system
                resident += process.memory_info().rss
        self.peak_bytes, self._sampled = max(self.peak_bytes, resident), time.monotonic()
        return self

    def follow(self) -> Self:
        """Until the root has ended. Its last figures can be read for as long as nobody has waited for it."""
        while self.root.status() != psutil.STATUS_ZOMBIE:
            self.sample()
            time.sleep(SAMPLE_SECONDS)
        return self.sample()


@contextmanager
def started(command: Sequence[str], environment: Mapping[str, str], folder: Path) -> Iterator[ProcessTree]:
    """A command that must succeed."""
    with (
        tempfile.TemporaryFile("w+") as output,
        subprocess.Popen(command, env=environment, cwd=folder, stdout=output, stderr=output) as process,
    ):
        yield ProcessTree(process.pid)
        if process.wait():
            output.seek(0)
            raise RuntimeError(f"{' '.join(command)} failed:\n{output.read()[-3000:]}")


def run(command: Sequence[str], environment: Mapping[str, str], folder: Path) -> ProcessTree:
    with started(command, environment, folder) as tree:
        return tree.follow()
