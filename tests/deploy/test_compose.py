"""The Compose stack and its monitoring, run as local processes. Grafana alone is left out."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import boto3
import httpx
import psutil
import pytest
from botocore.exceptions import ClientError
from farm_workers.ray_start import QUIET_ENVIRONMENT
from ruamel.yaml import YAML

from tests.deploy.local_compose import LocalCompose, compose_config, image_environment
from tests.servers import ROOT, find_program, wait_until

RULES = ROOT / "deploy/prometheus/rules.yml"
DASHBOARD = ROOT / "deploy/grafana/dashboards/facefarm.json"


def test_only_the_users_ports_are_published_and_on_loopback():
    services = compose_config("gpu")["services"]
    published = {
        name: [(port["host_ip"], port["published"]) for port in service["ports"]]
        for name, service in services.items()
        if "ports" in service
    }
    assert published == {
        "api": [("127.0.0.1", "8000")],
        "grafana": [("127.0.0.1", "3000")],
        "seaweedfs": [("127.0.0.1", "8333")],
    }
    assert services.keys() - compose_config()["services"].keys() == {"gpu-worker"}
    assert all("healthcheck" in service or service["restart"] == "no" for service in services.values())


def test_ray_nodes_hold_no_database_credentials_and_stay_quiet():
    services = compose_config("gpu")["services"]
    for name in ("ray-head", "worker", "gpu-worker"):
        assert "database" not in json.dumps(services[name]).lower()
    assert image_environment().items() >= QUIET_ENVIRONMENT.items()


def test_the_alert_rules_pass_their_tests():
    subprocess.run(
        [find_program("promtool"), "test", "rules", ROOT / "tests/deploy/rules_test.yml"], check=True
    )


@pytest.fixture(scope="module")
def stack():
    services = compose_config(WORKER_CPUS="1")["services"]
    del services["grafana"]
    # Short, because Ray keeps sockets in it.
    with tempfile.TemporaryDirectory(prefix="fc", ignore_cleanup_errors=True) as folder:
        extra = {"AWS_EC2_METADATA_DISABLED": "true"}
        with LocalCompose(Path(folder), services, extra) as compose:
            compose.up()
            yield compose


@pytest.fixture(scope="module")
def job(stack):
    token = (stack.volume("api-home") / "token").read_text().strip()
    with httpx.Client(
        base_url=stack.url(8000), headers={"Authorization": f"Bearer {token}"}, timeout=60
    ) as api:
        spec = {"count": 2, "seed": 1, "size": 64, "quality": "draft"}
        path = f"/v1/jobs/{api.post('/v1/jobs', json=spec).raise_for_status().json()['id']}"
        wait_until(lambda: api.get(path).json()["state"] in ("succeeded", "failed"), "the job to end", 400)
        return api.get(path).json()


def s3_client(stack, secret_key):
    keys = {"aws_access_key_id": "facefarm", "aws_secret_access_key": secret_key}
    return boto3.client("s3", endpoint_url=stack.url(8333), region_name="us-east-1", **keys)


def test_the_stack_finishes_a_job(stack, job):
    assert (job["state"], job["counts"]["done"]) == ("succeeded", 2), job
    s3 = s3_client(stack, (stack.volume("store-secret") / "secret_key").read_text())
    names = {Path(item["Key"]).name for item in s3.list_objects_v2(Bucket="facefarm")["Contents"]}
    assert names >= {"manifest.json", "000000.png", "000001_seg.png"}


def test_the_local_stack_stays_on_loopback(stack, job):
    pids = {
        process.pid
        for name in ("ray-head", "worker", "dispatcher")
        for process in stack.running[name].processes()
    }
    sockets = [socket for socket in psutil.net_connections("tcp") if socket.pid in pids]
    assert {socket.laddr.ip.removeprefix("::ffff:") for socket in sockets} == {"127.0.0.1"}


def test_nothing_opens_without_its_drawn_secret(stack):
    for url in (f"{stack.url(8000)}/v1/jobs", f"{stack.url(8000)}/metrics", f"{stack.url(8333)}/facefarm"):
        assert httpx.get(url).status_code in (401, 403)
    with pytest.raises(ClientError, match="SignatureDoesNotMatch"):
        s3_client(stack, "facefarm").list_buckets()


def test_secrets_are_drawn_once_and_differ_between_stacks(tmp_path):
    def drawn(root):
        for name in ("database", "store", "ray", "metrics", "grafana"):
            (root / name).mkdir(parents=True, exist_ok=True)
        subprocess.run([sys.executable, ROOT / "deploy/make_secrets.py", root], check=True)
        return {path.read_text() for path in root.glob("*/*")}

    first = drawn(tmp_path / "a")
    assert len(first) == 8
    assert drawn(tmp_path / "a") == first
    assert not drawn(tmp_path / "b") & first


def dashboard_queries():
    values = {"$job": "facefarm", "$__rate_interval": "1m", "$__range": "1h"}
    for panel in json.loads(DASHBOARD.read_text())["panels"]:
        for target in panel["targets"]:
            yield re.sub(r"\$\w+", lambda name: values[name[0]], target["expr"]), target["legendFormat"]


def test_prometheus_scrapes_every_series_that_the_dashboard_and_the_alerts_name(stack, job):
    def query(expression):
        answer = httpx.get(f"{stack.url(9090)}/api/v1/query", params={"query": expression}, timeout=60).json()
        assert answer["status"] == "success", (expression, answer)
        return answer["data"]["result"]

    wait_until(
        lambda: query("count_over_time((farm_images_rendered_total == 2)[1m:1s]) > 3"), "a few scrapes"
    )
    for expression, legend in dashboard_queries():
        found = query(expression)
        assert found, expression
        assert found[0]["metric"].keys() >= set(re.findall(r"{{(\w+)}}", legend)), expression

    alerts = {rule["alert"]: rule["expr"] for rule in YAML(typ="safe").load(RULES)["groups"][0]["rules"]}
    (loaded,) = httpx.get(f"{stack.url(9090)}/api/v1/rules").json()["data"]["groups"]
    assert {rule["name"]: rule["health"] for rule in loaded["rules"]} == dict.fromkeys(alerts, "ok")
    for expression in [*alerts.values(), *(expression for expression, _ in dashboard_queries())]:
        for selector in re.findall(r"farm_\w+(?:{.*?})?", expression):
            assert query(selector), selector
            for label, choices in re.findall(r'(\w+)=~"(.*?)"', selector):
                assert {series["metric"][label] for series in query(selector)} == set(choices.split("|"))
