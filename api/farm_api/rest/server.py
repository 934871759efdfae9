"""Runs the server until SIGTERM or Ctrl-C."""

import logging
import signal
import socket
import sys
from contextlib import ExitStack, suppress

import structlog
import uvicorn
from farm_workers import embedded, logs

from farm.errors import Invalid
from farm.settings import Settings
from farm_api.admin_token import server_token, token_file
from farm_api.rest.app import create_app
from farm_api.service import Service

log = structlog.get_logger()


class _ToStructlog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        log.log(record.levelno, record.getMessage(), exc_info=record.exc_info)


def serve(settings: Settings, host: str, port: int, dispatcher: bool) -> None:
    logs.configure(settings)
    logging.getLogger("uvicorn").addHandler(_ToStructlog())
    token = server_token(settings, host)
    # uvicorn raises a signal again once it has stopped. By default that would skip the drain below.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        service = stack.enter_context(Service(settings))
        if dispatcher:
            stack.enter_context(embedded.dispatching(settings))
        address = f"[{host}]" if ":" in host else host
        log.info(
            "serving",
            url=f"http://{address}:{listener.getsockname()[1]}",
            token_from="FARM_TOKEN" if settings.token else str(token_file(settings)),
        )
        config = uvicorn.Config(
            create_app(service, token),
            log_config=None,
            log_level="warning",
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=5,
        )
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    """First of all, so that a port in use is refused before anything has started."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise Invalid(
            f"Cannot listen on {host}:{port}: {error.strerror}. Try another --host or --port"
        ) from None
    # asyncio sets this only on sockets that it made. Without it each answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
