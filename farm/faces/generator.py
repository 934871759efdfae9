"""A scene as a pure function of the spec, its seed and the index."""

from dataclasses import dataclass

from farm.faces.rig import Body
from farm.faces.scene import Attributes, Mesh, Set
from farm.faces.stage.staging import Staging, set_stage
from farm.faces.streams import Stream
from farm.faces.subject import SUBJECT_ASPECTS, Subject, build_subject
from farm.spec.dataset import DatasetSpec

# Further views and lights of a person come next in a job, and get the very same arrays.
_last_subject: dict[object, Subject] = {}


@dataclass(frozen=True, eq=False)
class Scene:
    index: int
    subject: int
    set: Set
    body: Body
    anatomy: tuple[Mesh, ...]  # those of the set's meshes that are the person, the skin first
    staging: Staging
    attributes: Attributes


def holds_subject(spec: DatasetSpec) -> bool:
    """Whether a person's images all show the same meshes and strands."""
    return spec.variations.count > 1 and SUBJECT_ASPECTS.isdisjoint(spec.variations.vary)


def generate(spec: DatasetSpec, index: int, *, scalp_strands: int | None = None) -> Scene:
    """`scalp_strands` replaces the number that suits the size, for benchmarks."""
    if spec.seed is None:
        raise ValueError("a scene needs a spec whose seed is set")
    seed, number = spec.seed, index // spec.variations.count

    def streams(aspect: str) -> Stream:
        return Stream((seed, index if aspect in spec.variations.vary else number, aspect))

    key = (
        spec.model_dump_json(),
        number if holds_subject(spec) else index,
        scalp_strands,
    )
    subject = _last_subject.get(key)
    if subject is None:
        _last_subject.clear()
        subject = _last_subject[key] = build_subject(spec, streams, scalp_strands)
    staging = set_stage(spec, subject.body, subject.skin_colour, streams)
    meshes = (*subject.anatomy, *subject.clothes, *staging.occluders)
    film_set = Set(meshes, subject.strands, staging.camera, staging.lighting)
    attributes = {**subject.attributes, **staging.attributes}
    return Scene(index, number, film_set, subject.body, subject.anatomy, staging, attributes)
