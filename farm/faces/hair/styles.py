"""The families of scalp hair, and who tends to wear them."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from farm.faces.identity import Identity
from farm.faces.streams import Stream
from farm.geometry.arrays import ramp
from farm.spec.hair import HairStyle


@dataclass(frozen=True)
class Style:
    """One cut, in millimetres of head space."""

    flow: Literal["crown", "parted", "back", "tied", "out"] = "crown"
    top: float = 600  # lengths, unless the hem comes first
    sides: float = 600
    hem: float = -600  # the y at which hanging hair is cut
    fade: float = 0  # from 0 to 1: how closely the lower sides are clipped
    loss: float = 0  # from 0 to 1: pattern baldness
    soft_edge: float = 9  # the hairline's width
    volume: float = 8  # how high hair comes to stand over the scalp
    rise: float = 22  # the length over which it gets there
    flare: float = 0.012  # further height for each millimetre of length
    quiff: float = 0  # further height at the front
    part: float = 0  # how far the parting is from the middle
    sweep: float = 0.3  # how far back, as against sideways, parted hair is combed
    fringe: float = 0  # the chance of one; 0 or 1 once drawn
    tucked: float = 0  # the same, for hair behind the ears
    tendrils: float = 0  # the same, for wisps that escape a tie at the temples
    turn_in: float = 0  # from 0 to 1: how far the ends curve towards the neck
    mess: float = 0.15  # radians by which locks leave the comb's line
    locks: int = 170
    lock_hold: float = 0.35  # from 0 to 1: how far wisps close into locks
    clump: float = 0.55  # the same, for hairs into wisps
    ragged: float = 0.25
    frizz: float = 0.7
    curl: float = 0  # the radius of waves or ringlets
    wavelength: float = 90
    kink: float = 0  # the radius of each hair's own coil
    points: int = 6
    roughness: float = 0.36
    dressing: Literal["loose", "ponytail", "pigtails", "plait", "bun", "braids", "locs", "cornrows"] = "loose"
    tie_angle: float = 0  # degrees up from the back of the head
    tail: float = 0  # the length of what hangs from a tie

    @property
    def hangs(self) -> bool:
        return self.sides > 55


# A list is a range to draw from.
_LONG = {
    "flow": "parted", "part": [-14, 36], "sweep": [0.1, 0.5], "volume": [6, 11], "rise": [9, 16],
    "tucked": 0.3, "mess": [0.05, 0.13], "points": 16, "lock_hold": [0.2, 0.5], "frizz": [0.5, 1.2],
    "curl": [0.5, 2.5], "wavelength": [130, 200], "roughness": [0.28, 0.38],
}  # fmt: skip
_TIED = {
    "flow": "tied", "top": 300, "sides": 300, "volume": [5, 11], "rise": 14, "flare": 0, "mess": [0.03, 0.09],
    "points": 9, "lock_hold": 0.15, "clump": 0.3, "ragged": 0.05, "frizz": [0.3, 0.8], "fringe": 0.18,
    "part": [-30, 35], "tucked": 1, "tendrils": 0.55, "roughness": [0.28, 0.38],
}  # fmt: skip
_COILED = {"flow": "out", "points": 9, "roughness": 0.55, "soft_edge": [4, 8], "locks": 420, "ragged": 0.15}
_CORDED = {
    "flow": "parted",
    "part": [-10, 25],
    "sweep": [0.3, 0.7],
    "roughness": 0.5,
    "points": 9,
    "soft_edge": 5,
}

FAMILIES: dict[HairStyle, dict[str, Any]] = {
    "bald": {"top": [4, 24], "sides": [4, 20], "loss": [0.75, 1], "volume": [3, 7], "points": 4},
    "receding": {
        "flow": "back", "top": [18, 50], "sides": [10, 26], "loss": [0.35, 0.68], "volume": [5, 11],
        "mess": [0.1, 0.3], "points": 5,
    },
    "buzz": {
        "top": [4, 9], "sides": [3, 6], "volume": 5, "rise": 8, "fade": [0, 0.5], "soft_edge": [4, 8],
        "lock_hold": 0, "clump": 0.1, "points": 3, "roughness": 0.5,
    },
    "cropped": {
        "top": [18, 38], "sides": [9, 18], "volume": [8, 15], "fade": [0, 0.5], "mess": [0.15, 0.4],
        "points": 5,
    },
    "fade": {
        "top": [20, 45], "sides": [4, 8], "fade": [0.8, 1], "volume": [12, 22], "quiff": [0, 12],
        "mess": [0.2, 0.4], "soft_edge": 5, "lock_hold": [0.3, 0.6], "points": 5,
    },
    "spiky": {
        "top": [26, 42], "sides": [10, 20], "volume": [32, 50], "rise": 36, "fade": [0, 0.6],
        "mess": [0.4, 0.7], "lock_hold": [0.55, 0.85], "locks": 260, "points": 5,
    },
    "parted": {
        "flow": "parted", "part": [26, 44], "top": [55, 90], "sides": [16, 34], "volume": [9, 16], "rise": 18,
        "quiff": [0, 8], "sweep": [0, 0.6], "fade": [0, 0.4], "mess": [0.06, 0.2], "points": 7,
    },
    "quiff": {
        "flow": "parted", "part": [36, 50], "sweep": [0.7, 1.6], "top": [55, 85], "sides": [9, 22],
        "volume": [11, 16], "quiff": [14, 26], "rise": 19, "fade": [0.1, 0.8], "mess": [0.12, 0.3],
        "lock_hold": [0.35, 0.6], "points": 8,
    },
    "slicked": {
        "flow": "back", "top": [90, 140], "sides": [25, 52], "volume": [6, 12], "quiff": [2, 10], "rise": 14,
        "mess": 0.05, "clump": 0.9, "frizz": 0.3, "roughness": [0.22, 0.3], "points": 8,
    },
    "mop": {
        "top": [75, 125], "sides": [25, 50], "volume": [10, 17], "rise": 30, "mess": [0.08, 0.25],
        "fringe": 1, "curl": [0, 2], "points": 8,
    },
    "shag": {
        **_LONG, "top": [120, 170], "sides": [70, 115], "volume": [10, 17], "mess": [0.15, 0.3],
        "fringe": 0.4, "curl": [2, 5], "wavelength": [70, 110], "lock_hold": [0.4, 0.65], "points": 11,
    },
    "pixie": {
        "flow": "parted", "part": [25, 45], "sweep": [-0.7, -0.2], "top": [60, 95], "sides": [26, 48],
        "volume": [11, 19], "mess": [0.12, 0.3], "lock_hold": [0.35, 0.6], "curl": [0, 2.5], "points": 8,
        "fringe": 0.5,
    },
    "bob": {
        **_LONG, "hem": [-125, -70], "turn_in": [0.4, 1], "volume": [9, 16], "fringe": 0.35, "ragged": 0.06,
        "tucked": 0.12, "points": 12,
    },
    "fringed": {**_LONG, "hem": [-300, -150], "fringe": 1, "part": [-10, 8], "ragged": 0.15, "tucked": 0.1},
    "layered": {
        **_LONG, "top": [200, 270], "hem": [-210, -145], "volume": [10, 17], "turn_in": [0, 0.7],
        "curl": [2, 5], "mess": [0.1, 0.2], "fringe": 0.2, "ragged": 0.3, "points": 14,
    },
    "long": {**_LONG, "hem": [-340, -200]},
    "wavy": {
        **_LONG, "hem": [-300, -120], "curl": [6, 11], "wavelength": [80, 120], "volume": [9, 15],
        "flare": [0.02, 0.05], "lock_hold": [0.4, 0.65], "frizz": [0.8, 1.5], "points": 24,
    },
    "curly": {
        **_LONG, "top": [190, 300], "hem": [-220, -80], "curl": [5.5, 9], "wavelength": [38, 54],
        "volume": [14, 24], "flare": [0.06, 0.13], "lock_hold": [0.7, 0.9], "locks": 260, "clump": 0.7,
        "frizz": [1.2, 2.2], "mess": 0.2, "tucked": 0, "points": 34, "roughness": 0.42,
    },
    "short_curls": {
        "top": [40, 70], "sides": [18, 42], "volume": [20, 32], "rise": 30, "curl": [3.5, 5.5],
        "wavelength": [22, 32], "lock_hold": [0.6, 0.85], "locks": 420, "mess": 0.6, "fade": [0, 0.5],
        "frizz": 1.2, "points": 13, "roughness": 0.42,
    },
    "coily": {
        **_COILED, "top": [7, 26], "sides": [5, 11], "fade": [0, 1], "kink": [1.1, 1.6],
        "lock_hold": [0, 0.6], "points": 8,
    },
    "afro": {
        **_COILED, "top": [42, 75], "sides": [34, 55], "kink": [2, 3], "lock_hold": [0.1, 0.6], "points": 12,
    },
    "braids": {
        **_CORDED, "dressing": "braids", "hem": [-320, -150], "volume": [9, 14], "locks": 170, "mess": 0.08,
    },
    "locs": {
        **_CORDED, "dressing": "locs", "top": [150, 420], "sides": [130, 380], "volume": [13, 24],
        "locks": 115, "mess": [0.15, 0.3], "roughness": 0.65, "curl": 2,
    },
    "cornrows": {**_CORDED, "dressing": "cornrows", "top": 20, "sides": 20, "tucked": 1},
    "ponytail": {**_TIED, "dressing": "ponytail", "tie_angle": [-25, 42], "tail": [170, 340], "curl": [1, 6]},
    "pigtails": {**_TIED, "dressing": "pigtails", "tie_angle": [-30, 25], "tail": [130, 240], "curl": [1, 6]},
    "plait": {**_TIED, "dressing": "plait", "tie_angle": [-35, -10], "tail": [220, 340]},
    "bun": {**_TIED, "dressing": "bun", "tie_angle": [-20, 68]},
}  # fmt: skip

# Weights for men and women with straight or wavy hair, then for men and women with coiled hair.
POPULARITY: dict[HairStyle, tuple[float, float, float, float]] = {
    "none": (2.5, 0.1, 9, 0.7), "bald": (14, 0, 10, 0), "receding": (17, 0, 2, 0), "buzz": (7, 0.3, 14, 2),
    "cropped": (16, 1, 1, 0), "fade": (8, 0.2, 3, 0), "spiky": (5, 0.3, 0, 0), "parted": (18, 1, 0, 0),
    "quiff": (10, 0.3, 0, 0), "slicked": (5, 0.5, 0, 0), "mop": (8, 1, 0, 0), "shag": (4, 3, 0, 0.5),
    "pixie": (0.5, 6, 0, 3), "bob": (0.3, 12, 0, 6), "fringed": (0.1, 8, 0, 2), "layered": (0.7, 12, 0, 4),
    "long": (0.8, 17, 0, 5), "wavy": (0.6, 14, 0, 5), "curly": (0.5, 5, 1, 13), "short_curls": (5, 2.5, 5, 6),
    "coily": (0.2, 0, 42, 8), "afro": (0.1, 0.1, 5, 10), "braids": (0, 0.2, 1.5, 14),
    "cornrows": (0.05, 0.1, 3.5, 5), "locs": (0.2, 0.2, 6, 7), "ponytail": (0.6, 10, 0, 4),
    "pigtails": (0, 0.7, 0, 0.5), "plait": (0, 2, 0, 0.5), "bun": (0.6, 8, 0.3, 7),
}  # fmt: skip


def coiled_share(identity: Identity) -> float:
    return float(ramp(identity.ancestry_shares[0], 0.3, 0.7))


def usual_styles(identity: Identity) -> dict[HairStyle, float]:
    age, woman, coiled = identity.age, identity.sex == "female", coiled_share(identity)
    weights = {name: row[woman] * (1 - coiled) + row[2 + woman] * coiled for name, row in POPULARITY.items()}
    old, young = float(ramp(age, 40, 72)), float(ramp(age, 20, 9))
    thinning = float(np.interp(age, [20, 40, 70], [0, 0.5, 2]))
    factors: list[tuple[float, tuple[HairStyle, ...]]] = [
        (thinning, ("none", "bald", "receding")),
        (1 - 0.85 * old, ("fade", "spiky", "quiff", "mop", "long", "wavy", "fringed", "braids", "cornrows")),
        (1 + 3 * old * woman, ("pixie", "short_curls", "shag")),
        (1 + 2 * young, ("mop", "ponytail", "fringed", "plait")),
        (1 - old + 12 * young, ("pigtails",)),
        (1 - 0.8 * float(identity.ancestry_shares[1]), ("curly", "short_curls", "wavy")),
    ]
    for factor, names in factors:
        for name in names:
            weights[name] *= factor
    return weights


def draw_style(family: HairStyle, stream: Stream) -> Style:
    values: dict[str, Any] = {
        name: stream.number(name, value) if isinstance(value, list) else value
        for name, value in FAMILIES[family].items()
    }
    for name in ("fringe", "tucked", "tendrils"):
        values[name] = float(stream.chance(name, values.get(name, 0)))
    values["part"] = max(values.get("part", 0), 0) * (1 if stream.chance("left parting", 0.65) else -1)
    return Style(**values)
