"""The expression basis: the 52 shapes as they come, but for the jaw and the smile, reshaped to move like people's."""

import numpy as np

from farm.geometry.arrays import Floats, ramp
from tools.makehuman import MakeHuman

LIP_PARTING_GAIN = 1.75  # enough to bare the teeth
JAW_SLIDE = 0.007  # metres; a jaw glides forward as it opens

# Soft pushes on the left half of the face, in millimetres: centre, radii and offset.
SMILE_PUSHES = (
    ((0, -67, 35), (24, 19, 9), (0, 0, -3.6)),  # the lips thin as they stretch over the teeth
    ((26, -67, 17), (11, 13, 20), (0.6, -1.6, -0.6)),
    ((37, -33, 14), (19, 19, 26), (1.4, 2.6, 2.6)),  # the cheek bunches up
    ((17, -40, 25), (8, 9, 14), (1.2, 0.8, 0)),  # the nostril widens
)
LOWER_LIP_PUSH = ((0, -70, 28), (26, 18, 30), (0, -3.0, 0))  # it would otherwise rise through the upper lip


def expression_shape(source: MakeHuman, name: str) -> Floats:
    shape = source.expression(name)
    drop = -source.expression("jawOpen")[:, 1]
    with_jaw = drop / drop[source.group("body")].max()
    if name == "jawOpen":
        return shape + np.outer(ramp(with_jaw, 0, 0.6), (0, 0, JAW_SLIDE))
    if name.startswith(("mouthUpperUp", "mouthLowerDown")):
        return shape * LIP_PARTING_GAIN
    if not name.startswith("mouthSmile"):
        return shape
    mirror = np.array([1 if name.endswith("Left") else -1, 1, 1])
    points = (source.vertices - source.joint("l-eye") * (0, 1, 1)) * 1000 * mirror
    side = np.zeros(len(points))
    side[source.group("body")] = ramp(points[source.group("body"), 0], -10, 10)
    folded = np.c_[np.abs(points[:, 0]), points[:, 1:]]
    pushes = [(push, side) for push in SMILE_PUSHES] + [(LOWER_LIP_PUSH, side * ramp(with_jaw, 0.35, 0.55))]
    for (centre, radii, offset), share in pushes:
        strength = share * np.exp(-(((folded - centre) / radii) ** 2).sum(axis=1))
        shape += strength[:, None] * mirror * offset / 1000
    return shape
