"""Who is calling, and what they may do.

The token travels in a header, never in a cookie or a URL. A browser therefore has no credentials to add to
another site's request, and no log or history holds one.
"""

import hmac
from collections.abc import Callable
from typing import Annotated, get_args

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from farm.errors import Unavailable
from farm.spec.assets import AssetsSpec
from farm.views import Job, Role, Token
from farm_api.messages import Caller, Forbidden, Unauthorized
from farm_api.rest.inputs import JobId
from farm_api.service import Service

_RANK = {role: rank for rank, role in enumerate(get_args(Role))}

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheFarm = Annotated[Service, Depends(_service)]


def same_secret(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def _look_up(service: Service, secret: str) -> Token | None:
    try:
        return service.tokens.authenticate(secret)
    except Unavailable:
        # Its cause names the database's host, which is not for a caller who is still unknown.
        raise Unavailable("The database is unavailable") from None


def identify(request: Request, secret: str | None) -> Caller:
    if not secret:
        raise Unauthorized("Send a token, as `Authorization: Bearer TOKEN`")
    if same_secret(secret, request.app.state.admin_token):
        caller = Caller(name="admin", role="admin")
    elif token := _look_up(request.app.state.service, secret):
        caller = Caller(name=token.name, role=token.role)
    else:
        raise Unauthorized("The token is unknown or revoked")
    request.state.caller = caller.name
    return caller


def allows(caller: Caller, role: Role) -> bool:
    return _RANK[caller.role] >= _RANK[role]


def requires(role: Role) -> Callable[[Request, Bearer], Caller]:
    def check(request: Request, bearer: Bearer) -> Caller:
        caller = identify(request, bearer.credentials if bearer else None)
        if not allows(caller, role):
            raise Forbidden(
                f"This takes the role {role}, and the token {caller.name} has the role {caller.role}"
            )
        return caller

    return check


reader, submitter, administrator = requires("read"), requires("submit"), requires("admin")
Reader = Annotated[Caller, Depends(reader)]
Submitter = Annotated[Caller, Depends(submitter)]


def _own_job(job_id: JobId, caller: Submitter, farm: TheFarm) -> Job:
    job = farm.job(job_id)
    if caller.role != "admin" and job.owner != caller.name:
        raise Forbidden(
            f"Job {job.id} belongs to {job.owner}, and {caller.name} may change only its own jobs"
        )
    return job


OwnJob = Annotated[Job, Depends(_own_job)]


def require_own_rig(caller: Caller, farm: Service, assets: AssetsSpec | None) -> None:
    """Unlike other assets, a rig comes out whole in the datasets that use it."""
    for kind, name in assets.named() if assets and caller.role != "admin" else ():
        if kind == "rig" and (rig := farm.assets.collection(name)) and rig.owner != caller.name:
            raise Forbidden(
                f"The rig {name} belongs to {rig.owner}, and {caller.name} may neither render it nor fetch its meshes"
            )
