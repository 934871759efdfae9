"""Collections of assets."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from farm.assets.views import MAX_UPLOAD_BYTES, Asset, Collection, Upload
from farm.views import Page
from farm_api.messages import Forbidden
from farm_api.rest.auth import Submitter, TheFarm
from farm_api.rest.inputs import PRINTABLE, After, Limit, Name, body_within

router = APIRouter(prefix="/v1", tags=["assets"])

AssetName = Annotated[str, Path(max_length=200, pattern=PRINTABLE, description="A name, or an id's start.")]
_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


def _keeper(collection: Name, caller: Submitter, farm: TheFarm) -> str:
    known = farm.assets.collection(collection)
    if known and caller.role != "admin" and known.owner != caller.name:
        raise Forbidden(
            f"The collection {known.name} belongs to {known.owner}, and {caller.name} may change only its own"
        )
    return caller.name


Keeper = Annotated[str, Depends(_keeper)]


@router.get("/assets")
def list_collections(farm: TheFarm, after: After = None, limit: Limit = 100) -> Page[Collection]:
    """The collections that a spec can name."""
    return farm.assets.collections(after=after, limit=limit)


@router.post(
    "/assets/{collection}",
    status_code=201,
    openapi_extra={"requestBody": {"required": True, "content": _FILE}},
)
async def add_asset(
    collection: Name, keeper: Keeper, upload: Annotated[Upload, Query()], request: Request, farm: TheFarm
) -> Asset:
    """Add the file that is the body. A collection is made by its first asset, and belongs to that token."""
    data = await body_within(request, MAX_UPLOAD_BYTES)
    return await run_in_threadpool(farm.assets.add, collection, data, upload, owner=keeper)


@router.get("/assets/{collection}")
def list_assets(collection: Name, farm: TheFarm, after: After = None, limit: Limit = 100) -> Page[Asset]:
    """A collection's assets, with their credits and licences."""
    return farm.assets.page(collection, after=after, limit=limit)


@router.get(
    "/assets/{collection}/{asset}/thumbnail",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
)
def get_asset_thumbnail(collection: Name, asset: AssetName, farm: TheFarm) -> Response:
    """A picture of the asset, at most 256 pixels a side."""
    return Response(farm.assets.thumbnail(collection, asset), media_type="image/jpeg")


@router.delete("/assets/{collection}/{asset}")
def remove_asset(collection: Name, asset: AssetName, _: Keeper, farm: TheFarm, retire: bool = False) -> Asset:
    """Delete an asset that no job uses. With `retire`, keep it for its jobs and out of new ones."""
    return farm.assets.remove(collection, asset, retire=retire)
