"""Bins for a dataset's attributes and for the time that each stage takes. Both are kept as counters."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, pairwise
from typing import Any

from farm.views import Bin, Latency

STAGE_BOUNDS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0)
_MICROSECONDS = "microseconds"
_WIDTHS = {
    "age": 10,
    "yaw": 10,
    "pitch": 10,
    "roll": 10,
    "light_azimuth": 30,
    "light_elevation": 15,
    "focal_length": 20,
}


def attribute_bins(metadata: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The bin that a sample falls in, for each of its attributes and head angles."""
    pose = metadata.get("head_pose", {})
    angles = {name: pose[name] for name in ("yaw", "pitch", "roll") if name in pose}
    for name, value in {**metadata.get("attributes", {}), **angles}.items():
        if isinstance(value, int | float) and (width := _WIDTHS.get(name)):
            yield name, _range(value, width)
        elif isinstance(value, float):
            # Tenths up to 1, then ones up to 10, and so on, so that no attribute has many bins.
            yield name, _range(value, 10 ** math.floor(math.log10(max(abs(value), 0.1))))
        elif name.endswith("_asset"):  # By collection, which may hold thousands.
            yield name, str(value).partition("/")[0]
        else:
            yield name, "none" if value is None else str(value).lower()


def ordered_bins(counts: Mapping[str, int]) -> list[Bin]:
    """Numbers and ranges in rising order, then categories from the most common."""

    def order(value: str) -> tuple[float, int]:
        try:
            return float(value.partition(" to ")[0]), 0
        except ValueError:
            return math.inf, -counts[value]

    values = sorted({*counts, *_gaps(counts)}, key=order)
    return [Bin(value=value, count=counts.get(value, 0)) for value in values]


def count_stages(counter: Counter[tuple[str, str]], stage_seconds: Mapping[str, float]) -> None:
    for stage, seconds in stage_seconds.items():
        counter[stage, str(bisect_left(STAGE_BOUNDS, seconds))] += 1
        counter[stage, _MICROSECONDS] += round(seconds * 1e6)


def latency(counts: Mapping[str, int]) -> Latency:
    running = list(accumulate(counts.get(str(bucket), 0) for bucket in range(len(STAGE_BOUNDS) + 1)))
    buckets = list(zip(STAGE_BOUNDS, running, strict=False))
    return Latency(buckets=buckets, count=running[-1], sum=counts.get(_MICROSECONDS, 0) / 1e6)


def _gaps(values: Iterable[str]) -> Iterator[str]:
    """The empty ranges between those that occur, which are what somebody looking for bias wants to see."""
    found = (re.fullmatch(r"(-?[0-9.]+) to (-?[0-9.]+)", value) for value in values)
    ranges = sorted((float(match[1]), float(match[2])) for match in found if match)
    for (start, end), (following, last) in pairwise(ranges):
        width = round(min(end - start, last - following), 9)
        steps = round((following - end) / width)
        for step in range(steps if steps <= 36 else 0):
            yield _range(end + (step + 0.5) * width, width)


def _range(value: float, width: float) -> str:
    step = math.floor(round(value / width, 9))
    return f"{step * width:g} to {(step + 1) * width:g}"
