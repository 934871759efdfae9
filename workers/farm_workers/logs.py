"""Structured logs on standard error: JSON lines, or plain text on a terminal."""

import logging
import sys

import structlog

from farm.settings import Settings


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
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
