"""A scene as a pure function of the spec, its seed and the index."""

from dataclasses import dataclass

import numpy as np

from farm.designs.studio import studio_scene
from farm.faces.rig import Body
from farm.faces.scene import Head, Set
from farm.faces.scene import Scene as Scene
from farm.faces.stage.staging import set_stage
from farm.faces.streams import Stream
from farm.faces.subject import SUBJECT_ASPECTS, Subject, build_subject
from farm.faces.template import EXPRESSION_NAMES, template
from farm.geometry.meshes import vertex_normals
from farm.spec.dataset import DatasetSpec

# Further views and lights of a person come next in a job, and get the very same arrays.
_last_subject: dict[object, Subject] = {}


@dataclass(frozen=True, eq=False, kw_only=True)
class Portrait(Scene):
    body: Body


def holds_subject(spec: DatasetSpec) -> bool:
    """Whether images in a row show the same meshes and strands."""
    if spec.design:
        return spec.run_length > 1
    return spec.variations.count > 1 and SUBJECT_ASPECTS.isdisjoint(spec.variations.vary)


def _head(body: Body) -> Head:
    face = template()
    on_skin = body.vertices[face.landmarks]
    return Head(
        rotation=body.head_rotation,
        origin=body.with_head(np.zeros(3)),
        vertices=body.vertices,
        triangles=face.triangles,
        landmarks=np.concatenate([on_skin[:68], body.pupils, on_skin[68:]]),
        normals=np.insert(vertex_normals(body.vertices, face.triangles)[face.landmarks], [68, 68], 0, axis=0),
        eye_centres=np.array([body.with_eye(side, np.zeros(3)) for side in (0, 1)]),
        sight=body.eye_rotations[..., 2] @ body.head_rotation.T,
        gaze=body.expression.gaze,
        expression=dict(zip(EXPRESSION_NAMES, body.expression.weights.tolist(), strict=True)),
    )


def generate(spec: DatasetSpec, index: int) -> Scene:
    if spec.seed is None:
        raise ValueError("a scene needs a spec whose seed is set")
    if spec.axes:
        return studio_scene(spec, index)
    seed, number = spec.seed, index // spec.variations.count

    def streams(aspect: str) -> Stream:
        return Stream((seed, index if aspect in spec.variations.vary else number, aspect))

    key = spec.model_dump_json(), number if holds_subject(spec) else index
    subject = _last_subject.get(key)
    if subject is None:
        _last_subject.clear()
        subject = _last_subject[key] = build_subject(spec, streams)
    staging = set_stage(spec, subject.body, subject.skin_colour, streams)
    meshes = (*subject.anatomy, *subject.clothes, *staging.occluders)
    return Portrait(
        index=index,
        subject=number,
        set=Set(meshes, subject.strands, staging.camera, staging.lighting),
        camera=staging.camera,
        head=_head(subject.body),
        anatomy=subject.anatomy,
        staging=staging,
        attributes={**subject.attributes, **staging.attributes},
        body=subject.body,
    )
