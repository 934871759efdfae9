"""Head scarves and headphones, and the list of all headwear."""

import numpy as np

from farm.faces.scene import Material
from farm.faces.template import template
from farm.faces.wardrobe import hats
from farm.faces.wardrobe.fabrics import BLACK_PLASTIC, EVERYDAY, SOBER, STEEL, Look, plastic
from farm.faces.wardrobe.garment import Garment, Style
from farm.faces.wardrobe.head import AROUND, Head, hull_reach, outer_skin, places
from farm.faces.wardrobe.pieces import (
    MIRROR,
    MM,
    Piece,
    X,
    Y,
    Z,
    bell,
    circle,
    curve,
    grid_normals,
    lathe,
    loft,
    pleats,
    rumpled,
    tube,
    vectors,
)
from farm.faces.wardrobe.torso import ANGLES, blur, neck_level, sample
from farm.geometry.arrays import Floats, mix, ramp, unit
from farm.geometry.noise import noise
from farm.spec.wardrobe import Headwear

_FACE_OPENING = np.array(
    [
        (0, 58, 21),
        (34, 52, 12),
        (59, 25, -10),
        (67, -12, -26),
        (62, -52, -30),
        (46, -88, -23),
        (24, -108, -12),
    ]
)


def _cape(head: Head, collar: Floats, look: Look, cloth: Material) -> Piece:
    share = np.linspace(0, 1, 30)[:, None]
    hem = (
        78
        + look.between("length", 30, 70) * np.cos(ANGLES) ** 2
        + 14 * np.sin(ANGLES + look.between("skew", 0, 6))
    )
    drop = mix(np.array(-46.0), hem, share)
    points = sample(collar, ANGLES, drop)
    # It hangs from the jaw, straighter than the neck's curve.
    points = mix(
        points, mix(points[:1], points[-1:], share[..., None]), 0.4 * bell(share, 0.3, 0.25)[..., None]
    )
    lift = curve(share, [0, 0.12, 0.6, 0.97, 1], [-4, 7, 9, 4, 0])
    cape = Piece(head.from_world(points + grid_normals(points, closed=True) * lift[..., None]), cloth, True)
    return rumpled(cape, look.stream.rng("cape"), 10 * np.sin(np.pi * share) + 1, (10, 1.8))


def hijab(head: Head, look: Look) -> Garment:
    cloth = look.cloth("poplin")
    chin = np.array([[0, -113, -8]])
    outline = np.concatenate([chin, _FACE_OPENING[:0:-1], _FACE_OPENING * MIRROR, chin])
    opening, normals = (line[:-1] for line in head.path(outline, 2.6, 81))
    _, y, z = places().T
    face = (z > np.interp(y, [-113, -90, -50, -10, 25, 58], [-8, -21, -28, -24, -8, 23])) & (y < 58)
    wrapped = (neck_level(places()) > 8) & (y > -165) & (~face | (y < -100)) & (outer_skin() | (z < -50))
    centre = head.skin[template().ear > 0.5].mean(axis=0)

    share = np.linspace(0, 1, 44)[:, None] ** 1.35
    first = unit(opening - centre)
    polar = mix(np.arccos(first[:, 2]), np.array(np.pi), share)
    directions = unit(first * (1, 1, 0)) * np.sin(polar)[..., None] + Z * np.cos(polar)[..., None]
    reach = hull_reach(head.skin[wrapped], centre, directions)
    reach = np.maximum(blur(reach, 1.5), reach - 1) + 4.5
    bun = look.between("bun", 4, 24) * ramp((directions * unit(0.45 * Y - Z)).sum(axis=-1), 0.6, 1)
    slack = look.between("slack", 8, 15) * ramp(directions[..., 1], 0.2, -0.6) * ramp(share, 0, 0.16)
    reach += bun + slack + (np.linalg.norm(opening - centre, axis=1) - reach[0]) * ramp(share, 0.09, 0)
    points = np.concatenate([[opening - 3.2 * normals], centre + directions * reach[..., None]])
    depth = (3.5 + 7 * ramp(first[:, 1], 0.5, -0.6)) * ramp(np.linspace(0, 1, 45)[:, None], 0, 0.15)
    pieces = [
        rumpled(Piece(points, cloth, True), look.stream.rng("hood"), depth, (9, 1.7)),
        tube(opening, normals, 5, 4, cloth, loop=True, sides=6),
    ]
    if head.collar is not None:
        pieces.append(_cape(head, head.collar, look, cloth))
    under = (y > 46) | (z < np.interp(y, [-113, -90, -50, -10, 25, 46], [0, -12, -20, -16, 0, 14]))
    return Garment(pieces, np.where(under, 0, np.inf))


