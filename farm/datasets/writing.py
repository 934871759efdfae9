"""Puts samples into a dataset, so that a late or doubled attempt changes no published byte.

The image goes first and decides the sample's device. Whoever finds a file already there adopts it.
"""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farm.datasets import codecs
from farm.datasets.fingerprint import scene_fingerprint
from farm.datasets.layout import ALWAYS, KINDS, file_name, kinds_with
from farm.datasets.records import Checksum, SampleRecord
from farm.sample import BadSample, Labels, Sample
from farm.spec.dataset import DatasetSpec
from farm.store import Missing, Store, StoreUnavailable

# Two processors may round differently. Two scenes differ by far more.
_SAME_PIXEL = 0.01
_SAME_METRE = 1e-5

_FINGERPRINT = "facefarm:fingerprint"
_DEVICE = "facefarm:device"
_PIXELS = "facefarm:pixels"
_REPLACES = "facefarm:replaces"


class ForeignFile(BadSample):
    """A sample's name is taken by a file that is not this scene's."""


class NotReproduced(BadSample):
    """This generator does not give the stored landmarks, so it must not touch the sample."""


def store_sample(store: Store, spec: DatasetSpec, index: int, sample: Sample, device: str) -> SampleRecord:
    """Create a sample's files. The record describes what the store holds, whoever wrote it."""
    fingerprint = scene_fingerprint(spec, index)
    values = _label_values(spec, sample.labels)
    name = file_name(index, "image")
    image = _encode_image(sample.image, fingerprint, device)
    if not store.create(name, image):
        image = _read_taken(store, name)
        stamp = _stamp(image, fingerprint)
        if stamp is None:
            raise ForeignFile(f"{store.url}/{name} is in the way: it is not this scene's image")
        device = stamp[_DEVICE]
    values["metadata"] = _stamped(sample.labels, fingerprint, device)
    return SampleRecord(index, device, {name: Checksum.of(image), **_add_labels(store, index, values)})


def relabel_sample(store: Store, spec: DatasetSpec, labels: Labels, stored: SampleRecord) -> SampleRecord:
    """Add the files of `spec.labels` that the sample lacks. The record has the old files and the new."""
    _require_same_scene(store, labels, stored)

    def is_there(name: str) -> bool:
        with suppress(Missing):
            return name in stored.files and store.size(name) >= 0
        return False

    values = {
        kind: value
        for kind, value in _label_values(spec, labels).items()
        if kind not in ALWAYS and not is_there(file_name(stored.index, kind))
    }
    return SampleRecord(stored.index, stored.device, stored.files | _add_labels(store, stored.index, values))


def repair_sample(
    store: Store, spec: DatasetSpec, sample: Sample, device: str, stored: SampleRecord
) -> SampleRecord:
    """Replace those of a sample's files that no longer match `stored`, and no others."""
    _require_same_scene(store, sample.labels, stored)
    fingerprint = scene_fingerprint(spec, stored.index)
    values = _label_values(spec, sample.labels)
    image, device = _repair_image(store, sample.image, fingerprint, device, stored)
    values["metadata"] = _stamped(sample.labels, fingerprint, device)

    files = stored.files | {file_name(stored.index, "image"): Checksum.of(image)}
    for kind, value in values.items():
        name = file_name(stored.index, kind)
        found = _read(store, name)
        outdated = kind == "metadata" and device != stored.device
        if found is None or outdated or Checksum.of(found) != stored.files.get(name):
            data = KINDS[kind].encode(value)
            if found != data and not _put_over(store, name, found, data):
                data = _read_taken(store, name)
            files[name] = Checksum.of(data)
    return SampleRecord(stored.index, device, files)


def _repair_image(
    store: Store, pixels: NDArray[np.uint8], fingerprint: str, device: str, stored: SampleRecord
) -> tuple[bytes, str]:
    name = file_name(stored.index, "image")
    expected = stored.files[name]
    image = _encode_image(pixels, fingerprint, device)
    if Checksum.of(image) != expected:
        # The mark lets another attempt at this repair tell a mended image from a damaged one.
        image = _encode_image(pixels, fingerprint, device, {_REPLACES: expected.sha256})
    while True:
        found = _read(store, name)
        if found is not None:
            if Checksum.of(found) == expected:
                return found, stored.device
            stamp = _stamp(found, fingerprint)
            if stamp and stamp.get(_REPLACES) == expected.sha256:
                return found, stamp[_DEVICE]
        if _put_over(store, name, found, image):
            return image, device


