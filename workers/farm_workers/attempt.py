"""One attempt at one image: render it and store it, or mend it, or add labels to it."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, cast, get_args

from farm.assets.cache import Cache
from farm.assets.library import fetching_from
from farm.datasets.codecs import decode_png
from farm.datasets.layout import file_name
from farm.datasets.records import SampleRecord
from farm.datasets.writing import ForeignFile, relabel_sample, repair_sample, store_sample
from farm.sample import Renderer, Sample
from farm.spec.dataset import DatasetSpec, Label
from farm.store import Missing, Store, StoreUnavailable, open_store
from farm.work import Lease
from farm_workers.recorder import Recorder


class LeaseExpired(Exception):
    """The farm has given this worker up, and may already have deleted the job."""


class Product(NamedTuple):
    record: SampleRecord
    new_bytes: int
    metadata: Mapping[str, Any]
    stage_seconds: Mapping[str, float]
    rendered: bool


class Attempts:
    """The attempts of one lease."""

    def __init__(self, renderer: Renderer, lease: Lease, recorder: Recorder, asset_folder: Path) -> None:
        self._renderer, self._lease = renderer, lease
        self._spec = _parse(lease.spec)
        self._store = cast(Store, _LeasedStore(_open(lease.location), lease.expires_at, recorder))
        self._assets = None
        if lease.assets:
            source = cast(Store, _LeasedStore(_open(lease.assets), lease.expires_at, recorder))
            self._assets = Cache(source, asset_folder, lease.asset_cache_bytes)

    def run(self, index: int) -> Product:
        with fetching_from(self._assets):
            return self._run(index)

    def _run(self, index: int) -> Product:
        renderer, spec, store, began = self._renderer, self._spec, self._store, time.perf_counter()
        stored = self._lease.stored.get(index)
        stages: dict[str, float] = {}
        if self._lease.marker and not Path(self._lease.marker).exists():
            raise StoreUnavailable(
                f"The workers don't share the folder {store.url} with the dispatcher. "
                "Mount it on every node, or use an s3:// store"
            )
        if stored and self._lease.kind == "repair":
            # A relabel that was cut short leaves files that the dataset's spec doesn't name.
            recorded = [label for label in get_args(Label) if file_name(index, label) in stored.files]
            spec = spec.model_copy(update={"labels": list(dict.fromkeys(spec.labels + recorded))})
        if stored and self._lease.kind == "relabel":
            labels, rendered = renderer.label(spec, index), False
            drawn = time.perf_counter()
            record = relabel_sample(store, spec, labels, stored)
        else:
            # An earlier attempt may have stored the image and died before its receipt was in.
            sample = None if stored else self._left_behind(index)
            rendered = sample is None
            sample = sample or renderer.render(spec, index)
            labels, stages, drawn = sample.labels, dict(sample.stage_seconds), time.perf_counter()
            if stored:
                record = repair_sample(store, spec, sample, renderer.device, stored)
            else:
                record = store_sample(store, spec, index, sample, renderer.device)
        stages |= {"store": time.perf_counter() - drawn, "total": time.perf_counter() - began}
        new_bytes = max(record.size - (stored.size if stored else 0), 0)
        return Product(record, new_bytes, labels.metadata, stages, rendered)

    def _left_behind(self, index: int) -> Sample | None:
        name = file_name(index, "image")
        try:
            data = self._store.get(name)
        except Missing:
            return None
        try:
            pixels = decode_png(data)
        except (OSError, SyntaxError, ValueError):
            raise ForeignFile(f"{self._store.url}/{name} is in the way: it is not an image") from None
        return Sample(pixels, self._renderer.label(self._spec, index))


@dataclass(frozen=True)
class _LeasedStore:
    """A store that closes when the lease is up, as after a long freeze, and whose delays blame no image."""

    store: Store
    expires_at: float
    recorder: Recorder

    @property
    def url(self) -> str:
        return self.store.url

    def __getattr__(self, method: str) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            if time.time() > self.expires_at:
                raise LeaseExpired("The lease ran out. If that keeps happening, check this node's clock")
            with self.recorder.excused():
                return getattr(self.store, method)(*arguments)

        return call


_open = lru_cache(maxsize=16)(open_store)
_parse = lru_cache(maxsize=16)(DatasetSpec.model_validate_json)
