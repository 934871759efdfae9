"""What every reader takes and gives."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from farm.assets.stored import Arrays
from farm.assets.views import MAX_UPLOAD_BYTES, Upload
from farm.errors import Invalid
from farm.spec.assets import AssetKind


@dataclass(frozen=True)
class Source:
    data: bytes
    suffix: str
    kind: AssetKind
    upload: Upload


@dataclass(frozen=True, eq=False)
class Converted:
    arrays: Arrays
    summary: str
    thumbnail: bytes  # a JPEG


@contextmanager
def decoding(what: str) -> Iterator[None]:
    """Around a library's decoder, which may raise anything at all on damaged bytes."""
    try:
        yield
    except Invalid:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:160].partition(" <_io.")[0] or type(error).__name__
        raise Invalid(f"it is damaged, or is not {what} ({cause})") from None


def open_zip(data: bytes) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > 2 * MAX_UPLOAD_BYTES:
        raise Invalid(f"unpacked, it would take more than {MAX_UPLOAD_BYTES >> 19} MiB")
    return archive
