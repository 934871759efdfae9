"""The farm's facade, with the file access that REST and the embedded commands share."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from farm.accounting.rates import RateCard
from farm.datasets.layout import parse_name
from farm.datasets.manifest import MANIFEST, parse_manifest
from farm.datasets.records import Checksum
from farm.datasets.verify import verify
from farm.errors import Conflict, NotFound
from farm.service import Farm
from farm.store import Missing
from farm.views import FileInfo, Page
from farm_api.archive import tar
from farm_api.download import Downloaded, OnProgress, download
from farm_api.messages import Verification


class Service(Farm):
    def rates(self) -> RateCard:
        return self.settings.rates

    def files(self, job_id: str, *, after: str | None = None, limit: int = 100) -> Page[FileInfo]:
        """The files of `limit` samples. Once the job has ended, the last page ends with the manifest."""
        job = self.job(self.job(job_id).dataset_id)
        samples = self.samples(job.id, after=after, limit=limit)
        files = [file for sample in samples.items for file in sample.files]
        if job.ended and samples.next is None:
            files += self._manifest_files(job.id)
        return Page(items=files, next=samples.next)

    def file_info(self, job_id: str, name: str) -> FileInfo:
        """Only what the job wrote: its folder may hold other files, and attempts that never counted."""
        dataset_id = self.job(job_id).dataset_id
        parsed = parse_name(name)
        known = self.sample(dataset_id, parsed[0]).files if parsed else self._manifest_files(dataset_id)
        for file in known:
            if file.name == name:
                return file
        raise NotFound(f"Job {job_id} has no file {name!r}")

    def read(self, job_id: str, name: str) -> bytes:
        self.file_info(job_id, name)
        return b"".join(self.stream(job_id, name))

    def stream(self, job_id: str, name: str) -> Iterator[bytes]:
        """The bytes of a file that `files` or `file_info` has named."""
        try:
            return self.store(job_id).stream(name)
        except Missing:
            raise NotFound(f"{name} is missing from the store. Repair the job to render it again") from None

    def samples_tar(self, job_id: str, *, after: str | None = None, limit: int = 100) -> Iterator[bytes]:
        job = self.job(self.job(job_id).dataset_id)
        samples = self.samples(job.id, after=after, limit=limit).items
        return tar(self.store(job.id), job, (file for sample in samples for file in sample.files))

    def download(
        self, job_id: str, out: Path, *, parallel: int = 8, on_progress: OnProgress | None = None
    ) -> Downloaded:
        return download(self, job_id, out, parallel, on_progress)

    def verify(self, job_id: str) -> Verification:
        job = self.job(job_id)
        if not job.ended or job.state == "deleted":
            raise Conflict(f"Job {job.id} is {job.state}, so it has no finished dataset to verify")
        return Verification.of(verify(self.store(job.id)))

    def _manifest_files(self, job_id: str) -> list[FileInfo]:
        with suppress(Missing):
            data = self.store(job_id).get(MANIFEST)
            checksums = parse_manifest(data).checksums
            return [
                FileInfo(name=checksums.file, bytes=checksums.size, sha256=checksums.sha256),
                FileInfo(name=MANIFEST, bytes=len(data), sha256=Checksum.of(data).sha256),
            ]
        return []
