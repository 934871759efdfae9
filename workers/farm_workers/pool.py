"""Workers as Ray actors. Ray places and kills them; it retries nothing."""

import math
import secrets
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import ray
import structlog
from ray._private.state import state as cluster_state
from ray.autoscaler.sdk import request_resources
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from farm.dispatch.pool import Died, Report, Slot
from farm.settings import Settings
from farm.store.folder import PARTIAL_PREFIX
from farm.work import Identity, Lease
from farm_workers.slots import node_slots

log = structlog.get_logger()


class RayPool:
    def __init__(self, settings: Settings, worker_class: type, scratch: str | None = None) -> None:
        self._settings, self._scratch = settings, scratch
        self._actor_class: Any = ray.remote(worker_class)
        self._name = secrets.token_hex(6)
        self._actors: dict[str, Any] = {}
        self._calls: dict[Any, str] = {}  # the worker behind each awaited answer
        self._nodes: dict[str, str] = {}  # by worker
        self._drained: set[str] = set()
        self._requested: tuple[int, int] | None = None

    @property
    def can_grow(self) -> bool:
        return self._settings.ray_address is not None

    def slots(self) -> list[Slot]:
        self._drained |= set(cluster_state.get_draining_nodes())
        known = ray.nodes()  # type: ignore[no-untyped-call]
        nodes = [node for node in known if node["Alive"] and node["NodeID"] not in self._drained]
        return [
            slot
            for node in nodes
            for slot in node_slots(
                node["NodeID"], node["NodeManagerHostname"], node["Resources"], self._settings
            )
        ]

    def start(self, worker_id: str, slot: Slot, check: bool, predecessor: str | None) -> None:
        hardware = slot.hardware
        actor = self._actor_class.options(
            # A GPU's worker reserves no cores, so that jobs which require a CPU can have the spare ones.
            num_cpus=0 if hardware.gpus else hardware.cores,
            num_gpus=math.floor(hardware.gpus * 10_000) / 10_000,
            max_restarts=0,
            enable_task_events=False,
            scheduling_strategy=NodeAffinitySchedulingStrategy(slot.node_id, soft=False),
        ).remote(Identity(worker_id, slot.node, hardware), self._settings.renderer, self._scratch)
        self._actors[worker_id], self._nodes[worker_id] = actor, slot.node_id
        self._calls[actor.start.remote(check, predecessor)] = worker_id

    def send(self, worker_id: str, lease: Lease) -> None:
        if lease.assets:
            lease = replace(lease, asset_cache_bytes=int(self._settings.asset_cache_gb * 1e9))
        if self._settings.ray_address and Path(lease.location).is_absolute():
            # Otherwise each node would make the folder on its own disk, and the files would go with the node.
            marker = Path(lease.location, f"{PARTIAL_PREFIX}{self._name}")
            with suppress(OSError):
                marker.parent.mkdir(parents=True, exist_ok=True)
                marker.touch()
            lease = replace(lease, marker=str(marker))
        self._calls[self._actors[worker_id].run.remote(lease)] = worker_id

    def kill(self, worker_id: str) -> None:
        if actor := self._actors.pop(worker_id, None):
            del self._nodes[worker_id]
            self._calls = {call: worker for call, worker in self._calls.items() if worker != worker_id}
            ray.kill(actor)

    def poll(self, seconds: float) -> list[tuple[str, Report]]:
        if not self._calls:
            time.sleep(seconds)
            return []
        calls = list(self._calls)
        ready, _ = ray.wait(calls, timeout=seconds)
        if ready and len(calls) > 1:
            ready, _ = ray.wait(calls, num_returns=len(calls), timeout=0)
        return [self._report(call) for call in ready]

    def request(self, cpu_workers: int, gpu_workers: int) -> None:
        if self.can_grow and self._requested != (cpu_workers, gpu_workers):
            gpus = math.ceil(gpu_workers / self._settings.workers_per_gpu)
            request_resources(bundles=[{"CPU": self._settings.threads}] * cpu_workers + [{"GPU": 1}] * gpus)
            self._requested = cpu_workers, gpu_workers

    def _report(self, call: Any) -> tuple[str, Report]:
        worker_id = self._calls.pop(call)
        try:
            return worker_id, ray.get(call)
        except RayError as error:
            log.warning("worker died", worker=worker_id, error=str(error)[-2000:])
            return worker_id, Died(
                getattr(error, "preempted", False) or self._nodes[worker_id] in self._drained
            )
