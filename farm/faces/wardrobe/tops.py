"""The tops."""

from dataclasses import replace

import numpy as np

from farm.faces.scene import Material
from farm.faces.wardrobe.fabrics import (
    BLACK_PLASTIC,
    EVERYDAY,
    SHIRTING,
    SOBER,
    STEEL,
    Colours,
    Look,
    Patterns,
    plastic,
)
from farm.faces.wardrobe.garment import Garment, Style
from farm.faces.wardrobe.pieces import Piece, Values, curve, loft, rumpled, tube
from farm.faces.wardrobe.tailoring import Layer, round_neck, v_neck
from farm.faces.wardrobe.torso import ANGLES, DROPS, Torso, angle_at
from farm.geometry.arrays import Floats, mix, ramp
from farm.spec.wardrobe import Top

CASUAL: Patterns = {"plain": 11, "heather": 4, "stripes": 2.5, "floral": 0.3, "dots": 0.3, "camouflage": 0.3}
WOVEN: Patterns = {"plain": 8, "plaid": 4, "check": 2.5, "pinstripes": 2, "floral": 1, "dots": 0.7}
FORMAL: Patterns = {"plain": 8, "pinstripes": 1.5, "check": 0.5}
TAILORED: Patterns = {"plain": 7, "heather": 2, "pinstripes": 1}
WOOLLEN: Patterns = {"plain": 5, "heather": 4, "stripes": 1}
TIES: Colours = {"navy": 4, "burgundy": 3, "red": 2, "black": 2, "blue": 2, "green": 1, "purple": 1}
PEARL = plastic(np.array([0.7, 0.68, 0.62]))
ROUND_THE_NECK = np.abs(ANGLES) / np.pi  # from 0 in front to 1 behind


def _tee(torso: Torso, look: Look, neckline: Floats, band: float) -> list[Piece]:
    layer, cloth = Layer(torso, folds=look.between("folds", 2.5, 5)), look.cloth("jersey")
    trim = look.part("trim", EVERYDAY) if look.stream.chance("ringer", 0.1) else look
    return [
        layer.body(neckline + 2, cloth),
        layer.neckband(neckline, band, trim.cloth("rib", patterned=False)),
        *layer.seams(neckline, cloth, raglan=look.stream.chance("raglan", 0.2)),
    ]


def t_shirt(torso: Torso, look: Look) -> Garment:
    neckline = round_neck(look.between("depth", 0, 16), look.between("width", -10, 0))
    return Garment(_tee(torso, look, neckline, look.between("band", 11, 17)))


def v_necked(torso: Torso, look: Look) -> Garment:
    return Garment(_tee(torso, look, v_neck(look.between("depth", 42, 78), sides=3), 11))


def scoop_neck(torso: Torso, look: Look) -> Garment:
    return Garment(
        _tee(torso, look, round_neck(look.between("depth", 40, 75), look.between("width", 12, 30)), 7)
    )


def henley(torso: Torso, look: Look) -> Garment:
    layer = Layer(torso, 0.6, look.between("folds", 2.5, 5))
    placket = layer.placket(12, 125, look.cloth("jersey", patterned=False))
    buttons = layer.buttons(np.array([23, 60, 97.0]), PEARL)
    return Garment([*_tee(torso, look, round_neck(12), 10), placket, *buttons])


def _collared(
    layer: Layer, look: Look, cloth: Material, *, is_open: bool, placket: float, to: float = np.inf
) -> list[Piece]:
    gap = look.between("gap", 35, 62) if is_open else -6.0
    neckline = v_neck(gap, 34, -4) if is_open else round_neck(-13, -13)
    spread = look.between("spread", 0, 1)
    point = (58 + 12 * spread, 60 - 10 * spread) if is_open else (32 + 16 * spread, 44 - 12 * spread)
    fold = (34 * (gap - 12) / (gap + 4), 12.0) if is_open else (2.5, -12.0)
    button = PEARL if look.dye.mean() > 0.08 else plastic(look.dye * 1.5 + 0.02)
    return [
        layer.body(neckline, cloth, to=to),
        layer.neckband(neckline, 9, cloth, 1.2),
        layer.collar(cloth, opening=fold, point=point, height=look.between("stand", 27, 34)),
        layer.placket(gap + 1, placket, cloth, 24),
        *layer.buttons(np.arange(gap + 11, placket - 12, 38 if placket < 150 else 68), button),
    ]


def polo(torso: Torso, look: Look) -> Garment:
    layer, cloth = Layer(torso), look.cloth("pique")
    pieces = _collared(layer, look, cloth, is_open=look.stream.chance("open", 0.65), placket=130)
    return Garment(pieces + layer.seams(round_neck(0), cloth))


