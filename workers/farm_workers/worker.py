"""A worker: one renderer, built once, that works through leases. It holds no database credentials."""

import os
import pkgutil
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import psutil

from farm.accounting.histograms import attribute_bins, count_stages
from farm.assets.cache import AssetLost
from farm.datasets.manifest import Generator
from farm.datasets.writing import ForeignFile, NotReproduced
from farm.dispatch.pool import Started
from farm.sample import DeviceUnavailable, Renderer
from farm.spec.dataset import DatasetSpec
from farm.store import StoreUnavailable
from farm.work import Failure, Identity, Lease, Receipt, Result, generator_key, printable, store_failure
from farm_workers.attempt import Attempts, LeaseExpired, Product
from farm_workers.energy import Meter
from farm_workers.recorder import Recorder

KNOWN_GOOD = DatasetSpec(seed=20210930, size=32, quality="draft")


class Worker:
    _renderer: Renderer

    def __init__(self, identity: Identity, renderer_path: str, scratch: str | None) -> None:
        self._identity, self._renderer_path = identity, renderer_path
        hardware = identity.hardware
        os.environ["NUMBA_NUM_THREADS"] = str(hardware.cores)
        os.environ["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # as NVML numbers the boards
        self._meter = Meter(hardware, os.environ.get("CUDA_VISIBLE_DEVICES") if hardware.gpus else None)
        folder = Path(scratch or tempfile.gettempdir())
        self._recorder = Recorder(folder, identity.id)
        self._asset_folder = folder / f"facefarm-assets-{os.getuid()}"
        self._warm = False
        self._leases = 0

    def start(self, check: bool, predecessor: str | None) -> Started:
        self._recorder.capture_output()
        remains = self._recorder.take_remains(predecessor) if predecessor else None
        identity = replace(self._identity, generator=generator_key(Generator.current()))
        hardware = identity.hardware
        try:
            build = pkgutil.resolve_name(self._renderer_path)
            self._renderer = build(gpu=hardware.kind == "gpu", threads=hardware.cores)
        except DeviceUnavailable as error:
            return Started(identity, f"{printable(str(error))} (a job with `device: cpu` needs no GPU)")
        except Exception as error:
            return Started(identity, f"The renderer could not start: {_describe(error)}")
        identity = replace(identity, hardware=replace(hardware, name=self._renderer.device))
        return Started(identity, self._check() if check else None, remains)

    def run(self, lease: Lease) -> Result:
        result = Result([], Counter(), Counter(), self._meter.lap(), first=not self._leases)
        self._leases += 1
        self._recorder.clear()
        last_start = time.monotonic() + lease.work_seconds
        attempt: Callable[[int], Product] | None = None
        for index in lease.indices:
            self._recorder.mark(index)
            try:
                attempt = attempt or self.attempts(lease)
                self._add_product(result, index, attempt(index))
            except Exception as error:
                failure = self._judge(error)
                result.receipts.append(Receipt(index, self._meter.lap(on_gpu=True), failure=failure))
                if failure.kind != "sample":
                    break
            if time.monotonic() > last_start:
                break
        self._recorder.mark(None)
        return replace(result, memory_bytes=psutil.Process().memory_info().rss)

    def attempts(self, lease: Lease) -> Callable[[int], Product]:
        return Attempts(self._renderer, lease, self._recorder, self._asset_folder).run

    def _add_product(self, result: Result, index: int, product: Product) -> None:
        result.attributes.update(list(attribute_bins(product.metadata)))
        count_stages(result.stages, product.stage_seconds)
        measure = self._meter.lap(on_gpu=product.rendered, size=product.new_bytes)
        files = {name: (size, sha256) for name, (size, sha256) in product.record.files.items()}
        typical = self._warm and product.rendered
        result.receipts.append(Receipt(index, measure, files, product.record.device, typical=typical))
        self._warm |= product.rendered

    def _judge(self, error: Exception) -> Failure:
        if isinstance(error, StoreUnavailable):
            return store_failure(error)
        if isinstance(error, LeaseExpired):
            return Failure("infrastructure", str(error))
        if isinstance(error, ForeignFile | NotReproduced | AssetLost):
            return Failure("sample", printable(str(error)))
        log = printable((self._recorder.tail() + "".join(traceback.format_exception(error)))[-4000:], 4000)
        if fault := self._check():
            return Failure("worker", fault, log)
        return Failure("sample", _describe(error), log)

    def _check(self) -> str | None:
        """Why this worker cannot render even a scene that is known to be good."""
        try:
            self._renderer.render(KNOWN_GOOD, 0)
        except Exception as error:
            return f"The worker failed a known-good scene: {_describe(error)}"
        return None


def _describe(error: Exception) -> str:
    return printable(f"{type(error).__name__}: {error}")
