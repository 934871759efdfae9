"""The identity basis: MakeHuman's broad shapes, and components fitted to a population of plausible faces."""

from collections.abc import Callable
from itertools import product

import numpy as np

from farm.faces.template import AGE_STAGES, ANCESTRIES, BUILDS, SEXES
from farm.geometry.arrays import Floats, ramp
from farm.geometry.meshes import triangulate, vertex_normals
from tools.makehuman import MakeHuman

POPULATION = 6000
COMPONENTS = 96

# A slider is `folder/stem`, the endings of its negative and positive shapes, and its standard deviation.
# `*` stands for both sides at once.
LESS_MORE, DOWN_UP, IN_OUT = ("decr", "incr"), ("down", "up"), ("in", "out")
SLIDERS = {
    LESS_MORE: {
        "head/head-fat": 0.3, "head/head-scale-horiz": 0.16, "head/head-scale-vert": 0.14,
        "head/head-scale-depth": 0.14, "head/head-back-scale-depth": 0.25, "head/head-age": 0.2,
        "forehead/forehead-nubian": 0.2, "forehead/forehead-scale-vert": 0.25, "forehead/forehead-temple": 0.35,
        "eyes/*-eye-bag": 0.4, "eyes/*-eye-bag-height": 0.35, "eyes/*-eye-height1": 0.25,
        "eyes/*-eye-height2": 0.28, "eyes/*-eye-height3": 0.25, "eyes/*-eye-scale": 0.3,
        "nose/nose-flaring": 0.4, "nose/nose-greek": 0.3, "nose/nose-hump": 0.35,
        "nose/nose-nostrils-width": 0.35, "nose/nose-point-width": 0.4, "nose/nose-scale-depth": 0.28,
        "nose/nose-scale-horiz": 0.25, "nose/nose-scale-vert": 0.25, "nose/nose-septumangle": 0.3,
        "nose/nose-volume": 0.3, "nose/nose-width1": 0.35, "nose/nose-width2": 0.35, "nose/nose-width3": 0.3,
        "mouth/mouth-cupidsbow": 0.4, "mouth/mouth-cupidsbow-width": 0.4, "mouth/mouth-lowerlip-height": 0.3,
        "mouth/mouth-lowerlip-volume": 0.3, "mouth/mouth-lowerlip-width": 0.3, "mouth/mouth-philtrum-volume": 0.35,
        "mouth/mouth-scale-depth": 0.15, "mouth/mouth-scale-horiz": 0.25, "mouth/mouth-scale-vert": 0.22,
        "mouth/mouth-upperlip-height": 0.3, "mouth/mouth-upperlip-volume": 0.3, "mouth/mouth-upperlip-width": 0.3,
        "ears/*-ear-flap": 0.35, "ears/*-ear-lobe": 0.4, "ears/*-ear-scale": 0.3, "ears/*-ear-scale-vert": 0.25,
        "ears/*-ear-wing": 0.35, "chin/chin-bones": 0.35, "chin/chin-cleft": 0.25, "chin/chin-height": 0.28,
        "chin/chin-jaw-drop": 0.2, "chin/chin-prognathism": 0.18, "chin/chin-prominent": 0.3,
        "chin/chin-width": 0.35, "cheek/*-cheek-bones": 0.35, "cheek/*-cheek-inner": 0.35,
        "cheek/*-cheek-volume": 0.3, "neck/neck-double": 0.25, "neck/neck-scale-horiz": 0.2,
        "neck/neck-scale-depth": 0.15, "neck/measure-neck-height": 0.15,
    },
    DOWN_UP: {
        "eyebrows/eyebrows-angle": 0.3, "eyebrows/eyebrows-trans": 0.28, "eyes/*-eye-corner1": 0.25,
        "eyes/*-eye-corner2": 0.25, "eyes/*-eye-eyefold-angle": 0.35, "eyes/*-eye-eyefold": 0.4,
        "eyes/*-eye-trans": 0.18, "nose/nose-base": 0.28, "nose/nose-nostrils-angle": 0.3, "nose/nose-point": 0.32,
        "nose/nose-trans": 0.18, "mouth/mouth-angles": 0.2, "mouth/mouth-trans": 0.18, "cheek/*-cheek-trans": 0.3,
        "ears/*-ear-trans": 0.2,
    },
    IN_OUT: {
        "eyes/*-eye-bag": 0.3, "eyes/*-eye-epicanthus": 0.25, "eyes/*-eye-push1": 0.2, "eyes/*-eye-push2": 0.2,
        "eyes/*-eye-trans": 0.25, "mouth/mouth-dimples": 0.25, "mouth/mouth-laugh-lines": 0.3,
    },
    ("backward", "forward"): {
        "forehead/forehead-trans": 0.2, "eyebrows/eyebrows-trans": 0.3, "nose/nose-trans": 0.15,
        "mouth/mouth-trans": 0.15, "ears/*-ear-rot": 0.25,
    },
    ("concave", "convex"): {"eyes/*-eye-eyefold": 0.4, "nose/nose-curve": 0.3},
    ("oval", "square"): {"head/head": 0.28},
    ("round", "rectangular"): {"head/head": 0.28},
    ("triangular", "invertedtriangular"): {"head/head": 0.22},
}  # fmt: skip