def turban(head: Head, look: Look) -> Garment:
    dome, cloth = head.dome(30, -48, over_ears=True), look.cloth("poplin")
    azimuth, share = circle(96), np.linspace(0, 1, 64)[:, None]
    # The two sides' turns climb to the front, where they cross.
    peak = np.exp(-np.abs(azimuth) / 0.55)
    elevation = mix(0.26 * peak, np.array(np.pi / 2), share)
    turns = (
        share * 9
        - 1.6 * np.cos(azimuth / 2) ** 2 * ramp(share, 0, 0.3)
        + 0.5 * ramp(azimuth, -0.05, 0.05) * np.cos(azimuth / 2)
    )
    ridge = np.abs(np.sin(np.pi * turns)) ** 0.6
    bulk = look.between("bulk", 0.8, 1.2) * curve(share, [0, 0.1, 0.42, 0.75, 1], [0, 8, 22, 17, 13])
    lift = (
        3.5
        + bulk * (1 + 0.45 * peak * np.cos(elevation))
        + 4 * ridge * ramp(share, 0.95, 0.7) * ramp(share, 0, 0.03)
    )
    wraps = hats.crown(
        dome, dome.at(azimuth, elevation, lift), cloth, 0.55 + 0.45 * np.maximum(ridge, ramp(share, 0.7, 0.9))
    )
    return Garment([wraps], np.where(dome.covered, 0, np.inf))


def knot(at: Floats, look: Look, cloth: Material) -> list[Piece]:
    """Tied at the back of the head, with two hanging ends."""
    pieces = [lathe(at, -Z, [(9, -4), (14, 3), (13, 10), (7, 15), (0, 16)], cloth, stretch=0.8)]
    share = np.linspace(0, 1, 12)
    for side in (-1, 1):
        length = look.between(f"end{side}", 55, 85)
        path = at + vectors(side * 26 * share**0.7, -length * share**1.3, -8 - 10 * np.sin(2 * share))
        pieces.append(tube(path, -Z + 0.6 * side * X, curve(share, [0, 0.5, 1], [10, 27, 2]), 4, cloth))
    return pieces


def bandana(head: Head, look: Look) -> Garment:
    dome, cloth = head.dome(look.between("rim", 42, 56), -22), look.cloth("poplin")
    points = dome.at(AROUND, hats.UPWARDS, 4 + 1.5 * (hats.UPWARDS < 0.25))
    # Creases fan out from the knot.
    offsets = points - dome.at(np.array([np.pi]), 0.0)
    creases = pleats(noise(unit(offsets) * (1, 1, 0.1), 0.4, look.stream.rng("creases")))
    points += dome.direction(AROUND, hats.UPWARDS) * (creases * (2.5 - 1.3 * hats.FRONT))[..., None]
    tie = knot(dome.at(np.array([np.pi]), 0.1, 5)[0], look, cloth)
    return hats.over(dome, [hats.crown(dome, points, cloth, 0.8 + 0.2 * creases), *tie])


