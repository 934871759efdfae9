"""A dataset's description of itself, and the checksums beside it."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import version
from typing import IO, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from farm.classes import FaceClass
from farm.datasets.fingerprint import dataset_fingerprint
from farm.datasets.layout import KINDS, kinds_with
from farm.datasets.records import Checksum, SampleRecord
from farm.faces.version import CREDITS, GENERATOR_VERSION, asset_digests
from farm.spec.dataset import DatasetSpec
from farm.store import Missing, Store
from farm.store.folder import folder_outages
from farm.store.protocol import CHUNK_BYTES

MANIFEST = "manifest.json"
# Raise it only for a change that an older reader would misread. New keys need no new version.
FORMAT_VERSION = 1

CONVENTIONS = {
    "pixels": "The centre of the top-left pixel is (0, 0); x runs right and y down.",
    "camera": "OpenCV's: x right, y down, z forward, in metres. camera.K maps camera space to pixels.",
    "depth": "z in metres, not distance along the ray; 0 where there is no subject.",
    "landmarks": "The 68 iBUG points, then the right and left pupil: projected 3D points, hidden or not.",
    "sides": "Left and right are the subject's.",
    "image": "8-bit sRGB.",
}


class DatasetError(Exception):
    """A dataset can't be used as asked. The message says why, in words for the user."""


class NoDataset(DatasetError):
    """There is no manifest at all."""


class OtherManifest(DatasetError):
    """The manifest is another program's, or a later release's."""


class _Stored(BaseModel):
    # Keys from a later release are kept, not refused.
    model_config = ConfigDict(frozen=True, extra="allow")


class Generator(_Stored):
    release: str
    version: int
    assets: dict[str, str]

    @classmethod
    def current(cls) -> "Generator":
        return cls(release=version("facefarm"), version=GENERATOR_VERSION, assets=asset_digests())


class Gap(_Stored):
    """Indices without a sample, both ends included."""

    first: int
    last: int


class Failure(_Stored):
    index: int
    error: str


class ChecksumsFile(_Stored):
    # Named after its content, so that writing the manifest switches both files at once.
    file: str = Field(pattern=r"^checksums-[0-9a-f]+\.jsonl$")
    size: int
    sha256: str


class Manifest(_Stored):
    format: str = "facefarm"
    format_version: int = FORMAT_VERSION
    count: int
    """How many samples were asked for: indices 0 to `count - 1`."""
    samples: int
    """How many there are."""
    gaps: list[Gap]
    failures: list[Failure]
    fingerprint: str
    generator: Generator
    spec: dict[str, Any]
    """Plain JSON, so that the dataset opens whatever becomes of the spec's model."""
    width: int
    height: int
    files: dict[str, str]
    """The suffix of each kind of file that a sample has."""
    classes: dict[int, str]
    conventions: dict[str, str]
    credits: list[dict[str, str]]
    usage: dict[str, Any]
    checksums: ChecksumsFile

    def index_ranges(self) -> list[range]:
        """The indices that have a sample."""
        starts = [0, *(gap.last + 1 for gap in self.gaps)]
        stops = [*(gap.first for gap in self.gaps), self.count]
        return [range(start, stop) for start, stop in zip(starts, stops, strict=True) if start < stop]

    def renderable_spec(self) -> DatasetSpec:
        """The spec to render more with, if this release would draw the same faces."""
        fields = {name: value for name, value in self.spec.items() if name in DatasetSpec.model_fields}
        with suppress(ValidationError):
            spec = DatasetSpec.model_validate_json(json.dumps(fields))
            if dataset_fingerprint(spec) == self.fingerprint:
                return spec
        here = Generator.current()
        raise DatasetError(
            f"This dataset is from facefarm {self.generator.release} (generator {self.generator.version}), "
            f"and rendering into it takes that release with the same assets. This is facefarm {here.release} "
            f"(generator {here.version}), which can still read, verify and export it"
        )


