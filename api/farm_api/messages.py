"""The bodies that REST adds to the farm's own views. The server and the client share them."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field

from farm.errors import FarmError
from farm.spec.base import SpecModel
from farm.spec.dataset import Label
from farm.spec.job import Budget, Count
from farm.views import Estimate, Job, Role, View

if TYPE_CHECKING:
    from farm.datasets.verify import Report


class Unauthorized(FarmError):
    """There is no token, or the farm does not know it."""


class Forbidden(FarmError):
    """The token's role does not allow it."""


class Extension(SpecModel):
    count: Count
    """The new total."""


class Relabelling(SpecModel):
    labels: Annotated[list[Label], Field(min_length=1, max_length=16)]
    """The labels to add."""


class TokenRequest(SpecModel):
    name: Annotated[str, Field(min_length=1, max_length=64)]
    role: Role = "submit"
    budget: Budget = Budget()


class Caller(View):
    name: str
    role: Role


class Forecast(View):
    estimate: Estimate | None = None
    """Missing while the farm has timed no image of this kind."""
    probe: Job | None = None
    """The small job that is timing some. Ask again when it has ended."""


class Repair(View):
    job: Job | None
    """The job that renders the damaged files again. Missing if nothing is damaged."""


class Damage(View):
    index: int
    file: str
    kind: Literal["missing", "truncated", "altered"]


class Verification(View):
    samples: int
    files: int
    gaps: int
    """Samples that were asked for and never rendered."""
    damage: list[Damage]

    @classmethod
    def of(cls, report: "Report") -> Self:
        return cls(
            samples=report.samples,
            files=report.files,
            gaps=report.manifest.count - report.manifest.samples,
            damage=[Damage(index=one.index, file=one.file, kind=one.kind) for one in report.problems],
        )


class Example(View):
    name: str
    description: str
    text: str
    """The file, in YAML."""
    fields: dict[str, Any]


class FaceClassInfo(View):
    id: int
    name: str
    colour: str


class Health(View):
    status: Literal["ok"] = "ok"


class FieldProblem(View):
    field: str
    message: str


class Problem(View):
    """An RFC 9457 problem document."""

    type: str
    title: str
    status: int
    detail: str
    errors: tuple[FieldProblem, ...] = ()
    """For a refused body or parameter: what is wrong with each field."""
