"""The one way to start or join Ray. Left to itself, Ray listens on the network and calls outside."""

import logging
import os
import secrets
from pathlib import Path

QUIET_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled:",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_worker_niceness": "0",
}
# Despite its name, this is what keeps Ray from trading 127.0.0.1 for the machine's network address.
LOOPBACK_ENVIRONMENT = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


def connect(address: str | None, scratch: Path, cpus: int | None = None) -> None:
    """Join the cluster at `address`, or start a private one. Call it before anything imports Ray."""
    os.environ.update(QUIET_ENVIRONMENT)
    if address is None:
        os.environ.update(LOOPBACK_ENVIRONMENT, RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))
        os.environ.pop("RAY_REDIS_ADDRESS", None)

    import ray

    if address is not None:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
        return
    omit_head_services()
    if cpus is None and os.process_cpu_count() != os.cpu_count():
        cpus = os.process_cpu_count()  # Ray heeds a container's quota, but not `taskset`.
    ray.init(
        address="local",
        num_cpus=cpus,
        include_dashboard=False,
        object_store_memory=100 * 2**20,
        log_to_driver=False,
        logging_level=logging.ERROR,
        _temp_dir=str(scratch),
    )


def omit_head_services() -> None:
    from ray._private.node import Node

    # The first probes cloud metadata addresses even with the dashboard off. The others only cost time here.
    for process in ("start_api_server", "start_monitor", "start_log_monitor"):
        getattr(Node, process)  # Fail, rather than start it, if Ray renames one.
        setattr(Node, process, lambda *_, **__: None)
