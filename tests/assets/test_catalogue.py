"""Collections, what jobs pin of them, and the workers' cache."""

import json
import os
from collections import Counter

import numpy as np
import pytest
from farm_api.rest.app import create_app
from farm_api.service import Service
from fastapi.testclient import TestClient

from farm.assets.cache import AssetLost, Cache
from farm.assets.library import Picks, fetching_from
from farm.assets.stored import content_hash, content_key
from farm.assets.views import MAX_UPLOAD_BYTES, Upload
from farm.classes import FaceClass
from farm.datasets.codecs import decode_npz
from farm.datasets.fingerprint import dataset_fingerprint
from farm.errors import Conflict, Invalid, NotFound
from farm.faces.generator import generate
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.labels.labeller import label_scene
from farm.service import Farm, places
from farm.settings import Settings
from farm.spec.job import JobSpec
from farm.spec.loading import validate
from farm.spec.problems import SpecError
from farm.store import open_store
from tests.assets import files


@pytest.fixture
def service(tmp_path):
    with Service(Settings(home=tmp_path / "home")) as service:
        yield service


def add(service, collection, shade, **told):
    return service.assets.add(collection, files.flat((shade, 0, 0)), Upload(filename=f"{shade}.png", **told))


def job_spec(assets, **fields):
    return validate(JobSpec, {"count": 1, "seed": 1, "size": 64, "assets": assets} | fields)


def drawing(service):
    return fetching_from(Cache(service.assets.store, service.settings.home / "cache", 0))


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_an_asset_stays_until_its_jobs_are_deleted(database, request, tmp_path):
    url = request.getfixturevalue("postgres_url") if database == "postgresql" else None
    with Farm(Settings(home=tmp_path, database_url=url)) as farm:
        used, twin = add(farm, "rooms", 1, credit="Ann"), add(farm, "halls", 1)
        assert used.id == twin.id and add(farm, "rooms", 1) == used
        job = farm.submit(job_spec({"background": "rooms"}))
        farm.assets.remove("rooms", add(farm, "rooms", 2).name)
        farm.assets.remove("halls", twin.id[:8])
        with pytest.raises(Conflict, match=job.id):
            farm.assets.remove("rooms", "1")

        farm.assets.remove("rooms", "1", retire=True)
        with pytest.raises(Invalid, match="no collection named 'rooms' to draw from"):
            farm.submit(job_spec({"background": "rooms"}))
        assert content_hash(farm.assets.store.get(content_key(used.id))) == used.id

        farm.delete(job.id)
        farm.assets.remove("rooms", "1")
        assert not [entry for entry in farm.assets.store.list() if used.id in entry.key]
        with pytest.raises(NotFound):
            farm.assets.page("rooms")
        with pytest.raises(Conflict, match="rooms/1 has been removed"):
            farm.submit(job_spec(job.spec["assets"]))


def test_a_dataset_keeps_what_its_collections_held(service, tmp_path):
    add(service, "rooms", 1)
    spec, folder = job_spec({"background": "rooms"}), open_store(tmp_path / "faces")
    first = places.pin_assets(service.ledger, service.assets, folder, spec)
    places.begin(service.ledger, folder, first)
    folder.create("000000.png", b"")
    job = service.submit(spec, idempotency_key="once")

    add(service, "rooms", 2)

    assert service.submit(spec, idempotency_key="once").id == job.id
    assert places.pin_assets(service.ledger, service.assets, folder, spec) == first
    assert dataset_fingerprint(service.assets.pin(spec)) != dataset_fingerprint(first)
    with pytest.raises(Conflict, match="its assets is"):
        places.begin(service.ledger, folder, job_spec(None))
    with Farm(Settings(home=tmp_path / "elsewhere")) as other:
        add(other, "rooms", 2)
        with pytest.raises(Conflict, match="collections differ"):
            other.assets.pin(first)
        add(other, "rooms", 1)
        other.assets.remove("rooms", "2")
        assert other.assets.pin(first) == first


def test_collections_are_drawn_by_their_weights(service):
    add(service, "rooms", 1), add(service, "rooms", 2), add(service, "halls", 3)
    spec = service.assets.pin(job_spec({"background": {"rooms": 4, "halls": 1, "builtin": 5, "unmade": 0}}))
    drawn = Counter()
    with drawing(service):
        for index in range(500):
            picks = Picks(spec.assets)
            photo = picks.draw("background", Stream((1, index)))
            drawn[picks.attributes["background_asset"], photo and photo["pixels"][0, 0, 0]] += 1 / 500
    expected = {("rooms/1", 1): 0.2, ("rooms/2", 2): 0.2, ("halls/3", 3): 0.1, ("builtin", None): 0.5}
    assert drawn == pytest.approx(expected, abs=0.06)


