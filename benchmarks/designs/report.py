"""Our results beside the paper's, as Markdown tables and a plot."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks.designs.trials import TrainingSet
from farm.designs.grid import PAPER_DESIGNS

type Results = Mapping[TrainingSet, list[dict[str, Any]]]

# The paper's mean and standard deviation, in millimetres.
TABLE_1 = [
    ("slip", TrainingSet("E"), 5.47, 2.06),
    ("slip", TrainingSet("ExV"), 0.93, 0.53),
    ("light", TrainingSet("E"), 1.92, 2.28),
    ("light", TrainingSet("ExI", arbitrary_light=True), 0.62, 0.63),
    ("light", TrainingSet("ExI"), 0.26, 0.33),
]
TABLE_2 = {
    "ExI,V": "1.05 ± 0.66",
    "ExI,VxI": "1.09 ± 0.66",
    "ExV,ExI,VxI": "1.10 ± 0.66",
    "ExV,ExI": "1.11 ± 0.69",
    "ExV,VxI": "1.59 ± 1.17",
    "ExV,I": "1.94 ± 1.38",
    "E,V,I": "2.13 ± 1.43",
    "ExVxI": "about 2.3",
    "VxI,E": "2.43 ± 2.04",
}
DESIGNS = [TrainingSet(design) for design in PAPER_DESIGNS]
CURVES = {
    design: [TrainingSet(design, count) for count in (*counts, None)]
    for design, counts in {"ExI,V": (45, 87, 150, 260), "ExVxI": (45, 87, 150, 260, 520)}.items()
}


def _over_trials(trials: list[dict[str, Any]], figure: str, sequence: str = "test") -> np.ndarray:
    return np.array([trial[sequence][figure] for trial in trials])


def _ours(trials: list[dict[str, Any]], sequence: str = "test") -> dict[str, str]:
    errors, std, unposed, lost = (
        _over_trials(trials, figure, sequence) for figure in ("error", "std", "without_pose", "lost")
    )
    return {
        "Images": f"{trials[0]['images']:,}",
        "Error": f"{errors.mean():.2f} ± {std.mean():.2f}",
        "Trials": f"{errors.min():.2f}-{errors.max():.2f}",
        "Without pose": f"{unposed.mean():.2f}",
        "Lost": f"{lost.mean():.1%}",
    }


def _table(rows: Iterable[Mapping[str, str]]) -> str:
    first, *_ = rows = list(rows)
    heading, *body = (f"| {' | '.join(cells)} |" for cells in (first, *(row.values() for row in rows)))
    return "\n".join([heading, "|---" * len(first) + "|", *body])


def tables(results: Results) -> str:
    light = _table(
        {"Changes": changes, "Design": f"`{each.name}`"}
        | _ours(results[each], f"test-{changes}")
        | {"Paper": f"{error:.2f} ± {std:.2f}"}
        for changes, each, error, std in TABLE_1
    )
    ranks = {design: str(rank) for rank, design in enumerate(TABLE_2, 1)}
    designs = _table(
        {"Design": f"`{each.name}`"}
        | _ours(results[each])
        | {"CPU s": f"{np.mean([trial['cpu_seconds'] for trial in results[each]]):.0f}"}
        | {"Paper": TABLE_2.get(each.design, ""), "Its rank": ranks.get(each.design, "")}
        for each in sorted(DESIGNS, key=lambda each: _over_trials(results[each], "error").mean())
    )
    curves = _table(
        {"Design": f"`{name}`"} | _ours(results[each]) for name in CURVES for each in CURVES[name]
    )
    neutral = f"A neutral face, without pose: {results[DESIGNS[0]][0]['test']['neutral']:.2f} mm"
    return "\n\n".join([light, designs, curves, neutral]) + "\n"


def plot(results: Results, path: Path) -> None:
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    whole, unposed, cost = figure.subplots(1, 3)
    for name, curve in CURVES.items():
        images = [results[each][0]["images"] for each in curve]
        for axes, key in ((whole, "error"), (unposed, "without_pose")):
            errors = np.array([_over_trials(results[each], key) for each in curve])
            axes.plot(images, errors.mean(axis=1), "o-", label=name)
            axes.fill_between(images, errors.min(axis=1), errors.max(axis=1), alpha=0.2)
        cost.plot(
            images, [np.mean([trial["cpu_seconds"] for trial in results[each]]) for each in curve], "o-"
        )
    titles = "Mean vertex error, mm", "The same without pose, mm", "Training, CPU seconds"
    for axes, title in zip((whole, unposed, cost), titles, strict=True):
        axes.set(title=title, xlabel="Training images", xlim=(0, None), ylim=(0, None))
        axes.grid(alpha=0.3)
    whole.legend()
    figure.savefig(path, dpi=110)
