import io
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from farm_api.client import Client
from farm_api.download import Damaged
from farm_api.messages import Unauthorized
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

from farm.datasets.preview import PALETTE
from farm.datasets.verify import verify
from farm.errors import Conflict, Invalid, NotFound, Unavailable
from farm.spec.job import Budget, JobChanges
from farm.store import open_store
from tests.api.live_farm import LiveFarm
from tests.servers import free_port, wait_until


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.fixture(scope="module")
def job(live):
    return live.finished(count=210, seed=1, labels=["depth"])


def test_a_download_is_the_dataset_and_a_second_one_fetches_only_what_is_wrong(live, job, tmp_path):
    first = live.client.download(job.id, tmp_path)
    assert (first.samples, first.fetched, first.complete) == (210, 210 * 5 + 2, True)
    assert contents(tmp_path) == contents(job.location)

    (tmp_path / "000003.png").unlink()
    (tmp_path / "000207.json").write_text("{}")
    assert live.client.download(job.id, tmp_path).fetched == 2
    assert contents(tmp_path) == contents(job.location)


def test_a_download_asks_for_samples_in_bundles_and_singly_for_what_a_broken_one_lacks(
    live, job, tmp_path, monkeypatch
):
    singly, stream, samples_tar = [], live.client.stream, live.client.samples_tar

    def breaking(job_id, after, limit):
        whole = b"".join(samples_tar(job_id, after=after, limit=limit))
        yield whole[: len(whole) // 2 + 100] if after == "15" else whole

    monkeypatch.setattr(live.client, "samples_tar", breaking)
    monkeypatch.setattr(live.client, "stream", lambda *given: singly.append(given[1]) or stream(*given))
    assert live.client.download(job.id, tmp_path).fetched == 210 * 5 + 2
    assert contents(tmp_path) == contents(job.location)
    assert {int(name[:6]) for name in singly if name[0].isdigit()} <= set(range(23, 32))


def test_an_interrupted_download_has_no_manifest_and_resumes(live, tmp_path):
    job = live.finished(count=30)

    def interrupt(done, total):
        if done == 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        live.client.download(job.id, tmp_path, on_progress=interrupt)
    assert not (tmp_path / "manifest.json").exists()
    assert live.client.download(job.id, tmp_path).kept >= 37
    assert contents(tmp_path) == contents(job.location)


def test_a_download_follows_an_extension_and_never_overwrites_another_dataset(live, tmp_path):
    ours, theirs = live.finished(count=2), live.finished(count=2)
    live.client.download(ours.id, tmp_path)
    with pytest.raises(Conflict, match="another folder"):
        live.client.download(theirs.id, tmp_path)
    live.client.wait(live.client.extend(ours.id, 3).id)
    assert live.client.download(ours.id, tmp_path).fetched == 4 + 2
    assert contents(tmp_path) == contents(ours.location)


def test_damage_stops_a_download_until_it_is_repaired(live, tmp_path):
    job = live.finished(count=3)
    (Path(job.location) / "000001.png").write_bytes(b"\x89PNG")
    with pytest.raises(Damaged, match=r"000001\.png"):
        live.client.download(job.id, tmp_path)
    assert not (tmp_path / "000001.png").exists()
    assert live.http.get(f"/v1/jobs/{job.id}/samples/1/thumbnail").status_code == 409
    assert [(one.file, one.kind) for one in live.client.verify(job.id).damage] == [
        ("000001.png", "truncated")
    ]

    assert live.client.wait(live.client.repair(job.id).id).state == "succeeded"
    assert live.client.repair(job.id) is None
    assert live.client.wait(live.client.relabel(job.id, ["normals"]).id).state == "succeeded"
    live.client.download(job.id, tmp_path)
    assert verify(open_store(tmp_path)).ok and (tmp_path / "000002_normals.exr").exists()


def test_only_a_jobs_own_files_are_served(live):
    job = live.finished(count=1)
    for name in ("notes.txt", "000009.png"):
        (Path(job.location) / name).write_text("private")
    for name in ("notes.txt", "000009.png", "..%2F..%2Fledger.db", "9" * 19 + ".png"):
        assert live.http.get(f"/v1/jobs/{job.id}/files/{name}").status_code == 404


def test_the_archive_holds_the_dataset(live, job):
    with tarfile.open(fileobj=io.BytesIO(live.http.get(f"/v1/jobs/{job.id}/archive").content)) as archive:
        found = {Path(member.name).name: archive.extractfile(member).read() for member in archive}
    assert found == contents(job.location)


def test_overlays_cover_the_subject_in_the_legends_colours(live, job):
    def layer(name):
        response = live.http.get(f"/v1/jobs/{job.id}/samples/0/layers/{name}")
        return np.array(Image.open(io.BytesIO(response.content)))

    mask = np.array(Image.open(Path(job.location) / "000000_seg.png"))
    assert (layer("segmentation")[..., :3] == PALETTE[mask]).all()
    assert ((layer("depth")[..., 3] > 0) == (mask > 0)).all()
    assert live.http.get(f"/v1/jobs/{job.id}/samples/0/layers/normals").status_code == 404


def test_a_budget_pauses_a_job_until_it_is_raised(live):
    job = live.finished(count=300, budget={"cost": 1e-9})
    assert (job.state, job.waiting.reason) == ("paused", "budget")
    live.client.update(job.id, JobChanges(budget=Budget(cost=10)))
    assert live.client.wait(job.id).counts.done == 300


def test_an_estimate_probes_a_kind_of_image_that_is_new(live):
    seen = []
    estimate = live.client.estimate({"count": 1000, "size": 48, "quality": "high"}, seen.append)
    assert seen[-1].kind == "probe" and estimate.count == 1000 and estimate.usage.cost > 0


def test_every_replica_gives_the_same_metrics(live, job):
    def scrape(farm):
        families = text_string_to_metric_families(farm.http.get("/metrics").text)
        return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}

    with LiveFarm("--no-dispatcher", FARM_HOME=live.variables["FARM_HOME"]) as replica:
        one, other = scrape(live), scrape(replica)
    assert one["farm_images_rendered_total",] == live.client.overview().done_images >= 210
    assert one["farm_energy_joules_total", "estimated"] + one["farm_energy_joules_total", "measured"] > 0
    steady = [
        key for key in one if key[0].startswith(("farm_jobs", "farm_images", "farm_stage", "farm_stored"))
    ]
    assert [one[key] for key in steady] == [other[key] for key in steady]