def shirt(torso: Torso, look: Look) -> Garment:
    layer, cloth = Layer(torso, folds=4.5), look.cloth("twill" if look.pattern == "plaid" else "poplin")
    pieces = _collared(layer, look, cloth, is_open=look.stream.chance("open", 0.75), placket=DROPS[-1])
    return Garment(pieces + layer.seams(round_neck(0), cloth))


def _tie(layer: Layer, look: Look) -> list[Piece]:
    silk = look.part("tie", TIES, {"plain": 3, "stripes": 3, "dots": 2, "check": 1}).cloth("nylon")
    across = np.linspace(-1, 1, 9)
    dome = np.sqrt(1.02 - across**2)
    drop = np.linspace(-11, 29, 8)[:, None]
    width = curve(drop, [-11, -2, 29], [11, 17, 8])
    knot = layer.patch(across * width, drop, 3 + dome * curve(drop, [-11, 2, 22, 29], [4, 9, 9, 6]), silk)
    drop = 26 + 400 * np.linspace(0, 1, 44)[:, None] ** 1.5
    width = curve(drop, [26, 60, 200, 430], [7, 17, 29, 36]) * look.between("tie", 0.8, 1.1)
    dimple = 3 * np.exp(-8 * across**2) * ramp(drop, 75, 30)
    blade = layer.patch(across * width, drop, 4.2 + 2.5 * dome - dimple, silk)
    on_the_bias = np.stack([across * width - drop, across * width + drop], axis=-1) * 1.3
    return [knot, replace(blade, flat=np.pad(on_the_bias, ((1, 1), (1, 1), (0, 0)), mode="edge"))]


def shirt_and_tie(torso: Torso, look: Look) -> Garment:
    layer, cloth = Layer(torso), look.cloth("poplin")
    pieces = _collared(layer, look, cloth, is_open=False, placket=12)
    return Garment(pieces + layer.seams(round_neck(0), cloth) + _tie(layer, look))


def _jacket(torso: Torso, look: Look) -> list[Piece]:
    layer, cloth = Layer(torso, 8, 2), look.cloth("twill")
    depth, breadth = look.between("depth", 190, 250), look.between("lapel", 40, 56)
    neckline = v_neck(depth, 66, 2)
    pieces = [layer.body(neckline, cloth), *layer.seams(neckline + 18, cloth)]
    # The lapel rolls out of the opening; a notch parts it from the collar, which runs on round the back.
    across, drop = np.array([0, 0.06, 0.2, 0.5, 0.8, 0.94, 1]), np.linspace(52, depth, 22)[:, None]
    opening = 66 * ((depth - drop) / (depth - 2)) ** 0.95 - 2
    width = breadth * ((depth - drop) / (depth - 52)) ** 0.85 + 2
    slope = 20 * across * (depth - drop) / (depth - 52)
    lift = np.array([1.5, 4.5, 6, 5.5, 4.5, 4.2, 3.5])
    pieces += [layer.patch(side * (opening + across * width), drop + slope, lift, cloth) for side in (-1, 1)]

    way = np.linspace(0, 1, 65)
    front = (1 - (1 - np.abs(2 * way - 1)) / 0.42).clip(0)

    def line(x: float, end: float, back: float, lift: Values) -> Floats:
        first = float(angle_at(x, end))
        return layer.at(first + (2 * np.pi - 2 * first) * way, back + (end - back) * front**1.7, lift)

    x = float(opening[0, 0])
    lines = [
        line(x, 53, -14, -5),
        line(x, 53, -19, 3 - front),
        line(x + 8, 56, -12, 7 - front),
        line(x + breadth * 0.5, 60, 10, 7 - 1.5 * front),
        line(x + breadth * 0.9, 50, 25, 4.5),
    ]
    collar = np.concatenate([loft(lines, 11), [line(x + breadth * 0.9, 50, 25, -0.5)]])
    pieces.append(Piece(collar, cloth, False, np.r_[np.ones(11), 0.5][:, None]))
    return pieces + layer.buttons(np.array([depth + 12]), BLACK_PLASTIC, 9, 1)


def blazer(torso: Torso, look: Look) -> Garment:
    layer = Layer(torso, folds=2)
    if look.stream.chance("over a shirt", 0.6):
        under = look.part("shirt", SHIRTING, FORMAL)
        inner = _collared(layer, under, under.cloth("poplin"), is_open=True, placket=270, to=280)
    else:
        under, neckline = look.part("tee", EVERYDAY), round_neck(look.between("tee", 10, 45))
        cloth = under.cloth("jersey")
        inner = [layer.body(neckline + 2, cloth, to=280), layer.neckband(neckline, 11, cloth)]
    return Garment(inner + _jacket(torso, look))


