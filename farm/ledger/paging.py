"""Pages that go on after a key, so that the last one is as cheap as the first."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from farm.errors import Invalid
from farm.views import Page

_BAD_CURSOR = "`after` must be the `next` value of the page before."


def page[Item](items: Sequence[Item], limit: int, keys: Sequence[object]) -> Page[Item]:
    """`items` were fetched with a limit one higher, to learn whether more follow."""
    return Page(items=list(items[:limit]), next=str(keys[limit - 1]) if len(items) > limit else None)


def numbers_after(after: str | None, *first: int) -> list[int]:
    """The numbers in a cursor, which has as many as `first`, the key that lies before every row."""
    if not after:
        return list(first)
    if not re.fullmatch(r"\.".join([r"-?[0-9]{1,18}"] * len(first)), after):
        raise Invalid(_BAD_CURSOR)
    return [int(part) for part in after.split(".")]


def text_after(after: str | None) -> str:
    if not re.fullmatch(r"[ -~]{0,200}", after or ""):
        raise Invalid(_BAD_CURSOR)
    return after or ""


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
