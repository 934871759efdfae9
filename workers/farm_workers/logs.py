"""Structured logs on standard error: JSON lines, or plain text on a terminal."""

import logging
import os
import sys
from contextlib import suppress

import structlog

from farm.settings import Settings


class _Logger:
    def msg(self, line: str) -> None:
        with suppress(OSError):  # The log may be on the very disk whose filling up it reports.
            os.write(2, f"{line}\n".encode(errors="replace"))

    debug = info = warning = error = exception = critical = msg


def configure(settings: Settings) -> None:
    plain = structlog.dev.ConsoleRenderer()
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            # As text, since a richer traceback would show local variables, and so secrets.
            structlog.processors.format_exc_info,
            plain if sys.stderr.isatty() else structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(getattr(logging, settings.log_level.upper())),
        logger_factory=lambda *_: _Logger(),
    )
