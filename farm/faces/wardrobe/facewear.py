"""Masks and eye patches. They are stretched over the face as it is, so they follow the jaw."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter, maximum_filter

from farm.faces.scene import Material
from farm.faces.wardrobe.fabrics import BLACK_PLASTIC, EVERYDAY, Look, plastic
from farm.faces.wardrobe.garment import Garment, Style
from farm.faces.wardrobe.head import Head, Places, hull_reach, outer_skin, places
from farm.faces.wardrobe.headwear import knot
from farm.faces.wardrobe.pieces import (
    MIRROR,
    MM,
    Piece,
    Values,
    Y,
    Z,
    bell,
    circle,
    grid_normals,
    lathe,
    pleats,
    tube,
    vectors,
)
from farm.geometry.arrays import Floats, mix, ramp, unit
from farm.geometry.noise import noise
from farm.spec.wardrobe import Facewear

DOWN = np.linspace(0, 1, 49)[:, None]
ACROSS = np.linspace(-1, 1, 57)
EDGE = np.minimum(np.minimum(DOWN, 1 - DOWN), (1 - np.abs(ACROSS)) * 0.8)  # 0 at a mask's border
ELASTIC = plastic(np.full(3, 0.72), 0.8)
SIDES = ((-1, np.ones(3)), (0, MIRROR))  # each end column of a mask, and its side

# Each line runs from the middle of the face to the subject's left.
_TOP = [(0, -14, 31), (11, -16, 22), (26, -20, 14), (48, -25, 3), (63, -30, -24)]
_BOTTOM = [(0, -113, -12), (15, -111, -14), (30, -104, -20), (43, -93, -27), (52, -78, -33)]


def _both_sides(half: Places) -> Floats:
    line = np.array(half, float)
    return np.concatenate([(line * MIRROR)[:0:-1], line])


def _stretch(head: Head, top: Places, bottom: Places, lift: Values) -> Floats:
    """Cloth between two lines on the skin: taut over nose, lips and chin, and pressed down at its border."""
    upper, lower = (head.path(_both_sides(line), 0, len(ACROSS))[0] for line in (top, bottom))
    centre = head.on_skin([(70, -45, -52), (-70, -45, -52)])[0].mean(axis=0)
    directions = unit(mix(unit(upper - centre), unit(lower - centre), DOWN[..., None]))
    _, y, z = places().T
    lower_face = outer_skin() & (y < -12) & (y > -118) & (z > -75)
    tongue = head.body.controls.tongue / MM
    taut = hull_reach(np.concatenate([head.skin[lower_face], tongue]), centre, directions)
    skin = head.face_reach(centre, directions)
    slack = ramp(DOWN, 0, 0.22) * ramp(DOWN, 1, 0.8) * ramp(np.abs(ACROSS), 1, 0.8)
    reach = np.maximum(mix(np.where(skin > 0.6 * taut, skin, taut), taut, slack), skin)
    for sigma in (2.0, 1.0):
        reach = np.maximum(gaussian_filter(reach, sigma, mode="nearest"), reach)
    reach = gaussian_filter(np.maximum(reach, maximum_filter(skin, 2)), 0.8, mode="nearest")
    result: Floats = centre + directions * (reach + 2.2 + lift)[..., None]
    return result


def _binding(cloth: Floats, width: float, material: Material) -> Piece:
    def border(grid: Floats) -> Floats:
        return np.concatenate([grid[0, :-1], grid[:-1, -1], grid[-1, :0:-1], grid[:0:-1, 0]])

    return tube(border(cloth), border(grid_normals(cloth)), width, 2.2, material, loop=True, sides=4)


def _tied(
    head: Head,
    cloth: Floats,
    start: int,
    through: Floats,
    end: Floats | None,
    width: float,
    material: Material,
) -> Piece:
    """A strap from a point of the mask's side, over the skin, and back to the mask or round the head."""
    points, normals = head.path(through, 1.6)
    ends = [] if end is None else [end]
    path = np.array([cloth[start], *points, *ends])
    return tube(path, np.pad(normals, ((1, len(ends)), (0, 0)), mode="edge"), width, 1.8, material, sides=6)


