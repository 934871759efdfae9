"""A ledger must open in every later release. Add fixtures; never make these again."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from farm.assets.cache import Cache
from farm.assets.library import Picks, fetching_from
from farm.datasets.manifest import read_manifest
from farm.errors import Conflict
from farm.faces.streams import Stream
from farm.service import Farm
from farm.settings import Settings
from farm.spec.job import JobSpec

FIXTURES = Path(__file__).with_name("fixtures")
ANNS_TOKEN = "farm_oFibI2_jGMLEQBA3gWki_7bRw4V6QcrOVJ1OlwZCGbg"  # It opens only this fixture.


@pytest.fixture
def farm(tmp_path, request):
    dump = (FIXTURES / f"schema-{getattr(request, 'param', '0001')}.sql").read_text()
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as database:
        database.executescript(dump.replace("/var/lib/facefarm", str(tmp_path)))
    with Farm(Settings(home=tmp_path)) as farm:
        farm.ledger.clock = lambda: 4.1e9  # long after it was written
        yield farm


def test_its_jobs_bills_and_tokens_read(farm):
    jobs = _, with_gap, _, finished = farm.jobs().items

    assert [(job.kind, job.state, job.counts.done) for job in jobs] == [
        ("render", "running", 2),
        ("render", "failed", 1),
        ("relabel", "succeeded", 2),
        ("render", "succeeded", 2),
    ]
    assert "000001_alpha.png" in [file.name for file in farm.sample(finished.id, 1).files]
    assert sum(bin.count for bin in farm.histograms(finished.id)["age"]) == 2
    assert [(group.indices, group.attempts) for group in farm.failures(with_gap.id)] == [([1], 3)]
    assert farm.overview().usage.wall_seconds == 30
    assert farm.tokens.authenticate(ANNS_TOKEN).usage == finished.usage


def test_its_unfinished_job_can_be_ended_as_its_own_release_described_it(farm):
    job = farm.cancel(farm.jobs().items[0].id)

    manifest = read_manifest(farm.store(job.id))

    assert (job.state, job.counts.running, manifest.samples) == ("cancelled", 0, 2)
    assert (manifest.generator.release, manifest.spec["seed"]) == ("0.1.0", 3)


@pytest.mark.parametrize("farm", ["0002"], indirect=True)
def test_its_asset_is_still_held_credited_and_drawn(farm, tmp_path):
    [job], [asset] = farm.jobs().items, farm.assets.page("rooms").items
    farm.assets.store.create(f"sha256/{asset.id}", (FIXTURES / "asset-0002.npz").read_bytes())

    with pytest.raises(Conflict, match=job.id):
        farm.assets.remove("rooms", "hall")
    farm.cancel(job.id)
    credit = read_manifest(farm.store(job.id)).credits[-1]
    assert (credit["asset"], credit["licence"], credit["sha256"]) == ("rooms/hall", "CC0-1.0", asset.id)

    spec = farm.assets.pin(JobSpec.model_validate({"count": 1, "assets": job.spec["assets"]}))
    with fetching_from(Cache(farm.assets.store, tmp_path / "cache", 0)):
        photo = Picks(spec.assets).draw("background", Stream((0,)))
    assert photo["pixels"].tolist() == [[[10, 20, 30]] * 3] * 2