def write_manifest(
    store: Store,
    spec: DatasetSpec | Mapping[str, Any],
    count: int,
    records: Iterable[SampleRecord],
    *,
    usage: Mapping[str, Any] | None = None,
    failures: Mapping[int, str] | None = None,
    generator: Generator | None = None,
    fingerprint: str | None = None,
    credits: Iterable[Mapping[str, str]] = (),
) -> Manifest:
    """Publish a snapshot, atomically and in constant memory. `records` come in order of index.

    `credits` are for assets besides the built-in ones, each with its `asset`, `source` and `licence`.
    Another release's job gives its `spec` as the JSON that it stored, with its `generator` and `fingerprint`.
    """
    if isinstance(spec, DatasetSpec):
        fingerprint = fingerprint or dataset_fingerprint(spec)
        spec = spec.model_dump(mode="json", include=set(DatasetSpec.model_fields))
    if fingerprint is None:
        raise ValueError("A spec given as JSON needs its fingerprint")
    width, height = [spec["size"]] * 2 if isinstance(spec["size"], int) else spec["size"]

    gaps, samples, expected = [], 0, 0
    with _spool() as spool:
        for record in records:
            if not expected <= record.index < count:
                raise ValueError(f"Sample {record.index} is out of order, or beyond the count of {count}")
            if record.index > expected:
                gaps.append(Gap(first=expected, last=record.index - 1))
            spool.write(record.to_line())
            samples, expected = samples + 1, record.index + 1
        if expected < count:
            gaps.append(Gap(first=expected, last=count - 1))

        size, sha256 = Checksum.of(_chunks(spool))
        manifest = Manifest(
            count=count,
            samples=samples,
            gaps=gaps,
            failures=[Failure(index=index, error=error) for index, error in sorted((failures or {}).items())],
            fingerprint=fingerprint,
            generator=generator or Generator.current(),
            spec=dict(spec),
            width=width,
            height=height,
            files={kind: KINDS[kind].suffix for kind in kinds_with(spec["labels"])},
            classes={int(face_class): face_class.name.lower() for face_class in FaceClass},
            conventions=CONVENTIONS,
            credits=[dict(credit) for credit in (*CREDITS, *credits)],
            usage=dict(usage or {}),
            checksums=ChecksumsFile(file=f"checksums-{sha256[:12]}.jsonl", size=size, sha256=sha256),
        )
        previous = None
        with suppress(DatasetError):
            previous = read_manifest(store).checksums.file
        store.replace(manifest.checksums.file, _chunks(spool))
        store.replace(MANIFEST, manifest.model_dump_json(indent=2).encode() + b"\n")
        try:
            store.size(manifest.checksums.file)
        except Missing:  # A second writer took it for the old one.
            store.replace(manifest.checksums.file, _chunks(spool))
    if previous and previous != manifest.checksums.file:
        store.delete(previous)
    return manifest


def read_manifest(store: Store) -> Manifest:
    try:
        return parse_manifest(store.get(MANIFEST), f"{store.url}/{MANIFEST}")
    except Missing:
        raise NoDataset(f"{store.url} holds no dataset: it has no {MANIFEST}") from None


def parse_manifest(data: bytes, source: str = MANIFEST) -> Manifest:
    try:
        fields = json.loads(data)
        if not isinstance(fields, dict) or fields.get("format") != "facefarm":
            raise OtherManifest(f"{source} is not a Facefarm manifest")
        if isinstance(found := fields.get("format_version"), int) and found > FORMAT_VERSION:
            raise OtherManifest(
                f"{source} has format version {found}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade facefarm"
            )
        return Manifest.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise DatasetError(f"{source} is damaged: {where}: {problem['msg']}") from None
    except ValueError as error:
        raise DatasetError(f"{source} is damaged: {error}") from None


def read_records(store: Store, manifest: Manifest) -> Iterator[SampleRecord]:
    """Every sample's record, in order of index. None is given unless the whole file is intact."""
    name, expected = manifest.checksums.file, Checksum(manifest.checksums.size, manifest.checksums.sha256)
    # A copy, because a connection would time out while the caller works through the samples.
    with _spool() as spool:
        try:
            spool.writelines(store.stream(name))
        except Missing:
            raise DatasetError(f"{store.url}/{name}, which holds the checksums, is missing") from None
        if Checksum.of(_chunks(spool)) != expected:
            raise DatasetError(f"{store.url}/{name}, which holds the checksums, is itself damaged")
        spool.seek(0)
        for line in spool:
            yield SampleRecord.from_line(line)


def _chunks(spool: IO[bytes]) -> Iterator[bytes]:
    spool.seek(0)
    return iter(partial(spool.read, CHUNK_BYTES), b"")


@contextmanager
def _spool() -> Iterator[IO[bytes]]:
    with folder_outages(tempfile.gettempdir()), tempfile.TemporaryFile() as file:
        yield file