def _ear_loops(head: Head, cloth: Floats, material: Material) -> list[Piece]:
    round_the_ear = np.array(
        [(70, -14, -43), (73, 0, -64), (71, -2, -80), (67, -24, -88), (62, -48, -72), (60, -62, -52)]
    )
    return [
        _tied(head, cloth[:, n], 1, round_the_ear * side, cloth[-2, n], 2.8, material) for n, side in SIDES
    ]


def _masked(pieces: list[Piece], top: float = -18, back: float = -42) -> Garment:
    _, y, z = places().T
    return Garment(pieces, np.where((y < top) & (y > -125) & (z > back), 0, np.inf))


def surgical_mask(head: Head, look: Look) -> Garment:
    bowed = DOWN + 0.1 * (1 - ACROSS**2) * (0.5 - DOWN)
    pleat = ((bowed - 0.25) * 6).clip(0, 3) % 1
    pleat = np.minimum(pleat / 0.8, (1 - pleat) / 0.2)
    cloth = _stretch(head, _TOP, _BOTTOM, (1.5 + 2.8 * pleat) * ramp(EDGE, 0, 0.12))
    shade = 1 - 0.22 * bell((bowed - 0.25) * 6 % 1, 0, 0.16) * (bowed > 0.3) * (bowed < 0.85)
    panel = Piece(cloth, look.cloth("felt"), False, shade)
    return _masked([panel, _binding(cloth, 5, ELASTIC), *_ear_loops(head, cloth, ELASTIC)])


def cloth_mask(head: Head, look: Look) -> Garment:
    pull = noise(vectors(ACROSS * 0.8, (DOWN - 0.5) * 7, 0), 1, look.stream.rng("creases"))
    lift = (2 + 2.5 * bell(ACROSS, 0, 0.1) + np.tanh(pull) * np.abs(ACROSS) * 1.5) * ramp(EDGE, 0, 0.2)
    cloth = _stretch(head, [*_TOP[:3], (47, -28, 2), (62, -38, -26)], _BOTTOM, lift)
    material = look.cloth("jersey")
    panel = Piece(cloth, material, False, 1 - 0.3 * bell(ACROSS, 0, 0.02))
    return _masked([panel, _binding(cloth, 4, material), *_ear_loops(head, cloth, material)])


def respirator(head: Head, look: Look) -> Garment:
    top = [(0, -12, 30), (11, -15, 22), (24, -22, 15), (40, -33, 8), (53, -48, -6)]
    bottom = [(0, -113, -3), (13, -111, -4), (26, -104, -8), (39, -92, -11), (50, -74, -14)]
    cup = np.sin(np.pi * DOWN**1.15).clip(0) ** 0.8 * (1 - np.abs(ACROSS) ** 1.6)
    ribs = np.cos(DOWN * 10 * np.pi) * cup
    cloth = _stretch(head, top, bottom, 17 * cup + 0.6 * ribs)
    material, normals = look.cloth("felt"), grid_normals(cloth)
    clip = tube(
        cloth[3, 14:-14] + 0.5 * normals[3, 14:-14], normals[3, 14:-14], 5, 1.5, plastic(np.full(3, 0.35))
    )
    pieces = [Piece(cloth, material, False, 0.95 + 0.05 * ribs), _binding(cloth, 5, material), clip]
    if look.stream.chance("valve", 0.5):
        profile = [(16, -5), (16, 5), (14.5, 7), (11, 7), (10.5, 5), (7, 5), (6.5, 7.5), (0, 8)]
        shade = np.array([1, 1, 1, 1, 0.2, 0.2, 1, 1])[:, None]
        pieces.append(replace(lathe(cloth[27, 28], normals[27, 28], profile, ELASTIC, sides=20), shade=shade))
    band = plastic(look.part("band", {"yellow": 2, "white": 3, "blue": 2}).dye, 0.8)
    high = np.array([(63, -28, -24), (73, 8, -58), (72, 32, -100), (48, 48, -143), (0, 54, -160)])
    low = np.array([(56, -72, -32), (50, -72, -68), (44, -66, -105), (26, -62, -128), (0, -60, -136)])
    for n, side in SIDES:
        pieces += [
            _tied(head, cloth[:, n], row, line * side, None, 5.5, band)
            for row, line in ((2, high), (-3, low))
        ]
    return _masked(pieces, -22, -22)


