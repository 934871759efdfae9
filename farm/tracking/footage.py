"""Frames in, from a video or a folder, and a video out. Frames are RGB."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import cv2

from farm.assets.reading.images import decode_photo
from farm.datasets.manifest import MANIFEST
from farm.datasets.reader import Dataset
from farm.designs.rig import read_rig
from farm.errors import Invalid, NotFound, Unavailable
from farm.geometry.arrays import Bytes
from farm.geometry.lens import Lens
from farm.tracking.threads import one_thread

FRAME_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff")
LONGEST_SIDE = 8192


@dataclass(frozen=True)
class Footage:
    frames: Callable[[], Iterator[Bytes]]  # from the first, at each call
    count: int  # as a video's header gives it, which can be a guess
    fps: float | None = None
    lens: Lens | None = None

    @cached_property
    def size(self) -> tuple[int, int]:
        height, width, _ = next(self.frames()).shape
        return width, height


def open_footage(path: Path) -> Footage:
    if (path / MANIFEST).is_file():
        return _rendered(Dataset(path))
    if path.is_dir():
        files = _frame_files(path)
        return Footage(partial(_read_files, files), len(files))
    if not path.is_file():
        raise NotFound(f"There is no video or folder {path}")
    video = _capture(path)
    count, fps = int(video.get(cv2.CAP_PROP_FRAME_COUNT)), video.get(cv2.CAP_PROP_FPS)
    if not video.read()[0]:
        raise Invalid(f"{path} is damaged, or is not a video")
    return Footage(partial(_decode, path), max(count, 0), fps if fps > 0 else None)


def _rendered(dataset: Dataset) -> Footage:
    if not (sequence := dataset.manifest.spec.get("sequence")):
        raise Invalid(f"{dataset.store.url} is a dataset of separate images, not a sequence")
    if len(dataset) < dataset.manifest.count:
        raise Invalid(f"{dataset.store.url} lacks some of its frames. Render it to the end")

    def frames() -> Iterator[Bytes]:
        return (dataset.read(index, "image") for index in range(len(dataset)))

    return Footage(frames, len(dataset), sequence["fps"], read_rig(dataset).camera.optics)


def _frame_files(folder: Path) -> list[Path]:
    """In the order of the numbers in their names, padded or not."""

    def parts(file: Path) -> list[str]:
        return re.split(r"(\d+)", file.stem.lower())

    files = [f for f in folder.iterdir() if f.suffix.lower() in FRAME_SUFFIXES and not f.name.startswith(".")]
    if not files:
        raise NotFound(f"{folder} holds no frames: no file ends in {', '.join(FRAME_SUFFIXES)}")
    series = {(*parts(file)[::2], file.suffix.lower()): file.name for file in sorted(files)}
    if len(series) > 1:
        one, other, *_ = series.values()
        raise Invalid(
            f"{folder} holds more than one series of images, such as {one} and {other}. Keep only one"
        )
    return sorted(files, key=lambda file: [int(number) for number in parts(file)[1::2]])


def _read_files(files: list[Path]) -> Iterator[Bytes]:
    shape = None
    for file in files:
        try:
            frame = decode_photo(file.read_bytes(), LONGEST_SIDE)
        except Invalid as error:
            raise Invalid(f"{file}: {error}") from None
        if frame.shape != (shape := shape or frame.shape):
            raise Invalid(f"{file} is not the same size as {files[0].name}")
        yield frame


def _capture(path: Path) -> cv2.VideoCapture:
    # An absolute path, which FFmpeg can't take for a URL.
    return cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)


def _decode(path: Path) -> Iterator[Bytes]:
    video = _capture(path)
    while (frame := video.read()[1]) is not None:
        yield cast(Bytes, cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))


@one_thread()
def write_video(path: Path, frames: Iterable[Bytes], size: tuple[int, int], fps: float) -> None:
    """As MPEG-4 part 2, since OpenCV's wheel can't encode H.264. The file appears when it is whole."""
    with TemporaryDirectory(prefix=".", dir=path.absolute().parent) as folder:
        unfinished = Path(folder, f"video{path.suffix}")
        video = cv2.VideoWriter(str(unfinished), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"mp4v"), fps, size)
        if not video.isOpened():
            raise Unavailable(f"{path} can't be written as a video")
        for frame in frames:
            video.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
        video.release()
        unfinished.replace(path)
