"""A progress bar with an ETA on a terminal; elsewhere, a line now and then."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn
from rich.table import Column

from farm.views import Job
from farm_api.cli.output import duration, note, plain

_QUIET_SECONDS = 10


@contextmanager
def _bar(label: str) -> Iterator[Callable[[int, int, float | None, str], None]]:
    console = Console(stderr=True)
    rest = Column(no_wrap=True, overflow="ellipsis", ratio=1)
    columns = SpinnerColumn(), label, BarColumn(28), MofNCompleteColumn()
    remarks = TextColumn("{task.description}", markup=False, table_column=rest)
    bar = Progress(*columns, remarks, console=console, transient=True, expand=True, refresh_per_second=1)
    task = bar.add_task("", total=None)
    last_time, last_done, last_remark = time.monotonic(), 0, ""

    def update(done: int, total: int, eta: float | None, remark: str) -> None:
        nonlocal last_time, last_done, last_remark
        text = "  ".join(filter(None, [f"ETA {duration(eta)}" if eta else "", remark]))
        bar.update(task, completed=done, total=total, description=plain(text))
        due = done != last_done and time.monotonic() - last_time > _QUIET_SECONDS
        if not console.is_terminal and (due or remark not in ("", last_remark)):
            note(f"{label} {done:,}/{total:,}  {text}".rstrip())
            last_time, last_done, last_remark = time.monotonic(), done, remark

    if console.is_terminal:
        bar.start()
    try:
        yield update
    finally:
        if console.is_terminal:
            bar.stop()


@contextmanager
def job_progress(label: str = "Rendering") -> Iterator[Callable[[Job], None]]:
    with _bar(label) as update:

        def show(job: Job) -> None:
            failed = f"{job.counts.failed:,} failed" if job.counts.failed else ""
            remark = job.error or (job.waiting.detail if job.waiting else failed)
            update(job.counts.done, job.counts.total, job.eta_seconds, "" if job.ended else remark)

        yield show


@contextmanager
def counting(label: str) -> Iterator[Callable[[int, int], None]]:
    first: tuple[float, int] | None = None
    with _bar(label) as update:

        def show(done: int, total: int) -> None:
            nonlocal first
            # Resumed work does not start at 0.
            started, before = first = first or (time.monotonic(), done)
            eta = (time.monotonic() - started) * (total - done) / (done - before) if done > before else None
            update(done, total, eta, "")

        yield show
