"""Parameters and bodies, with their limits. A body is read as a spec file is, so its errors read alike."""

from typing import Annotated, Any

from fastapi import HTTPException, Path, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from farm.spec.job import MAX_COUNT
from farm.spec.loading import MAX_BYTES, Format, parse_spec, validate
from farm_api.paging import MAX_LIMIT

PRINTABLE = r"^[^\x00-\x1f\x7f]*$"

JobId = Annotated[str, Path(max_length=64, pattern=PRINTABLE)]
Name = Annotated[str, Path(max_length=64, pattern=PRINTABLE)]
Index = Annotated[int, Path(ge=0, lt=MAX_COUNT)]
Limit = Annotated[int, Query(ge=1, le=MAX_LIMIT, description="The most items on a page.")]
After = Annotated[
    str | None, Query(max_length=200, pattern=PRINTABLE, description="`next` from the page before.")
]

_FORMATS: dict[str, Format] = {"application/yaml": "yaml", "application/toml": "toml"}


async def raw_body(request: Request) -> bytes:
    return await body_within(request, MAX_BYTES)


async def body_within(request: Request, most: int) -> bytes:
    limit = f"{most >> 20} MiB" if most > 1 << 20 else f"{most >> 10} KiB"
    too_large = HTTPException(413, f"A body may have {limit} at most")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise too_large
    return bytes(body)


async def body_fields(request: Request) -> dict[str, Any]:
    """JSON unless the content type says otherwise, so that a bare `curl -d` works."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    return await run_in_threadpool(parse_spec, await raw_body(request), _FORMATS.get(media_type, "json"))


def json_body(schema: dict[str, str]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


class Body[M: BaseModel]:
    """A dependency that gives the checked body, and the OpenAPI text that describes it."""

    def __init__(self, model: type[M]) -> None:
        self.model = model
        self.openapi = json_body({"$ref": f"#/components/schemas/{model.__name__}"})

    async def __call__(self, request: Request) -> M:
        return await run_in_threadpool(validate, self.model, await body_fields(request))
