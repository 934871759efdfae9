"""COCO: one file of faces with keypoints, and one of the face parts' masks."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farm.classes import FaceClass
from farm.datasets.export.stored import SplitWriter, StoredSample
from farm.datasets.layout import ALWAYS, file_name

_AROUND_THE_FACE = ("BACKGROUND", "RIGHT_EAR", "LEFT_EAR", "NECK", "HAIR", "CLOTHING", "HEADWEAR", "IGNORE")
_IS_FACE = np.zeros(256, np.bool_)
_IS_FACE[[part for part in FaceClass if part.name not in _AROUND_THE_FACE]] = True
_KEYPOINT_NAMES = [*(f"ibug_{number}" for number in range(1, 69)), "right_pupil", "left_pupil"]
_UNLABELLED, _HIDDEN, _VISIBLE = 0, 1, 2


class CocoWriter(SplitWriter):
    kinds = ALWAYS
    instructions = """\
COCO, with a folder of images a split. An image's id is the sample's index.
`annotations/keypoints_SPLIT.json` has one face an image, with its box, its mask and 70 keypoints. A keypoint
is flagged 2 if it is visible, 1 if it is hidden and 0 if it is outside the image.
`annotations/instances_SPLIT.json` has a mask and a box for each class in view, under the class ids below.
As COCO has it, a box is measured from the image's corner, and a keypoint from the centre of the first pixel.

```python
from pycocotools.coco import COCO

coco = COCO("annotations/keypoints_train.json")
for face in coco.anns.values():
    mask, landmarks = coco.annToMask(face), face["keypoints"]
```"""

    def open(self) -> None:
        (self.folder / self.split).mkdir()
        (self.folder / "annotations").mkdir(exist_ok=True)
        self._images, self._faces, self._parts = (_JsonList(self.folder) for _ in range(3))
        self._part_names = {
            number: name
            for number, name in self.manifest.classes.items()
            if number not in (FaceClass.BACKGROUND, FaceClass.IGNORE)
        }

    def add(self, sample: StoredSample) -> None:
        name, classes = file_name(sample.index, "image"), sample.decode("segmentation")
        height, width = classes.shape
        (self.folder / self.split / name).write_bytes(sample.files["image"])
        self._images.append({"id": sample.index, "file_name": name, "width": width, "height": height})

        def annotate(into: _JsonList, category: int, mask: NDArray[np.bool_], **more: Any) -> None:
            ids = {"id": into.length + 1, "image_id": sample.index, "category_id": category}
            into.append(ids | _region(mask) | more)

        annotate(self._faces, 1, _IS_FACE[classes], **_keypoints(sample, width, height))
        for number in self._part_names:
            if (mask := classes == number).any():
                annotate(self._parts, number, mask)

    def close(self) -> None:
        face = {
            "id": 1,
            "name": "face",
            "supercategory": "face",
            "keypoints": _KEYPOINT_NAMES,
            "skeleton": [],
        }
        parts = [
            {"id": number, "name": name, "supercategory": "face"} for number, name in self._part_names.items()
        ]
        self._write("keypoints", [face], self._faces)
        self._write("instances", parts, self._parts)
        for spooled in (self._images, self._faces, self._parts):
            spooled.file.close()

    def _write(self, task: str, categories: list[dict[str, Any]], annotations: "_JsonList") -> None:
        info = {"description": "Synthetic faces rendered by Facefarm", "version": self.manifest.fingerprint}
        with (self.folder / "annotations" / f"{task}_{self.split}.json").open("wb") as file:
            file.write(json.dumps({"info": info, "licenses": [], "categories": categories})[:-1].encode())
            for key, spooled in ((b"images", self._images), (b"annotations", annotations)):
                file.write(b', "%b": [\n' % key)
                spooled.file.seek(0)
                shutil.copyfileobj(spooled.file, file)
                file.write(b"\n]")
            file.write(b"}\n")


class _JsonList:
    """The items of a JSON list, kept on the disk."""

    def __init__(self, folder: Path) -> None:
        self.file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115  The writer closes it.
        self.length = 0

    def append(self, item: dict[str, Any]) -> None:
        self.file.write((b",\n" if self.length else b"") + json.dumps(item, separators=(",", ":")).encode())
        self.length += 1


def _keypoints(sample: StoredSample, width: int, height: int) -> dict[str, Any]:
    keypoints: list[float] = []
    for (x, y), visible in zip(
        sample.decode("landmarks").tolist(), sample.metadata["landmarks_visible"], strict=True
    ):
        inside = -0.5 <= x < width - 0.5 and -0.5 <= y < height - 0.5
        keypoints += (x, y, _VISIBLE if visible else _HIDDEN) if inside else (0, 0, _UNLABELLED)
    return {"keypoints": keypoints, "num_keypoints": sum(flag != _UNLABELLED for flag in keypoints[2::3])}


def _region(mask: NDArray[np.bool_]) -> dict[str, Any]:
    columns, rows = (np.flatnonzero(mask.any(axis)).tolist() for axis in (0, 1))
    box = (
        [columns[0], rows[0], columns[-1] - columns[0] + 1, rows[-1] - rows[0] + 1] if rows else [0, 0, 0, 0]
    )
    segmentation = {"size": list(mask.shape), "counts": _run_lengths(mask)}
    return {"bbox": box, "area": int(np.count_nonzero(mask)), "segmentation": segmentation, "iscrowd": 0}


def _run_lengths(mask: NDArray[np.bool_]) -> str:
    """COCO's compressed RLE: runs down the columns, zeros first, as signed numbers of five bits a letter."""
    flat = mask.ravel(order="F")
    runs = np.diff(np.flatnonzero(np.diff(flat, prepend=False)), prepend=0, append=flat.size)
    runs[3:] -= runs[1:-2].copy()
    letters = bytearray()
    for run in runs.tolist():
        while not -16 <= run < 16:
            letters.append(48 + 32 + (run & 31))
            run >>= 5
        letters.append(48 + (run & 31))
    return letters.decode()
