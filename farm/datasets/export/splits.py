"""Deals identities out to train, validation and test."""

import hashlib
import math
import re
from fractions import Fraction
from functools import lru_cache

from farm.datasets.manifest import DatasetError

SPLITS = ("train", "validation", "test")
_SHARE = re.compile(r"\d{1,6}(\.\d{1,6})?|\.\d{1,6}", re.ASCII)
_LARGEST_HAND = 100_000


class Splitter:
    """With shares of 90,5,5, each run of 20 subjects is shuffled and gives exactly 18, 1 and 1.

    A subject's split depends only on the seed and the shares, so it stays when a dataset is extended.
    """

    def __init__(self, shares: str, seed: int) -> None:
        parts = [part.strip().removesuffix("%").strip() for part in re.split("[,/:]", shares)]
        if len(parts) > len(SPLITS) or not all(map(_SHARE.fullmatch, parts)) or not any(map(float, parts)):
            raise DatasetError(
                f"Splits are the shares of train, validation and test, as in 90,5,5, not {shares!r}"
            )
        total = sum(map(Fraction, parts))
        fractions = [Fraction(part) / total for part in parts]
        hand = math.lcm(*(fraction.denominator for fraction in fractions))
        if hand > _LARGEST_HAND:
            raise DatasetError(f"The splits {shares!r} are finer than 1 in {_LARGEST_HAND}: round them")
        self._hand = tuple(
            split for split, share in zip(SPLITS, fractions, strict=False) for _ in range(int(share * hand))
        )
        self._seed = seed
        self._shuffled = lru_cache(4)(self._shuffle)

    def split_of(self, subject: int) -> str:
        run, place = divmod(subject, len(self._hand))
        return self._hand[self._shuffled(run)[place]]

    def _shuffle(self, run: int) -> list[int]:
        # A hash, because no library promises that its shuffle stays the same in every release.
        return sorted(
            range(len(self._hand)),
            key=lambda place: hashlib.sha256(f"{self._seed}/{run}/{place}".encode()).digest(),
        )
