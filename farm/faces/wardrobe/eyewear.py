"""Glasses: a front that rests on the nose and clears the face, and arms that hook over the ears."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from farm.faces.scene import Material
from farm.faces.wardrobe.fabrics import STEEL, Colours, Look, metal, plastic
from farm.faces.wardrobe.garment import Garment, Style
from farm.faces.wardrobe.head import Head, outer_skin, places
from farm.faces.wardrobe.pieces import (
    MIRROR,
    MM,
    Piece,
    Values,
    X,
    Z,
    circle,
    curve,
    lathe,
    loft,
    tube,
    vectors,
)
from farm.geometry.arrays import Floats, mix, ramp, unit
from farm.geometry.noise import noise
from farm.spec.wardrobe import Eyewear, Lenses

TURN = circle(48)  # round a lens, from the side of the nose, through the bottom
CLEAR = Material("clear", colour=np.full(3, 0.97), roughness=0.02, specular=0.15)
ACETATES: Colours = {
    "black": 10,
    "brown": 6,
    "charcoal": 1,
    "navy": 1,
    "burgundy": 1,
    "red": 0.5,
    "beige": 0.5,
}
METALS: Colours = {"grey": 4, "yellow": 3, "charcoal": 3, "black": 2}
_TINTS = np.array([(6, 6, 7), (5, 9, 7), (16, 8, 4), (5, 6, 12)]) / 1000
_MIRRORS = np.array([(0.4, 0.42, 0.45), (0.06, 0.2, 0.5), (0.55, 0.25, 0.06), (0.08, 0.35, 0.25)])


@dataclass(frozen=True)
class Frame:
    aspect: float  # a lens's height over its width
    squareness: float  # 2 is an ellipse
    rim: float  # the width of a plastic rim all round; 0 for none
    brow: float = 0.0  # of a plastic bar over the top
    wire: float = 0.0  # the share of the lens that has a wire round it
    taper: float = 0.08  # narrower at the bottom
    sweep: float = 0.0  # lifts the top outer corner
    droop: float = 0.0  # lowers the bottom outer corner
    wrap: float = 260.0  # the radius of the front's curve
    fill: float = 1.0  # the share of the face's width that the lenses take
    dark: float = 0.08  # how often its lenses are not clear


FRAMES: dict[Eyewear, Frame] = {
    "rectangular": Frame(0.6, 4.2, 3.4),
    "round": Frame(0.95, 2.05, 0, wire=1, taper=0, fill=0.9, dark=0.2),
    "oval": Frame(0.68, 2.35, 2.6, taper=0.03),
    "square": Frame(0.78, 3.4, 4.6, brow=5.8, taper=0.13, sweep=0.08, dark=0.45),
    "cat_eye": Frame(0.7, 2.6, 3.4, brow=5.2, taper=0.14, sweep=0.5, dark=0.3),
    "browline": Frame(0.75, 3.0, 0, brow=5.5, wire=1, taper=0.13, sweep=0.07, dark=0.25),
    "half_rim": Frame(0.58, 3.8, 0, wire=0.5, dark=0),
    "rimless": Frame(0.6, 3.2, 0, fill=0.96, dark=0),
    "aviator": Frame(0.8, 2.6, 0, wire=1, taper=0.1, droop=0.2, dark=0.85),
    "wraparound": Frame(0.6, 3.2, 3.2, brow=6, taper=0.12, sweep=0.12, wrap=105, fill=1.06, dark=0.9),
}


def _outline(frame: Frame, look: Look) -> tuple[Floats, Floats]:
    """The left lens, in halves of its width."""
    power = 2 / (frame.squareness * look.between("squareness", 0.95, 1.1))
    radius = (np.abs(np.cos(TURN)) ** (2 / power) + np.abs(np.sin(TURN)) ** (2 / power)) ** (-power / 2)
    x, y = radius * np.cos(TURN), radius * np.sin(TURN)
    low = ramp(y, 0.6, -1.2)
    x = x * (1 - frame.taper * low) + (1.3 * frame.taper + frame.droop) * low * ramp(x, 0.6, -1)
    y = y + frame.sweep * ramp(x, -0.6, 1.3) * (0.65 + 0.35 * y) - frame.droop * low * ramp(x, -1, 0.4)
    return x, y * frame.aspect * look.between("aspect", 0.93, 1.08)


def _lens_material(lenses: Lenses, look: Look) -> Material:
    tint = look.stream.rng("tint").integers(len(_TINTS))
    if lenses == "mirrored":
        return Material(colour=_MIRRORS[tint], roughness=0.05, metallic=1.0)
    return CLEAR if lenses == "clear" else Material(colour=_TINTS[tint], roughness=0.04, specular=0.7)


def _arm(head: Head, hinge: Floats, side: Floats) -> Floats:
    behind = np.array([(73, 4, -66), (72, 3, -78), (69, -6, -89), (65, -20, -94)]) * side
    hook = head.on_skin(behind, 2.5)[0] * side
    path = np.concatenate([np.linspace(hinge, hook[0], 14)[:-1], loft(hook, 8)])
    skull = head.skin[outer_skin() & (np.abs(places()[:, 1] - 5) < 25)] * side
    near = (np.abs(skull[:, None, 1:] - path[:, 1:]) < 6).all(axis=2)
    least = np.where(near, skull[:, :1], 0).max(axis=0) + 2
    for _ in range(6):
        path[1:, 0] = np.maximum(
            gaussian_filter1d(path[:, 0], 1.5, mode="nearest"), np.maximum(least, path[:, 0])
        )[1:]
    result: Floats = path * side
    return result


def make_glasses(head: Head, look: Look, frame: Frame, lenses: Lenses) -> Garment:
    figure = head.body.figure
    eye = np.mean([np.abs(eye.centre) for eye in figure.eyes], axis=0) / MM
    half_face = float(np.abs(figure.fit(np.array([[69, 4, -35], [-69, 4, -35]]) * MM)[:, 0]).mean() / MM)
    scale = half_face / 69
    border = max(frame.rim, 1.2) * scale * look.between("rim", 0.8, 1.2)
    inner = 6.5 * scale + border / 2
    half = (half_face - 3 * scale - inner) / 2 * frame.fill * look.between("size", 0.94, 1.0)
    u, v = _outline(frame, look)
    x = inner + half * (u - u.min())
    y = half * (v - v[len(v) * 3 // 4]) + scale * (6.5 + 11 * frame.aspect)

    def curvature(x: Values, y: Values) -> Floats:
        result: Floats = -np.square(x) / (2 * frame.wrap * scale) + 0.1 * y
        return result

    # The front slides back until it meets the nose, the brows, the cheeks, a mask or the lashes' tips.
    face = np.concatenate(
        [head.skin[places()[:, 2] > -25], *(piece.points.reshape(-1, 3) for piece in head.worn)]
    )
    across, up = np.abs(face[:, 0]) - x.mean(), face[:, 1] - y.mean()
    edge = np.interp(
        np.arctan2(up, across),
        np.arctan2(y - y.mean(), x - x.mean()),
        np.hypot(x - x.mean(), y - y.mean()),
        period=2 * np.pi,
    )
    bridge_y = 4.5 * scale
    touches = (np.hypot(across, up) < edge + border / 2) | (
        (np.abs(face[:, 0]) < inner) & (np.abs(face[:, 1] - bridge_y) < 3)
    )
    lashes = eye[2] + figure.eyes[0].radius / MM + 9 - float(curvature(eye[0], 0.0))
    depth = max(float((face[:, 2] - curvature(face[:, 0], face[:, 1]))[touches].max()) + 2.2, lashes)

    def front(x: Values, y: Values, out: Values = 0.0) -> Floats:
        return vectors(x, y, depth + curvature(x, y) + out)

    acetate = plastic(look.dye * 0.5, 0.2)
    is_metal = not frame.rim
    wire = STEEL if frame.brow else metal(mix(look.dye, np.full(3, look.dye.max()), 0.3) * 1.2)
    body = wire if is_metal and not frame.brow else acetate
    rim, top = front(x, y), slice(len(TURN) // 2 + 1, None)
    share = np.linspace(1, 0, 6)[:, None]
    glass = front(
        mix(x, x.mean(keepdims=True), 1 - share),
        mix(y, y.mean(keepdims=True), 1 - share),
        2.2 * (1 - share**2),
    )
    left = [Piece(glass, _lens_material(lenses, look), True)]
    if frame.rim:
        widths = border + max(frame.brow - frame.rim, 0) * scale * ramp(np.sin(TURN + 0.4), -0.1, 0.8)
        left.append(tube(rim, Z, widths, 4, acetate, loop=True))
    elif frame.wire == 1:
        left.append(tube(rim, Z, 1.5, 2, wire, loop=True, sides=6))
    else:
        left.append(tube(rim, Z, 0.6, 1.8, plastic(np.full(3, 0.4), 0.15), loop=True, sides=4))
    over_the_top = np.concatenate([rim[top], rim[:1]])
    if frame.brow and is_metal:
        widths = (
            frame.brow
            * scale
            * curve(np.linspace(0, 1, len(over_the_top)), [0, 0.2, 0.7, 1], [0.7, 1.2, 0.85, 0.5])
        )
        left.append(tube(over_the_top, Z, widths, 4.2, acetate))
    elif frame.wire == 0.5:
        left.append(tube(over_the_top, Z, 2.1, 2.4, wire, sides=6))

    bar = (max(frame.brow, border) + 0.5 if body is acetate else 1.9) * look.between("arm", 0.9, 1.2)
    corner = rim[np.argmax(x + 0.55 * y)]
    hinge = np.array([max(half_face, corner[0] + 2.5), corner[1], corner[2] - 7])
    left.append(
        tube(
            loft([corner, mix(corner, hinge, 0.8) + 3.5 * Z, hinge - 2 * Z], 6),
            unit(X + Z),
            bar,
            min(bar, 4),
            body,
        )
    )
    pad = front(inner + 1.5, -5 * scale, -1)
    rest = head.on_skin([(8, -7, 22)], 1)[0][0]
    if not is_metal:
        left.append(tube(np.linspace(pad, rest, 3), X, 9 * scale, 2.5, acetate))
    else:
        left += [
            tube(np.linspace(pad, rest, 3), X, 1, 1, wire, sides=4),
            lathe(
                rest,
                unit(X + 0.6 * Z),
                [(0, -1), (2.6, -0.5), (2.6, 0.5), (0, 1)],
                plastic(np.full(3, 0.5)),
                stretch=1.9,
            ),
        ]
    pieces = left + [piece.mirrored() for piece in left]

    def bridge(height: float, arch: float, width: float, material: Material) -> Piece:
        reach = float(x[np.argmin(np.abs(y - height) + 100 * (x > x.mean()))])
        along = np.linspace(-1, 1, 11)
        hump = np.cos(along * np.pi / 2)
        return tube(front(reach * along, height + arch * hump, 1.2 * hump), Z, width, min(width, 4), material)

    pieces.append(
        bridge(bridge_y, 2, 1.8, wire) if is_metal else bridge(bridge_y + 1, 1.2, border + 2, acetate)
    )
    if frame.droop:
        pieces.append(bridge(float(y.max()) - 1.5, 0.5, 1.6, wire))
    for side in (np.ones(3), MIRROR):
        path = _arm(head, hinge, side)
        widths = curve(np.linspace(0, 1, len(path)), [0, 0.6, 1], [bar, min(bar, 3.5), 4])
        pieces.append(tube(path, X, widths, min(bar, 3), body))
    if look.colour == "brown":
        rng = look.stream.rng("tortoiseshell")
        mottled = [0.15 + 1.6 * ramp(noise(piece.points, 7, rng), -0.3, 1.2) for piece in pieces]
        pieces = [
            replace(p, shade=s) if p.material is acetate else p for p, s in zip(pieces, mottled, strict=True)
        ]
    return Garment(pieces)


def usual_lenses(kind: Eyewear) -> dict[Lenses, float]:
    """How likely each kind of lens is in this frame."""
    dark = FRAMES[kind].dark
    return {"clear": 1 - dark, "dark": 0.82 * dark, "mirrored": 0.18 * dark}


def eyewear_style(kind: Eyewear, lenses: Lenses) -> Style[Head]:
    frame = FRAMES[kind]
    colours = ACETATES if frame.rim or frame.brow else METALS
    return Style(lambda head, look: make_glasses(head, look, frame, lenses), colours)
