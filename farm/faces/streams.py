"""Named random streams. What one name draws never depends on what another has drawn."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from farm.spec.distributions import Normal, Number


@dataclass(frozen=True)
class Stream:
    """A place in the tree of random streams: a seed, an index, then names."""

    path: tuple[int | str, ...]

    def __truediv__(self, name: str) -> "Stream":
        return Stream((*self.path, name))

    def rng(self, name: str) -> np.random.Generator:
        digest = hashlib.sha256("/".join(map(str, (*self.path, name))).encode()).digest()
        return np.random.Generator(np.random.PCG64(int.from_bytes(digest)))

    def number(self, name: str, number: Number) -> float:
        share = self.rng(name).random()
        if isinstance(number, Normal):
            least = -np.inf if number.min is None else number.min
            most = np.inf if number.max is None else number.max
            low, high = ndtr((np.array([least, most]) - number.mean) / number.sd)
            return float(np.clip(number.mean + number.sd * ndtri(low + share * (high - low)), least, most))
        if isinstance(number, list):
            return number[0] + share * (number[1] - number[0])
        return float(number)

    def choice[T: str](self, name: str, choice: T | Sequence[T] | Mapping[T, float]) -> T:
        if isinstance(choice, str):
            return choice
        # Sorted, so that the order in which a table was typed or stored changes nothing.
        pairs = sorted(
            choice.items() if isinstance(choice, Mapping) else ((option, 1.0) for option in choice)
        )
        totals = np.cumsum([weight for _, weight in pairs])
        return pairs[int(np.searchsorted(totals, self.rng(name).random() * totals[-1], side="right"))][0]

    def chance(self, name: str, probability: float) -> bool:
        return self.rng(name).random() < probability
