"""What happens around every request: an id, safe headers, one log line, metrics, and a last resort."""

import secrets
import time

import structlog
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from farm_api.rest.metrics import Metrics
from farm_api.rest.problems import problem

log = structlog.get_logger()

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Observed:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request_id, started, status = secrets.token_hex(8), time.perf_counter(), 0

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                for name, value in (_HEADERS | {"X-Request-Id": request_id}).items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            await self.app(scope, receive, send_with_headers)
        except ClientDisconnect:
            status = 499
        except Exception:
            log.exception("request failed", request_id=request_id)
            # An answer that has begun is left unfinished, which tells the client that it is not whole.
            if not status:
                detail = f"The server failed. Its log has the cause, under the request id {request_id}"
                await problem(500, detail)(scope, receive, send_with_headers)
        self._record(scope, request_id, status, time.perf_counter() - started)
        return None

    def _record(self, scope: Scope, request_id: str, status: int, seconds: float) -> None:
        # The route's template, never the raw path or query, which might hold a misplaced secret.
        route = getattr(scope.get("route"), "path", "other")
        self.metrics.observe(scope["method"], route, status, seconds)
        polling = scope["method"] == "GET" and status < 400
        (log.debug if polling else log.info)(
            "request",
            method=scope["method"],
            route=route,
            job=scope.get("path_params", {}).get("job_id") if status < 400 else None,
            status=status,
            seconds=round(seconds, 4),
            caller=scope.get("state", {}).get("caller"),
            request_id=request_id,
        )
