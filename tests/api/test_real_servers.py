"""The production path with no stand-in: HTTP, PostgreSQL, Ray, Cycles and an S3 server."""

import hashlib
import io
import json

import numpy as np
import pytest
from PIL import Image

from farm.classes import FaceClass
from tests.api.live_farm import LiveFarm
from tests.servers import wait_until


def test_a_job_over_http_leaves_cycles_images_and_labels_in_the_bucket(postgres, postgres_url, s3, s3_url):
    settings = {"FARM_DATABASE_URL": postgres_url, "FARM_STORE_URL": s3_url, "FARM_WORKERS": "1"}
    with LiveFarm(**settings, FARM_RENDERER="") as farm:
        response = farm.http.post("/v1/jobs", json={"count": 2, "seed": 7, "size": 96, "quality": "draft"})
        assert response.status_code == 201
        job = farm.client.wait(response.json()["id"], timeout=500)
        assert job.state == "succeeded", farm.client.failures(job.id)
        assert job.usage.cost > 0 and job.usage.kwh > 0
        served = farm.http.get(f"/v1/jobs/{job.id}/files/000001.png").content
        log = farm.log.read_text()

    def get(name):
        key = f"{job.location.removeprefix(f's3://{s3.bucket}/')}/{name}"
        return s3.client().get_object(Bucket=s3.bucket, Key=key)["Body"].read()

    manifest = json.loads(get("manifest.json"))
    checksums = get(manifest["checksums"]["file"]).decode()
    assert manifest["samples"] == 2 and served == get("000001.png") != get("000000.png")
    for stem in ("000000", "000001"):
        image = np.array(Image.open(io.BytesIO(get(f"{stem}.png"))))
        mask = np.array(Image.open(io.BytesIO(get(f"{stem}_seg.png"))))
        landmarks = np.loadtxt(io.BytesIO(get(f"{stem}_ldmks.txt")))
        metadata = json.loads(get(f"{stem}.json"))
        assert image.shape == (96, 96, 3) and image[mask == FaceClass.SKIN].std() > 3
        assert {FaceClass.BACKGROUND, FaceClass.SKIN} <= set(mask.flat)
        projected = np.array(metadata["landmarks_3d"]) @ np.array(metadata["camera"]["K"]).T
        assert projected[:, :2] / projected[:, 2:] == pytest.approx(landmarks, abs=0.01)
        assert hashlib.sha256(get(f"{stem}.png")).hexdigest() in checksums
    for secret in (postgres.password, s3.environment["AWS_SECRET_ACCESS_KEY"], farm.token):
        assert secret not in log + json.dumps(manifest)


def test_a_database_outage_is_a_503_that_passes_and_tells_a_stranger_nothing(postgres, postgres_url):
    with LiveFarm("--no-dispatcher", FARM_DATABASE_URL=postgres_url) as farm:
        postgres.stop()
        answers = [
            farm.http.get(path) for path in ("/readyz", "/v1/jobs", "/v1/usage.csv", "/healthz", "/metrics")
        ]
        assert [answer.status_code for answer in answers] == [503, 503, 503, 200, 200]
        assert "farm_ledger_up 0" in answers[-1].text
        assert postgres.password not in "".join(answer.text for answer in answers) + farm.log.read_text()
        stranger = farm.http_with("not-a-token")
        for path in ("/v1/jobs", "/metrics", "/readyz"):
            answer = stranger.get(path)
            assert answer.status_code == 503
            assert "127.0.0.1" not in answer.text and str(postgres.port) not in answer.text
        assert str(postgres.port) in answers[1].text  # The administrator is told.
        postgres.start()
        wait_until(farm.ready, "the server to recover")
        assert farm.client.jobs().items == []


def test_migrate_prepares_the_database_and_the_bucket(farm, postgres_url, s3, monkeypatch):
    monkeypatch.setenv("FARM_DATABASE_URL", postgres_url)
    monkeypatch.setenv("FARM_STORE_URL", "s3://made-by-migrate/faces")
    assert "farm migrate" in farm("doctor", "--only", "database", code=1).stdout
    farm("migrate")
    farm("doctor", "--only", "database")
    assert "made-by-migrate" in [bucket["Name"] for bucket in s3.client().list_buckets()["Buckets"]]
