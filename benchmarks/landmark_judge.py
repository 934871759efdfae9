"""Holds a dataset's landmarks against MediaPipe's: `python benchmarks/landmark_judge.py DIR`.

It imports nothing of ours, as mediapipe 0.10.21 needs Python 3.12 or older and so an environment of its own.
"""

import json
import sys
from pathlib import Path

import mediapipe  # type: ignore[import-not-found]
import numpy as np
from PIL import Image

IMAGES, WIDEST_YAW = 200, 45
# iBUG's points, and the same places in MediaPipe's mesh.
PARTS = {
    "eyes": {36: 33, 37: 160, 38: 158, 39: 133, 40: 153, 41: 144, 42: 362, 43: 385, 44: 387, 45: 263, 46: 373, 47: 380},
    "nose": {27: 168, 28: 197, 29: 5, 30: 4, 31: 98, 33: 2, 35: 327},
    "mouth": {48: 61, 50: 37, 51: 0, 52: 267, 54: 291, 56: 314, 57: 17, 58: 84, 62: 13, 66: 14},
}  # fmt: skip


def main(folder: Path) -> None:
    def eligible(path: Path) -> bool:
        sample = json.loads(path.read_text())
        return bool(
            abs(sample["head_pose"]["yaw"]) <= WIDEST_YAW and sample["attributes"]["facewear"] == "none"
        )

    stems = [path.stem for path in sorted(folder.glob("[0-9]*.json")) if eligible(path)][:IMAGES]
    judge = mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=True, refine_landmarks=True)
    errors: dict[str, list[float]] = {part: [] for part in PARTS}
    for stem in stems:
        image = Image.open(folder / f"{stem}.png")
        for face in judge.process(np.asarray(image)).multi_face_landmarks or []:
            theirs = np.array([(point.x, point.y) for point in face.landmark]) * image.size - 0.5
            ours = np.loadtxt(folder / f"{stem}_ldmks.txt")
            for part, pairs in PARTS.items():
                gaps = np.linalg.norm(ours[list(pairs)] - theirs[list(pairs.values())], axis=1)
                errors[part].append(gaps.mean() / np.linalg.norm(ours[36] - ours[45]))
    print(f"found {len(errors['eyes'])} of {len(stems)} faces")
    for part, values in errors.items():
        print(f"{part}: median {np.median(values):.1%} of the distance between the outer eye corners")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
