"""Downloads HDRIs through Poly Haven's public API, one request at a time and under this program's name."""

import hashlib
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Self

import httpx
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from farm.assets.views import MAX_UPLOAD_BYTES
from farm.errors import Invalid, Unavailable

LICENCE = "CC0-1.0"
TRIES = 4


class _Listing(BaseModel):
    authors: dict[str, str] = {}
    date_published: float = 0
    download_count: int = 0


class _File(BaseModel):
    url: str
    md5: str = Field(pattern=r"^[0-9a-f]{32}$")
    size: int = Field(gt=0)


class _Files(BaseModel):
    hdri: dict[str, dict[str, _File]] = {}  # by resolution, then by format


@dataclass(frozen=True)
class Offer:
    slug: str
    credit: str


class PolyHaven:
    def __init__(self, address: str) -> None:
        self._address = address.rstrip("/")
        # Its terms ask for a user agent that names the software.
        agent = {"User-Agent": f"Facefarm/{version('facefarm')}"}
        self._http = httpx.Client(headers=agent, timeout=60, follow_redirects=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def offers(self, category: str | None) -> Iterator[Offer]:
        """The published HDRIs, the most downloaded first."""
        query = {"type": "hdris"} | ({"category": category} if category else {})
        listings = self._ask(TypeAdapter(dict[str, _Listing]), "/assets", query)
        for slug, listing in sorted(listings.items(), key=lambda pair: (-pair[1].download_count, pair[0])):
            if re.fullmatch(r"\w[\w-]{0,150}", slug, re.ASCII) and listing.date_published <= time.time():
                yield Offer(slug, ", ".join([*listing.authors, "Poly Haven"]))

    def download(self, slug: str, resolution: str, folder: Path) -> Path | None:
        """Goes on from whatever an earlier call left in `folder`. None if there is no such size."""
        file = self._ask(TypeAdapter(_Files), f"/files/{slug}", {}).hdri.get(resolution, {}).get("hdr")
        if file is None or file.size > MAX_UPLOAD_BYTES:
            return None
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{slug}-{file.md5}.part"
        path.touch()
        self._patiently(lambda: self._complete(file, path))
        return path

    def _complete(self, file: _File, path: Path) -> None:
        if (have := path.stat().st_size) < file.size:
            headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
            with self._http.stream("GET", file.url, headers=headers) as response:
                response.raise_for_status()
                with path.open("ab" if response.status_code == 206 else "wb") as out:
                    for chunk in response.iter_bytes():
                        out.write(chunk)
                        if out.tell() > file.size:
                            break
        if hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest() != file.md5:
            path.write_bytes(b"")
            raise httpx.DecodingError(f"{file.url} does not match its checksum")

    def _ask[T](self, answer: TypeAdapter[T], path: str, query: dict[str, str]) -> T:
        response = self._patiently(
            lambda: self._http.get(self._address + path, params=query).raise_for_status()
        )
        try:
            return answer.validate_json(response.content)
        except ValidationError:
            raise Unavailable(f"{self._address} does not answer as Poly Haven's API does") from None

    def _patiently[T](self, call: Callable[[], T]) -> T:
        for tried in range(1, TRIES + 1):
            pause = 0.25 * 3 ** (tried - 1)
            try:
                return call()
            except httpx.HTTPStatusError as error:
                status, asked = error.response.status_code, error.response.headers.get("retry-after", "")
                cause = f"{error.request.url} answered {status}"
                if status == 400:
                    raise Invalid(f"Poly Haven refused the request: {cause}. Is that a category?") from None
                if status < 500 and status != 429:
                    break
                pause = float(asked) if asked.isdecimal() else pause
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                cause = str(error) or type(error).__name__
            if tried == TRIES or pause > 120:
                break
            time.sleep(pause)
        raise Unavailable(f"Poly Haven cannot be used just now: {cause}. Run the command again to go on.")
