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
# Ray's timers, in milliseconds, suit a cluster of short tasks. One machine with a few actors needs far fewer.
UNHURRIED_ENVIRONMENT = {
    "RAY_core_worker_internal_heartbeat_ms": "5000",
    "RAY_gcs_pull_resource_loads_period_milliseconds": "60000",
    "RAY_io_context_event_loop_lag_collection_interval_ms": "60000",
    "RAY_kill_idle_workers_interval_ms": "5000",
    "RAY_local_fs_monitor_interval_ms": "5000",
    "RAY_memory_monitor_refresh_ms": "1000",
    "RAY_metrics_report_interval_ms": "60000",
    "RAY_object_manager_timer_freq_ms": "1000",
    "RAY_raylet_check_gc_period_milliseconds": "5000",
    "RAY_raylet_report_resources_period_milliseconds": "1000",
    "RAY_report_worker_backlog_interval_ms": "60000",
    "RAY_task_events_report_interval_ms": "0",  # off
}


def connect(address: str | None, scratch: Path, cpus: int | None = None) -> None:
    """Join the cluster at `address`, or start a private one. Call it before anything imports Ray."""
    os.environ.update(QUIET_ENVIRONMENT)
    if address is None:
        os.environ.update(LOOPBACK_ENVIRONMENT, RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))
        os.environ.update(UNHURRIED_ENVIRONMENT)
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
