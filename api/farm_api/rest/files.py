"""A job's files: one by one, as pictures for people, or all in one archive."""

import mimetypes
from typing import Annotated, Any
from urllib.parse import parse_qs

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import StreamingResponse

from farm.datasets.layout import file_name, parse_name
from farm.errors import Conflict
from farm.spec.assets import AssetsSpec
from farm.views import FileInfo, Page
from farm_api import pictures
from farm_api.archive import tar
from farm_api.messages import Caller, FaceClassInfo
from farm_api.paging import every
from farm_api.rest.auth import Reader, TheFarm, identify, require_own_rig
from farm_api.rest.inputs import After, Index, JobId, Limit, Name, raw_body
from farm_api.service import Service

router = APIRouter(prefix="/v1", tags=["files"])
form_router = APIRouter(prefix="/v1", include_in_schema=False)

_CACHE = {"Cache-Control": "private, max-age=3600"}


def _binary(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


def _require_meshes(caller: Caller, farm: Service, job_id: str) -> None:
    if rig := (farm.job(job_id).spec.get("assets") or {}).get("rig"):
        require_own_rig(caller, farm, AssetsSpec(rig=rig))


@router.get("/jobs/{job_id}/files")
def list_files(job_id: JobId, farm: TheFarm, after: After = None, limit: Limit = 100) -> Page[FileInfo]:
    """The files of `limit` samples a page, with checksums. An ended job's last page adds the manifest."""
    return farm.files(job_id, after=after, limit=limit)


@router.get("/jobs/{job_id}/files/{name}", **_binary("*/*"))
def get_file(job_id: JobId, name: Name, caller: Reader, farm: TheFarm) -> Response:
    """One file, such as `000000.png` or `manifest.json`."""
    if (sample := parse_name(name)) and sample[1] in ("rig", "mesh"):
        _require_meshes(caller, farm, job_id)
    file = farm.file_info(job_id, name)
    return StreamingResponse(
        farm.stream(job_id, name),
        media_type=mimetypes.guess_file_type(name)[0] or "application/octet-stream",
        headers={"ETag": f'"{file.sha256}"'},
    )


@router.get("/jobs/{job_id}/samples/{index}/thumbnail", **_binary("image/jpeg"))
def get_thumbnail(job_id: JobId, index: Index, farm: TheFarm) -> Response:
    """The image, at most 256 pixels a side."""
    image = farm.read(job_id, file_name(index, "image"))
    return Response(pictures.thumbnail(image), media_type="image/jpeg", headers=_CACHE)


@router.get("/jobs/{job_id}/samples/{index}/layers/{layer}", **_binary("image/png"))
def get_layer(job_id: JobId, index: Index, layer: pictures.Layer, farm: TheFarm) -> Response:
    """A label in false colour, clear where there is no subject, to lay over the image."""
    label = farm.read(job_id, file_name(index, layer))
    return Response(pictures.overlay(layer, label), media_type="image/png", headers=_CACHE)


@router.get("/classes")
def list_classes() -> list[FaceClassInfo]:
    """The mask's class ids, with the colours of the `segmentation` layer."""
    return pictures.legend()


@router.get("/jobs/{job_id}/archive", **_binary("application/x-tar"))
def get_archive(job_id: JobId, caller: Reader, farm: TheFarm) -> Response:
    """Every file so far, streamed as one tar archive."""
    _require_meshes(caller, farm, job_id)
    job = farm.job(job_id)
    if job.state in ("deleting", "deleted"):
        raise Conflict(f"Job {job.id} is {job.state}, and so are its files")
    headers = {"Content-Disposition": f'attachment; filename="{job.id}.tar"'}
    chunks = tar(farm.store(job.id), job, every(farm.files, job.id))
    return StreamingResponse(chunks, media_type="application/x-tar", headers=headers)


@router.get("/jobs/{job_id}/samples.tar", **_binary("application/x-tar"))
def get_samples_tar(
    job_id: JobId, caller: Reader, farm: TheFarm, after: After = None, limit: Limit = 100
) -> Response:
    """The files of `limit` samples as one tar archive. `after` may be any index."""
    _require_meshes(caller, farm, job_id)
    return StreamingResponse(
        farm.samples_tar(job_id, after=after, limit=limit), media_type="application/x-tar"
    )


@form_router.post("/jobs/{job_id}/archive")
def get_archive_by_form(
    job_id: JobId, request: Request, form: Annotated[bytes, Depends(raw_body)], farm: TheFarm
) -> Response:
    """A browser saves a stream only by navigating, which sets no header: RFC 6750, section 2.2."""
    caller = identify(request, parse_qs(form.decode(errors="replace")).get("access_token", [""])[0])
    return get_archive(job_id, caller, farm)