def test_refusals_arrive_as_typed_errors(live, job):
    with pytest.raises(NotFound):
        live.client.job("nothing")
    with pytest.raises(Conflict, match="succeeded"):
        live.client.pause(job.id)
    with pytest.raises(Invalid, match="count"):
        live.client.extend(job.id, 0)
    with pytest.raises(Unauthorized):
        Client(live.url, "wrong").jobs()
    with pytest.raises(Invalid, match="FARM_URL"):
        Client("localhost:8000")


def test_a_server_that_is_gone_is_unavailable():
    with pytest.raises(Unavailable, match="Cannot reach"):
        Client(f"http://127.0.0.1:{free_port()}", "token", patience=0.3).jobs()


def test_waiting_outlasts_a_restart_of_the_server(live):
    live.director.plan(seconds=0.05)
    job = live.client.submit({"count": 60, "size": 16})
    wait_until(lambda: live.client.job(job.id).counts.done, "a first image")
    restarts = []

    def restart_once(_):
        if not restarts:
            live.stop()
            restarts.append(live.process.returncode)
            live.start(wait=False)

    assert live.client.wait(job.id, restart_once).state == "succeeded"
    assert restarts == [0]
    assert len(live.director.renders(job.spec["seed"])) == 60


def test_the_client_loads_nothing_heavy():
    code = "import sys, farm_api.client; print({'bpy', 'ray', 'sqlalchemy', 'fastapi'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
