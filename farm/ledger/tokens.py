"""Named tokens. Only a hash of each secret is kept."""

import hashlib
import re
import secrets
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select, update

from farm.errors import Conflict, Invalid, NotFound
from farm.ledger import totals
from farm.ledger.database import Ledger, upsert
from farm.ledger.paging import moment, page, text_after
from farm.ledger.tables import tokens
from farm.spec.job import Budget
from farm.views import NewToken, Page, Role, Token

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._@-]{0,63}"
RESERVED = ("admin", "local")
_NO_BUDGET = Budget()


class Tokens:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def create(self, name: str, role: Role, budget: Budget = _NO_BUDGET) -> NewToken:
        if not re.fullmatch(NAME_PATTERN, name):
            raise Invalid("A token's name has up to 64 letters, digits and . _ @ -, and starts with no sign.")
        if name in RESERVED:
            raise Conflict(f"The name {name} is the farm's own. Choose another.")
        secret = f"farm_{secrets.token_urlsafe(32)}"
        row = {"name": name, "digest": _digest(secret), "role": role, "created_at": self._ledger.clock()}
        with self._ledger.write() as connection:
            statement = upsert(connection, tokens).on_conflict_do_nothing().returning(tokens.c.name)
            if not connection.scalar(statement, row | {"budget": budget.model_dump(exclude_none=True)}):
                # A revoked name stays taken, or its next holder would own the first one's jobs.
                raise Conflict(f"There is, or was, a token named {name}. Choose another name.")
        return NewToken(**vars(self.get(name)), secret=secret)

    def authenticate(self, secret: str) -> Token | None:
        found = self._find(tokens.c.digest == _digest(secret), tokens.c.revoked_at.is_(None))
        return found[0] if found else None

    def get(self, name: str) -> Token:
        if re.fullmatch(NAME_PATTERN, name) and (found := self._find(tokens.c.name == name)):
            return found[0]
        raise NotFound(f"There is no token named {name[:64]!r}.")

    def page(self, *, after: str | None = None, limit: int = 100) -> Page[Token]:
        found = self._find(tokens.c.name > text_after(after), limit=limit + 1)
        return page(found, limit, [token.name for token in found])

    def revoke(self, name: str) -> Token:
        return self._change(name, revoked_at=func.coalesce(tokens.c.revoked_at, self._ledger.clock()))

    def set_budget(self, name: str, budget: Budget) -> Token:
        return self._change(name, budget=budget.model_dump(exclude_none=True))

    def _change(self, name: str, **values: Any) -> Token:
        self.get(name)
        with self._ledger.write() as connection:
            connection.execute(update(tokens).where(tokens.c.name == name).values(**values))
        return self.get(name)

    def _find(self, *conditions: ColumnElement[bool], limit: int = 1) -> list[Token]:
        with self._ledger.read() as connection:
            rows = connection.execute(select(tokens).where(*conditions).order_by("name").limit(limit)).all()
            return self._views(connection, list(rows))

    def _views(self, connection: Connection, rows: list[Any]) -> list[Token]:
        spent = totals.rows_by_key(connection, "token", [row.name for row in rows])
        return [
            Token(
                name=row.name,
                role=row.role,
                budget=Budget(**row.budget),
                usage=totals.usage(spent[row.name], self._ledger.rates.currency),
                created_at=moment(row.created_at),
                revoked_at=row.revoked_at and moment(row.revoked_at),
            )
            for row in rows
        ]


def _digest(secret: str) -> str:
    # A secret is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
