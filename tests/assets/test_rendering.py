"""Each kind goes in over REST, and comes out in a picture or a label."""

import io
import json

import numpy as np
import pytest
from PIL import Image

from farm.classes import FaceClass
from farm.datasets.codecs import decode_exr
from farm.datasets.reader import Dataset
from farm.designs.rig import read_rig
from tests.api.live_farm import LiveFarm
from tests.assets import files
from tests.designs import rig_files
from tests.ray_cluster import RayCluster

STILL = {"yaw": 0, "pitch": 0, "roll": 0}
PLAIN = {
    "count": 1, "seed": 3, "size": 96, "quality": "draft", "labels": ["albedo"],
    "identity": {"age": 30, "sex": "female"}, "expression": {"kind": "none"}, "pose": STILL, "camera": STILL,
    "hair": {"style": "none"}, "beard": {"style": "none"}, "occluder": {"kind": "none"},
    "wardrobe": dict.fromkeys(("top", "headwear", "facewear", "eyewear"), "none"),
    "light": {"kind": "uniform", "lamps": 0, "flash": 0, "temperature": 6500}, "film": {"white_balance": 0},
}  # fmt: skip
UPLOADS = {
    "hdri": ("blue hall.hdr", lambda: files.panorama((0.1, 0.1, 1))),
    "background": ("lawn.png", lambda: files.flat((20, 200, 20))),
    "skin": ("ann.zip", lambda: files.skin((120, 60, 150), 0.004)),
    "hair": ("crest.obj", lambda: files.polylines(files.crest())),
    "beard": ("goatee.npy", lambda: files.npy(files.goatee())),
    "top": ("shirt.glb", lambda: files.glb(files.shirt())),
    "headwear": ("cap.glb", lambda: files.glb(files.cap())),
    "facewear": ("mask.glb", lambda: files.glb(files.mask())),
    "eyewear": ("visor.glb", lambda: files.glb(files.visor())),
    "expression": ("take.csv", lambda: files.recording(JawOpen=0.75)),
    "identity": ("wide.npz", lambda: files.basis(1.2)),
    "rig": ("ann.zip", lambda: files.archive(rig_files.obj_files())),
    "camera": ("helmet.yml", rig_files.calibration),
}
PERFORMANCE = {
    "count": 1, "quality": "draft", "sequence": {},
    "assets": {kind: f"my-{kind}" for kind in ("rig", "camera", "hdri", "expression")},
}  # fmt: skip
GROUPS = {
    "plain": (),
    "lit": ("hdri", "headwear", "facewear", "eyewear", "top"),
    "grown": ("background", "hair", "beard", "expression", "identity"),
    "skinned": ("skin",),
}


def test_each_kind_reaches_a_worker_that_has_only_the_bucket(s3, s3_url, tmp_path):
    # The node has a home and a temporary folder of its own, and is told of no folder of the server's.
    with RayCluster() as cluster:
        node = cluster.add_node(cpus=1)
        settings = {"FARM_STORE_URL": s3_url, "FARM_RAY_ADDRESS": cluster.address, "FARM_RENDERER": ""}
        with LiveFarm(**settings, **cluster.environment) as farm:
            for kind, (name, make) in UPLOADS.items():
                query = {"filename": name, "kind": kind, "credit": f"Zoë's {kind}", "licence": "CC-BY-4.0"}
                added = farm.http.post(f"/v1/assets/my-{kind}", params=query, content=make())
                assert added.status_code == 201, added.text
                thumbnail = farm.client.assets.thumbnail(f"my-{kind}", added.json()["id"])
                assert max(Image.open(io.BytesIO(thumbnail)).size) <= 256
            jobs = {
                name: farm.client.submit(PLAIN | {"assets": {kind: f"my-{kind}" for kind in kinds}}).id
                for name, kinds in GROUPS.items()
            }
            performance = farm.client.submit(PERFORMANCE).id
            for job in (*jobs.values(), performance):
                assert farm.client.wait(job, timeout=500).state == "succeeded", farm.client.failures(job)
            farm.client.download(performance, tmp_path / "performance")

            def each(name, decode):
                return [decode(b"".join(farm.client.stream(job, name))) for job in jobs.values()]

            def png(data):
                return np.array(Image.open(io.BytesIO(data)))

            images, masks = each("000000.png", png), each("000000_seg.png", png)
            albedos = each("000000_albedo.exr", lambda data: decode_exr(data, "RGB"))
            plain, _, grown, skinned = each("000000.json", json.loads)
            manifests = each("manifest.json", json.loads)
        assert len(list(node.folder.glob("facefarm-assets-*/*"))) == len(UPLOADS) + 4  # and the snapshots

    def classes(group):
        return {FaceClass(number).name for number in np.unique(masks[group])}

    def hue(group, face_class):
        colour = images[group][masks[group] == face_class].mean(axis=0)
        return colour / colour.sum()

    def span(metadata, first, second):
        return np.linalg.norm(np.subtract(*np.array(metadata["landmarks_3d"])[[first, second]]))

    worn, grew = {"HEADWEAR", "FACEWEAR", "GLASSES", "CLOTHING"}, {"HAIR", "BEARD"}
    assert not classes(0) & (worn | grew) and worn <= classes(1) and grew <= classes(2)
    assert (
        hue(1, FaceClass.SKIN)[2] > hue(0, FaceClass.SKIN)[2] + 0.1 and hue(1, FaceClass.BACKGROUND)[2] > 0.45
    )
    assert hue(2, FaceClass.BACKGROUND)[1] > 0.55
    assert grown["expression"]["jawOpen"] == 0.75 and span(grown, 62, 66) > span(plain, 62, 66) + 0.01
    assert span(grown, 68, 69) == pytest.approx(1.2 * 0.0616, abs=0.002)
    assert np.median(albedos[3][masks[3] == FaceClass.SKIN], axis=0) == pytest.approx(
        [0.188, 0.045, 0.305], abs=0.02
    )
    assert span(skinned, 2, 14) - span(plain, 2, 14) == pytest.approx(0.008, abs=0.002)

    frames = Dataset(tmp_path / "performance")
    assert frames.metadata(0)["expression"] == {"jawOpen": 0.75, "browDown_L": 0}
    assert read_rig(frames).camera.distortion == tuple(rig_files.DISTORTION)

    assert grown["attributes"]["hair_asset"] == "my-hair/crest"
    for manifest, kinds in zip(manifests, GROUPS.values(), strict=True):
        brought = [(one["source"], one["licence"]) for one in manifest["credits"] if "sha256" in one]
        assert brought == [(f"Zoë's {kind}", "CC-BY-4.0") for kind in sorted(kinds)]
