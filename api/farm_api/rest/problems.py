"""Every error leaves as an RFC 9457 problem document."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from farm.datasets.manifest import DatasetError
from farm.errors import Conflict, Invalid, NotFound, OverBudget, Unavailable
from farm.spec.problems import SpecError
from farm.store import StoreUnavailable
from farm_api.messages import FieldProblem, Forbidden, Problem, Unauthorized

MEDIA_TYPE = "application/problem+json"

_REFUSALS: dict[type[Exception], tuple[int, str]] = {
    Unauthorized: (401, "unauthorized"),
    Forbidden: (403, "forbidden"),
    NotFound: (404, "not-found"),
    OverBudget: (409, "over-budget"),
    Conflict: (409, "conflict"),
    DatasetError: (409, "conflict"),
    Invalid: (422, "invalid"),
    Unavailable: (503, "unavailable"),
    StoreUnavailable: (503, "unavailable"),
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}


def problem(
    status: int,
    detail: str,
    kind: str | None = None,
    errors: Sequence[FieldProblem] = (),
    headers: Mapping[str, str] | None = None,
) -> JSONResponse:
    document = Problem(
        type=f"urn:facefarm:{kind}" if kind else "about:blank",
        title=HTTPStatus(status).phrase,
        status=status,
        detail=detail,
        errors=tuple(errors),
    )
    return JSONResponse(
        document.model_dump(exclude_defaults=True), status, headers or _HEADERS.get(status), MEDIA_TYPE
    )


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """These problems, as a route's `responses`."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": HTTPStatus(status).phrase, "content": content} for status in statuses}


def install(app: FastAPI) -> None:
    for refusal in _REFUSALS:
        app.exception_handler(refusal)(_refused)
    app.exception_handler(SpecError)(_bad_body)
    app.exception_handler(RequestValidationError)(_bad_parameter)
    app.exception_handler(HTTPException)(_bad_request)


async def _refused(_: Request, error: Exception) -> JSONResponse:
    status, kind = next(answer for refusal, answer in _REFUSALS.items() if isinstance(error, refusal))
    return problem(status, str(error), kind)


async def _bad_body(_: Request, error: SpecError) -> JSONResponse:
    return _invalid([FieldProblem(field=one.field, message=one.message) for one in error.problems])


async def _bad_parameter(_: Request, error: RequestValidationError) -> JSONResponse:
    return _invalid([FieldProblem(field=str(one["loc"][-1]), message=one["msg"]) for one in error.errors()])


async def _bad_request(request: Request, error: HTTPException) -> JSONResponse:
    headers = error.headers
    # Starlette names only the methods of the first route with this path.
    if error.status_code == 405 and (route := request.scope.get("route")):
        methods = request.app.openapi()["paths"].get(route.path, {})
        headers = {"Allow": ", ".join(methods).upper()} if methods else headers
    return problem(error.status_code, error.detail, headers=headers)


def _invalid(errors: list[FieldProblem]) -> JSONResponse:
    detail = "\n".join(f"{one.field or 'the body'}: {one.message}" for one in errors)
    return problem(422, detail, "invalid", errors)
