"""A typed client for a farm's REST API. Its methods have the names and arguments of the farm's own."""

import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError

from farm import views
from farm.accounting.rates import RateCard
from farm.assets.views import Asset, Collection, Upload
from farm.errors import Conflict, FarmError, Invalid, NotFound, OverBudget, Unavailable
from farm.settings import load_settings
from farm.spec.dataset import Label
from farm.spec.job import Budget, JobChanges, JobSpec
from farm.spec.loading import load_spec, validate
from farm.views import Job, Page
from farm_api.admin_token import client_token, is_loopback
from farm_api.download import Downloaded, OnProgress, download
from farm_api.messages import Caller, Forbidden, Forecast, Problem, Repair, Unauthorized, Verification

Spec = JobSpec | Mapping[str, Any] | str | PathLike[str]
"""A model, its fields, or the path of a spec file."""

_ERRORS: dict[int, type[FarmError]] = {
    401: Unauthorized,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    413: Invalid,
    422: Invalid,
}


class Client:
    """`Client()` takes the server from `FARM_URL` and the token from `FARM_TOKEN`.

    Errors are those of `farm.errors`. A request that is safe to repeat is tried again for `patience` seconds.
    """

    def __init__(self, url: str | None = None, token: str | None = None, *, patience: float = 5) -> None:
        settings = load_settings()
        address = _address(url or settings.url or "http://127.0.0.1:8000")
        token = (token or client_token(settings, address.host) or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise Invalid("The token holds characters that no token has")
        self.url, self.patience = str(address).rstrip("/"), patience
        self.tokens, self.assets = Tokens(self), Assets(self)
        self._http = httpx.Client(
            base_url=f"{self.url}/v1",
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=httpx.Timeout(120, connect=10),
            trust_env=not is_loopback(address.host),  # A proxy is for other machines.
        )

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(self, spec: Spec, *, idempotency_key: str | None = None) -> Job:
        key = quote(idempotency_key, safe=":/") if idempotency_key else uuid.uuid4().hex
        return self._call(Job, "POST", "/jobs", _checked(spec), repeat=True, headers={"Idempotency-Key": key})

    def wait(
        self, job_id: str, on_progress: Callable[[Job], None] | None = None, *, timeout: float | None = None
    ) -> Job:
        """Until the job has ended or paused. It outlasts a restart of the server or the database."""
        started, pause, job = time.monotonic(), 0.1, self.job(job_id)
        while True:
            if on_progress:
                on_progress(job)
            if job.ended or job.state == "paused":
                return job
            if timeout is not None and time.monotonic() - started > timeout:
                raise TimeoutError(f"Job {job.id} is still {job.state} after {timeout:g} s")
            time.sleep(pause := min(pause * 1.5, 1))
            try:
                job = self.job(job_id)
            except Unavailable as error:
                job = job.model_copy(update={"error": str(error)})

    def download(
        self,
        job_id: str,
        out: str | PathLike[str],
        *,
        parallel: int = 8,
        on_progress: OnProgress | None = None,
    ) -> Downloaded:
        """Copy what is not in `out` yet, checking every file."""
        return download(self, job_id, Path(out).expanduser(), parallel, on_progress)

    def estimate(self, spec: Spec, on_progress: Callable[[Job], None] | None = None) -> views.Estimate:
        """From the farm's history, or else from a small probe job, for which this waits."""
        body = _checked(spec)
        forecast = self._call(Forecast, "POST", "/estimate", body, repeat=True)
        if forecast.probe:
            probe = self.wait(forecast.probe.id, on_progress)
            forecast = self._call(Forecast, "POST", "/estimate", body, repeat=True, params={"probe": False})
            if forecast.estimate is None:
                raise FarmError(f"The probe, job {probe.id}, is {probe.state}. {probe.error or ''}")
        if forecast.estimate is None:
            raise Forbidden("The farm has timed no such image, and a probe takes a token that may submit")
        return forecast.estimate

    def job(self, job_id: str) -> Job:
        return self._get(Job, _job(job_id))

    def jobs(
        self,
        *,
        state: views.JobState | None = None,
        owner: str | None = None,
        after: str | None = None,
        limit: int = 50,
    ) -> Page[Job]:
        return self._get(Page[Job], "/jobs", state=state, owner=owner, after=after, limit=limit)

    def pause(self, job_id: str) -> Job:
        return self._call(Job, "POST", _job(job_id, "pause"))

    def resume(self, job_id: str) -> Job:
        return self._call(Job, "POST", _job(job_id, "resume"))

    def cancel(self, job_id: str) -> Job:
        return self._call(Job, "POST", _job(job_id, "cancel"))

    def retry(self, job_id: str) -> Job:
        return self._call(Job, "POST", _job(job_id, "retry"))

    def delete(self, job_id: str) -> Job:
        return self._call(Job, "DELETE", _job(job_id))

    def extend(self, job_id: str, count: int) -> Job:
        """`count` is the new total."""
        return self._call(Job, "POST", _job(job_id, "extend"), {"count": count})

    def update(self, job_id: str, changes: JobChanges) -> Job:
        return self._call(Job, "PATCH", _job(job_id), _sent(changes))

    def verify(self, job_id: str) -> Verification:
        return self._call(Verification, "POST", _job(job_id, "verify"), timeout=None)

    def repair(self, job_id: str) -> Job | None:
        """The job that mends the dataset, or None if nothing is damaged."""
        return self._call(Repair, "POST", _job(job_id, "repair"), timeout=None).job

    def relabel(self, job_id: str, labels: Sequence[Label]) -> Job:
        return self._call(Job, "POST", _job(job_id, "relabel"), {"labels": list(labels)})

    def events(self, job_id: str, *, after: str | None = None, limit: int = 100) -> Page[views.Event]:
        return self._get(Page[views.Event], _job(job_id, "events"), after=after, limit=limit)

    def attempts(self, job_id: str, *, after: str | None = None, limit: int = 100) -> Page[views.Attempt]:
        return self._get(Page[views.Attempt], _job(job_id, "attempts"), after=after, limit=limit)

    def failures(self, job_id: str) -> list[views.FailureGroup]:
        return self._get(list[views.FailureGroup], _job(job_id, "failures"))

    def histograms(self, job_id: str) -> dict[str, list[views.Bin]]:
        return self._get(dict[str, list[views.Bin]], _job(job_id, "histograms"))

    def samples(
        self,
        job_id: str,
        *,
        state: Literal["done", "failed"] = "done",
        after: str | None = None,
        limit: int = 100,
    ) -> Page[views.SampleInfo]:
        return self._get(
            Page[views.SampleInfo], _job(job_id, "samples"), state=state, after=after, limit=limit
        )

    def files(self, job_id: str, *, after: str | None = None, limit: int = 100) -> Page[views.FileInfo]:
        return self._get(Page[views.FileInfo], _job(job_id, "files"), after=after, limit=limit)

    def stream(self, job_id: str, name: str) -> Iterator[bytes]:
        """One file's bytes, unchecked. `download` checks them."""
        with self._exchange("GET", _job(job_id, "files", name), repeat=True) as response:
            yield from response.iter_bytes()

    def samples_tar(self, job_id: str, *, after: str | None = None, limit: int = 100) -> Iterator[bytes]:
        """The files of `limit` samples as a tar archive, unchecked."""
        query = {"after": after or "", "limit": limit}
        with self._exchange("GET", _job(job_id, "samples.tar"), repeat=True, params=query) as response:
            yield from response.iter_bytes()

    def me(self) -> Caller:
        return self._get(Caller, "/me")

    def overview(self) -> views.Overview:
        return self._get(views.Overview, "/overview")

    def workers(self, *, after: str | None = None, limit: int = 200) -> Page[views.Worker]:
        return self._get(Page[views.Worker], "/workers", after=after, limit=limit)

    def throughput(self, job_id: str | None = None, *, minutes: int = 60) -> list[views.ThroughputPoint]:
        return self._get(list[views.ThroughputPoint], "/throughput", job_id=job_id, minutes=minutes)

    def usage(
        self, by: views.UsageGroup, *, after: str | None = None, limit: int = 100
    ) -> Page[views.UsageRow]:
        return self._get(Page[views.UsageRow], "/usage", by=by, after=after, limit=limit)

    def rates(self) -> RateCard:
        return self._get(RateCard, "/rates")

    def _get[T](self, answer: type[T], path: str, **query: Any) -> T:
        given = {name: value for name, value in query.items() if value is not None}
        return self._call(answer, "GET", path, repeat=True, params=given)

    def _call[T](self, answer: type[T], method: str, path: str, body: object = None, **options: Any) -> T:
        with self._exchange(method, path, json=body, **options) as response:
            try:
                value: T = _adapter(answer).validate_json(response.read())
            except ValidationError:
                raise Unavailable(f"{self.url} does not answer as a farm of this release does") from None
        return value

    @contextmanager
    def _exchange(
        self, method: str, path: str, repeat: bool = False, **options: Any
    ) -> Iterator[httpx.Response]:
        deadline, pause = time.monotonic() + (self.patience if repeat else 0), 0.1
        request = self._http.build_request(method, path, **options)
        while True:
            try:
                response = self._send(request)
                break
            except Unavailable:
                if time.monotonic() + pause > deadline:
                    raise
            time.sleep(pause)
            pause = min(2 * pause, 5)
        try:
            with self._reaching():
                yield response
        finally:
            response.close()

    def _send(self, request: httpx.Request) -> httpx.Response:
        with self._reaching():
            response = self._http.send(request, stream=True)
            if not response.is_success:
                raise self._refusal(response)
        return response

    def _refusal(self, response: httpx.Response) -> FarmError:
        try:
            problem = Problem.model_validate_json(response.read())
        except ValidationError:
            return Unavailable(
                f"{self.url} answered {response.status_code} {response.reason_phrase}, not as a farm"
            )
        if problem.type.endswith(":over-budget"):
            return OverBudget(problem.detail)
        return _ERRORS.get(problem.status, Unavailable)(problem.detail)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.TransportError as error:
            raise Unavailable(f"Cannot reach the farm at {self.url}: {error}") from None


class Tokens:
    def __init__(self, client: Client) -> None:
        self._client = client

    def create(self, name: str, role: views.Role, budget: Budget | None = None) -> views.NewToken:
        body = {"name": name, "role": role, "budget": _sent(budget or Budget())}
        return self._client._call(views.NewToken, "POST", "/tokens", body)

    def page(self, after: str | None = None, limit: int = 100) -> Page[views.Token]:
        return self._client._get(Page[views.Token], "/tokens", after=after, limit=limit)

    def set_budget(self, name: str, budget: Budget) -> views.Token:
        return self._client._call(views.Token, "PUT", _path("tokens", name, "budget"), _sent(budget))

    def revoke(self, name: str) -> views.Token:
        return self._client._call(views.Token, "DELETE", _path("tokens", name))


class Assets:
    def __init__(self, client: Client) -> None:
        self._client = client

    def add(self, collection: str, data: bytes, upload: Upload) -> Asset:
        query = upload.model_dump(exclude_defaults=True)
        path = _path("assets", collection)
        return self._client._call(Asset, "POST", path, content=data, params=query, repeat=True, timeout=600)

    def collections(self, *, after: str | None = None, limit: int = 100) -> Page[Collection]:
        return self._client._get(Page[Collection], "/assets", after=after, limit=limit)

    def page(self, collection: str, *, after: str | None = None, limit: int = 100) -> Page[Asset]:
        return self._client._get(Page[Asset], _path("assets", collection), after=after, limit=limit)

    def thumbnail(self, collection: str, asset: str) -> bytes:
        path = _path("assets", collection, asset, "thumbnail")
        with self._client._exchange("GET", path, repeat=True) as response:
            return response.read()

    def remove(self, collection: str, asset: str, *, retire: bool = False) -> Asset:
        return self._client._call(
            Asset, "DELETE", _path("assets", collection, asset), params={"retire": retire}
        )


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url.strip())
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or address.userinfo or address.query:
        raise Invalid("The farm's address (FARM_URL) must look like http://127.0.0.1:8000 or https://host")
    return address


def _job(job_id: str, *rest: str) -> str:
    return _path("jobs", job_id, *rest)


def _path(*parts: str) -> str:
    if strange := [part for part in parts if part in ("", ".", "..") or "/" in part]:
        raise NotFound(f"Nothing on the farm is called {strange[0]!r}")
    return "".join(f"/{quote(part, errors='replace')}" for part in parts)


def _checked(spec: Spec) -> dict[str, Any]:
    if isinstance(spec, str | PathLike):
        spec = load_spec(Path(spec), JobSpec)
    return _sent(spec if isinstance(spec, JobSpec) else validate(JobSpec, spec))


def _sent(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", exclude_unset=True)


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
