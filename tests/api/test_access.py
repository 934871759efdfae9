import csv
import io
import json
import re
import stat

import pytest
from farm_api.admin_token import client_token, server_token, token_file
from farm_api.rest.app import ROUTERS
from farm_api.rest.files import form_router
from farm_api.usage_csv import usage_csv
from prometheus_client.parser import text_string_to_metric_families

from farm.errors import Invalid
from farm.settings import Settings
from farm.spec.loading import MAX_BYTES
from farm.views import Usage, UsageRow
from tests.assets import files
from tests.designs.rig_files import glb

OPEN = {"/", "/healthz", "/readyz"}
ROUTES = [(min(route.methods), route.path) for router in (*ROUTERS, form_router) for route in router.routes]


def problem(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    document = response.json()
    assert document["status"] == status and document["type"] and document["title"]
    return document


@pytest.fixture(scope="module")
def callers(idle):
    roles = {"reader": "read", "ann": "submit", "bob": "submit"}
    return {
        name: idle.http_with(idle.client.tokens.create(name, role).secret) for name, role in roles.items()
    }


@pytest.mark.parametrize("token", [None, "wrong"])
def test_only_the_health_checks_and_the_page_are_open(idle, token):
    stranger = idle.http_with(token)
    for method, path in ROUTES:
        response = stranger.request(method, re.sub(r"{\w+}", "0", path))
        if path in OPEN:
            assert response.status_code == 200
        else:
            problem(response, 401)
            assert response.headers["www-authenticate"] == "Bearer"


def test_a_token_in_a_cookie_or_the_query_opens_nothing(idle):
    headers = {"Cookie": f"token={idle.token}; access_token={idle.token}", "Origin": "http://other.test"}
    response = idle.http_with(None).post(
        f"/v1/jobs?access_token={idle.token}", json={"count": 1}, headers=headers
    )
    problem(response, 401)
    assert "access-control-allow-origin" not in response.headers


def test_each_role_changes_only_what_is_its_own(idle, callers):
    job = callers["ann"].post("/v1/jobs", json={"count": 1}).json()
    assert job["owner"] == "ann"
    callers["ann"].post("/v1/assets/anns?filename=a.png", content=files.flat((0, 0, 0))).raise_for_status()
    harmless = ("/v1/estimate", "/v1/check", "/v1/jobs/{job_id}/verify", "/v1/jobs/{job_id}/archive")
    for method, path in ROUTES:
        if (method != "GET" and path not in harmless) or "tokens" in path:
            url = path.format(job_id=job["id"], name="ann", collection="anns", asset="a")
            problem(callers["reader"].request(method, url, json={"count": 1}), 403)
            if path != "/v1/jobs":
                problem(callers["bob"].request(method, url, json={"count": 1}), 403)
    url = f"/v1/jobs/{job['id']}"
    assert callers["reader"].get(url).json()["state"] == "queued"
    assert callers["ann"].post(f"{url}/pause").json()["state"] == "paused"
    assert idle.http.post(f"{url}/resume").json()["state"] == "queued"


def test_a_rig_reaches_no_other_token(idle, callers):
    callers["ann"].post("/v1/assets/ann-rig?filename=a.glb&kind=rig", content=glb()).raise_for_status()
    spec = {"design": "E", "assets": {"rig": {"ann-rig": 1}}}
    url = f"/v1/jobs/{callers['ann'].post('/v1/jobs', json=spec).json()['id']}"
    for route in ("/v1/jobs", "/v1/estimate"):
        assert "belongs to ann" in problem(callers["bob"].post(route, json=spec), 403)["detail"]
    for route in ("files/000000_rig.npz", "files/000001_mesh.ply", "archive", "samples.tar"):
        for name in ("bob", "reader"):
            problem(callers[name].get(f"{url}/{route}"), 403)
        for allowed in (callers["ann"], idle.http):
            assert allowed.get(f"{url}/{route}").status_code in (200, 404)  # Nothing is rendered yet.
    form = {"access_token": callers["bob"].headers["authorization"].removeprefix("Bearer ")}
    problem(idle.http_with(None).post(f"{url}/archive", data=form), 403)
    problem(callers["bob"].get(f"{url}/files/000000.png"), 404)
    callers["ann"].delete(url).raise_for_status()


def test_a_reader_starts_no_probe(callers):
    assert callers["reader"].post("/v1/estimate", json={"count": 9}).json() == {
        "estimate": None,
        "probe": None,
    }
    assert callers["ann"].post("/v1/estimate", json={"count": 9}).json()["probe"]["owner"] == "ann"


def test_a_revoked_token_stops_at_once_and_no_secret_is_kept(idle):
    secret = idle.client.tokens.create("brief", "read").secret
    http = idle.http_with(secret)
    assert http.get("/v1/me").json() == {"name": "brief", "role": "read"}
    http.get(f"/v1/jobs/{secret}?token={secret}")
    idle.client.tokens.revoke("brief")
    assert secret not in problem(http.get("/v1/me"), 401)["detail"] + idle.http.get("/v1/tokens").text
    stored = b"".join(path.read_bytes() for path in idle.folder.rglob("*") if path.is_file())
    assert b"brief" in stored and secret.encode() not in stored and idle.token.encode() not in stored
    lines = [json.loads(line) for line in idle.log.read_text().splitlines()]
    assert any(line.get("caller") == "brief" and line["route"] == "/v1/me" for line in lines)


def test_the_metrics_token_opens_the_metrics_alone(idle):
    prometheus = idle.http_with("only-for-prometheus")
    problem(prometheus.get("/v1/jobs"), 401)
    idle.http.request("BREW", "/made-up")
    families = {one.name: one for one in text_string_to_metric_families(prometheus.get("/metrics").text)}
    assert families["farm_dispatcher_up"].samples[0].value == 0
    labels = [sample.labels for sample in families["farm_http_requests"].samples]
    assert {one["route"] for one in labels} <= {path for _, path in ROUTES} | {"other"}
    assert "BREW" not in {one["method"] for one in labels}


@pytest.mark.parametrize(
    ("body", "field", "words"),
    [
        ('{"count": 1, "sede": 2}', "sede", "did you mean `seed`"),
        ('{"count": "8"}', "count", "whole number"),
        ('{"count": 10000000000}', "count", "1,000,000,000"),
        ('{"count": 1, "size": [64, 99999]}', "size[1]", "4,096"),
        ('{"count": 1, "pose": {"yaw": {"mean": 0}}}', "pose.yaw.sd", "required"),
        ('{"count": 1, "count": 2}', "count", "twice"),
        ('{"count": 1, "name": "a\\nb"}', "name", "one line"),
        ("[" * 50_000, "", "nested"),
        ("count=1", "", "not valid JSON"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_spec_names_its_field_and_creates_nothing(idle, body, field, words):
    before = idle.client.overview().jobs
    [error] = problem(idle.http.post("/v1/jobs", content=body), 422)["errors"]
    assert error["field"] == field and words in error["message"]
    assert idle.client.overview().jobs == before


def test_a_large_body_is_refused_with_or_without_a_length(idle):
    problem(idle.http.post("/v1/jobs", content=bytes(MAX_BYTES + 1)), 413)
    problem(idle.http.post("/v1/jobs", content=iter([bytes(MAX_BYTES), b" "])), 413)


def test_other_errors_are_problem_documents_too(idle):
    problem(idle.http.get("/v1/jobs/nothing"), 404)
    problem(idle.http.get("/nothing"), 404)
    problem(refused := idle.http.put("/v1/jobs"), 405)
    assert refused.headers["allow"] == "POST, GET"
    assert problem(idle.http.get("/v1/jobs?limit=0"), 422)["errors"][0]["field"] == "limit"


def test_a_body_may_be_a_spec_file_as_windows_saves_it(idle):
    response = idle.http.post(
        "/v1/jobs",
        content="count: 3\r\nseed: 0\r\n".encode("utf-8-sig"),
        headers={"Content-Type": "application/yaml"},
    )
    assert response.status_code == 201
    assert idle.http.get(response.headers["location"]).json()["spec"]["seed"] == 0


def test_an_idempotency_key_makes_a_repeat_harmless(callers):
    def submit(who, count):
        return callers[who].post("/v1/jobs", json={"count": count}, headers={"Idempotency-Key": "nightly"})

    assert submit("ann", 2).json()["id"] == submit("ann", 2).json()["id"] != submit("bob", 2).json()["id"]
    problem(submit("ann", 3), 409)


def test_pages_cover_a_list_once(idle):
    http = idle.http_with(idle.client.tokens.create("pager", "submit").secret)
    made = [http.post("/v1/jobs", json={"count": 1}).json()["id"] for _ in range(5)]
    first = http.get("/v1/jobs?owner=pager&limit=3").json()
    second = http.get("/v1/jobs", params={"owner": "pager", "limit": 3, "after": first["next"]}).json()
    assert [job["id"] for job in first["items"] + second["items"]] == made[::-1]
    assert second["next"] is None


def test_names_stay_text_in_csv():
    names = ["=1+1", " @SUM(A1)", "-2", 'a,"b";c', "Zoë"]
    text = "".join(usage_csv("job", [UsageRow(key="j", name=name, usage=Usage(cost=1.5)) for name in names]))
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["name"] for row in rows] == ["'=1+1", "' @SUM(A1)", "'-2", 'a,"b";c', "Zoë"]
    assert rows[0]["cost"] == "1.5"


def test_the_first_token_is_made_once_kept_private_and_sent_to_this_machine_alone(tmp_path):
    settings = Settings(home=tmp_path / "new")
    token = server_token(settings, "127.0.0.1")
    assert len(token) >= 32 and server_token(settings, "127.0.0.1") == token
    assert stat.S_IMODE(token_file(settings).stat().st_mode) == 0o600
    assert client_token(settings, "localhost").strip() == token
    assert client_token(settings, "farm.example") is None


def test_a_short_token_is_refused_beyond_loopback():
    with pytest.raises(Invalid, match="at least 16"):
        server_token(Settings(token="changeme"), "0.0.0.0")