# Sliders that move together in real faces, and so share part of their chance.
FAMILIES = (
    ("lowerlip-volume", "upperlip-volume", "lowerlip-height", "upperlip-height"),
    ("nose-scale-horiz", "nose-flaring", "nose-point-width", "nose-width2", "mouth-scale-horiz"),
    ("nose-scale-vert", "nose-scale-depth", "nose-hump", "chin-height", "head-scale-vert"),
    ("head-fat", "cheek-volume", "neck-double", "neck-scale-horiz"),
    ("chin-bones", "chin-width", "chin-prominent"),
    ("eye-height",),
)
ASYMMETRIES = {"brown": 2, "cheek": 2, "ear": 4, "eye": 8, "jaw": 3, "mouth": 2, "nose": 4, "temple": 2}
ASYMMETRY_SD = 0.13

AGEING = {
    "head/head-age-incr": 0.55, "eyes/*-eye-bag-incr": 0.55, "eyes/*-eye-eyefold-down": 0.35,
    "mouth/mouth-upperlip-volume-decr": 0.3, "mouth/mouth-lowerlip-volume-decr": 0.3,
    "neck/neck-double-incr": 0.4, "ears/*-ear-lobe-incr": 0.5, "cheek/*-cheek-trans-down": 0.4,
}  # fmt: skip
FULLNESS = {
    "head/head-fat-incr": 0.55, "neck/neck-double-incr": 0.8, "cheek/*-cheek-volume-incr": 0.3,
    "neck/neck-scale-horiz-incr": 0.4, "neck/neck-scale-depth-incr": 0.3,
}  # fmt: skip