def _label_values(spec: DatasetSpec, labels: Labels) -> dict[str, Any]:
    given: dict[str, Any] = {
        "segmentation": labels.segmentation,
        "landmarks": labels.landmarks,
        "metadata": labels.metadata,
        **{str(label): value for label, value in labels.extras.items()},
    }
    if lacking := [label for label in spec.labels if label not in given]:
        raise BadSample(f"The renderer gave no {', '.join(lacking)}")
    values = {kind: given[kind] for kind in kinds_with(spec.labels) if kind != "image"}
    return values | {"rig": labels.rig} if labels.rig else values


def _stamped(labels: Labels, fingerprint: str, device: str) -> dict[str, Any]:
    return {**labels.metadata, "fingerprint": fingerprint, "device": device}


def _add_labels(store: Store, index: int, values: Mapping[str, Any]) -> dict[str, Checksum]:
    files = {}
    for kind, value in values.items():
        name, data = file_name(index, kind), KINDS[kind].encode(value)
        if not store.create(name, data):
            ours, data = data, _read_taken(store, name)
            if data != ours and not _same_label(kind, data, ours):
                raise ForeignFile(f"{store.url}/{name} is in the way: it is not this scene's {kind}")
        files[name] = Checksum.of(data)
    return files


def _same_label(kind: str, theirs: bytes, ours: bytes) -> bool:
    """Whether two files hold one label, but for rounding, which can also flip a few pixels on edges."""
    try:
        found, made = KINDS[kind].decode(theirs), KINDS[kind].decode(ours)
        if kind == "metadata":
            return all(found[key] == made[key] for key in ("fingerprint", "device"))
        if kind == "mesh":
            found, made = found.vertices, made.vertices
        if kind == "rig":
            found, made = found["neutral"] + found["deltas"], made["neutral"] + made["deltas"]
        return bool(found.shape == made.shape and np.isclose(found, made, atol=1e-3).mean() > 0.999)
    except codecs.UNREADABLE:
        return False


def _require_same_scene(store: Store, labels: Labels, stored: SampleRecord) -> None:
    def intact(kind: str) -> Any:
        name = file_name(stored.index, kind)
        data = _read(store, name)
        return KINDS[kind].decode(data) if data and Checksum.of(data) == stored.files[name] else None

    name = file_name(stored.index, "landmarks")
    if Checksum.of(codecs.encode_points(labels.landmarks)) == stored.files[name]:
        return
    if (landmarks := intact("landmarks")) is not None:
        same = np.allclose(landmarks, labels.landmarks, rtol=0, atol=_SAME_PIXEL)
    elif (metadata := intact("metadata")) is not None:
        same = np.allclose(metadata["landmarks_3d"], labels.metadata["landmarks_3d"], 0, _SAME_METRE)
    else:
        same = False
    if not same:
        raise NotReproduced(
            f"The landmarks made here differ from those recorded for {name}, so the sample was left alone. "
            "Use the release and the assets that the manifest names"
        )


def _encode_image(
    pixels: NDArray[np.uint8], fingerprint: str, device: str, more: Mapping[str, str] | None = None
) -> bytes:
    stamp = {_FINGERPRINT: fingerprint, _DEVICE: device, _PIXELS: _pixel_digest(pixels)}
    return codecs.encode_png(pixels, {**stamp, **(more or {})})


def _stamp(image: bytes, fingerprint: str) -> dict[str, str] | None:
    """An image's text chunks, if it shows this scene and its pixels are as they were written."""
    try:
        stamp = codecs.png_text(image)
        whole = stamp[_PIXELS] == _pixel_digest(codecs.decode_png(image)) and _DEVICE in stamp
        return stamp if whole and stamp[_FINGERPRINT] == fingerprint else None
    except codecs.UNREADABLE:
        return None


def _pixel_digest(pixels: NDArray[np.uint8]) -> str:
    return hashlib.sha256(pixels.tobytes()).hexdigest()[:32]


def _put_over(store: Store, name: str, found: bytes | None, data: bytes) -> bool:
    return store.create(name, data) if found is None else store.swap(name, found, data)


def _read(store: Store, name: str) -> bytes | None:
    try:
        return store.get(name)
    except Missing:
        return None


def _read_taken(store: Store, name: str) -> bytes:
    if (data := _read(store, name)) is None:
        raise StoreUnavailable(f"{store.url}/{name} is taken, yet can't be read")
    return data