def headphones(head: Head, look: Look) -> Garment:
    shell, ear = plastic(look.dye, 0.38), template().ear > 0.5
    size, cups, pieces = look.between("size", 0.92, 1.08), [], []
    for side in (1, -1):
        own = head.skin[ear & (side * places()[:, 0] > 0)]
        axis = unit(side * X - 0.12 * Y + 0.1 * Z)
        middle = (own.min(axis=0) + own.max(axis=0)) / 2
        heights = ((own - middle) * axis).sum(axis=1)
        base = middle + axis * (heights.min() - 3)
        depth, radius = float(np.ptp(heights)) + 4, 0.42 * float(np.ptp(own[:, 1])) * size + 14
        cushion = loft(
            np.array([(0.6, -8), (0.92, -3), (1.02, depth * 0.4), (0.98, depth * 0.8), (0.85, depth)]), 9
        )
        cup = [(0.9, depth - 3), (0.97, depth - 2), (0.97, depth + 4), (0.9, depth + 9), (0.7, depth + 13)]
        cup += [(0.62, depth + 12.5), (0.58, depth + 14), (0, depth + 15)]
        for profile, material in ((cushion, BLACK_PLASTIC), (np.array(cup), shell)):
            pieces.append(lathe(base, axis, profile * (radius, 1), material, stretch=1.22, sides=28))
        cups.append(base + axis * (depth + 9) + 18 * Y)
    centre = np.mean(cups, axis=0)
    arc = np.linspace(0, np.pi, 41)
    directions = vectors(np.cos(arc), np.sin(arc), 0.08 * np.sin(arc))
    skull = head.skin[outer_skin() & (places()[:, 1] > -30)]
    reach = hull_reach(skull, centre, unit(directions)[None])[0] + 13
    oval = 1 / np.hypot(np.cos(arc) / (cups[0][0] - centre[0]), np.sin(arc) / reach[20])
    band = centre + directions * np.logaddexp(oval, reach)[:, None]
    pieces += [
        tube(band, directions, 11, 3, STEEL),
        tube(band[4:-4], directions[4:-4], 27, 6, shell),
        tube(band[10:-10] - 5 * directions[10:-10], directions[10:-10], 24, 9, BLACK_PLASTIC),
    ]
    x, y, z = places().T
    under_cups = (np.hypot((y + 20) / 1.2, z + 72) < 34) & (np.abs(x) > 45)
    under_band = (np.abs(z + 68 - 0.08 * y) < 18) & (y > 0)
    return Garment(pieces, np.where(under_cups, 2 * MM, np.where(under_band, 7 * MM, np.inf)))


HEADWEAR: dict[Headwear, Style[Head]] = {
    "baseball_cap": Style(
        hats.baseball_cap, {**EVERYDAY, "red": 2.5}, {"plain": 12, "heather": 1, "camouflage": 1}
    ),
    "beanie": Style(hats.beanie, patterns={"plain": 5, "heather": 3, "stripes": 2}),
    "bucket_hat": Style(
        hats.bucket_hat, {**EVERYDAY, "beige": 5, "olive": 4}, {"plain": 8, "camouflage": 1, "floral": 1}
    ),
    "brimmed_hat": Style(hats.brimmed_hat, {**SOBER, "beige": 5, "cream": 4, "brown": 4}),
    "beret": Style(hats.beret, {"black": 4, "red": 2, "burgundy": 2, "navy": 2, "green": 1, "cream": 1}),
    "flat_cap": Style(
        hats.flat_cap, {**SOBER, "brown": 4, "grey": 4}, {"heather": 5, "plain": 2, "plaid": 1, "check": 1}
    ),
    "hard_hat": Style(hats.hard_hat, {"yellow": 4, "white": 4, "orange": 2, "blue": 1.5, "red": 1}),
    "cycle_helmet": Style(
        hats.cycle_helmet, {"white": 3, "black": 2, "red": 2, "blue": 2, "green": 1, "yellow": 1}
    ),
    "hijab": Style(hijab, {**EVERYDAY, "beige": 3, "pink": 2}, {"plain": 8, "floral": 1.5, "dots": 0.3}),
    "turban": Style(turban, {"navy": 3, "black": 3, "white": 2, "burgundy": 2, "orange": 2, "blue": 1}),
    "bandana": Style(bandana, {**EVERYDAY, "red": 5}, {"plain": 2, "floral": 3, "dots": 2, "camouflage": 1}),
    "headphones": Style(headphones, {"black": 6, "charcoal": 2, "white": 2, "grey": 1, "red": 1, "navy": 1}),
}