# Adult means in millimetres, rounded from the ranges usual in facial anthropometry. MakeHuman's own heads have
# smaller eyes and narrower mouths than people do.
SPANS = {
    "outer eye corners": (36, 45),
    "inner eye corners": (39, 42),
    "eye opening": (37, 41),
    "nostrils": (31, 35),
    "mouth": (48, 54),
}
MEAN_SPANS = {
    ("african", "female"): (88.5, 33.5, 9.4, 30, 52), ("african", "male"): (92, 35.5, 9.0, 32, 54.5),
    ("asian", "female"): (85, 35.5, 8.2, 27, 48.5), ("asian", "male"): (88.5, 37.5, 7.9, 29.5, 51.5),
    ("european", "female"): (86, 31.5, 9.8, 25.5, 50), ("european", "male"): (89, 33.5, 9.2, 27, 53.5),
}  # fmt: skip
CORRECTING_SHAPES = (
    "eyes/*-eye-scale-incr", "eyes/*-eye-height1-incr", "eyes/*-eye-height2-incr", "eyes/*-eye-height3-incr",
    "eyes/*-eye-push1-out", "eyes/*-eye-push2-in", "eyes/*-eye-trans-out", "nose/nose-scale-horiz-incr",
    "mouth/mouth-scale-horiz-incr",
)  # fmt: skip
EVERY_HEAD = {
    "mouth/mouth-angles-up": 0.3, "mouth/mouth-upperlip-height-decr": 0.35, "mouth/mouth-upperlip-volume-decr": 0.25,
    "mouth/mouth-trans-backward": 0.25, "head/head-scale-vert-incr": 0.09, "cheek/*-cheek-volume-incr": 0.15,
    "chin/chin-height-incr": 0.1, "chin/chin-width-incr": 0.1,
    "nose/nose-scale-depth-incr": 0.1,
}  # fmt: skip
# Brows lie differently on like skulls. These slide the skin, and so hair and landmarks together: the (x, y) of the
# middle of each slide and its standard deviation there, in millimetres on the left half of the face, then its
# mean in standard deviations.
BROW_SLIDES = (
    ((13, 15), (2.4, 0), 0),
    ((13, 15), (0, 1.7), 0.6),
    ((34, 20), (0, 1.6), 0.6),
    ((52, 16), (0, 1.9), -1.0),
    ((52, 16), (1.8, 0), 2.8),
)
# MakeHuman's faces are narrower than people's, and more alike in outline. Each of these moves what lies farther
# from the middle than the first span of x, and within the four heights: none, full, full, none. Then come its
# standard deviation as (x, y), and its mean, as above.
PROPORTIONS = (
    ((36, 72), (-150, -70, 10, 160), (2.3, 0), 1.0),  # the whole face's width
    ((14, 60), (-170, -100, -65, -15), (2.1, 0), 0.9),  # the jaw's
    ((-2, -1), (-260, -112, -106, -78), (0, -2.2), 0.9),  # the chin's length
    ((-2, -1), (-260, -112, -56, -44), (0, -1.2), 1.0),  # from nose to mouth
    ((-2, -1), (-260, -112, -45, -8), (0, -1.4), -0.2),  # from eyes to nose
)
CORRECTION_BY_STAGE = {"baby": 0.2, "child": 0.45, "young": 1.0, "old": 1.0}
DETAIL_SCALE = 0.75


def _shape(source: MakeHuman, name: str) -> Floats:
    if "*" not in name:
        return source.target(name)
    return source.target(name.replace("*", "l")) + source.target(name.replace("*", "r"))


def _blend(source: MakeHuman, weights: dict[str, float]) -> Floats:
    total: Floats = np.sum([_shape(source, name) * weight for name, weight in weights.items()], axis=0)
    return total


def _correction(
    source: MakeHuman, head: Floats, means: Floats, landmarks: Callable[[Floats], Floats]
) -> Floats:
    """The least change that brings a head's spans near a population's means, and a touch for every head."""

    def spans(shape: Floats) -> Floats:
        points = landmarks(shape)
        metres = [np.linalg.norm(points[a] - points[b]) for a, b in SPANS.values()]
        return np.array([1000 * span for span in metres])

    shapes = np.array([_shape(source, name) for name in CORRECTING_SHAPES])
    effects = np.array([spans(head + shape) - spans(head) for shape in shapes])
    weights = effects @ np.linalg.solve(effects.T @ effects + 1.5 * np.eye(len(SPANS)), means - spans(head))
    correction: Floats = np.tensordot(weights, shapes, 1) + _blend(source, EVERY_HEAD)
    return correction


def broad_shapes(source: MakeHuman, landmarks: Callable[[Floats], Floats]) -> Floats:
    """In the order in which `farm.faces.identity` weighs them."""
    kinds = []
    means = np.tensordot([row[-1] for row in (*BROW_SLIDES, *PROPORTIONS)], drawn_components(source), 1)
    for ancestry, sex in product(ANCESTRIES, SEXES):
        folder = f"macrodetails/{ancestry.replace('european', 'caucasian')}-{sex}"
        adult = source.vertices + source.target(f"{folder}-young")
        correction = _correction(source, adult, np.array(MEAN_SPANS[ancestry, sex]), landmarks)
        kinds += [
            source.target(f"{folder}-{stage}") + CORRECTION_BY_STAGE[stage] * correction + means
            for stage in AGE_STAGES
        ]
    builds = [
        source.target(f"macrodetails/universal-{sex}-{stage}-{build}")
        for build, sex, stage in product(BUILDS, SEXES, AGE_STAGES)
    ]
    return np.array([*kinds, *builds, _blend(source, AGEING), _blend(source, FULLNESS)])


