"""The Helm chart, before Helm's linter and a real Kubernetes API server."""

import json
import os
import secrets
import subprocess
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

import httpx
import pytest
from ruamel.yaml import YAML

from tests.servers import ROOT, Server, find_program, free_port, wait_until

CHART = ROOT / "deploy/helm/facefarm"
# A folder of the operators' real CRDs. Without it, custom resources are checked only for their pods.
REAL_CRDS = os.environ.get("TEST_CRDS")
CUSTOM_KINDS = {
    "RayCluster": "ray.io",
    "ServiceMonitor": "monitoring.coreos.com",
    "PrometheusRule": "monitoring.coreos.com",
}
CHANGED_VALUES = {
    "image": {"repository": "registry.test/farm", "tag": "7", "pullSecrets": [{"name": "pull"}]},
    "secrets": {"store": "", "ray": "ray-token"},
    "store": {"endpoint": "http://s3.test:8333"},
    "serviceAccountName": "renderer",
    "settings": {"FARM_RECYCLE_IMAGES": 1000000, "FARM_RATES": {"gpu_hour": 2.5}, "FARM_SCALE_ON": "gpu"},
    "ray": {
        "groups": {
            "cpu": None,
            "l4": {"maxReplicas": 150, "runtimeClassName": "nvidia", "resources": {"limits": {"cpu": 3}}},
        }
    },
    "networkPolicy": {"apiFrom": []},
    "monitoring": {"labels": {"release": "prometheus"}},
}


def render(values=None, release="faces"):
    command = [find_program("helm"), "template", release, CHART, "-a", "monitoring.coreos.com/v1", "-f", "-"]
    text = subprocess.check_output(command, input=json.dumps(values or {}), text=True)
    return [document for document in YAML(typ="safe").load_all(text) if document]


def pod_templates(documents):
    for document in documents:
        if document["kind"] in ("Deployment", "Job"):
            yield document["spec"]["template"]
        if document["kind"] == "RayCluster":
            groups = [document["spec"]["headGroupSpec"], *document["spec"]["workerGroupSpecs"]]
            yield from (group["template"] for group in groups)


def environment(template):
    return {variable["name"]: variable for variable in template["spec"]["containers"][0].get("env", [])}


class Etcd(Server):
    def command(self):
        url, peer = f"http://127.0.0.1:{self.port}", f"http://127.0.0.1:{free_port()}"
        options = (
            f"--listen-client-urls={url} --advertise-client-urls={url} --listen-peer-urls={peer} "
            f"--initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
        )
        return [find_program("etcd"), *options.split()]

    def ready(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{self.port}/health").is_success


class KubeApiServer(Server):
    def __init__(self, etcd):
        super().__init__()
        self.etcd = etcd
        token = secrets.token_hex()
        (self.folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        subprocess.run([find_program("openssl"), "genrsa", "-out", self.folder / "key.pem"], check=True)
        self.client = httpx.Client(
            base_url=f"https://127.0.0.1:{self.port}",
            headers={"Authorization": f"Bearer {token}"},
            verify=False,
            timeout=60,
        )

    def command(self):
        options = (
            f"--etcd-servers=http://127.0.0.1:{self.etcd.port} --bind-address=127.0.0.1 "
            f"--secure-port={self.port} --advertise-address=127.0.0.1 --endpoint-reconciler-type=none "
            "--cert-dir=certificates --token-auth-file=tokens.csv --authorization-mode=RBAC "
            "--service-cluster-ip-range=10.0.0.0/24 "
            "--service-account-key-file=key.pem --service-account-signing-key-file=key.pem "
            "--service-account-issuer=test --disable-admission-plugins=ServiceAccount"
        )
        return [find_program("kube-apiserver"), *options.split()]

    def ready(self):
        with suppress(httpx.TransportError):
            return self.client.get("/readyz").is_success

    def resources(self, document):
        api = f"/{'apis' if '/' in document['apiVersion'] else 'api'}/{document['apiVersion']}"
        listed = self.client.get(api)
        return [
            f"{api}{'/namespaces/farm' if resource['namespaced'] else ''}/{resource['name']}"
            for resource in (listed.json()["resources"] if listed.is_success else [])
            if resource["kind"] == document["kind"] and "/" not in resource["name"]
        ]

    def create(self, document, **params):
        (path,) = wait_until(lambda: self.resources(document), f"the kind {document['kind']}")
        return self.client.post(path, json=document, params={"fieldValidation": "Strict", **params})


def custom_resource_definitions():
    if REAL_CRDS:
        return [YAML(typ="safe").load(path) for path in sorted(Path(REAL_CRDS).glob("*.yaml"))]
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return [
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{kind.lower()}s.{group}"},
            "spec": {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": f"{kind.lower()}s"},
                "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
            },
        }
        for kind, group in CUSTOM_KINDS.items()
    ]


@pytest.fixture(scope="module")
def kubernetes():
    with Etcd() as etcd, KubeApiServer(etcd) as server, closing(server.client):
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "farm", "labels": labels}}
        runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "nvidia"}}
        for document in [namespace, runtime | {"handler": "nvidia"}, *custom_resource_definitions()]:
            server.create(document).raise_for_status()
        yield server


def test_helm_lint_passes():
    subprocess.run([find_program("helm"), "lint", "--strict", CHART], check=True)


@pytest.mark.parametrize(
    ("values", "release"), [({}, "facefarm"), (CHANGED_VALUES, "x" * 53)], ids=["default", "changed"]
)
def test_kubernetes_accepts_the_chart_and_every_pod_in_it(kubernetes, values, release):
    documents = render(values, release)
    pods = [
        {"apiVersion": "v1", "kind": "Pod", "metadata": pod["metadata"] | {"name": "a"}, "spec": pod["spec"]}
        for pod in pod_templates(documents)
    ]
    assert len(pods) == 6
    assert {document["kind"] for document in documents} >= {"NetworkPolicy", *CUSTOM_KINDS}
    for document in [*documents, *pods]:
        answer = kubernetes.create(document, dryRun="All")
        assert answer.status_code == 201, answer.text

    pods[0]["spec"]["tolarations"] = []
    assert "tolarations" in kubernetes.create(pods[0], dryRun="All").json()["message"]


def test_secrets_are_references_and_workers_get_no_database():
    templates = list(pod_templates(render()))
    for template in templates:
        variables = environment(template)
        for name, variable in variables.items():
            assert ("valueFrom" in variable) == any(word in name for word in ("TOKEN", "KEY", "DATABASE"))
        on_ray = template["metadata"]["labels"]["app.kubernetes.io/component"] == "ray"
        assert ("FARM_DATABASE_URL" in variables) != on_ray
        assert template["spec"]["containers"][0]["resources"]["limits"].keys() >= {"cpu", "memory"}


def test_settings_arrive_as_written():
    variables = environment(next(pod_templates(render(CHANGED_VALUES))))
    assert [variables[name]["value"] for name in CHANGED_VALUES["settings"]] == [
        "1000000",
        '{"gpu_hour":2.5}',
        "gpu",
    ]


def test_the_chart_names_the_pinned_versions():
    (cluster,) = (document for document in render() if document["kind"] == "RayCluster")
    assert f"\nray=={cluster['spec']['rayVersion']}\n" in (ROOT / "constraints.txt").read_text()
    assert (
        next(pod_templates([cluster]))["spec"]["containers"][0]["image"] == f"facefarm:{version('facefarm')}"
    )
