"""The parts that tops share: bodies, neckbands, collars, plackets and fastenings."""

from dataclasses import dataclass, replace

import numpy as np

from farm.faces.scene import Material
from farm.faces.wardrobe.pieces import Piece, Values, lathe, loft, tube
from farm.faces.wardrobe.torso import ANGLES, DROPS, Torso, angle_at, chart, sample
from farm.geometry.arrays import Floats, mix, ramp, unit

_ROWS = np.concatenate([np.arange(0, 130, 5.0), np.arange(130, 160, 8.0), DROPS[DROPS >= 160]])
_QUILTED_ROWS = np.append(np.arange(0, DROPS[-1], 7), DROPS[-1])


def round_neck(front: float, sides: float = 0.0) -> Floats:
    """A neckline is a drop for each of the chart's angles."""
    result: Floats = sides + (front - sides) * np.cos(ANGLES.clip(-np.pi / 2, np.pi / 2)) ** 2
    return result


def v_neck(depth: float, width: float = 62.0, sides: float = 0.0) -> Floats:
    drops = np.linspace(depth, sides, 24)
    angles = angle_at(width * np.linspace(0, 1, 24) ** 0.95, drops)
    return np.interp(np.abs(ANGLES), angles, drops)


@dataclass(frozen=True, eq=False)
class Layer:
    """One garment's distance from the torso, and the depth of its folds."""

    torso: Torso
    lift: float = 0.0
    folds: float = 3.5

    def at(self, angle: Values, drop: Values, lift: Values = 0.0) -> Floats:
        return self.torso.at(angle, drop, self.lift + lift, self.folds)

    def on_chest(self, x: Values, drop: Values, lift: Values = 0.0) -> Floats:
        return self.at(angle_at(x, drop), drop, lift)

    def normal(self, angle: Values, drop: Values) -> Floats:
        return unit(sample(self.torso.normals, angle, drop))

    def _to_skin(self, neckline: Floats) -> Floats:
        """The lift at which an edge, turned in, meets the skin."""
        gap, folds = (sample(grid, ANGLES, neckline)[:, 0] for grid in (self.torso.gap, self.torso.folds))
        return -(self.lift + gap + self.folds * folds + 1)

    def body(self, neckline: Floats, cloth: Material, *, to: float = np.inf, quilting: float = 0.0) -> Piece:
        """From the neckline down. A layer that is covered need only reach the drop `to`."""
        rows = (_QUILTED_ROWS if quilting else _ROWS[to >= _ROWS])[:, None]
        drop = rows + neckline * (1 - rows / max(160, 1.6 * float(neckline.max()))).clip(0)
        drop = np.concatenate([drop[:1], drop])
        flat = sample(self.torso.panels, ANGLES, drop)
        puff = np.hypot(np.sin(flat[..., 1] * np.pi / 58), 0.25) - 0.1
        lift = quilting * puff * ramp(drop - neckline, 0, 25)
        lift[0] = self._to_skin(neckline)
        shade = 0.8 + 0.2 * ramp(sample(self.torso.folds, ANGLES, drop)[..., 0], 0, 0.9) * ramp(drop, 0, 60)
        shade = mix(np.array(0.92), shade, ramp(drop, 5, 70)) * (1 - 0.05 * quilting * (1 - puff))
        return Piece(self.at(ANGLES, drop, lift), cloth, True, shade, flat)

    def seams(self, neckline: Floats, cloth: Material, *, raglan: bool = False) -> list[Piece]:
        """Along the shoulders and round the armholes."""
        pieces = []
        start = float(np.interp(1.55, ANGLES, neckline)) + 3
        reach = np.linspace(-1, 1, 41)
        if raglan:
            drop = np.linspace(float(np.interp(0.8, ANGLES, neckline)) + 3, 200, 24)
            lines = [(np.pi / 2 + side * np.linspace(0.75, 0.5, 24), drop) for side in (-1, 1)]
        else:
            lines = [
                (np.full(16, 1.55), np.linspace(start, 104, 16)),
                (1.58 + 0.42 * np.sin(reach * np.pi / 2), 104 + 100 * np.abs(reach) ** 2.2),
            ]
        for angle, drop in lines:
            for side in (-angle, angle):
                seam = tube(self.at(side, drop, 0.45), self.normal(side, drop), 5, 1.5, cloth, sides=4)
                flat = np.pad(sample(self.torso.panels, side, drop), ((1, 1), (0, 0)), mode="edge")
                pieces.append(replace(seam, shade=0.9, flat=np.repeat(flat[:, None], 4, axis=1)))
        return pieces

    def neckband(self, neckline: Floats, width: float, cloth: Material, thickness: float = 1.8) -> Piece:
        # Where a neckline runs steeply, the band must reach further down to be as wide.
        edge = sample(chart().points, ANGLES, neckline)
        along = unit(np.roll(edge, -1, axis=0) - edge)
        down = unit(sample(chart().points, ANGLES, neckline + 4) - edge)
        reach = width / np.linalg.norm(np.cross(along, down), axis=1).clip(0.6)
        reach = (reach + np.roll(reach, 1)) / 2
        across = np.array([0, -0.07, 0, 0.12, 0.5, 0.88, 1, 1.1])[:, None]
        lift = np.outer([0, 0.2, 0.8, 1, 1.1, 1, 0.5, -0.3], np.full(len(ANGLES), thickness))
        lift[0] = self._to_skin(neckline)
        shade = np.array([0.6, 0.9, 1, 1, 1, 0.95, 0.62, 0.6])[:, None]
        return Piece(self.at(ANGLES, neckline + across * reach, lift), cloth, True, shade)

    def patch(self, x: Floats, drop: Floats, lift: Values, cloth: Material) -> Piece:
        """A (rows, columns) shape sewn onto the chest, with edges that turn down to it."""
        x, drop, height = (np.pad(grid, 1, mode="edge") for grid in np.broadcast_arrays(x, drop, lift))
        inside = np.pad(np.ones((x.shape[0] - 2, x.shape[1] - 2)), 1)
        flat = np.stack([x, -drop], axis=-1)
        return Piece(
            self.on_chest(x, drop, mix(np.array(-0.5), height, inside)),
            cloth,
            False,
            0.5 + 0.5 * inside,
            flat,
        )

    def placket(self, start: float, end: float, cloth: Material, width: float = 26.0) -> Piece:
        x = np.array([-1, -0.9, -0.72, -0.64, 0, 0.64, 0.72, 0.9, 1]) * width / 2
        lift = np.array([1.2, 1.7, 1.3, 1.7, 1.9, 1.7, 1.3, 1.7, 1.2])
        return self.patch(x, np.linspace(start, end, int((end - start) / 7) + 2)[:, None], lift, cloth)

    def buttons(
        self, drops: Floats, material: Material, radius: float = 5.0, lift: float = 2.0
    ) -> list[Piece]:
        profile = np.array([(1, 0), (1, 0.3), (0.85, 0.42), (0.65, 0.28), (0.3, 0.25), (0, 0.2)]) * radius
        shade = np.array([0.5, 1, 1, 0.85, 0.9, 0.3])[:, None]
        return [
            replace(lathe(centre, normal, profile, material), shade=shade)
            for centre, normal in zip(self.at(0.0, drops, lift), self.normal(0.0, drops), strict=True)
        ]

    def zip(self, start: float, tape: Material, teeth: Material, lift: float = 0.0) -> list[Piece]:
        drop = np.linspace(start, DROPS[-1], 190)
        chain = tube(self.at(0.0, drop, lift + 2), self.normal(0.0, drop), 5, 2, teeth, sides=4)
        pull = start + np.array([1, 5, 10, 12, 22, 28.0])
        lifts, widths = lift + np.array([4, 5, 5, 6, 5, 4.5]), np.array([8, 9, 6, 4, 7, 7.0])
        return [
            self.patch(np.array([-9, -7, 0, 7, 9.0]), drop[::3, None], lift + 1.4, tape),
            replace(chain, shade=0.65 + 0.35 * (-1.0) ** np.arange(len(chain.points))[:, None]),
            tube(self.at(0.0, pull, lifts), self.normal(0.0, pull), widths, 3, teeth),
        ]

    def collar(
        self,
        cloth: Material,
        *,
        opening: tuple[float, float],
        point: tuple[float, float],
        height: float = 27.0,
    ) -> Piece:
        """Turned down. Its fold ends at `opening` and its tips lie at `point`, each an (x, drop)."""
        way = np.linspace(0, 1, 73)
        turn = 1 - np.abs(2 * way - 1)
        start, tip = float(angle_at(*opening)), float(angle_at(*point))
        angle, edge_angle = (first + (2 * np.pi - 2 * first) * way for first in (start, tip))
        front = (1 - turn / 0.48).clip(0) ** 2
        fold = -height + (opening[1] + height) * front
        stand = 5.5 - 2 * front
        edge = self.at(edge_angle, 5 + (point[1] - 5) * (1 - turn / 0.42).clip(0) ** 1.5, 4.5 + 1.5 * front)
        crest = self.at(angle, fold, stand + 2)
        out = self.normal((angle + edge_angle) / 2, fold + 20)
        across = np.array([0.06, 0.25, 0.5, 0.75, 0.87, 0.9, 0.93, 1])[:, None, None]
        leaf = mix(crest, edge, across) + out * (3 * np.sin(np.pi * across**0.7))
        inside = [
            self.at(angle, np.maximum(fold + 5, 2), 0.3),
            self.at(angle, fold + 3, 0.8),
            self.at(angle, fold - 1, stand - 1),
        ]
        grid = np.concatenate([inside, [crest], leaf, [edge - 1.8 * out]])
        grid = np.concatenate([grid[:, :1] - 1.6 * out[0], grid, grid[:, -1:] - 1.6 * out[-1]], axis=1)
        shade = np.array([0.8, 0.9, 1, 1, 1, 1, 1, 1, 1, 0.8, 1, 1, 0.6])[:, None]
        return Piece(grid, cloth, False, shade * np.pad(np.ones(len(way)), 1, constant_values=0.6))

    def roll(self, profile: list[tuple[Values, Values]], rows: int, cloth: Material) -> Piece:
        """A ring round the neck, through a cross-section of (drop, lift) pairs."""
        return Piece(loft([self.at(ANGLES, drop, lift) for drop, lift in profile], rows), cloth, True)
