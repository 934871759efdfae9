"""Usage as CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Iterable, Iterator

from farm.spreadsheets import inert
from farm.views import Spend, UsageGroup, UsageRow

_PARTS = [
    (part, figure) for part in ("failed", "idle") for figure in ("wall_seconds", "kwh", "co2_kg", "cost")
]


def usage_csv(by: UsageGroup, rows: Iterable[UsageRow]) -> Iterator[str]:
    figures = [*Spend.model_fields, "currency"]
    yield _line([by, "name", *figures, "failed_attempts", *(f"{part}_{figure}" for part, figure in _PARTS)])
    for row in rows:
        totals = [getattr(row.usage, figure) for figure in figures]
        parts = [getattr(getattr(row.usage, part), figure) for part, figure in _PARTS]
        yield _line([row.key, row.name, *totals, row.usage.failed.attempts, *parts])


def _line(cells: list[object]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_STRINGS).writerow(map(inert, cells))
    return line.getvalue()
