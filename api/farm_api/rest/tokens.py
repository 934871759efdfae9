"""Named tokens, for administrators."""

from typing import Annotated

from fastapi import APIRouter, Depends

from farm.spec.job import Budget
from farm.views import NewToken, Page, Token
from farm_api.messages import TokenRequest
from farm_api.rest.auth import TheFarm, administrator
from farm_api.rest.inputs import After, Body, Limit, Name

router = APIRouter(prefix="/v1", tags=["tokens"], dependencies=[Depends(administrator)])

REQUEST, BUDGET = Body(TokenRequest), Body(Budget)


@router.post("/tokens", status_code=201, openapi_extra=REQUEST.openapi)
def create_token(wanted: Annotated[TokenRequest, Depends(REQUEST)], farm: TheFarm) -> NewToken:
    """Make a token. Its secret is shown this once."""
    return farm.tokens.create(wanted.name, wanted.role, wanted.budget)


@router.get("/tokens")
def list_tokens(farm: TheFarm, after: After = None, limit: Limit = 100) -> Page[Token]:
    """The tokens, with their budgets and usage."""
    return farm.tokens.page(after=after, limit=limit)


@router.put("/tokens/{name}/budget", openapi_extra=BUDGET.openapi)
def set_token_budget(name: Name, budget: Annotated[Budget, Depends(BUDGET)], farm: TheFarm) -> Token:
    """Replace the budget that all of a token's jobs share. `{}` lifts it."""
    return farm.tokens.set_budget(name, budget)


@router.delete("/tokens/{name}")
def revoke_token(name: Name, farm: TheFarm) -> Token:
    """Revoke a token at once. Its jobs go on."""
    return farm.tokens.revoke(name)
