"""Whether one worker keeps its size and its speed over many real renders, and how good an estimate is.

python -m benchmarks.soak [--images 1000] [--size 32]
"""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import mean

from farm_workers import embedded

from farm.service import Farm
from farm.settings import Settings
from farm.spec.job import JobSpec
from farm.views import Job

ESTIMATED = 200  # images


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1000)
    parser.add_argument("--size", type=int, default=32)
    options = parser.parse_args()
    spec = JobSpec(count=options.images, seed=1, size=options.size, quality="draft")
    memory: dict[int, int] = {}
    early: list[Job] = []

    with tempfile.TemporaryDirectory() as home, Farm(Settings(home=Path(home), workers=1)) as farm:

        def watch(job: Job) -> None:
            if job.counts.done >= ESTIMATED and not early:
                early.append(job)
            if job.counts.done not in memory:
                for worker in farm.workers().items:
                    if worker.memory_bytes:
                        memory[job.counts.done] = worker.memory_bytes

        # The probe sees other faces than the job.
        estimate = embedded.estimate(
            farm, spec.model_copy(update={"count": ESTIMATED, "seed": 2}), lambda _: None
        )
        job = embedded.render(farm, spec, f"{home}/faces", watch)
        attempts = farm.attempts(job.id, limit=3 * options.images).items

    # Scenes differ in cost, so each figure is a mean over a fifth of the run.
    fifth = options.images // 5
    warm, last = range(fifth // 4, fifth // 4 + fifth), range(options.images - fifth, options.images)
    used, scale = early[0].usage, ESTIMATED / early[0].counts.done
    figures = {
        "state": job.state,
        "failed attempts": job.usage.failed.attempts,
        "workers in turn": len({attempt.worker for attempt in attempts}),
        "CPU seconds an image, warm and last": [
            mean(a.spend.cpu_seconds for a in attempts if a.index in span) for span in (warm, last)
        ],
        "MB, warm and last": [
            mean(size / 1e6 for done, size in memory.items() if done in span) for span in (warm, last)
        ],
        f"estimate over outcome, {ESTIMATED} images": {
            name: getattr(estimate.usage, name) / (getattr(used, name) * scale)
            for name in ("wall_seconds", "cpu_seconds", "kwh", "cost")
        },
    }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
