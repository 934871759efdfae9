"""Walks a paged list to its end."""

from collections.abc import Callable, Iterator
from typing import Any

from farm.views import Page

MAX_LIMIT = 1000


def pages[Item](fetch: Callable[..., Page[Item]], *args: Any, **filters: Any) -> Iterator[list[Item]]:
    after = None
    while True:
        page = fetch(*args, after=after, **{"limit": MAX_LIMIT} | filters)
        yield page.items
        if (after := page.next) is None:
            return


def every[Item](fetch: Callable[..., Page[Item]], *args: Any, **filters: Any) -> Iterator[Item]:
    """As in `every(client.jobs, state="failed")`. One page is in memory at a time."""
    for items in pages(fetch, *args, **filters):
        yield from items
