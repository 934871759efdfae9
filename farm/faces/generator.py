"""A scene as a pure function of the spec, its seed and the index."""

from dataclasses import dataclass, replace

from farm.faces.expression import draw_expression
from farm.faces.eyes import build_eyes
from farm.faces.hair.groom import grow_hair
from farm.faces.identity import draw_identity
from farm.faces.mouth import build_mouth
from farm.faces.rig import Body, pose_body, shape_figure
from farm.faces.scene import Attributes, Mesh, Set
from farm.faces.skin.makeup import draw_makeup
from farm.faces.skin.pigment import draw_complexion
from farm.faces.skin.surface import Coverings, build_skin
from farm.faces.stage.staging import Staging, set_stage
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.faces.wardrobe.outfit import dress
from farm.spec.dataset import DatasetSpec


@dataclass(frozen=True, eq=False)
class Scene:
    index: int
    subject: int
    set: Set
    body: Body
    anatomy: tuple[Mesh, ...]  # those of the set's meshes that are the person, the skin first
    staging: Staging
    attributes: Attributes


def _head_and_neck(skin: Mesh) -> Mesh:
    """The skin down to a smooth line round the base of the neck."""
    face = template()
    above = face.vertices[:, 1] + 0.165 + 0.42 * (face.vertices[:, 2] + 0.075).clip(max=0.04)
    kept = (above[face.triangles] > 0).any(axis=1)
    vertices = skin.vertices.copy()
    for first, second in ((0, 1), (1, 2), (2, 0), (1, 0), (2, 1), (0, 2)):
        # A vertex beyond the line slides back to it along an edge.
        inner, outer = face.triangles[:, first], face.triangles[:, second]
        crossing = (above[inner] > 0) & (above[outer] <= 0)
        inner, outer = inner[crossing], outer[crossing]
        share = (above[inner] / (above[inner] - above[outer]))[:, None]
        vertices[outer] = skin.vertices[inner] * (1 - share) + skin.vertices[outer] * share
    return replace(skin, vertices=vertices, triangles=face.triangles[kept], uv=face.uv[kept])


def generate(spec: DatasetSpec, index: int) -> Scene:
    if spec.seed is None:
        raise ValueError("a scene needs a spec whose seed is set")
    seed, subject = spec.seed, index // spec.variations.count

    def streams(aspect: str) -> Stream:
        return Stream((seed, index if aspect in spec.variations.vary else subject, aspect))

    identity = draw_identity(spec.identity, streams("identity"))
    figure = shape_figure(identity, streams("identity"))
    expression = draw_expression(spec.expression, streams("expression"), spec.gaze, streams("gaze"))
    body = pose_body(figure, expression, spec.pose, streams("pose"))
    complexion = draw_complexion(spec.skin, identity, streams("skin"))
    makeup = draw_makeup(spec.makeup, identity, streams("makeup"))
    outfit = dress(spec.wardrobe, body, streams("wardrobe"))
    groom = grow_hair(spec, body, outfit, streams("hair"), skin_tone=complexion.tone, mascara=makeup.mascara)

    close_up = spec.camera.kind == "eye"
    side = min(spec.width, spec.height)
    map_size = 2048 if close_up or side > 768 else 1024 if side > 256 else 512
    coverings = Coverings(makeup, streams("makeup"), groom.roots)
    skin = build_skin(spec.skin, body, complexion, coverings, streams("skin"), map_size=map_size)
    eyes = build_eyes(
        spec.eyes, body, streams("eyes"), map_size=1024 if close_up else map_size // 4, infrared=close_up
    )
    anatomy = (
        skin if outfit.has_top else _head_and_neck(skin),
        *eyes.meshes,
        *build_mouth(body, streams("mouth")),
    )

    staging = set_stage(spec, body, complexion.colour, streams)
    attributes = {
        **identity.attributes,
        "expression": expression.kind,
        "skin_tone": complexion.tone,
        "freckles": complexion.freckles,
        **eyes.attributes,
        **makeup.attributes,
        **groom.attributes,
        **outfit.attributes,
        **staging.attributes,
    }
    meshes = (*anatomy, *outfit.meshes, *staging.occluders)
    return Scene(
        index,
        subject,
        Set(meshes, groom.strands, staging.camera, staging.lighting),
        body,
        anatomy,
        staging,
        attributes,
    )
