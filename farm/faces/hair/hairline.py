"""Where on the scalp hair grows."""

from functools import cache

import cv2
import numpy as np
from scipy import ndimage

from farm.faces.hair.follicles import template_places
from farm.faces.hair.styles import Style
from farm.faces.identity import Identity
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.geometry.arrays import Bools, Floats, mix, ramp
from farm.geometry.noise import noise

ARC = 1.4  # mm round the head for each degree
BOTTOM = -100


def bearing(places: Floats) -> Floats:
    """Degrees round the head, from 0 at the face to 180 at the back, on either side."""
    return np.degrees(np.arctan2(np.abs(places[..., 0]), places[..., 2] + 65))


@cache
def scalp_region() -> Bools:
    places = template_places()
    lowest = np.interp(bearing(places), [0, 35, 55, 68, 105, 125], [52, 48, 10, -32, -40, -76])
    region: Bools = (places[:, 1] > lowest) & (template().ear < 0.02)
    return region


class Hairline:
    def __init__(self, style: Style, identity: Identity, stream: Stream) -> None:
        man = identity.sex == "male" and identity.age > 15
        front = stream.number("height", [59, 72]) + 4 * man
        corner = stream.number("corner", [-1, 8] if man else [-13, -5])
        peak = max(stream.number("peak", [-5, 4]), 0)
        burn = stream.number("sideburn", [-26, -8] if man else [-12, -2])
        temple = stream.number("temple", [48, 54])
        nape = stream.number("nape", [-70, -55])
        outline = np.array([
            (0, front - peak), (9, front), (24, front + 0.3 * corner), (38, front + corner),
            (temple - 3, front + corner - 9), (temple, 44), (temple + 1, 31), (61, 19), (68, 6), (72, burn),
            (80, burn), (82, 0), (88, 10), (100, 12), (110, 2), (115, -20), (124, -44), (138, nape),
            (190, nape - 3), (190, 150), (0, 150),
        ])  # fmt: skip
        inside = np.zeros((240, int(185 * ARC)), np.uint8)
        cv2.fillPoly(inside, [np.rint((outline - (0, BOTTOM)) * (ARC, 1)).astype(np.int32)], (1,))
        depth = cv2.distanceTransform(inside, cv2.DIST_L2, 5) - cv2.distanceTransform(
            1 - inside, cv2.DIST_L2, 5
        )
        self._depth = ndimage.gaussian_filter(depth, 2)
        self._style, self._stream = style, stream
        ageing = float(ramp(identity.age, 22, 70)) * man * stream.number("ageing", [0, 0.35])
        self.loss = max(style.loss, ageing)

    def depth(self, places: Floats) -> Floats:
        """How far inside the hairline some places on the template are."""
        x, y, z = np.abs(places[:, 0]), places[:, 1], places[:, 2]
        depth: Floats = ndimage.map_coordinates(self._depth, [y - BOTTOM, bearing(places) * ARC], order=1)
        if self.loss:
            # The temples and the crown go first, and at last leave a band round the sides.
            retreat = self.loss * (55 + 55 * ramp(x, 5, 38)) + 260 * max(self.loss - 0.55, 0)
            front = 22 - 0.25 * x - retreat - z
            crown = np.sqrt(x**2 + (y - 108) ** 2 + (z + 112) ** 2) - 130 * (self.loss - 0.4)
            band = 74 - 22 * self.loss + 0.1 * (z + 65) - y
            depth = np.minimum(
                depth, 0.7 * np.maximum(np.minimum(front, crown + 20 * (self.loss < 0.4)), band)
            )
        return depth + 1.1 * noise(places, 11, self._stream.rng("edge"), octaves=2)

    def faded(self, places: Floats) -> Floats:
        """From 0 where clippers have taken the hair down to the skin, to 1 above that."""
        level = places[:, 1] - 0.25 * (places[:, 2] + 65)
        return mix(np.ones(1), ramp(level, -15, 55), self._style.fade)

    def density(self, places: Floats) -> Floats:
        softness = self._style.soft_edge + 14 * self.loss * ramp(places[:, 1], 30, 60)
        ragged: Floats = ramp(self.depth(places), -softness, 0.8 * softness) ** 1.6 * (
            0.25 + 0.75 * self.faded(places)
        )
        return ragged
