"""Puts the server together. Only the health checks and the status page's own files need no token."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic.json_schema import models_json_schema

from farm.errors import Unavailable
from farm.spec.job import JobChanges, JobSpec
from farm_api.messages import Extension, Health, Problem, Relabelling, TokenRequest
from farm_api.rest import assets, files, jobs, overview, problems, tokens
from farm_api.rest.auth import Bearer, TheFarm, reader, same_secret
from farm_api.rest.metrics import Metrics
from farm_api.rest.middleware import Observed
from farm_api.service import Service

STATIC = Path(__file__).parent.parent / "static"

root = APIRouter(tags=["operations"])
GUARDED = (jobs.router, files.router, assets.router, overview.router, tokens.router)
ROUTERS = (*GUARDED, root)


@root.get("/", include_in_schema=False)
async def status_page() -> Response:
    return FileResponse(STATIC / "index.html")


@root.get("/healthz")
async def is_alive() -> Health:
    """The process answers. It needs no token."""
    return Health()


@root.get("/readyz", responses=problems.documented(503))
def is_ready(farm: TheFarm) -> Health:
    """The database and the store answer. It needs no token."""
    health = farm.health()
    # Only the names: the reasons mention hosts and paths, and anyone may ask.
    if down := [part for part in ("database", "store") if health[part]]:
        raise Unavailable(f"Not ready: the {' and the '.join(down)} cannot be used. `farm doctor` says why")
    return Health()


@root.get(
    "/metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}} | problems.documented(401, 503),
)
def get_metrics(request: Request, bearer: Bearer, farm: TheFarm) -> Response:
    """Prometheus metrics. `FARM_METRICS_TOKEN` opens this and nothing else."""
    scraper = farm.settings.metrics_token
    if not (scraper and bearer and same_secret(bearer.credentials, scraper.get_secret_value().strip())):
        reader(request, bearer)
    return Response(request.app.state.metrics.exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@root.get("/openapi.json", include_in_schema=False, dependencies=[Depends(reader)])
def get_openapi(request: Request) -> dict[str, Any]:
    document: dict[str, Any] = request.app.openapi()
    return document


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Adds the models of bodies and problems, which FastAPI does not see."""
        if self.openapi_schema is None:
            models = (JobSpec, JobChanges, Extension, Relabelling, TokenRequest, Problem)
            _, schemas = models_json_schema(
                [(model, "validation") for model in models], ref_template="#/components/schemas/{model}"
            )
            super().openapi()["components"]["schemas"].update(schemas["$defs"])
        return super().openapi()


def create_app(service: Service, admin_token: str) -> FastAPI:
    app = _App(
        title="Facefarm",
        summary="A render farm for synthetic face datasets.",
        version=version("facefarm"),
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service, app.state.admin_token, app.state.metrics = service, admin_token, Metrics(service)
    app.add_middleware(Observed, metrics=app.state.metrics)
    problems.install(app)
    app.include_router(root)
    for router in GUARDED:
        app.include_router(
            router,
            dependencies=[Depends(reader)],
            responses=problems.documented(401, 403, 404, 409, 413, 422, 503),
        )
    app.include_router(files.form_router)
    app.mount("/static", StaticFiles(directory=STATIC))
    return app
