"""Expression recordings: Live Link Face's CSV, or any table with a column for each ARKit shape."""

import csv
import io
import re
from collections import defaultdict
from itertools import islice

import numpy as np

from farm.assets import thumbnails
from farm.assets.reading.common import Converted, Source, decoding
from farm.errors import Invalid
from farm.faces.template import template
from farm.geometry.arrays import Floats
from farm.spec.shape_names import HALVES, SHAPES, plain_name

MOST_BYTES = 100 << 20
MOST_FRAMES = 108_000  # half an hour at 60 frames a second
FEWEST_TO_FIND_REST = 60
MOST_AT_REST = 0.3

_UNUSED = re.compile(r"(timecode|time|frame|blendshapecount|(head|lefteye|righteye)(yaw|pitch|roll))?")
_SUMMARY = re.compile(
    r"\s*((grand |sub)?totals?|sum|average|mean|min|max)\b", re.IGNORECASE
)  # a spreadsheet's
_GAZE = [number for name, number in SHAPES.items() if name.startswith("eyelook")]


def _find_header(text: str) -> tuple[str, int]:
    """The separator under which one of the first rows names most shapes, and that row's place."""
    candidates = [
        (sum(plain_name(cell) in SHAPES for cell in row), -place, separator)
        for separator in "|\t;,"
        for place, line in enumerate(islice(io.StringIO(text[:65536], newline=None), 30))
        for row in [line.split(separator)]
    ]
    shapes, place, separator = max(candidates, key=lambda found: found[:2], default=(0, 0, ""))
    if not shapes:
        raise Invalid("no row near its top names ARKit shapes, such as JawOpen or eyeBlink_L")
    return separator, -place


def _weight(cell: str, line: int, heading: str) -> float:
    # A weight has no thousands, so a comma can only be a decimal one.
    text = cell.strip().replace(",", ".").replace("\u2212", "-")
    try:
        weight = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        weight = np.nan
    if not -0.5 <= weight <= 1.5:
        shown = repr(cell[:30]) if cell.strip() else "empty"
        raise Invalid(f"line {line}: {heading.strip()} is {shown}, and must be a number from 0 to 1")
    return weight


def _read_table(text: str) -> tuple[Floats, int, list[str]]:
    """(F, 52) weights, the number of shapes that were given, and the headings that mean nothing here."""
    separator, place = _find_header(text)
    rows = csv.reader(islice(io.StringIO(text, newline=None), place, None), delimiter=separator)
    header = next(rows)
    names = [plain_name(heading) for heading in header]
    columns = defaultdict(list)
    for column, name in enumerate(names):
        if (shape := SHAPES.get(name, HALVES.get(name))) is not None:
            if name in names[:column]:
                raise Invalid(f"two columns are named {header[column].strip()}")
            columns[shape].append(column)
    wanted = sorted(column for group in columns.values() for column in group)
    width = max(column for column, name in enumerate(names) if name) + 1
    frames = []
    for row in rows:
        line = place + rows.line_num
        # Live Link writes a short row while it sees no face.
        if not any(row[column].strip() for column in wanted if column < len(row)) or row == header:
            continue
        if _SUMMARY.match(row[0]):
            continue
        if len(row) < width or any(cell.strip() for cell in row[len(header) :]):
            raise Invalid(f"line {line} has {len(row)} values, and the header has {width}")
        frames.append(np.array([_weight(row[column], line, header[column]) for column in wanted], np.float32))
        if len(frames) > MOST_FRAMES:
            raise Invalid(f"it has more than {MOST_FRAMES:,} frames. Split it")
    if not frames:
        raise Invalid("it has a header and no frames")
    table, weights = np.array(frames), np.zeros((len(frames), len(SHAPES)), np.float32)
    for shape, group in columns.items():
        weights[:, shape] = table[:, [wanted.index(column) for column in group]].mean(axis=1)
    unknown = [
        heading.strip()[:30]
        for column, heading in enumerate(header)
        if column not in wanted and not _UNUSED.fullmatch(names[column])
    ]
    return weights.clip(0, 1) + 0.0, len(columns), [name for name in unknown if name.isprintable()]


def _less_rest(weights: Floats) -> Floats:
    """A tracker reports a face at rest as a mild expression. The calmest frames show which."""
    effort = weights.sum(axis=1)
    rest = np.median(weights[effort <= np.quantile(effort, 0.2)], axis=0).clip(0, MOST_AT_REST)
    calibrated: Floats = ((weights - rest) / (1 - rest)).clip(0, 1)
    return calibrated


def read_recording(source: Source) -> Converted:
    """`weights`: (F, 52) half floats, in the order of EXPRESSION_NAMES, with no gaze."""
    if len(source.data) > MOST_BYTES:
        raise Invalid(f"a recording may have {MOST_BYTES >> 20} MiB at most. Split it")
    # Headings and numbers are ASCII, so other bytes matter only in a spreadsheet's "Unicode text".
    encoding = "utf-16" if source.data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    with decoding("a CSV file"):
        weights, shapes, unknown = _read_table(source.data.decode(encoding, errors="replace"))
    weights[:, _GAZE] = 0
    summary = f"{len(weights):,} frames of {shapes} shapes"
    if len(weights) >= FEWEST_TO_FIND_REST and not source.upload.as_recorded:
        weights, summary = _less_rest(weights), f"{summary}, less the resting face"
    if unknown:
        summary += f"; not read: {', '.join(unknown[:8])}"
    face = template()
    strongest = face.rest + np.einsum(
        "i,ijk->jk", weights[weights.sum(axis=1).argmax()], face.expression_basis
    )
    thumbnail = thumbnails.head(face.refine @ face.split(strongest).skin, close=True)
    return Converted({"weights": weights.astype(np.float16)}, summary, thumbnail)
