"""Commands that help to write a spec, before anything is rendered."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from farm_api.cli import options as o
from farm_api.cli.connection import connect

if TYPE_CHECKING:
    from farm.spec.job import JobSpec
    from farm.views import Estimate
    from farm_api.client import Client
    from farm_api.service import Service

app = typer.Typer()
command = partial(app.command, rich_help_panel="Specs")


@command()
def examples(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The example to print.")] = None,
    as_json: o.Json = False,
) -> None:
    """List the example specs, or print one to start from."""
    from farm.errors import NotFound
    from farm_api.cli import output
    from farm_api.presets import all_examples

    known = {example.name: example for example in all_examples()}
    if name is None:
        output.listing(known.values(), as_json, {"Name": lambda e: e.name, "About": lambda e: e.description})
    elif name not in known:
        raise NotFound(f"There is no example {name!r}. There are: {', '.join(known)}")
    elif as_json:
        output.print_json(known[name])
    else:
        print(known[name].text, end="")


@command()
def check(spec: o.SpecFile = None, fields: o.Fields = None) -> None:
    """Check a spec, and print it as JSON with every default filled in.

    A missing count is taken as 1, or as all of a design.
    """
    from farm_api.cli import output

    checked = o.build_spec(spec, fields, fallback={"count": 1})
    output.print_json(o.build_spec(spec, fields) if checked.design else checked)


@command()
@o.with_spec
def estimate(wanted: "JobSpec", as_json: o.Json = False) -> None:
    """Predict a spec's time, energy and cost, and compare its design with others.

    A farm that has timed no such image first renders a few, and bills them.
    """
    from farm_api.cli import output

    with connect() as farm:
        found = probed_estimate(farm, wanted)
    lines = {
        "Design": wanted.design,
        "Images": f"{found.count:,}",
        "Time": f"{output.duration(found.seconds)} on {found.workers:,} worker{'s' * (found.workers != 1)}",
        "Spend": output.spending(found.usage, found.currency),
        "Storage": output.size(found.usage.bytes),
        "Based on": f"{found.based_on:,} images, at {output.duration(found.seconds_per_image)} each",
    }
    output.show(found, as_json, lines)
    if found.designs and not as_json:
        output.say("")
        output.listing(
            found.designs,
            as_json,
            {
                "Design": lambda one: one.design + " *" * (one.design == wanted.design),
                "Images": lambda one: f"{one.count:,}",
                "Time": lambda one: output.duration(one.seconds),
                "Energy": lambda one: output.energy(one.usage.kwh),
                "CO2": lambda one: output.carbon(one.usage.co2_kg),
                "Cost": lambda one: output.money(one.usage.cost, found.currency),
                "Storage": lambda one: output.size(one.usage.bytes),
            },
        )


def probed_estimate(farm: "Client | Service", spec: "JobSpec") -> "Estimate":
    from farm_api.cli.progress import job_progress
    from farm_api.client import Client

    with job_progress("Probing") as show:
        if isinstance(farm, Client):
            return farm.estimate(spec, show)
        from farm_workers import embedded

        return embedded.estimate(farm, spec, show)