def bandana(head: Head, look: Look) -> Garment:
    material = look.cloth("poplin")
    top = [*_TOP[:3], (52, -27, -2), (68, -40, -48)]
    bottom = [(0, -110, 14), (18, -107, 7), (36, -97, -11), (48, -86, -32), (53, -72, -54)]
    face = _stretch(head, top, bottom, 2.5 * ramp(DOWN, 0, 0.4))[::2]
    # Below the chin it hangs free, to a point.
    share = np.linspace(0, 1, 14)[1:, None, None]
    fall = 8 + look.between("length", 55, 75) * (1 - np.abs(ACROSS))
    hanging = face[-1] * (1 - share * np.array([0.12, 0, 0])) - share * fall[:, None] * (Y + 0.15 * Z)
    cloth = np.concatenate([face, hanging])
    # It falls from the nose and lips, and doesn't tuck in under the chin.
    cloth[14:, :, 2] = np.maximum(
        cloth[14:, :, 2], np.linspace(cloth[14, :, 2], cloth[-1, :, 2], len(cloth) - 14)
    )
    cloth[17:-1] = gaussian_filter(cloth, 1.5, axes=0, mode="nearest")[17:-1] + 1.5 * Z
    row = np.linspace(0, 1, len(cloth))[:, None]
    sag = row - 0.45 * row * ACROSS**2
    creases = pleats(noise(vectors(ACROSS * 0.6, sag * 5, 0), 1, look.stream.rng("creases")))
    cloth += grid_normals(cloth) * (4.5 * creases * ramp(row, 0, 0.4))[..., None]
    pieces = [Piece(cloth, material, False, 0.75 + 0.25 * creases)]
    nape = np.array([(63, -56, -44), (54, -62, -75), (44, -60, -108), (26, -57, -130), (0, -56, -137)])
    pieces += [head.strap(nape * side, np.linspace(34, 16, 28), material, 4) for _, side in SIDES]
    return _masked(pieces + knot(head.on_skin(nape[-1:], 4)[0][0], look, material), back=-60)


def eye_patch(head: Head, look: Look) -> Garment:
    left = look.stream.chance("left", 0.5)
    side = np.ones(3) if left else MIRROR
    turn = circle(32)
    x, y = (
        33 + 22 * np.cos(turn),
        -2 + 19 * np.sin(turn) - 2 * np.cos(2 * turn) * (np.sin(turn) < 0) * -np.sin(turn),
    )
    rim, normals = head.on_skin(vectors(x, y, 21 - 0.009 * (x - 10) ** 2 + 0.15 * y.clip(0)) * side, 2.5)
    eye = head.body.figure.eyes[left]
    apex = eye.centre / MM + (eye.radius / MM + 14) * unit(Z + 0.15 * side * (1, 0, 0))
    share = np.linspace(0, 1, 9)[:, None, None]
    shell = mix(rim, apex, (1 - np.cos(share * np.pi / 2)) * (1, 1, 0) + np.sin(share * np.pi / 2) * Z)
    leather = plastic(look.dye, 0.55)
    band = [(17, 12, 24), (-10, 32, 27), (-45, 52, 5), (-72, 55, -55), (-62, 42, -125), (0, 22, -163)]
    band += [(60, 14, -125), (73, 14, -72), (68, 8, -28), (53, 4, 3)]
    strap = tube(*head.path(np.array(band) * side, 2, 64), 5, 1.5, BLACK_PLASTIC, sides=6)
    pieces = [Piece(shell, leather, True), tube(rim, normals, 3.5, 3.5, leather, loop=True, sides=6), strap]
    return Garment(pieces)


FACEWEAR: dict[Facewear, Style[Head]] = {
    "surgical_mask": Style(
        surgical_mask, {"light_blue": 8, "white": 2, "black": 1.5, "pink": 0.5, "teal": 0.5}
    ),
    "cloth_mask": Style(
        cloth_mask, {**EVERYDAY, "black": 12}, {"plain": 7, "floral": 1, "dots": 1, "check": 1}
    ),
    "respirator": Style(respirator, {"white": 8, "grey": 1, "teal": 1}),
    "bandana": Style(
        bandana, {"red": 3, "black": 3, "navy": 3, "olive": 1}, {"floral": 3, "dots": 2, "plain": 1}
    ),
    "eye_patch": Style(eye_patch, {"black": 8, "brown": 1}),
}
