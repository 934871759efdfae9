"""Submitting jobs, following them and steering them."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Header, Query, Response

from farm.spec.job import JobChanges, JobSpec
from farm.spec.loading import validate
from farm.views import Attempt, Bin, Event, FailureGroup, Job, JobState, Page, SampleInfo
from farm_api.messages import Extension, Forecast, Relabelling, Repair, Verification
from farm_api.rest.auth import OwnJob, Reader, Submitter, TheFarm, allows, require_own_rig
from farm_api.rest.inputs import PRINTABLE, After, Body, Index, JobId, Limit, body_fields, json_body

router = APIRouter(prefix="/v1", tags=["jobs"])

SPEC, CHANGES, EXTENSION, RELABELLING = Body(JobSpec), Body(JobChanges), Body(Extension), Body(Relabelling)


@router.post("/jobs", status_code=201, openapi_extra=SPEC.openapi)
def submit_job(
    caller: Submitter,
    spec: Annotated[JobSpec, Depends(SPEC)],
    farm: TheFarm,
    response: Response,
    idempotency_key: Annotated[str | None, Header(max_length=200, pattern=PRINTABLE)] = None,
) -> Job:
    """Submit a spec. Repeated with the same `Idempotency-Key`, it gives the same job."""
    require_own_rig(caller, farm, spec.assets)
    job = farm.submit(spec, owner=caller.name, idempotency_key=idempotency_key or None)
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return job


@router.post("/estimate", openapi_extra=SPEC.openapi)
def estimate_job(
    caller: Reader, spec: Annotated[JobSpec, Depends(SPEC)], farm: TheFarm, probe: bool = True
) -> Forecast:
    """Predict a spec's time, energy and cost. With no history, a token that may submit starts a probe."""
    require_own_rig(caller, farm, spec.assets)
    estimate = farm.estimate(spec)
    if estimate is None and probe and allows(caller, "submit"):
        return Forecast(probe=farm.probe(spec, owner=caller.name))
    return Forecast(estimate=estimate)


@router.post("/check", openapi_extra=json_body({"type": "object"}))
def check_spec(fields: Annotated[dict[str, Any], Depends(body_fields)]) -> dict[str, Any]:
    """Check a spec, in which `count` may be missing, and give its fields back as JSON."""
    validate(JobSpec, {"count": 1} | fields)
    return fields


@router.get("/jobs")
def list_jobs(
    farm: TheFarm,
    state: JobState | None = None,
    owner: Annotated[str | None, Query(max_length=64, pattern=PRINTABLE)] = None,
    after: After = None,
    limit: Limit = 50,
) -> Page[Job]:
    """The jobs, newest first. Deleted ones are listed only when `state` asks for them."""
    return farm.jobs(state=state, owner=owner, after=after, limit=limit)


@router.get("/jobs/{job_id}")
def get_job(job_id: JobId, farm: TheFarm) -> Job:
    """A job's state, counts, usage and ETA, and what it waits for."""
    return farm.job(job_id)


@router.patch("/jobs/{job_id}", openapi_extra=CHANGES.openapi)
def update_job(job: OwnJob, changes: Annotated[JobChanges, Depends(CHANGES)], farm: TheFarm) -> Job:
    """Change the name, priority, worker cap or budget. Raising a spent budget resumes the job."""
    return farm.update(job.id, changes)


@router.delete("/jobs/{job_id}", status_code=202)
def delete_job(job: OwnJob, farm: TheFarm) -> Job:
    """Delete a job's files. Its usage stays on the books."""
    return farm.delete(job.id)


@router.post("/jobs/{job_id}/pause")
def pause_job(job: OwnJob, farm: TheFarm) -> Job:
    """Start no more images. Those in flight finish."""
    return farm.pause(job.id)


@router.post("/jobs/{job_id}/resume")
def resume_job(job: OwnJob, farm: TheFarm) -> Job:
    """Go on with a paused job."""
    return farm.resume(job.id)


@router.post("/jobs/{job_id}/cancel")
def cancel_job(job: OwnJob, farm: TheFarm) -> Job:
    """End a job, and keep what it has rendered."""
    return farm.cancel(job.id)


@router.post("/jobs/{job_id}/retry")
def retry_job(job: OwnJob, farm: TheFarm) -> Job:
    """Give the failed images new tries."""
    return farm.retry(job.id)


@router.post("/jobs/{job_id}/extend", openapi_extra=EXTENSION.openapi)
def extend_job(job: OwnJob, extension: Annotated[Extension, Depends(EXTENSION)], farm: TheFarm) -> Job:
    """Raise the count to a new total."""
    return farm.extend(job.id, extension.count)


@router.post("/jobs/{job_id}/verify")
def verify_job(job_id: JobId, farm: TheFarm) -> Verification:
    """Read every file, and list those that are missing, truncated or altered."""
    return farm.verify(job_id)


@router.post("/jobs/{job_id}/repair")
def repair_job(job: OwnJob, caller: Submitter, farm: TheFarm) -> Repair:
    """Verify, and start a job that renders the damaged files again."""
    return Repair(job=farm.repair(job.id, owner=caller.name))


@router.post("/jobs/{job_id}/relabel", status_code=201, openapi_extra=RELABELLING.openapi)
def relabel_job(
    job: OwnJob, caller: Submitter, wanted: Annotated[Relabelling, Depends(RELABELLING)], farm: TheFarm
) -> Job:
    """Start a job that adds labels to the dataset without rendering its images again."""
    return farm.relabel(job.id, wanted.labels, owner=caller.name)


@router.get("/jobs/{job_id}/events")
def list_events(job_id: JobId, farm: TheFarm, after: After = None, limit: Limit = 100) -> Page[Event]:
    """The job's history."""
    return farm.events(job_id, after=after, limit=limit)


@router.get("/jobs/{job_id}/failures")
def list_failures(job_id: JobId, farm: TheFarm) -> list[FailureGroup]:
    """Failed attempts, grouped by cause, each with a log tail."""
    return farm.failures(job_id)


@router.get("/jobs/{job_id}/attempts")
def list_attempts(job_id: JobId, farm: TheFarm, after: After = None, limit: Limit = 100) -> Page[Attempt]:
    """What each attempt at an image took."""
    return farm.attempts(job_id, after=after, limit=limit)


@router.get("/jobs/{job_id}/histograms")
def get_histograms(job_id: JobId, farm: TheFarm) -> dict[str, list[Bin]]:
    """How pose and attributes are spread over the images so far."""
    return farm.histograms(job_id)


@router.get("/jobs/{job_id}/samples")
def list_samples(
    job_id: JobId,
    farm: TheFarm,
    state: Literal["done", "failed"] = "done",
    after: After = None,
    limit: Limit = 100,
) -> Page[SampleInfo]:
    """The samples in order of index. `after` may be any index."""
    return farm.samples(job_id, state=state, after=after, limit=limit)


@router.get("/jobs/{job_id}/samples/{index}")
def get_sample(job_id: JobId, index: Index, farm: TheFarm) -> SampleInfo:
    """One sample's state and files."""
    return farm.sample(job_id, index)
