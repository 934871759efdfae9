"""The person in a scene, posed and dressed: all that doesn't depend on the camera's place or the light."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from farm.assets.library import Picks
from farm.assets.scenes import garments, skins
from farm.faces.expression import draw_expression
from farm.faces.eyes import build_eyes
from farm.faces.hair.groom import grow_hair
from farm.faces.identity import draw_identity, draw_learnt_identity
from farm.faces.mouth import build_mouth
from farm.faces.rig import Body, pose_body, shape_figure
from farm.faces.scene import Attributes, Mesh, Strands
from farm.faces.skin.makeup import draw_makeup
from farm.faces.skin.pigment import draw_complexion
from farm.faces.skin.surface import Coverings, build_skin
from farm.faces.stage.eye_tracker import infrared_albedo
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.faces.wardrobe.outfit import dress
from farm.geometry.arrays import Floats
from farm.spec.dataset import DatasetSpec

SUBJECT_ASPECTS = {"expression", "gaze", "pose", "hair", "makeup", "wardrobe"}  # of those that can vary
LARGEST_MAP = 2048
BARE_FACE = {"headwear": "none", "facewear": "none", "eyewear": "none"}


@dataclass(frozen=True, eq=False)
class Subject:
    body: Body
    anatomy: tuple[Mesh, ...]  # the skin first
    clothes: tuple[Mesh, ...]
    strands: tuple[Strands, ...]
    skin_colour: Floats
    attributes: Attributes


def map_size_for(side: int) -> int:
    """The side of the skin's maps, for an image with a shorter side of some pixels."""
    return LARGEST_MAP if side > 768 else 1024 if side > 256 else 512


def _head_and_neck(skin: Mesh) -> Mesh:
    """The skin down to a smooth line round the base of the neck."""
    face = template()
    x, y, z = face.vertices.T
    above = y + 0.15 + 0.4 * (z + 0.085).clip(max=0.05) - 2 * x**2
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


def build_subject(spec: DatasetSpec, streams: Callable[[str], Stream]) -> Subject:
    close_up = spec.camera.kind == "eye"
    picks = Picks(spec.assets)
    if basis := picks.draw("identity", streams("identity")):
        identity = draw_learnt_identity(spec.identity, basis, streams("identity"))
    else:
        identity = draw_identity(spec.identity, streams("identity"))
    figure = shape_figure(identity, streams("identity"))
    complexion = draw_complexion(spec.skin, identity, streams("skin"))
    if textures := picks.draw("skin", streams("skin")):
        figure, complexion = skins.displaced(figure, textures), skins.complexion_of(textures)
    recording = picks.draw("expression", streams("expression"))
    frames = recording["weights"] if recording else None
    expression = draw_expression(spec.expression, streams("expression"), spec.gaze, streams("gaze"), frames)
    body = pose_body(figure, expression, spec.pose, streams("pose"))
    makeup = draw_makeup(spec.makeup, identity, streams("makeup"))
    wardrobe = spec.wardrobe
    if close_up:
        complexion = replace(complexion, colour=infrared_albedo(complexion.colour))
        wardrobe = wardrobe.model_copy(update=BARE_FACE)  # the tracker sits where these would
    kinds = [kind for kind in garments.CLASSES if not (close_up and kind in BARE_FACE)]
    brought = {kind: garment for kind in kinds if (garment := picks.draw(kind, streams("wardrobe")))}
    wardrobe = wardrobe.model_copy(update=dict.fromkeys(brought, "none"))
    outfit = garments.wear(dress(wardrobe, body, streams("wardrobe")), body, brought)
    groom = grow_hair(
        spec,
        body,
        outfit,
        streams("hair"),
        skin_tone=complexion.tone,
        mascara=makeup.mascara,
        picks=picks,
    )

    map_size = LARGEST_MAP if close_up else map_size_for(min(spec.width, spec.height))
    coverings = Coverings(makeup, streams("makeup"), groom.roots)
    skin = build_skin(
        spec.skin, body, complexion, coverings, streams("skin"), map_size=map_size, textures=textures
    )
    eyes = build_eyes(
        spec.eyes, body, streams("eyes"), map_size=1024 if close_up else map_size // 4, infrared=close_up
    )
    anatomy = (
        skin if outfit.has_top else _head_and_neck(skin),
        *eyes.meshes,
        *build_mouth(body, streams("mouth")),
    )

    attributes = {
        **identity.attributes,
        "expression": expression.kind,
        "skin_tone": complexion.tone,
        "freckles": complexion.freckles,
        **eyes.attributes,
        **makeup.attributes,
        **groom.attributes,
        **outfit.attributes,
        **picks.attributes,
    }
    return Subject(body, anatomy, outfit.meshes, groom.strands, complexion.colour, attributes)
