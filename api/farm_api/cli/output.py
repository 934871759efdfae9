"""Results go to standard output, as text or JSON. Notes and progress go to standard error."""

import re
import sys
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from pydantic_core import to_json
from rich.console import Console
from rich.table import Table
from rich.text import Text

from farm.views import Job, Spend

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Without the characters that would steer a terminal."""
    return _CONTROL.sub("\ufffd", text)


def say(text: str) -> None:
    print(plain(text), flush=True)


def note(text: str) -> None:
    print(plain(text), file=sys.stderr, flush=True)


def print_json(value: Any) -> None:
    print(to_json(value, indent=2, ensure_ascii=True).decode())


def show(value: Any, as_json: bool, lines: Mapping[str, object]) -> None:
    """One thing: as JSON, or as named lines, without those that have no value."""
    if as_json:
        return print_json(value)
    width = max(map(len, lines))
    for name, text in lines.items():
        if text is not None and text != "":
            say(f"{name:<{width}}  {text}")
    return None


def listing[Row](
    rows: Iterable[Row], as_json: bool, columns: Mapping[str, Callable[[Row], object]], limit: int = 0
) -> None:
    remaining = iter(rows)
    shown = list(islice(remaining, limit or None))
    if as_json:
        print_json(shown)
    elif not shown:
        note("None.")
    else:
        table = Table(box=None, pad_edge=False)
        for number, name in enumerate(columns):
            table.add_column(name, overflow="fold", no_wrap=number == 0)
        for row in shown:
            cells = (cell(row) for cell in columns.values())
            table.add_row(*(Text("" if cell is None else plain(str(cell))) for cell in cells))
        Console(width=None if sys.stdout.isatty() else 10_000).print(table)
    if next(remaining, None) is not None:
        note(f"These are the first {limit}. --limit 0 lists all.")


def figure(value: float) -> str:
    """Three significant digits, and never an exponent."""
    if value == 0 or abs(value) >= 100:
        return f"{value:,.0f}"
    exponent = int(f"{value:.2e}".partition("e")[2])
    return f"{value:.{max(0, 2 - exponent)}f}"


def duration(seconds: float) -> str:
    minutes, hours = round(seconds / 60), round(seconds / 3600)
    if seconds < 59.5:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    if round(seconds) < 3600:
        return f"{round(seconds) // 60} min {round(seconds) % 60} s"
    return f"{minutes // 60} h {minutes % 60} min" if hours < 48 else f"{hours // 24} d {hours % 24} h"


def energy(kwh: float) -> str:
    return f"{figure(kwh)} kWh" if kwh >= 1 else f"{figure(kwh * 1000)} Wh"


def carbon(kg: float) -> str:
    return f"{figure(kg)} kg" if kg >= 1 else f"{figure(kg * 1000)} g"


def money(amount: float, currency: str) -> str:
    return f"{amount:,.2f} {currency}" if amount >= 1 else f"{figure(amount)} {currency}"


def size(number: float) -> str:
    unit = min((len(str(int(number))) - 1) // 3, 4)
    return f"{figure(number / 1000**unit)} {['B', 'kB', 'MB', 'GB', 'TB'][unit]}"


def moment(at: datetime | None) -> str:
    return at.astimezone().strftime("%Y-%m-%d %H:%M:%S") if at else ""


def spending(spend: Spend, currency: str) -> str:
    source = "partly measured" if spend.energy_source == "mixed" else spend.energy_source
    return f"{energy(spend.kwh)} ({source}), {carbon(spend.co2_kg)} CO2, {money(spend.cost, currency)}"


def closing_line(job: Job, run_seconds: float | None = None) -> str:
    counts = job.counts
    done = f"{counts.done:,}" if counts.done == counts.total else f"{counts.done:,} of {counts.total:,}"
    verb = {"repair": " repaired", "relabel": " relabelled"}.get(job.kind, "")
    images = f"{done} image{'s' * (counts.total != 1)}{verb} in {job.location} (seed {job.spec['seed']})"
    return f"{images}: {_time_taken(job, run_seconds)}{spending(job.usage, job.usage.currency)}"


def _time_taken(job: Job, run_seconds: float | None) -> str:
    if run_seconds is not None:
        resumed = (datetime.now(UTC) - job.created_at).total_seconds() > run_seconds + 1
        return duration(run_seconds) + (" this run; in all, " if resumed else ", ")
    if job.finished_at and job.started_at:
        return f"{duration((job.finished_at - job.started_at).total_seconds())}, "
    return ""
