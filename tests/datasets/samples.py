"""Small made-up samples with every kind of label, for tests of the files rather than the faces."""

import json
from typing import get_args

import numpy as np

from farm.datasets.manifest import write_manifest
from farm.datasets.writing import store_sample
from farm.sample import Labels, PosedMesh, Sample
from farm.spec.dataset import DatasetSpec, Label
from farm.store import open_store

WIDTH, HEIGHT = 40, 32
VIEWS = 2  # samples of each subject
USAGE = {"kwh": 0.0125, "energy_source": "estimated", "co2_kg": 0.0057, "cost": 0.42, "currency": "USD"}


def make_spec(**fields):
    return DatasetSpec.model_validate_json(json.dumps({"seed": 0, "size": [WIDTH, HEIGHT]} | fields))


SPEC = make_spec(labels=get_args(Label))


def make_sample(index, noise=0):
    """`noise` changes the image alone, as another device would."""
    rng = np.random.default_rng(index)

    def floats(*shape):
        return rng.random(shape, np.float32)

    def classes(limit):
        return rng.integers(limit, size=(HEIGHT // 4, WIDTH // 4), dtype=np.uint8).repeat(4, 0).repeat(4, 1)

    metadata = {
        "index": index,
        "seed": 0,
        "subject": index // VIEWS,
        "camera": {"K": [[50.0, 0, 19.5], [0, 50.0, 15.5], [0, 0, 1]], "width": WIDTH, "height": HEIGHT},
        "landmarks_3d": rng.random((70, 3)).tolist(),
        "landmarks_visible": (rng.random(70) < 0.8).tolist(),
        "box": [4.0, 2.0, 30.0, 28.0],
        "head_pose": {"yaw": float(index), "pitch": 2.0, "roll": 3.0},
        "attributes": {"age": 30},
    }
    extras = {
        "depth": floats(HEIGHT, WIDTH),
        "normals": floats(HEIGHT, WIDTH, 3),
        "albedo": floats(HEIGHT, WIDTH, 3),
        "uv": floats(HEIGHT, WIDTH, 2),
        "alpha": classes(256),
        "face_parts": classes(12),
        "eye_parts": classes(4),
        "dense_landmarks": rng.random((9, 6)),
        "mesh": PosedMesh(floats(7, 3), rng.integers(7, size=(5, 3), dtype=np.int32)),
    }
    landmarks = rng.uniform(-3, WIDTH, (70, 2)).round(5)
    image = np.random.default_rng([index, noise]).integers(256, size=(HEIGHT, WIDTH, 3), dtype=np.uint8)
    return Sample(image, Labels(classes(19), landmarks, metadata, extras))


def write_dataset(location, indices, count=None, spec=SPEC):
    store = open_store(location)
    records = [store_sample(store, spec, index, make_sample(index), "CPU") for index in indices]
    write_manifest(store, spec, count or len(records), records, usage=USAGE)
    return records


def snapshot(store):
    return {entry.key: store.get(entry.key) for entry in store.list()}
