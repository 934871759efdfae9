"""How the generator draws an asset. Which one depends on the spec alone; the worker only says where they lie."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from farm.assets.cache import Cache
from farm.assets.stored import Arrays, Snapshot, unpack
from farm.faces.streams import Stream
from farm.spec.assets import BUILTIN, AssetKind, AssetsSpec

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
        cache, digest = _cache.get(), self._spec.snapshot
        if cache is None or digest is None:
            raise ValueError("a spec that names assets is rendered by a farm, which holds them")
        if digest not in _last_snapshot:
            _last_snapshot.clear()
            _last_snapshot[digest] = Snapshot.model_validate_json(
                cache.get(digest, "The job's list of assets")
            )
        members = _last_snapshot[digest].collections[collection].members
        member = members[int(stream.rng("member").random() * len(members))]
        self.attributes[f"{kind}_asset"] = name = f"{collection}/{member.name}"
        return unpack(cache.get(member.id, f"The asset {name}"))
