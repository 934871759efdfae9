"""Gathers a scene's labels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from farm.classes import FaceClass
from farm.faces.scene import Scene
from farm.geometry.arrays import Bools, Bytes, Floats
from farm.imaging.lens_projection import project
from farm.labels import maps
from farm.labels.checks import check_labels
from farm.labels.view import View
from farm.sample import Labels, PosedMesh
from farm.spec.dataset import DatasetSpec, Label

HIDDEN_BEHIND = 0.003  # metres; a landmark on a lid or a lip is not hidden by that lid or lip
LIFT = 0.0015  # metres off the skin, so that a point on the outline, seen edge-on, is visible
FACING_CAMERA = np.diag([1.0, -1.0, -1.0])  # the head's own axes, as they are when it looks into the camera
DECIMALS = 7


def _plain(values: Floats | float) -> Any:
    return (np.round(np.asarray(values, float), DECIMALS) + 0.0).tolist()


def _visible(view: View, points: Floats, normals: Floats, segmentation: Bytes, depth: Floats) -> Bools:
    camera = view.camera
    pixels = np.round(camera.project(points)).astype(int)
    inside = (points[:, 2] > 0) & ((pixels >= 0) & (pixels < (camera.width, camera.height))).all(axis=1)
    if camera.lens:
        inside &= camera.lens.holds(points[:, :2] / points[:, 2:])
    columns, rows = np.where(inside[:, None], pixels, 0).T
    under_hair = np.isin(segmentation[rows, columns], (FaceClass.HAIR, FaceClass.BEARD)) & (
        depth[rows, columns] < points[:, 2]
    )
    lifted = points + LIFT * normals
    visible: Bools = (
        inside & ~under_hair & (view.projection.surface_depth(lifted) > lifted[:, 2] - HIDDEN_BEHIND)
    )
    return visible


def _pose_and_gaze(scene: Scene) -> dict[str, Any]:
    camera, head = scene.camera, scene.head
    rotation = camera.rotation @ head.rotation @ FACING_CAMERA
    roll, down, right = Rotation.from_matrix(rotation).as_euler("ZXY", degrees=True)
    gaze = {
        name: {
            "origin": _plain(camera.from_world(head.eye_centres[side])),
            "direction": _plain(camera.rotation @ head.sight[side]),
            "yaw": _plain(head.gaze[side, 0]),
            "pitch": _plain(head.gaze[side, 1]),
        }
        for side, name in enumerate(("right", "left"))
    }
    pose = {"yaw": -right, "pitch": -down, "roll": roll, "rotation": rotation}
    pose["translation"] = camera.from_world(head.origin)
    return {"head_pose": {name: _plain(value) for name, value in pose.items()}, "gaze": gaze}


def _from_rest(scene: Scene) -> dict[str, Any]:
    if scene.offset is None:
        return {}
    rotation, translation = map(_plain, scene.offset)
    offset = {"rotation": rotation, "translation": translation}
    return {"distortion": list(scene.camera.distortion), "offset": offset}


def label_scene(spec: DatasetSpec, scene: Scene, view: View | None = None) -> Labels:
    """A `view` of the set is used, unless the scene's camera has a calibration."""
    camera, head = scene.camera, scene.head
    if view is None or camera.lens:
        view = View(project(camera, scene.set.meshes, scene.set.strands))
    segmentation, depth = maps.segmentation(view), maps.depth(view)
    dense = np.round(camera.from_world(head.landmarks), DECIMALS)
    pixels, visible = (
        camera.project(dense),
        _visible(view, dense, head.normals @ camera.rotation.T, segmentation, depth),
    )
    corner = pixels[:68].min(axis=0)
    metadata = {
        "index": scene.index,
        "seed": spec.seed,
        "subject": scene.subject,
        "camera": {
            "K": _plain(camera.intrinsics),
            "width": camera.width,
            "height": camera.height,
            "rotation": _plain(camera.rotation),
            "translation": _plain(camera.from_world(np.zeros(3))),
            "focus_distance": _plain(camera.focus_distance),
            "aperture_radius": _plain(camera.aperture_radius),
            **_from_rest(scene),
        },
        **scene.notes,
        "landmarks_3d": _plain(dense[:70]),
        "landmarks_visible": visible[:70].tolist(),
        "box": _plain(np.concatenate([corner, pixels[:68].max(axis=0) - corner])),
        **_pose_and_gaze(scene),
        "expression": {name: _plain(weight) for name, weight in head.expression.items()},
        "attributes": {
            name: _plain(v) if isinstance(v, float) else v for name, v in scene.attributes.items()
        },
    }
    brows = [group for group in scene.set.strands if group.face_class in maps.BROWS]
    makers: dict[Label, Callable[[], Any]] = {
        "depth": lambda: depth,
        "normals": lambda: maps.normals(view),
        "albedo": lambda: maps.albedo(view),
        "uv": lambda: maps.uv(view, scene.anatomy[0]),
        "alpha": lambda: maps.alpha(view),
        "eye_parts": lambda: maps.eye_parts(view),
        "face_parts": lambda: maps.segmentation(View(project(camera, scene.anatomy, brows))),
        "dense_landmarks": lambda: np.column_stack([pixels, dense, visible]),
        "mesh": lambda: PosedMesh(
            camera.from_world(head.vertices).astype(np.float32), head.triangles.astype(np.int32)
        ),
    }
    extras = {name: makers[name]() for name in spec.labels}
    labels = Labels(segmentation, pixels[:70].astype(np.float64), metadata, extras, scene.rig)
    check_labels(labels, depth, visible[:70])
    return labels