def test_a_spec_names_collections_of_the_right_kind_and_never_a_path(service):
    add(service, "rooms", 1)
    for name in ("/data/sky.hdr", "../rooms", "s3://bucket/sky"):
        with pytest.raises(SpecError, match="never a path"):
            job_spec({"hdri": {name: 1}})
    with pytest.raises(Invalid, match="holds the kind background"):
        service.submit(job_spec({"hdri": "rooms"}))
    with pytest.raises(Invalid, match="There is rooms"):
        service.submit(job_spec({"background": "room"}))
    with pytest.raises(Conflict, match="not skin"):
        add(service, "rooms", 2, kind="skin")


@pytest.mark.parametrize("identity", [{"age": 4, "weight": 0}, {"age": 60, "sex": "male", "weight": 1}])
def test_garments_fit_any_body_and_keep_hair_in(service, identity):
    rest = {}
    for kind, garment in (("top", files.shirt()), ("headwear", files.cap())):
        added = service.assets.add(kind, files.glb(garment), Upload(filename="a.glb", kind=kind))
        rest[kind] = decode_npz(service.assets.store.get(content_key(added.id)))["0.vertices"]
    service.assets.add(
        "crest", files.npy(files.crest(0.01)[files.crest()[:, 0, 1] > 0.1]), Upload(filename="a.npy")
    )
    fields = {
        "identity": identity,
        "size": 128,
        "labels": ["uv"],
        "pose": {"yaw": 35},
        "occluder": {"kind": "none"},
    }
    spec = service.assets.pin(job_spec({"top": "top", "headwear": "headwear", "hair": "crest"}, **fields))
    with drawing(service):
        scene = generate(spec, 0)
    assert FaceClass.HAIR not in label_scene(spec, scene).segmentation
    for kind, height in (("top", 0.006), ("headwear", 0.008)):
        [mesh] = [mesh for mesh in scene.set.meshes if mesh.name.startswith(kind)]
        heights = files.heights_above(scene.body.vertices, mesh.vertices)
        # Not in the armpits, where it lies inside the template too.
        heights = heights[files.heights_above(template().vertices, rest[kind]) > 0.004]
        assert np.quantile(heights, 0.02) > 0.001 and np.median(heights) == pytest.approx(height, abs=0.002)


def test_the_cache_keeps_what_was_read_last_within_its_bound(tmp_path):
    store, folder = open_store(tmp_path / "store"), tmp_path / "cache"
    blobs = {content_hash(data): data for data in (bytes([n]) * 100 for n in range(3))}
    for digest, data in blobs.items():
        store.create(content_key(digest), data)
    cache, (a, b, c) = Cache(store, folder, 250), blobs
    for age, digest in enumerate((a, b)):
        cache.get(digest, "It")
        os.utime(folder / digest, (age, age))
    store.delete(content_key(a))
    assert [cache.get(a, "It"), cache.get(c, "It")] == [blobs[a], blobs[c]]
    assert {path.name for path in folder.iterdir()} == {a, c}

    (folder / c).write_bytes(b"damaged")
    assert cache.get(c, "It") == blobs[c]
    store.replace(content_key(b), b"damaged")
    with pytest.raises(AssetLost, match="Add it again"):
        cache.get(b, "It")


def test_a_collection_is_changed_only_by_its_owner_and_within_the_limit(service):
    def call(name, method, path, **options):
        headers = {"Authorization": f"Bearer {secrets[name]}"} | options.pop("headers", {})
        return http.request(method, f"/v1/assets/{path}", headers=headers, **options).status_code

    roles = {"ann": "submit", "bob": "submit", "eve": "read"}
    secrets = {name: service.tokens.create(name, role).secret for name, role in roles.items()}
    http, photo = TestClient(create_app(service, "x" * 16)), files.flat((1, 2, 3))
    assert [call(name, "POST", "rooms?filename=a.png", content=photo) for name in roles] == [201, 403, 403]
    assert call("ann", "POST", "rooms?filename=b.png", content=photo[:50]) == 422
    assert (
        call("ann", "POST", "rooms?filename=b.png", headers={"Content-Length": str(MAX_UPLOAD_BYTES + 1)})
        == 413
    )
    assert call("eve", "GET", "rooms/a/thumbnail") == 200
    assert [call(name, "DELETE", "rooms/a") for name in ("eve", "bob", "ann")] == [403, 403, 200]


def test_the_commands_add_what_they_can_and_say_what_they_cannot(farm, tmp_path):
    for name, data in {
        "photos/a.png": files.flat((1, 1, 1)),
        "photos/b.png": b"no",
        "sky.hdr": files.panorama(),
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    (tmp_path / "ann").mkdir()
    (tmp_path / "ann/albedo.png").write_bytes(files.flat((200, 150, 120)))

    assert "b.png: it is damaged" in farm("assets", "add", "photos", "sky.hdr", code=1).stderr
    farm("assets", "add", "ann", "--kind", "skin", "--to", "scans")
    farm("assets", "preview", "scans")
    farm("assets", "remove", "hdri", "--all")

    listed = json.dumps(
        [(one["name"], one["kind"], one["assets"]) for one in farm("assets", "list", "--json")]
    )
    assert listed == '[["background", "background", 1], ["scans", "skin", 1]]'
    assert (tmp_path / "scans.jpg").stat().st_size
