"""Short names for what is rendered, the same for every attempt at it."""

import hashlib

from farm.datasets.codecs import encode_json
from farm.faces.version import GENERATOR_VERSION, asset_digests
from farm.spec.dataset import DatasetSpec


def dataset_fingerprint(spec: DatasetSpec) -> str:
    """Equal for specs that give the same images, whatever their count, labels and scheduling."""
    if spec.seed is None:
        raise ValueError("A spec has no fingerprint until its seed is drawn")
    fields = spec.model_dump(mode="json", include=set(DatasetSpec.model_fields) - {"labels"})
    fields["size"] = [spec.width, spec.height]
    return _digest(encode_json({"spec": fields, "generator": GENERATOR_VERSION, "assets": asset_digests()}))


def scene_fingerprint(spec: DatasetSpec, index: int) -> str:
    return _digest(f"{dataset_fingerprint(spec)}/{index}".encode())


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
