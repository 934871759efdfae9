"""A renderer that takes a millisecond, and misbehaves on request.

If FAKE_RENDERER_FOLDER names a folder, renders are noted in its `renders.log`, and its `plan.json` may hold
`seconds` (how long a render takes), `broken` (fail even the known-good scene), `noisy` (no two renders are
alike, as on a GPU), and `raise`, `crash` and `hang`: lists of `[seed, index]`.
"""

import json
import os
import signal
import time
from pathlib import Path

import numpy as np

from farm.sample import DeviceUnavailable, Labels, PosedMesh, Sample


class Director:
    """A test's side of the folder."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.environment = {"FAKE_RENDERER_FOLDER": str(self.folder)}

    def plan(self, **plan):
        draft = self.folder / "plan.draft"
        draft.write_text(json.dumps(plan))
        draft.replace(self.folder / "plan.json")

    def read_plan(self):
        path = self.folder / "plan.json"
        return json.loads(path.read_text()) if path.exists() else {}

    def note(self, seed, index):
        with (self.folder / "renders.log").open("a") as log:
            log.write(
                json.dumps({"seed": seed, "index": index, "pid": os.getpid(), "at": time.time()}) + "\n"
            )

    def renders(self, seed):
        path = self.folder / "renders.log"
        lines = path.read_text().splitlines() if path.exists() else []
        return [render for render in map(json.loads, lines) if render["seed"] == seed]


class FakeRenderer:
    def __init__(self, gpu=False, threads=1):
        folder = os.environ.get("FAKE_RENDERER_FOLDER")
        self.director = Director(folder) if folder else None
        if gpu and not (self.director and self.director.read_plan().get("gpu")):
            raise DeviceUnavailable("No GPU works here")
        self.device = "FAKE GPU" if gpu else "CPU"

    def render(self, spec, index):
        plan = {}
        if self.director:
            self.director.note(spec.seed, index)
            plan = self.director.read_plan()
        print(f"Drawing image {index}", flush=True)
        scene = [spec.seed, index]
        if plan.get("broken") or scene in plan.get("raise", []):
            raise RuntimeError(f"Cannot draw image {index}")
        if scene in plan.get("crash", []):
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(3600 if scene in plan.get("hang", []) else plan.get("seconds", 0))
        labels = self.label(spec, index)
        image = np.random.default_rng(scene).integers(0, 256, (19, 3), dtype=np.uint8)[labels.segmentation]
        if plan.get("noisy"):
            image[0, 0] = list(os.urandom(3))
        return Sample(image, labels, {"render": 0.001})

    def label(self, spec, index):
        rng = np.random.default_rng([spec.seed, index])
        width, height = spec.width, spec.height
        y, x = np.mgrid[:height, :width]
        head = np.hypot(x / width - rng.uniform(0.45, 0.55), y / height - 0.5) < 0.35
        segmentation = np.where(head, np.where(y < 0.3 * height, 13, 1), 0).astype(np.uint8)
        camera = np.array([[width, 0, (width - 1) / 2], [0, width, (height - 1) / 2], [0, 0, 1]])
        points = rng.uniform([-0.2, -0.2, 0.9], [0.2, 0.2, 1.1], (70, 3))
        landmarks = (points @ camera.T)[:, :2] / points[:, 2:]
        metadata = {
            "seed": spec.seed,
            "index": index,
            "subject": index,
            "camera": {"K": camera.tolist()},
            "landmarks_3d": points.tolist(),
            "landmarks_visible": [True] * 70,
            "box": [*landmarks.min(0).tolist(), *np.ptp(landmarks, axis=0).tolist()],
            "head_pose": dict(zip(("yaw", "pitch", "roll"), rng.normal(0, 20, 3).tolist(), strict=True)),
            "attributes": {
                "age": int(rng.integers(18, 80)),
                "sex": str(rng.choice(["female", "male"])),
                "skin_tone": float(rng.random()),
                "expression": str(rng.choice(["neutral", "smile", "frown"])),
                "eyewear": str(rng.choice(["none", "glasses"])),
            },
        }
        plane = head.astype(np.float32)
        extras = {
            "depth": plane,
            "normals": np.dstack([plane] * 3),
            "albedo": np.dstack([plane] * 3),
            "uv": np.dstack([plane] * 2),
            "alpha": head.astype(np.uint8) * 255,
            "face_parts": segmentation,
            "eye_parts": segmentation,
            "mesh": PosedMesh(points.astype(np.float32), np.array([[0, 1, 2]], np.int32)),
            "dense_landmarks": np.column_stack([landmarks, points, np.ones(70)]),
        }
        return Labels(segmentation, landmarks, metadata, {label: extras[label] for label in spec.labels})
