"""How many workers fit on a node, and what each holds."""

from farm.accounting.rates import Hardware
from farm.dispatch.pool import Slot
from farm.settings import Settings


def node_slots(node_id: str, name: str, resources: dict[str, float], settings: Settings) -> list[Slot]:
    cores, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
    room = max(int(resources.get("memory", 0) / 1e9 // settings.worker_memory_gb), 1)
    held = []
    if on_gpus := gpus * settings.workers_per_gpu:
        held += [Hardware("gpu", "GPU", max(cores // on_gpus, 1), 1 / settings.workers_per_gpu)] * on_gpus
    if cores:
        threads = min(settings.threads, cores)
        on_cores = max(min((cores - on_gpus) // threads, room - on_gpus), 1)
        held += [Hardware("cpu", "CPU", threads)] * on_cores
    return [
        Slot(node_id, name, number, hardware, spare=bool(gpus) and hardware.kind == "cpu")
        for number, hardware in enumerate(held)
    ]
