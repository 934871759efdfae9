"""A Ray cluster on loopback whose nodes are separate sessions, so that each can die as a machine does."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from farm_workers import ray_start
from farm_workers.supervisor import end_session

from tests.servers import ROOT, Server, free_port

# Ray's own waits are made for large networks.
SYSTEM_CONFIG = {
    "health_check_period_ms": 500,
    "health_check_initial_delay_ms": 0,
    "gcs_rpc_server_reconnect_timeout_s": 10,
}


class RayNode(Server):
    def __init__(self, cluster, head, cpus, gpus, variables):
        super().__init__()
        self.options = {"head": head, "port": cluster.port, "cpus": cpus, "gpus": gpus}
        self.options["temp"] = str(self.folder if head else cluster.nodes[0].folder)
        # With this file in its home, Ray asks no cloud where it is.
        (self.folder / "ray_bootstrap_config.yaml").write_text("{}")
        environment = (
            os.environ | cluster.environment | variables | dict.fromkeys(("HOME", "TMPDIR"), str(self.folder))
        )
        self.popen_options = {"env": environment, "start_new_session": True}

    def command(self):
        (self.folder / "node-id").unlink(missing_ok=True)
        return [sys.executable, "-m", "tests.ray_cluster", json.dumps(self.options), str(os.getpid())]

    def ready(self):
        return (self.folder / "node-id").exists()

    @property
    def node_id(self):
        return (self.folder / "node-id").read_text()

    def kill(self):
        if self.process:
            end_session(self.process.pid)
            self.process.wait()
            self.process = None

    def workers(self):
        """The processes of the actors on this node."""
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True) if self.running else ():
            with suppress(psutil.Error):
                if "".join(child.cmdline()).startswith("ray::Worker"):
                    found.append(child)
        return found


class RayCluster:
    def __init__(self, head_cpus=0, **variables):
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.environment = ray_start.QUIET_ENVIRONMENT | ray_start.LOOPBACK_ENVIRONMENT | variables
        self.environment |= {
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "PYTHONPATH": str(ROOT),
        }
        self.nodes = []
        self.nodes.append(RayNode(self, True, head_cpus, 0, {}))

    def add_node(self, cpus=1, gpus=0, wait=True, **variables):
        node = RayNode(self, False, cpus, gpus, variables)
        self.nodes.append(node)
        node.start(wait)
        return node

    def drain(self, node):
        """Give notice that the node is to be preempted."""
        self._ask_head(f"drain_node({node.node_id!r}, 2, 'preempted', int(time.time() + 600) * 1000)")

    def requested(self):
        """The bundles that the autoscaler has been asked for."""
        return json.loads(self._ask_head("internal_kv_get(b'autoscaler_resource_request', None).decode()"))

    def _ask_head(self, call):
        script = f"import ray, time; print(ray._raylet.GcsClient(address={self.address!r}).{call})"
        environment = self.nodes[0].popen_options["env"]
        return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)

    def restart(self):
        """A new head knows none of the old nodes, so they all start again."""
        for node in self.nodes:
            node.kill()
        self.nodes[0].start()
        for wait in (False, True):
            for node in self.nodes[1:]:
                node.start(wait)

    def __enter__(self):
        self.nodes[0].__enter__()
        return self

    def __exit__(self, *_):
        for node in reversed(self.nodes):
            node.__exit__()


def _run_node(options, parent):
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    ray_start.omit_head_services()
    parameters = RayParams(
        num_cpus=options["cpus"],
        num_gpus=options["gpus"],
        object_store_memory=80 * 2**20,
        min_worker_port=0,
        max_worker_port=0,
        dashboard_agent_listen_port=0,
        include_dashboard=False,
        temp_dir=options["temp"],
        # Nodes that start together would pick the same names.
        raylet_socket_name=f"{options['temp']}/raylet-{os.getpid()}",
        plasma_store_socket_name=f"{options['temp']}/plasma-{os.getpid()}",
    )
    if options["head"]:
        parameters.update(gcs_server_port=options["port"], _system_config=SYSTEM_CONFIG)
    else:
        parameters.update(gcs_address=f"127.0.0.1:{options['port']}", node_manager_port=0)
    node = Node(parameters, head=options["head"])
    Path("node-id.draft").write_text(node.node_id)
    Path("node-id.draft").replace("node-id")
    while node.remaining_processes_alive() and os.getppid() == parent:
        time.sleep(1)
    end_session(os.getpid())


if __name__ == "__main__":
    _run_node(json.loads(sys.argv[1]), int(sys.argv[2]))
