"""Draws a person, and from that the weights of the identity basis."""

from dataclasses import dataclass, replace

import numpy as np

from farm.assets.stored import Arrays
from farm.faces.scene import Attributes
from farm.faces.streams import Stream
from farm.faces.template import AGE_STAGES, ANCESTRIES, template
from farm.geometry.arrays import Floats, ramp
from farm.spec.distributions import Normal
from farm.spec.person import Ancestry, IdentitySpec, Sex

ADULT_AGES = Normal(mean=34, sd=21, min=18, max=88)


@dataclass(frozen=True, eq=False)
class Identity:
    age: float
    sex: Sex
    ancestry: Ancestry
    ancestry_shares: Floats  # (3,), in the order of ANCESTRIES
    weight: float
    coefficients: Floats  # the paper's β
    learnt: Arrays | None = None  # a basis from scans, which β then weighs in place of the built-in one

    @property
    def attributes(self) -> Attributes:
        return {"age": self.age, "sex": self.sex, "ancestry": self.ancestry, "weight": self.weight}


def _stage_weights(age: float) -> Floats:
    # Faces are nearly grown at 19, well before the age that the young adult's shape stands for.
    grown = np.interp(age, [0, 11, 19, 26, 200], [0, 11, 23.5, 26, 200])
    return np.array([np.interp(grown, list(AGE_STAGES.values()), row) for row in np.eye(len(AGE_STAGES))])


def draw_identity(spec: IdentitySpec, stream: Stream) -> Identity:
    age = stream.number("age", spec.age)
    sex: Sex = stream.choice("sex", spec.sex)
    ancestry: Ancestry = stream.choice("ancestry", spec.ancestry)
    weight = stream.number("weight", spec.weight)
    leads = [2.0 if ancestry == "mixed" else 9.0 if name == ancestry else 0.6 for name in ANCESTRIES]
    shares = stream.rng("shares").dirichlet(leads)

    rng = stream.rng("shape")
    typical = rng.beta(6, 0.8)
    sexes = np.array([typical, 1 - typical] if sex == "female" else [1 - typical, typical])
    sex_and_age = np.outer(sexes, _stage_weights(age)).ravel()
    heavy, strong = 2 * weight - 1, rng.uniform(-0.5, 0.6)
    builds = np.maximum([-heavy, heavy, -strong, strong], 0)
    blends = [ramp(age, 32, 85), max(heavy, 0.35 * heavy) * np.interp(age, [5, 25], [0.4, 1])]
    detail = rng.normal(size=template().detail_count).clip(-2.3, 2.3)
    detail *= stream.number("distinctiveness", spec.distinctiveness) * np.interp(age, [4, 20], [0.55, 1])
    broad = [np.outer(shares, sex_and_age).ravel(), np.outer(builds, sex_and_age).ravel(), np.array(blends)]
    return Identity(age, sex, ancestry, shares, weight, np.concatenate([*broad, detail]))


def draw_learnt_identity(spec: IdentitySpec, basis: Arrays, stream: Stream) -> Identity:
    """The basis gives the shape. Age, sex and ancestry still decide skin, hair and clothes."""
    if spec.age == IdentitySpec().age:  # Scans are of adults, unless the spec says otherwise.
        spec = spec.model_copy(update={"age": ADULT_AGES})
    weights = stream.rng("learnt shape").normal(size=len(basis["shapes"])).clip(-3, 3)
    weights *= stream.number("distinctiveness", spec.distinctiveness)
    return replace(draw_identity(spec, stream), coefficients=weights, learnt=basis)
