"""Grows hair along a groom that was made on the template."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from farm.classes import FaceClass
from farm.faces.hair.colour import Colouring
from farm.faces.hair.fibres import Texture, multiply, nearest
from farm.faces.hair.follicles import plant, template_places
from farm.faces.hair.headspace import HIDDEN, HeadSpace
from farm.faces.hair.scalp import BREADTH, FULL_SCALP, MOST_POINTS, MOST_STRANDS
from farm.faces.scene import Strands
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.geometry.arrays import Floats, ramp

HANGS_BELOW = -40.0  # mm; lower than this, scalp hair follows gravity and not the head


@dataclass(frozen=True, eq=False)
class Grown:
    strands: list[Strands]
    tint: Floats  # by vertex, as `Scalp.tint`


def grow_groom(
    points: Floats, face_class: FaceClass, space: HeadSpace, colouring: Colouring, stream: Stream, side: int
) -> Grown:
    """The groom's strands are guides, so that a sparse one fills out and a dense one costs what the size needs."""
    face, places, on_scalp = template(), template_places(), face_class == FaceClass.HAIR
    guides = points * np.float32(1000)
    outer = np.flatnonzero((face.eye_ring > 4) & (face.mouth_ring > 5) & (face.ear < 0.3))
    under = outer[nearest(places[outer], guides[:, 0])]
    normals = face.normals[under]
    roots = guides[:, 0] - normals * np.einsum("sj,sj->s", guides[:, 0] - places[under], normals)[:, None]
    tree = KDTree(roots)
    reach = float(np.clip(np.median(tree.query(roots, k=5)[0][:, -1]), 1.5, 25))

    def density(at: Floats) -> Floats:
        return ramp(np.minimum(tree.query(at, distance_upper_bound=reach)[0], reach), reach, 0.6 * reach)

    region = np.zeros(len(places), bool)
    region[outer] = np.isfinite(tree.query(places[outer], distance_upper_bound=reach + 8)[0])
    tint = 0.75 * density(places) * region

    guides = guides + (roots - guides[:, 0] + space.skin[under] - places[under])[:, None]
    if on_scalp:
        drop = (np.minimum(guides[:, :1, 1], HANGS_BELOW) - guides[..., 1]).clip(0)
        guides = guides + (drop**2 / (drop + 40))[..., None] * (space.down - (0, -1, 0))
    length = guides.shape[1]
    full = min(MOST_STRANDS, MOST_POINTS / length) * (1 if on_scalp else 0.4)
    follicles = plant(region, density, int(full * np.clip(side / 512, 0.2, 3)), stream.rng("follicles"))
    if not len(follicles):
        return Grown([], tint)
    # Hairs keep as close to their guide as the guides are to one another.
    texture = Texture(length, clump=0.25, ragged=0.1, frizz=min(0.08 * reach, 0.6), flyaways=0.004)
    streaks = stream.rng("streaks").normal(size=len(guides))
    which = tree.query(follicles.places)[1]
    fibres = multiply(guides, streaks, which, follicles.read(space.skin), texture, stream)

    width = float(np.abs(fibres.points[..., 0]).max())
    obstacles = space.obstacles(
        space.room(over_masks=on_scalp),
        margin=min(max(width - 70, float(fibres.points[..., 1].max()) - 110, 45), 150),
        lowest=float(np.clip(fibres.points[..., 1].min(), -450, -90)),
    )
    layers = stream.rng("layers").random((len(follicles), 1), np.float32)
    clearance = (fibres.lengths > 0) * (0.4 + 1.5 * layers * np.minimum(fibres.lengths / 25, 1))
    shows = np.logical_and.accumulate(obstacles.settle(fibres.points, clearance) > HIDDEN, axis=1)
    fineness = fibres.fineness * np.clip(30 / (fibres.lengths[:, -1] + 0.1), 1, 2.6)
    radius = BREADTH * follicles.area / FULL_SCALP / len(follicles) / 2000
    radii = np.outer(fineness * radius, np.interp(np.linspace(0, 1, length), [0.7, 1], [1, 0.4])) * shows
    kept, colours = shows[:, 1], colouring.paint(fibres, stream.rng("colours"))
    if not kept.any():
        return Grown([], tint)
    name = f"{face_class.name.lower()} asset"
    return Grown(
        [Strands(name, space.to_world(fibres.points[kept]), radii[kept], colours[kept], face_class)], tint
    )
