"""How the generator draws an asset. Which one depends on the spec alone; the worker only says where they lie."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

from farm.assets.cache import Cache
from farm.assets.stored import Arrays, Snapshot
from farm.datasets.codecs import decode_npz
from farm.faces.streams import Stream
from farm.spec.assets import BUILTIN, AssetKind, AssetsSpec

type Entry = tuple[str, Callable[[], Arrays]]
"""An asset's name, and what fetches it."""

_cache: ContextVar[Cache | None] = ContextVar("assets", default=None)
_last_snapshot: dict[str, Snapshot] = {}


@contextmanager
def fetching_from(cache: Cache | None) -> Iterator[None]:
    token = _cache.set(cache)
    try:
        yield
    finally:
        _cache.reset(token)


class Picks:
    """Draws assets for one scene, and notes them for its attributes."""

    def __init__(self, spec: AssetsSpec | None) -> None:
        self._spec = spec
        self.attributes: dict[str, str] = {}

    def draw(self, kind: AssetKind, stream: Stream) -> Arrays | None:
        """None where the generator's own is to be used."""
        if self._spec is None or (choice := getattr(self._spec, kind)) is None:
            return None
        stream = stream / f"{kind} asset"
        self.attributes[f"{kind}_asset"] = collection = stream.choice("collection", choice)
        if collection == BUILTIN:
            return None
        members = self._members(collection)
        name, load = members[int(stream.rng("member").random() * len(members))]
        self.attributes[f"{kind}_asset"] = name
        return load()

    def all(self, kind: AssetKind) -> list[Entry]:
        """Every asset of a kind that the spec names, by name."""
        named = [name for its_kind, name in (self._spec.named() if self._spec else ()) if its_kind == kind]
        return sorted((entry for name in named for entry in self._members(name)), key=lambda entry: entry[0])

    def _members(self, collection: str) -> list[Entry]:
        if _cache.get() is None or self._spec is None or (digest := self._spec.snapshot) is None:
            raise ValueError("a spec that names assets is rendered by a farm, which holds them")
        if digest not in _last_snapshot:
            _last_snapshot.clear()
            _last_snapshot[digest] = Snapshot.model_validate_json(_fetch(digest, "The job's list of assets"))
        return [
            (name := f"{collection}/{member.name}", partial(_load, member.id, name))
            for member in _last_snapshot[digest].collections[collection].members
        ]


def _fetch(digest: str, title: str) -> bytes:
    cache = _cache.get()
    assert cache is not None
    return cache.get(digest, title)


def _load(digest: str, name: str) -> Arrays:
    return decode_npz(_fetch(digest, f"The asset {name}"))
