"""A run's loss and held-out score, as a table and as a picture."""

import csv
import io
from pathlib import Path

from matplotlib.figure import Figure

from farm.learn.model import write_whole


def write_curves(folder: Path, rows: list[dict[str, float]]) -> None:
    """Each row has `step`, and a value for each curve."""
    table = io.StringIO()
    writer = csv.DictWriter(table, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    write_whole(folder / "curves.csv", table.getvalue().encode())

    names = [name for name in rows[0] if name != "step"]
    figure = Figure((4.5 * len(names), 3.2), layout="constrained")
    for number, name in enumerate(names, 1):
        axes = figure.add_subplot(1, len(names), number, xlabel="step", title=name)
        axes.plot([row["step"] for row in rows], [row[name] for row in rows], marker=".")
        axes.grid(alpha=0.3)
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    write_whole(folder / "curves.png", picture.getvalue())