def suit(torso: Torso, look: Look) -> Garment:
    layer, under = Layer(torso, folds=2), look.part("shirt", SHIRTING, FORMAL)
    inner = _collared(layer, under, under.cloth("poplin"), is_open=False, placket=12, to=280)
    return Garment(inner + _tie(layer, look) + _jacket(torso, look))


def hoodie(torso: Torso, look: Look) -> Garment:
    layer, cloth = Layer(torso, 2, 5.5), look.cloth("jersey")

    def around(front: float, near: float, side: float, back: float) -> Floats:
        return curve(ROUND_THE_NECK, [0, 0.17, 0.5, 0.95], [front, near, side, back])

    size = look.between("hood", 0.85, 1.15)
    profile: list[tuple[Values, Values]] = [
        (around(16, 6, 2, 2), -3),
        (around(12, -10, -27, -28), around(2, 7, 11, 10)),
        (around(14, -11, -33, -36), around(5, 17, 28, 32) * size),
        (around(22, 8, -2, 8), around(5, 17, 30, 42) * size),
        (around(31, 32, 38, 85), around(4, 10, 16, 32) * size),
        (around(35, 42, 52, 150), -1),
    ]
    hood = rumpled(layer.roll(profile, 26, cloth), look.stream.rng("rumples"), around(1, 5, 8, 11), (11, 1.2))
    pieces = [
        layer.body(round_neck(17, 4), cloth),
        hood,
        *layer.seams(round_neck(30, 30), cloth, raglan=True),
    ]
    cord = PEARL if look.stream.chance("white cord", 0.5) else plastic(look.dye * 0.8, 0.8)
    for side in (-1, 1):
        drop = np.linspace(27, look.between(f"cord{side}", 140, 200), 22)
        x = side * (19 + 5 * np.sin(drop / 45 + look.between(f"sway{side}", 0, 3)))
        path = layer.on_chest(x, drop, curve(drop, [27, 35, 60], [8, 12, 3]))
        pieces.append(tube(path, layer.normal(0.0, drop), 5, 3.5, replace(cord, roughness=0.8), sides=6))
    if look.stream.chance("zipped", 0.4):
        pieces += layer.zip(33, cloth, STEEL)
    return Garment(pieces)


def turtleneck(torso: Torso, look: Look) -> Garment:
    layer, cloth = Layer(torso, 0.5, 3), look.cloth("knit" if look.stream.chance("chunky", 0.4) else "jersey")
    top = -look.between("height", 38, 48) + 8 * np.cos(ANGLES).clip(0)
    profile: list[tuple[Values, Values]] = [
        (top + 4, -3),
        (top - 1, 1.5),
        (top + 2, 5),
        (top * 0.6, 5.5),
        (top * 0.2, 6),
        (6, 6),
        (9, 3.5),
        (8, -1),
    ]
    neck = rumpled(
        layer.roll(profile, 22, look.cloth("rib", patterned=False)),
        look.stream.rng("rumples"),
        1.6,
        (12, 1.6),
    )
    return Garment([layer.body(round_neck(0), cloth), neck, *layer.seams(round_neck(6, 6), cloth)])


def _knitted(layer: Layer, look: Look, neckline: Floats) -> list[Piece]:
    cloth = look.cloth("knit")
    return [
        layer.body(neckline + 2, cloth),
        layer.neckband(neckline, look.between("band", 17, 24), look.cloth("rib", patterned=False), 4),
        *layer.seams(neckline + 12, cloth, raglan=look.stream.chance("raglan", 0.4)),
    ]


def sweater(torso: Torso, look: Look) -> Garment:
    return Garment(_knitted(Layer(torso, 2, 4), look, round_neck(look.between("depth", -4, 10), -13)))


def sweater_and_shirt(torso: Torso, look: Look) -> Garment:
    under = look.part("shirt", SHIRTING, FORMAL)
    inner = _collared(Layer(torso, folds=2), under, under.cloth("poplin"), is_open=False, placket=149, to=150)
    return Garment(inner + _knitted(Layer(torso, 3.5, 3), look, v_neck(look.between("depth", 62, 90), 74, 9)))


