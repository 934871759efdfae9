"""CPU seconds and peak memory of each command and route, on a small farm and on a large one.

python -m benchmarks.commands [--samples 100 5000] [--only WORD ...]

A farm of N samples holds a dataset of N, a job of 200 N images with no files, and N / 5 further jobs.
"""

import argparse
import os
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import filled_farm
from benchmarks.process_tree import ProcessTree, run
from farm.service import Farm
from farm.settings import Settings
from tests.api.live_farm import FARM, LiveFarm, fake_farm_environment

READER = "import sys; from farm.datasets.reader import Dataset; sum(1 for _ in Dataset(sys.argv[1]))"
REQUEST_SECONDS = 0.4  # for which a request is repeated, as CPU time is counted in steps of 10 ms

COMMANDS = (
    "--help",
    "jobs",
    "jobs --limit 0",
    "status {LONG}",
    "usage",
    "submit --count 1000000",
    "verify {DIR}",
    "preview {DIR}",
    *(f"export {{DIR}} --format {name}" for name in ("webdataset", "parquet", "coco", "pts")),
    "download {JOB} --out copy",
)
ROUTES = (
    "GET /v1/jobs",
    "GET /v1/jobs/{LONG}",
    "GET /v1/jobs/{LONG}/samples?after={LAST_PAGE}",
    "GET /v1/jobs/{LONG}/samples?state=failed",
    "GET /v1/jobs/{LONG}/files?after={LAST_PAGE}",
    "GET /v1/jobs/{LONG}/attempts",
    "GET /v1/jobs/{LONG}/events",
    "GET /v1/jobs/{LONG}/failures",
    "GET /v1/jobs/{LONG}/histograms",
    "GET /v1/jobs/{JOB}/files/000000.png",
    "GET /v1/jobs/{JOB}/samples/0/thumbnail",
    "GET /v1/jobs/{JOB}/samples/0/layers/segmentation",
    "GET /v1/jobs/{JOB}/archive",
    "POST /v1/jobs/{JOB}/verify",
    "GET /v1/overview",
    "GET /v1/throughput",
    "GET /v1/workers",
    "GET /v1/usage.csv",
    "GET /metrics",
)
# These change the farm, so they come last. The cancel writes a manifest.
CHANGES = (
    "cancel {LONG}",
    "delete {LONG} --yes",
    "render --count {SAMPLES} --size 256 --out {DIR}",
    "relabel {DIR} --labels alpha",
    "delete {JOB} --yes",
)


class Cost(NamedTuple):
    cpu_seconds: float
    peak_bytes: int


class Bench:
    def __init__(self, samples: int, folder: Path) -> None:
        self._folder = folder
        self._variables = fake_farm_environment(folder) | {
            "PYTHONPATH": os.pathsep.join(sys.path),
            "FARM_RENDERER": "benchmarks.filled_farm:RepeatingRenderer",
            "FARM_WORKERS": "1",
        }
        with Farm(Settings(home=folder / "home")) as farm:
            job = filled_farm.add_dataset(farm, samples)
            self._names = {"JOB": job, "DIR": farm.job(job).location, "SAMPLES": samples}
            self._names["LONG"] = filled_farm.add_unfinished_job(farm, 200 * samples)
            self._names["LAST_PAGE"] = 200 * samples - 101
            filled_farm.add_small_jobs(farm, samples // 5)

    def cases(self) -> Iterator[tuple[str, Callable[[], Cost]]]:
        yield from ((f"farm {line}", partial(self._command, line)) for line in COMMANDS)
        yield "the reader, every sample", partial(self._run, [sys.executable, "-c", READER], "{DIR}")
        with LiveFarm("--no-dispatcher", **self._variables) as server:
            for line in ("jobs", "download {JOB} --out remote-copy"):
                yield f"farm {line}, with the server's share", partial(self._remote_command, server, line)
            yield from ((line, partial(self._request, server, line)) for line in ROUTES)
        yield from ((f"farm {line}", partial(self._command, line)) for line in CHANGES)

    def _command(self, line: str, **variables: str) -> Cost:
        return self._run(FARM, line, **variables)

    def _run(self, program: list[str], line: str, **variables: str) -> Cost:
        arguments = [word.format_map(self._names) for word in line.split()]
        tree = run([*program, *arguments], os.environ | self._variables | variables, self._folder)
        return Cost(tree.cpu_seconds, tree.peak_bytes)

    def _remote_command(self, server: LiveFarm, line: str) -> Cost:
        tree = _watch(server)
        before = tree.cpu_seconds
        client = self._command(line, FARM_URL=server.url, FARM_TOKEN=server.token)
        return Cost(client.cpu_seconds + tree.sample().cpu_seconds - before, client.peak_bytes)

    def _request(self, server: LiveFarm, line: str) -> Cost:
        """The server's own CPU time, and its size afterwards."""
        tree, requests = _watch(server), 0
        before, end = tree.cpu_seconds, time.monotonic() + REQUEST_SECONDS
        while time.monotonic() < end:
            with server.http.stream(*line.format_map(self._names).split()) as response:
                deque(response.raise_for_status().iter_raw(), maxlen=0)
            requests += 1
        return Cost((tree.sample().cpu_seconds - before) / requests, tree.peak_bytes)


def _watch(server: LiveFarm) -> ProcessTree:
    assert server.process
    return ProcessTree(server.process.pid).sample()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--samples", type=int, nargs="+", default=[100, 5000])
    parser.add_argument("--only", nargs="+", default=[""], help="run the cases that have one of these words")
    options = parser.parse_args()
    for samples in options.samples:
        print(f"\n{f'{samples:,} samples':<70}   CPU s  peak MB")
        with tempfile.TemporaryDirectory() as folder:
            for name, measure in Bench(samples, Path(folder)).cases():
                if any(word in name for word in options.only):
                    cost, label = measure(), name.replace("{", "").replace("}", "")
                    print(f"{label:<70}{cost.cpu_seconds:8.3f}{cost.peak_bytes / 1e6:9.0f}", flush=True)


if __name__ == "__main__":
    main()