def _millimetres(source: MakeHuman) -> Floats:
    """(3, N), from the point between the eyes."""
    offsets: Floats = source.vertices - source.joint("l-eye") * (0, 1, 1)
    return offsets.T * 1000


def _proportions(source: MakeHuman) -> Floats:
    x, y, _ = _millimetres(source)
    shapes = []
    for sideways, (lowest, low, high, highest), (across, up), _ in PROPORTIONS:
        strength = ramp(np.abs(x), *sideways) * ramp(y, lowest, low) * ramp(y, highest, high)
        shapes.append(strength[:, None] * np.c_[across * np.sign(x), np.full_like(x, up), np.zeros_like(x)])
    return np.array([shape / 1000 for shape in shapes])


def drawn_components(source: MakeHuman) -> Floats:
    """Shapes that MakeHuman's sliders lack. Each takes a standard normal weight."""
    return np.concatenate([_brow_slides(source), _proportions(source)])


def _brow_slides(source: MakeHuman) -> Floats:
    x, y, z = _millimetres(source)
    normals = vertex_normals(source.vertices, triangulate(source.quads[source.groups == "body"]))
    movable = normals.any(axis=1) * ramp(y, 6, 14) * ramp(z, -35, -15)
    slides = []
    for (at_x, at_y), (across, up), _ in BROW_SLIDES:
        strength = movable * np.exp(-(((np.abs(x) - at_x) / 15) ** 2) - ((y - at_y) / 20) ** 2)
        push = (
            strength[:, None] * np.c_[across * np.tanh(x / 6), np.full_like(x, up), np.zeros_like(x)] / 1000
        )
        slides.append(push - normals * np.einsum("ij,ij->i", push, normals)[:, None])
    return np.array(slides)


def detail_components(source: MakeHuman) -> Floats:
    """Principal components, scaled so that each takes a standard normal weight."""
    rng = np.random.default_rng(0)
    sliders = [(stem, ends, sd) for ends, stems in SLIDERS.items() for stem, sd in stems.items()]
    sliders += [
        (f"asym/asym-{part}-{n + 1}", ("l", "r"), ASYMMETRY_SD)
        for part, count in ASYMMETRIES.items()
        for n in range(count)
    ]
    draws = rng.normal(size=(POPULATION, len(sliders)))
    for family in FAMILIES:
        members = [any(word in stem for word in family) for stem, _, _ in sliders]
        draws[:, members] = 0.8 * draws[:, members] + 0.6 * rng.normal(size=(POPULATION, 1))
    draws = draws.clip(-2.5, 2.5) * DETAIL_SCALE * [sd for _, _, sd in sliders]
    weights = np.stack([-draws.clip(max=0), draws.clip(min=0)], axis=-1).reshape(POPULATION, -1)
    shapes = np.array([_shape(source, f"{stem}-{end}") for stem, ends, _ in sliders for end in ends])
    flat = shapes.reshape(len(shapes), -1)

    # Odd heads come from sliders that happen to stack in one place, so those with the largest bulge are dropped.
    moved = flat[:, np.abs(flat).max(axis=0) > 0]
    bulge = np.abs(weights @ moved[:, ::7]).max(axis=1)
    weights = weights[bulge < np.quantile(bulge, 0.85)]

    spread = np.linalg.cholesky(np.cov(weights.T) + 1e-9 * np.eye(len(flat))).T
    _, axes = np.linalg.eigh(spread @ flat @ flat.T @ spread.T)
    axes = axes[:, ::-1][:, :COMPONENTS]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(COMPONENTS)])
    components: Floats = (axes.T @ spread @ flat).reshape(COMPONENTS, -1, 3)
    return components
