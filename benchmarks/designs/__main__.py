"""Renders an actor, trains a tracker on each of the paper's designs, and scores them. Run it again to resume.

python -m benchmarks.designs [--trials 3] [--out runs/designs]
python -m benchmarks.designs speed        training at the paper's size, and tracking at 720p
python -m benchmarks.designs validate     ExI,V on a sequence that is kept for tuning
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from benchmarks.designs import report, speed
from benchmarks.designs.trials import TrainingSet, kept_trial, run_trial
from farm.tracking.threads import one_thread


def compare(folder: Path, trials: int) -> None:
    sequences = {
        each: ["test"] for each in (*report.DESIGNS, *(e for c in report.CURVES.values() for e in c))
    }
    for changes, each, *_ in report.TABLE_1:
        sequences.setdefault(each, []).append(f"test-{changes}")
    results: dict[TrainingSet, list[dict[str, Any]]] = defaultdict(list)
    for seed in range(trials):
        for each, names in sequences.items():
            results[each].append(kept_trial(folder, each, seed, names))
    (folder / "tables.md").write_text(text := report.tables(results), encoding="utf-8")
    report.plot(results, folder / "curves.png")
    print(text)


@one_thread()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", nargs="?", choices=["compare", "speed", "validate"], default="compare")
    parser.add_argument("--trials", type=int, choices=range(1, 11), default=3, metavar="N", help="seeds")
    parser.add_argument("--out", type=Path, default=Path("runs/designs"))
    options = parser.parse_args()
    if options.what == "compare":
        compare(options.out, options.trials)
    elif options.what == "speed":
        print(json.dumps(speed.measure(options.out), indent=2))
    else:
        for seed in range(options.trials):
            print(json.dumps(run_trial(options.out, TrainingSet("ExI,V"), seed, ["validation"])))


if __name__ == "__main__":
    main()