def _zipped(torso: Torso, look: Look, cloth: Material, padding: float) -> list[Piece]:
    layer = Layer(torso, 3, 1.5 if padding else 4)
    gap = look.between("gap", 15, 75)
    neckline = v_neck(gap, 36, 2)
    under = look.part("tee", EVERYDAY).cloth("jersey")
    inner = Layer(torso, folds=2)
    # The collar stands all round, and sinks into the edges of the opening.
    stand = ramp(ROUND_THE_NECK, 0.02, 0.27)
    top = neckline - look.between("stand", 34, 46) * stand
    flare = (6 + 0.6 * padding) * stand
    profile: list[tuple[Values, Values]] = [
        (neckline + 2, -3),
        (mix(neckline, top, 0.6), flare * 0.5 - 1),
        (top - 1, flare + 1.5),
        (top + 2, flare * 1.3 + 4),
        (mix(neckline, top, 0.4) + 5, flare + 4),
        (neckline + 9, 2.5),
        (neckline + 12, -1),
    ]
    teeth = STEEL if look.stream.chance("steel", 0.5) else BLACK_PLASTIC
    edge = np.roll(layer.at(ANGLES, top - 1.5, flare + 2.5), len(ANGLES) // 2, axis=0)
    edge = np.concatenate([edge[-17:], edge[:18]])
    return [
        inner.body(round_neck(12), under, to=100),
        inner.neckband(round_neck(10), 12, under),
        layer.body(neckline, cloth, quilting=padding),
        rumpled(layer.roll(profile, 16, cloth), look.stream.rng("rumples"), 1.5 * stand, (14, 0.7)),
        tube(edge, layer.normal(0.0, 20.0), 3, 3, teeth, sides=4),
        *layer.zip(gap, cloth, teeth, 0.5 + padding * 0.85),
        *([] if padding else layer.seams(neckline + 8, cloth, raglan=True)),
    ]


def zip_jacket(torso: Torso, look: Look) -> Garment:
    return Garment(
        _zipped(torso, look, look.cloth("nylon" if look.stream.chance("shell", 0.5) else "felt"), 0)
    )


def puffer_jacket(torso: Torso, look: Look) -> Garment:
    return Garment(_zipped(torso, look, look.cloth("nylon"), 9))


def scarf(torso: Torso, look: Look) -> Garment:
    layer, coat = Layer(torso, 3, 3), look.part("coat", SOBER, WOOLLEN).cloth("felt")
    cloth = look.cloth("felt" if look.pattern in ("plaid", "check") else "knit")
    front = np.cos(ANGLES / 2) ** 4
    pieces = [layer.body(round_neck(0), coat), *layer.seams(round_neck(20, 20), coat)]
    side = 1 if look.stream.chance("left", 0.5) else -1
    for n, (middle, sag, lift) in enumerate([(-22, 16, 13), (6, 34, 20)]):
        drop = middle + sag * front + side * (7 - 14 * n) * np.sin(ANGLES)
        profile: list[tuple[Values, Values]] = [
            (drop - 19, -5),
            (drop - 21, lift * 0.55),
            (drop - 6, lift),
            (drop + 14, lift * 0.85),
            (drop + 24, lift * 0.35),
            (drop + 22, -2),
        ]
        pieces.append(rumpled(layer.roll(profile, 20, cloth), look.stream.rng(f"turn{n}"), 7, (7, 1.8)))
    across, drop = np.linspace(-1, 1, 17), np.linspace(40, 330, 26)[:, None]
    x = side * 32 + across * curve(drop, [40, 150], [26, 45])
    ripples = 8 + 3.5 * np.cos(across * 7 + drop / 60) * ramp(drop, 400, 40) - 3 * across**4
    return Garment([*pieces, layer.patch(x, drop, ripples, cloth)])


TOPS: dict[Top, Style[Torso]] = {
    "t_shirt": Style(t_shirt, patterns=CASUAL),
    "v_neck": Style(v_necked, patterns=CASUAL),
    "scoop_neck": Style(scoop_neck, patterns={**CASUAL, "floral": 2.5, "dots": 1.5}),
    "henley": Style(henley, patterns=WOOLLEN),
    "polo": Style(polo, patterns={"plain": 6, "heather": 1, "stripes": 1}),
    "shirt": Style(shirt, {**EVERYDAY, "white": 6, "light_blue": 5}, WOVEN),
    "shirt_and_tie": Style(shirt_and_tie, SHIRTING, FORMAL),
    "blazer": Style(blazer, {**SOBER, "burgundy": 0.7, "cream": 0.5}, TAILORED),
    "suit": Style(suit, SOBER, TAILORED),
    "hoodie": Style(hoodie, patterns={"plain": 6, "heather": 3, "camouflage": 0.3}),
    "turtleneck": Style(turtleneck, patterns=WOOLLEN),
    "sweater": Style(sweater, patterns=WOOLLEN),
    "sweater_and_shirt": Style(sweater_and_shirt, {**SOBER, "burgundy": 2, "green": 2}, WOOLLEN),
    "zip_jacket": Style(zip_jacket, patterns={"plain": 8, "heather": 1, "camouflage": 0.4}),
    "puffer_jacket": Style(puffer_jacket),
    "scarf": Style(scarf, patterns={"plain": 3, "heather": 2, "plaid": 3, "stripes": 1}),
}
